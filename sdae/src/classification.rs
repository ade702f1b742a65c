//! Runs the classifier and the ensemble on a panel of rows.

use dbso_network::embedding::find_positions;
use dbso_network::kernels::{InstructionSet, Lookups, Panel, Strip};
use dbso_network::layer::{Layer, classify, output_panels};

use crate::networks::Ensemble;

/// One classifying network at work.
pub struct Classification<'a> {
    layers: &'a [Layer],
    outputs: Vec<Panel>,
}

impl<'a> Classification<'a> {
    pub fn new(layers: &'a [Layer]) -> Self {
        Self { layers, outputs: output_panels(layers) }
    }

    /// The log-odds of an attack. `add_first` adds what else the first layer sums.
    pub fn log_odds(
        &mut self,
        set: InstructionSet,
        inputs: &Panel,
        add_first: impl Fn(&mut Panel),
    ) -> Strip {
        classify(set, self.layers, inputs, &mut self.outputs, |depth, sums| {
            if depth == 0 {
                add_first(sums);
            }
        });
        let logits = self.logits();
        set.log_sum_exp(&logits[1..]).zip(&logits[0], |attack, normal| attack - normal)
    }

    /// Those of the last panel.
    pub fn logits(&self) -> &Panel {
        &self.outputs[self.layers.len() - 1]
    }
}

/// An ensemble at work.
pub struct Votes<'a> {
    ensemble: &'a Ensemble,
    positions: Vec<Strip>,
    lookups: Lookups,
    pub members: Vec<Classification<'a>>,
}

impl<'a> Votes<'a> {
    pub fn new(ensemble: &'a Ensemble) -> Self {
        let members = ensemble.members.iter();
        let members = members.map(|member| Classification::new(&member.layers));
        Self {
            ensemble,
            positions: vec![Strip::ZERO; ensemble.positions.len()],
            lookups: Lookups::new(ensemble.positions.len()),
            members: members.collect(),
        }
    }

    /// The members' mean log-odds of an attack.
    pub fn log_odds(&mut self, set: InstructionSet, inputs: &Panel) -> Strip {
        find_positions(set, &self.ensemble.positions, inputs, &mut self.positions);
        let mut total = Strip::ZERO;
        let mut located_for = None;
        for (member, network) in self.ensemble.members.iter().zip(&mut self.members) {
            let embedding = &member.embedding;
            // Members with equally many bins have the same look-ups.
            if located_for.replace(embedding.bins) != Some(embedding.bins) {
                set.locate(&mut self.lookups, &self.positions, &embedding.spans);
            }
            let odds = network.log_odds(set, inputs, |sums| {
                set.add_lookups(sums, &embedding.table, &self.lookups)
            });
            total = total.zip(&odds, |total, odds| total + odds);
        }
        total.map(|total| total / self.members.len() as f32)
    }
}
