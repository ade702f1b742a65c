//! Sparse denoising auto-encoders with tied weights:
//!
//! ```text
//! h = sigmoid(W x~ + b)        x' = sigmoid(Wᵀ h + d)
//! loss = 1/(2m) · Σ ‖x − x'‖²  +  β · Σ_j KL(ρ ‖ ρ̄_j)
//! ```

use dbso_common::random::stream;
use dbso_common::settings::TrainingSettings;

use super::batch::{Mix, Part, parts};
use super::descent::Stage;
use super::{TrainError, Trainer};
use dbso_network::backward::Backward;
use dbso_network::kernels::{Error, InstructionSet, Panel, ROWS};
use dbso_network::layer::{Layer, decode, decoder_panels, encode, output_panels};
use dbso_network::loader::{Loader, Target};

/// One panel of a batch.
pub(super) struct Example {
    pub part: Part,
    /// `x~`
    pub corrupted: Panel,
    /// `x`
    pub target: Panel,
    hidden: Vec<Panel>,
}

/// A batch, and the room to find its gradient.
pub(super) struct Reconstruction {
    set: InstructionSet,
    error: Error,
    /// `ρ` and `β`.
    sparsity: (f32, f32),
    pub examples: Vec<Example>,
    decoded: Vec<Panel>,
    /// `ρ̄`, and then the penalty's derivative with respect to it.
    pull: Vec<f32>,
    backward: Backward,
}

impl Reconstruction {
    pub fn new(
        set: InstructionSet,
        settings: &TrainingSettings,
        layers: &[Layer],
        parts: Vec<Part>,
        error: Error,
    ) -> Self {
        let example = |part| Example {
            part,
            corrupted: Panel::new(layers[0].inputs()),
            target: Panel::new(layers[0].decoder_bias.len()),
            hidden: output_panels(layers),
        };
        Self {
            set,
            error,
            sparsity: (settings.sparsity_target as f32, settings.sparsity_weight as f32),
            examples: parts.into_iter().map(example).collect(),
            decoded: decoder_panels(layers),
            pull: vec![0.0; layers[layers.len() - 1].outputs()],
            backward: Backward::new(set, layers),
        }
    }

    pub fn add_gradient(&mut self, layers: &[Layer], gradients: &mut [Layer]) {
        let (set, (rho, beta)) = (self.set, self.sparsity);
        self.pull.fill(0.0);
        for Example { part, corrupted, hidden, .. } in &mut self.examples {
            set.add_sums(&mut self.pull, encode(set, layers, corrupted, hidden), &part.weight);
        }
        for pull in &mut self.pull {
            let mean = pull.clamp(1e-6, 1.0 - 1e-6);
            *pull = beta * ((1.0 - rho) / (1.0 - mean) - rho / mean);
        }
        for Example { part, corrupted, target, hidden } in &self.examples {
            let code = &hidden[layers.len() - 1];
            decode(set, layers, code, &mut self.decoded);
            set.reconstruction_delta(&mut self.decoded[0], target, &part.weight, self.error);
            self.backward.through_decoder(layers, gradients, code, &self.decoded);
            set.add_pull(self.backward.top(), &self.pull, &part.weight);
            set.through_sigmoid(self.backward.top(), code);
            self.backward.through_encoder(layers, gradients, corrupted, hidden);
        }
    }
}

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
            let stage = Stage { name: "pre-training", depth, rows, epochs };
            self.reconstruct(&stack, &mut layer, &stage, Mix::default(), Error::Squared)?;
            stack.extend(layer);
        }
        Ok(stack)
    }

    /// An auto-encoder of `depth` layers for `normal` rows, which also learns to fill in blanks.
    ///
    /// It must rebuild even rare inputs closely, so it learns by cross-entropy, without sparsity.
    pub fn guard_layers(&self, normal: &[u32], depth: usize) -> Result<Vec<Layer>, TrainError> {
        let rate = self.settings.guard_rate;
        let settings = &TrainingSettings { rate, sparsity_weight: 0.0, ..self.settings.clone() };
        let trainer = Trainer { settings, ..*self };
        let greedy_epochs = if depth > 1 { settings.pretrain_epochs() } else { 0 };
        let mut layers = trainer.pretrain(normal, depth, greedy_epochs)?;
        let epochs = settings.guard_epochs();
        let stage = Stage { name: "the guard's training", depth, rows: normal, epochs };
        let mix = Mix { blank_rows: settings.blank_rows, ..Mix::default() };
        trainer.reconstruct(&[], &mut layers, &stage, mix, Error::CrossEntropy)?;
        Ok(layers)
    }

    /// Trains `layers` to rebuild, from a corrupted copy, what the `frozen` layers give them.
    fn reconstruct(
        &self,
        frozen: &[Layer],
        layers: &mut [Layer],
        stage: &Stage,
        mix: Mix,
        error: Error,
    ) -> Result<(), TrainError> {
        let (set, masking) = (self.set, self.individual.masking().ratio() as f32);
        let wanted = if frozen.is_empty() { Target::Clean } else { Target::None };
        let mut loader = Loader::new(set, self.layout, self.units(), wanted);
        let mut below = output_panels(frozen);
        let parts = parts(self.batch_size(stage.rows), mix);
        let mut batch = Reconstruction::new(set, self.settings, layers, parts, error);
        self.descend(layers, stage, |layers, gradients, rows, noise| {
            for (example, rows) in batch.examples.iter_mut().zip(rows.chunks(ROWS)) {
                loader.load(self.cells, rows, &example.part.draw(set, noise), noise);
                let input = encode(set, frozen, &loader.inputs, &mut below);
                set.mask(&mut example.corrupted, input, example.target.len(), masking, noise);
                std::mem::swap(&mut example.target, below.last_mut().unwrap_or(&mut loader.target));
            }
            batch.add_gradient(layers, gradients);
        })
    }
}
