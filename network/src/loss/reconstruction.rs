//! Sparse denoising auto-encoders with tied weights:
//!
//! ```text
//! h = sigmoid(W x~ + b)        x' = sigmoid(Wᵀ h + d)
//! loss = 1/(2m) · Σ ‖x − x'‖²  +  β · Σ_j KL(ρ ‖ ρ̄_j)
//! ```

use super::backward::Backward;
use crate::batch::Part;
use crate::kernels::{InstructionSet, Panel, ReconstructionLoss};
use crate::layer::{Layer, decode, decoder_panels, encode, output_panels};

/// The penalty that keeps a code sparse.
#[derive(Clone, Copy)]
pub struct Sparsity {
    /// `ρ`
    pub target: f32,
    /// `β`
    pub weight: f32,
}

/// One panel of a batch.
pub struct Example {
    pub part: Part,
    /// `x~`
    pub corrupted: Panel,
    /// `x`
    pub target: Panel,
    hidden: Vec<Panel>,
}

/// A batch, and the room to find its gradient.
pub struct Reconstruction {
    set: InstructionSet,
    loss: ReconstructionLoss,
    sparsity: Sparsity,
    pub examples: Vec<Example>,
    decoded: Vec<Panel>,
    /// `ρ̄`, and then the penalty's derivative with respect to it.
    pull: Vec<f32>,
    backward: Backward,
}

impl Reconstruction {
    pub fn new(
        set: InstructionSet,
        sparsity: Sparsity,
        layers: &[Layer],
        parts: Vec<Part>,
        loss: ReconstructionLoss,
    ) -> Self {
        let example = |part| Example {
            part,
            corrupted: Panel::new(layers[0].inputs()),
            target: Panel::new(layers[0].decoder_bias.len()),
            hidden: output_panels(layers),
        };
        Self {
            set,
            loss,
            sparsity,
            examples: parts.into_iter().map(example).collect(),
            decoded: decoder_panels(layers),
            pull: vec![0.0; layers[layers.len() - 1].outputs()],
            backward: Backward::new(set, layers),
        }
    }

    pub fn add_gradient(&mut self, layers: &[Layer], gradients: &mut [Layer]) {
        let set = self.set;
        let Sparsity { target: rho, weight: beta } = self.sparsity;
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
            set.reconstruction_delta(&mut self.decoded[0], target, &part.weight, self.loss);
            self.backward.through_decoder(layers, gradients, code, &self.decoded);
            set.add_pull(self.backward.top(), &self.pull, &part.weight);
            set.through(layers[layers.len() - 1].activation, self.backward.top(), code);
            self.backward.through_encoder(layers, gradients, corrupted, hidden);
        }
    }
}
