//! Layers, and the passes through a stack of them.

use dbso_common::random::Stream;
use ndarray::{Array2, ArrayView2};
use rand::RngExt;

use crate::kernels::{Activation, InstructionSet, Panel, Strip, Tensor};

/// A dense layer. An auto-encoder uses its weights in both directions.
#[derive(Clone, Debug, PartialEq)]
pub struct Layer {
    /// A row of `outputs` weights for each input.
    pub weights: Tensor,
    pub bias: Tensor,
    /// One for each input that is reconstructed; empty outside an auto-encoder.
    pub decoder_bias: Tensor,
    /// It does not apply to a classifier's head.
    pub activation: Activation,
}

impl Layer {
    /// A Glorot-uniform start. The weights of `flags` further inputs start at zero.
    pub fn new(inputs: usize, flags: usize, outputs: usize, random: &mut Stream) -> Self {
        let limit = (6.0 / (inputs + outputs) as f32).sqrt();
        let mut weights = Tensor::zeros((inputs + flags) * outputs);
        weights[..inputs * outputs].fill_with(|| (2.0 * random.random::<f32>() - 1.0) * limit);
        Self {
            decoder_bias: Tensor::zeros(inputs),
            ..Self::from_parts(weights, Tensor::zeros(outputs))
        }
    }

    /// A sigmoid layer without a decoder.
    pub fn from_parts(weights: Tensor, bias: Tensor) -> Self {
        Self { weights, bias, decoder_bias: Tensor::zeros(0), activation: Activation::Sigmoid }
    }

    /// The layer with this row of `weights` for each input.
    pub fn from_matrix(weights: &Array2<f32>, bias: &[f32]) -> Self {
        Self::from_parts(
            Tensor::from(&Vec::from_iter(weights.iter().copied())[..]),
            Tensor::from(bias),
        )
    }

    /// `W x + b`
    pub fn sums(&self, set: InstructionSet, input: &Panel, out: &mut [Strip]) {
        set.product(out, &self.weights, Some(&self.bias), input);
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
        Self { weights, bias, decoder_bias, activation: self.activation }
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

/// `h = activation(W x + b)` for each layer in turn. Returns the last `h`.
pub fn encode<'a>(
    set: InstructionSet,
    layers: &[Layer],
    input: &'a Panel,
    outputs: &'a mut [Panel],
) -> &'a Panel {
    layers.iter().zip(outputs).fold(input, |below, (layer, output)| {
        layer.sums(set, below, output);
        set.activate(layer.activation, output);
        output
    })
}

/// Encodes with all layers but the last, which is the head and leaves logits. `on_sums` is given
/// each hidden layer's depth and its sums before their activation, and may add to them.
pub fn classify(
    set: InstructionSet,
    layers: &[Layer],
    input: &Panel,
    outputs: &mut [Panel],
    mut on_sums: impl FnMut(usize, &mut Panel),
) {
    let mut below = input;
    for (depth, (layer, output)) in layers.iter().zip(outputs).enumerate() {
        layer.sums(set, below, output);
        if depth + 1 < layers.len() {
            on_sums(depth, output);
            set.activate(layer.activation, output);
            if layer.activation == Activation::Relu {
                set.find_live(output);
            }
        }
        below = output;
    }
}

/// `x' = sigmoid(Wᵀ h + d)` from the top layer down. `decoded[0]` is left before its sigmoid, which
/// the next kernel applies in passing.
pub fn decode(set: InstructionSet, layers: &[Layer], code: &Panel, decoded: &mut [Panel]) {
    let mut above = code;
    for (depth, (layer, output)) in layers.iter().zip(decoded).enumerate().rev() {
        set.transposed_product(output, &layer.weights, Some(&layer.decoder_bias), above);
        if depth > 0 {
            set.activate(layer.activation, output);
        }
        above = output;
    }
}
