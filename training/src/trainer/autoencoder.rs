//! Trains auto-encoders: the stack under a classifier, and the guard.

use dbso_common::random::stream;
use dbso_common::settings::TrainingSettings;
use dbso_network::batch::{Mix, parts};
use dbso_network::descent::{Batch, Descent};
use dbso_network::kernels::{ROWS, ReconstructionLoss, prefetch};
use dbso_network::layer::{Layer, encode, output_panels};
use dbso_network::loader::{Loader, Target};
use dbso_network::loss::{Reconstruction, Sparsity};

use super::{TrainError, Trainer};

impl Trainer<'_> {
    /// Greedy stacking: each new layer learns to rebuild the output of those below it.
    pub(super) fn pretrain(
        &self,
        rows: &[u32],
        depth: usize,
        epochs: usize,
    ) -> Result<Vec<Layer>, TrainError> {
        let (mut stack, nodes) = (Vec::new(), self.individual.nodes());
        for depth in 0..depth {
            let (inputs, flags) =
                if depth == 0 { (self.layout.inputs(), self.flags()) } else { (nodes, 0) };
            let mut random = stream(self.seed, "start", &[depth as u64]);
            let mut layer = [Layer::new(inputs, flags, nodes, &mut random)];
            let descent = self.descent("pre-training", depth, rows, epochs);
            self.reconstruct(
                &stack,
                &mut layer,
                &descent,
                Mix::default(),
                ReconstructionLoss::Squared,
            )?;
            stack.extend(layer);
        }
        Ok(stack)
    }

    /// An auto-encoder of `depth` layers for `rows`, which also learns to fill in blanks.
    ///
    /// It must rebuild even rare inputs closely, so it learns by cross-entropy, without sparsity.
    pub fn guard_layers(&self, rows: &[u32], depth: usize) -> Result<Vec<Layer>, TrainError> {
        let rate = self.settings.guard_rate;
        let settings = &TrainingSettings { rate, sparsity_weight: 0.0, ..self.settings.clone() };
        let trainer = Trainer { settings, ..*self };
        let greedy_epochs = if depth > 1 { settings.pretrain_epochs() } else { 0 };
        let mut layers = trainer.pretrain(rows, depth, greedy_epochs)?;
        let epochs = settings.guard_epochs();
        let descent = trainer.descent("the guard's training", depth, rows, epochs);
        let mix = Mix { blank_rows: settings.blank_rows, ..Mix::default() };
        trainer.reconstruct(&[], &mut layers, &descent, mix, ReconstructionLoss::CrossEntropy)?;
        Ok(layers)
    }

    /// Trains `layers` to rebuild, from a corrupted copy, what the `frozen` layers give them.
    fn reconstruct(
        &self,
        frozen: &[Layer],
        layers: &mut [Layer],
        descent: &Descent,
        mix: Mix,
        loss: ReconstructionLoss,
    ) -> Result<(), TrainError> {
        let (set, masking) = (self.set, self.individual.masking().ratio() as f32);
        let wanted = if frozen.is_empty() { Target::Clean } else { Target::None };
        let mut loader = Loader::new(set, self.layout, self.units(), wanted);
        let mut below = output_panels(frozen);
        let sparsity = Sparsity {
            target: self.settings.sparsity_target as f32,
            weight: self.settings.sparsity_weight as f32,
        };
        let mut batch = Reconstruction::new(set, sparsity, layers, parts(descent.batch, mix), loss);
        descent.run(layers, |layers, gradients, Batch { rows, upcoming, noise }| {
            prefetch(&self.data.cells, upcoming);
            for (example, rows) in batch.examples.iter_mut().zip(rows.chunks(ROWS)) {
                loader.load(&self.data.cells, rows, &example.part.draw(set, noise), noise);
                let input = encode(set, frozen, &loader.inputs, &mut below);
                set.mask(&mut example.corrupted, input, example.target.len(), masking, noise);
                std::mem::swap(&mut example.target, below.last_mut().unwrap_or(&mut loader.target));
            }
            batch.add_gradient(layers, gradients);
        })?;
        Ok(())
    }
}
