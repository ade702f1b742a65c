//! The networks that classify rows without noise, and noisy rows once those are denoised.

use dbso_network::embedding::{Embedding, Position, find_positions};
use dbso_network::kernels::{InstructionSet, Lookups, Strip};
use dbso_network::layer::Layer;
use dbso_network::{Cells, Layout};

use super::network::Classification;
use super::reasons::Reasons;
use crate::assessment::Assessment;
use crate::graph::Value;
use crate::observation::{Observation, ObservationGraph};
use crate::terms::{Kind, Term};

/// One of the networks that classify rows without noise. It looks each number up in a table of
/// bins, which tells values apart far more finely than the noise would allow.
#[derive(Clone, Debug, PartialEq)]
pub struct BinnedNetwork {
    pub embedding: Embedding,
    /// The hidden layers, then the head.
    pub layers: Vec<Layer>,
}

/// At least one member. Their log-odds are averaged.
#[derive(Clone, Debug, PartialEq)]
pub struct Ensemble {
    pub positions: Vec<Position>,
    pub members: Vec<BinnedNetwork>,
}

pub struct EnsembleTerm<'a> {
    set: InstructionSet,
    ensemble: &'a Ensemble,
    positions: Vec<Strip>,
    lookups: Lookups,
    members: Vec<Classification<'a>>,
    /// By the first member.
    reasons: Reasons<'a>,
}

impl<'a> EnsembleTerm<'a> {
    pub const NAME: &'static str = "ensemble";

    /// An alert is explained against the `usual` inputs.
    pub fn new(
        set: InstructionSet,
        layout: &'a Layout,
        ensemble: &'a Ensemble,
        usual: &'a [f32],
    ) -> Self {
        let Ensemble { positions, members } = ensemble;
        let bins = Some((&positions[..], &members[0].embedding));
        Self {
            set,
            ensemble,
            positions: vec![Strip::ZERO; positions.len()],
            lookups: Lookups::new(positions.len()),
            members: members.iter().map(|member| Classification::new(&member.layers)).collect(),
            reasons: Reasons::new(set, layout, &members[0].layers, bins, usual),
        }
    }
}

impl Term for EnsembleTerm<'_> {
    fn name(&self) -> &'static str {
        Self::NAME
    }

    fn kind(&self) -> Kind {
        Kind::Vote
    }

    fn values(&mut self, rows: &Observation) -> Strip {
        let (set, inputs) = (self.set, rows.denoised_inputs());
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

    fn graph<'g>(&self, rows: &ObservationGraph<'g>) -> Value<'g> {
        let Ensemble { positions, members } = self.ensemble;
        let inputs = rows.flagged(rows.denoised_inputs, &members[0].layers[0]);
        let graph = inputs.graph;
        let positions = Vec::from_iter(
            positions.iter().map(|at| inputs.pick([at.input]).interpolate(&at.line)),
        );
        let odds =
            |(BinnedNetwork { embedding, layers }, network): (&BinnedNetwork, &Classification)| {
                let width = layers[0].outputs();
                let mut sums = inputs.through(&layers[0]);
                for (&position, span) in positions.iter().zip(&embedding.spans) {
                    let rows =
                        &embedding.table[span.first_row * width..][..(span.bins + 1) * width];
                    let table = graph.numbers(&[span.bins + 1, width], rows);
                    let place = position * span.scale;
                    let bin = place.clip(0.0, (span.bins - 1) as f32).op("Floor", &[]);
                    let lower = table.rows_at(bin);
                    sums = sums + lower + (table.rows_at(bin + 1.0) - lower) * (place - bin);
                }
                network.graph(sums)
            };
        Value::side_by_side(&Vec::from_iter(members.iter().zip(&self.members).map(odds)))
            .reduce("ReduceMean")
    }

    fn name_types(&mut self, alerts: &[(usize, u32)], assessments: &mut [Assessment]) {
        let share = 1.0 / self.members.len() as f32;
        let mean = |class: usize| {
            let logits = self.members.iter().map(|network| &network.logits()[class]);
            logits.fold(Strip::ZERO, |mean, logit| {
                mean.zip(logit, |mean, logit| mean + share * logit)
            })
        };
        let logits = Vec::from_iter((0..self.members[0].logits().len()).map(mean));
        self.reasons.name_types(&logits, alerts, assessments);
    }

    fn name_columns(&mut self, cells: &Cells, assessments: &mut [Assessment]) {
        self.reasons.name_columns(cells, assessments);
    }
}
