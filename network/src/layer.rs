//! Layers, and the passes through a stack of them.

use dbso_common::random::Stream;
use ndarray::ArrayView2;
use rand::RngExt;

use crate::kernels::{InstructionSet, Panel, Tensor};

/// A dense layer. An auto-encoder uses its weights in both directions.
#[derive(Clone, Debug, PartialEq)]
pub struct Layer {
    /// A row of `outputs` weights for each input.
    pub weights: Tensor,
    pub bias: Tensor,
    /// One for each input that is reconstructed; empty outside an auto-encoder.
    pub decoder_bias: Tensor,
}

impl Layer {
    /// A Glorot-uniform start. The weights of `flags` further inputs start at zero.
    pub fn new(inputs: usize, flags: usize, outputs: usize, random: &mut Stream) -> Self {
        let limit = (6.0 / (inputs + outputs) as f32).sqrt();
        let mut weights = Tensor::zeros((inputs + flags) * outputs);
        weights[..inputs * outputs].fill_with(|| (2.0 * random.random::<f32>() - 1.0) * limit);
        Self { weights, bias: Tensor::zeros(outputs), decoder_bias: Tensor::zeros(inputs) }
    }

    pub fn without_decoder(self) -> Self {
        Self { decoder_bias: Tensor::zeros(0), ..self }
    }

    pub fn inputs(&self) -> usize {
        self.weights.len() / self.outputs()
    }

    pub fn outputs(&self) -> usize {
        self.bias.len()
    }

    /// The weights, with a row for each input.
    pub fn matrix(&self) -> ArrayView2<'_, f32> {
        ArrayView2::from_shape((self.inputs(), self.outputs()), &self.weights)
            .expect("rows are whole")
    }

    pub fn tensors(&self) -> [&Tensor; 3] {
        [&self.weights, &self.bias, &self.decoder_bias]
    }

    pub fn tensors_mut(&mut self) -> [&mut Tensor; 3] {
        [&mut self.weights, &mut self.bias, &mut self.decoder_bias]
    }

    /// Zeros in this layer's shape, to gather its gradient in.
    pub fn zeroed(&self) -> Self {
        let [weights, bias, decoder_bias] = self.tensors().map(|old| Tensor::zeros(old.len()));
        Self { weights, bias, decoder_bias }
    }
}

/// A panel for each layer's outputs.
pub fn output_panels(layers: &[Layer]) -> Vec<Panel> {
    layers.iter().map(|layer| Panel::new(layer.outputs())).collect()
}

/// A panel for each layer's reconstruction of its inputs.
pub fn decoder_panels(layers: &[Layer]) -> Vec<Panel> {
    layers.iter().map(|layer| Panel::new(layer.decoder_bias.len())).collect()
}

/// `h = sigmoid(W x + b)` for each layer in turn. Returns the last `h`.
pub fn encode<'a>(
    set: InstructionSet,
    layers: &[Layer],
    input: &'a Panel,
    outputs: &'a mut [Panel],
) -> &'a Panel {
    layers.iter().zip(outputs).fold(input, |below, (layer, output)| {
        set.product(output, &layer.weights, Some(&layer.bias), below);
        set.sigmoid(output);
        output
    })
}

/// Encodes with all layers but the last, which is the head and leaves logits.
pub fn classify(set: InstructionSet, layers: &[Layer], input: &Panel, outputs: &mut [Panel]) {
    let (hidden, logits) = outputs.split_at_mut(layers.len() - 1);
    let (stack, head) = layers.split_at(layers.len() - 1);
    let features = encode(set, stack, input, hidden);
    set.product(&mut logits[0], &head[0].weights, Some(&head[0].bias), features);
}

/// `x' = sigmoid(Wᵀ h + d)` from the top layer down. `decoded[0]` is left before its sigmoid, which
/// the next kernel applies in passing.
pub fn decode(set: InstructionSet, layers: &[Layer], code: &Panel, decoded: &mut [Panel]) {
    let mut above = code;
    for (depth, (layer, output)) in layers.iter().zip(decoded).enumerate().rev() {
        set.transposed_product(output, &layer.weights, Some(&layer.decoder_bias), above);
        if depth > 0 {
            set.sigmoid(output);
        }
        above = output;
    }
}
