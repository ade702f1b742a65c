//! Divides a classifier's verdict among its inputs, by the rescale rule of DeepLIFT (Shrikumar,
//! Greenside and Kundaje, 2017).

use crate::kernels::{InstructionSet, Panel, ROWS, Strip};
use crate::layer::{Layer, classify, output_panels};

/// Compares rows with one usual row.
pub struct Attribution<'a> {
    set: InstructionSet,
    layers: &'a [Layer],
    usual: &'a [f32],
    /// Each hidden layer's sums, for the usual row and for the rows at hand.
    usual_sums: Vec<Vec<f32>>,
    sums: Vec<Panel>,
    /// How much each layer's sums move the verdict.
    deltas: Vec<Panel>,
}

impl<'a> Attribution<'a> {
    /// `add_first` adds what else the first layer sums for the `usual` inputs.
    pub fn new(
        set: InstructionSet,
        layers: &'a [Layer],
        usual: &'a [f32],
        add_first: impl Fn(&mut Panel),
    ) -> Self {
        let mut input = Panel::new(layers[0].inputs());
        input.iter_mut().zip(usual).for_each(|(strip, &value)| *strip = Strip([value; ROWS]));
        let (sums, deltas) = (output_panels(layers), output_panels(layers));
        let mut attribution = Self { set, layers, usual, usual_sums: Vec::new(), sums, deltas };
        attribution.forward(&input, add_first);
        let first_row = |sums: &Panel| sums.iter().map(|strip| strip.0[0]).collect();
        attribution.usual_sums = attribution.sums.iter().map(first_row).collect();
        attribution
    }

    fn forward(&mut self, input: &Panel, add_first: impl Fn(&mut Panel)) {
        classify(self.set, self.layers, input, &mut self.deltas, |depth, sums| {
            if depth == 0 {
                add_first(sums);
            }
            self.sums[depth].copy_from_slice(sums);
        });
    }

    /// Writes to `effects` each input's part in how far each row's `class` gained on class 0.
    /// Returns how much the first layer's sums move that gain.
    pub fn divide(
        &mut self,
        effects: &mut [Strip],
        input: &Panel,
        class: &Strip,
        add_first: impl Fn(&mut Panel),
    ) -> &Panel {
        self.forward(input, add_first);
        let Self { set, layers, .. } = *self;
        let head = layers.len() - 1;
        for (index, strip) in self.deltas[head].iter_mut().enumerate() {
            *strip = class.map(|class| f32::from(class == index as f32) - f32::from(index == 0));
        }
        for depth in (0..head).rev() {
            let (lower, upper) = self.deltas.split_at_mut(depth + 1);
            let delta = &mut lower[depth];
            set.transposed_product(delta, &layers[depth + 1].weights, None, &upper[0]);
            set.through_chord(
                layers[depth].activation,
                delta,
                &self.sums[depth],
                &self.usual_sums[depth],
            );
        }
        set.transposed_product(effects, &layers[0].weights, None, &self.deltas[0]);
        set.times_change(effects, input, self.usual);
        &self.deltas[0]
    }
}
