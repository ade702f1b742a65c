//! Trains the members of an ensemble: rectifier networks on binned numbers, which learn to see
//! through lost cells and jitter.

use dbso_common::random::stream;
use dbso_common::settings::TrainingSettings;
use dbso_network::FieldKind;
use dbso_network::batch::{Mix, parts};
use dbso_network::descent::{Batch, Descent};
use dbso_network::embedding::{Embedding, Position, find_positions};
use dbso_network::kernels::{Activation, LANES, Noise, ROWS, Strip, Tensor, prefetch};
use dbso_network::layer::Layer;
use dbso_network::loss::{CrossEntropy, Table};
use rand::seq::IndexedRandom;

use super::classifier::Examples;
use super::{JITTER, TrainError, Trainer};
use dbso_sdae::observation::Residuals;
use dbso_sdae::rows::{Excerpt, sample};
use dbso_sdae::terms::votes::ensemble::BinnedNetwork;

/// Bins follow the values of this many rows.
const BIN_SAMPLE: usize = 16_384;
/// A member loses cells in this share of the rows in which the other networks do. More costs it
/// detection on whole rows.
const BLANK_SHARE: f64 = 0.5;
/// On a table of numbers the gauge misses slight noise, and a series drifts. There a member learns to see
/// through noise: in this share of its rows, with at most this variance.
const NOISY_SHARE: f64 = 0.25;
const MISSED_VARIANCE: f64 = 0.04;
/// Crossed rows weigh so little that they only order the rows that no attack is near.
const CROSSED_WEIGHT: f32 = 0.05;
/// The cells of the rows that get a jittered copy.
const JITTERED_CELLS: usize = 1 << 19;

impl Trainer<'_> {
    /// Where the bins of every member lie. They follow the trial's rows, so that members from any
    /// stage of a search agree on them.
    pub fn positions(&self) -> Vec<Position> {
        let rows = sample(&self.data.split.train, BIN_SAMPLE, 0);
        let fields = self.layout.fields().iter().enumerate();
        let numbers = fields.filter(|(_, (field, _))| field.kind == FieldKind::Number);
        let position = |(column, (_, inputs)): (usize, &(_, std::ops::Range<usize>))| {
            let values =
                rows.iter().map(|&row| self.data.cells.row(row as usize)[column].clamp(0.0, 1.0));
            Position::fit(inputs.start, values.collect())
        };
        numbers.filter_map(position).collect()
    }

    pub fn member_weights(&self, positions: &[Position]) -> usize {
        let layers =
            self.member_shapes().map(|(inputs, flags, outputs)| (inputs + flags + 1) * outputs);
        let bins = Embedding::new(positions, self.settings.bins, 1).table.len();
        bins * self.member_width() + layers.sum::<usize>()
    }

    fn member_width(&self) -> usize {
        self.individual.nodes().next_multiple_of(LANES)
    }

    /// The inputs, flags and outputs of each of a member's layers.
    fn member_shapes(&self) -> impl Iterator<Item = (usize, usize, usize)> {
        let width = self.member_width();
        [(self.layout.inputs(), self.flags(), width)]
            .into_iter()
            .chain(vec![(width, 0, width); self.individual.layers() - 1])
            .chain([(width, 0, self.classes())])
    }

    /// A member's layers at their start. The `index` picks their random weights.
    pub fn new_member(&self, positions: &[Position], index: usize) -> BinnedNetwork {
        let mut random = stream(self.seed, "member", &[index as u64]);
        let layer = |(inputs, flags, outputs)| Layer {
            activation: Activation::Relu,
            ..Layer::new(inputs, flags, outputs, &mut random).without_decoder()
        };
        BinnedNetwork {
            embedding: Embedding::new(positions, self.settings.bins, self.member_width()),
            layers: self.member_shapes().map(layer).collect(),
        }
    }

    /// The member with this `index` that learns from `rows`. `progress` is told the share that is done.
    pub fn member(
        &self,
        positions: &[Position],
        rows: &[u32],
        index: usize,
        progress: &dyn Fn(f64),
    ) -> Result<BinnedNetwork, TrainError> {
        let settings = &TrainingSettings {
            // A step's cost is mostly that of updating the table, so it takes more rows.
            batch: 2 * self.settings.batch,
            rate: self.settings.member_rate,
            // At low budgets the common types decide what is missed.
            type_balance: 0.0,
            ..self.settings.clone()
        };
        let trainer = Trainer { settings, ..*self };
        let Self { set, data, .. } = *self;
        let descent = Descent {
            weight_decay: settings.member_decay,
            ..trainer.descent("a member's training", index, rows, settings.member_epochs())
        };
        let misses_noise =
            self.is_series() || self.gauged_residuals(rows) == Some(Residuals::Autoencoder);
        let mix = Mix {
            blank_rows: settings.blank_rows * BLANK_SHARE,
            noisy_rows: if misses_noise { NOISY_SHARE } else { 0.0 },
            most_variance: MISSED_VARIANCE,
        };
        let parts = parts(descent.batch, mix);

        let mut random = stream(self.seed, "jittered rows", &[index as u64]);
        let count = (JITTERED_CELLS / data.cells.width()).max(ROWS);
        let originals = Vec::from_iter(rows.sample(&mut random, count).copied());
        let mut noise = Noise::new(self.seed, "jitter", &[index as u64]);
        let jittered = Excerpt::of(&data.cells, &originals, 0).jittered(
            &data.encoder,
            JITTER,
            set,
            &mut noise,
        );
        let mut copies =
            jittered.rows.as_chunks::<ROWS>().0.iter().zip(originals.as_chunks::<ROWS>().0).cycle();
        let mut jitter_due = 0.0;

        let BinnedNetwork { mut embedding, mut layers } = self.new_member(positions, index);
        let width = layers[0].outputs();
        let mut loss = CrossEntropy::new(set, &layers);
        let mut examples = Examples::new(&trainer, rows, CROSSED_WEIGHT);
        let (mut places, mut lookups) = (vec![Strip::ZERO; positions.len()], embedding.lookups());
        // The table's rises descend as the weights of a further layer.
        layers.push(Layer::from_parts(embedding.table.clone(), Tensor::zeros(0)));
        let mut steps = 0;
        descent.run(&mut layers, |layers, gradients, Batch { rows, upcoming, noise }| {
            prefetch(&data.cells, upcoming);
            let (rises, layers) = layers.split_last().expect("the rises were added");
            let (table_gradient, gradients) =
                gradients.split_last_mut().expect("so was their gradient");
            set.integrate(&mut embedding.table, &rises.weights, width, &embedding.spans);
            for (panel, (part, mut rows)) in parts.iter().zip(rows.chunks(ROWS)).enumerate() {
                jitter_due += settings.jittered_rows;
                if jitter_due >= 1.0
                    && let Some((copies, originals)) = copies.next()
                {
                    jitter_due -= 1.0;
                    set.gather(&mut examples.loader.cells, &jittered.cells, copies);
                    rows = originals;
                } else {
                    set.gather(&mut examples.loader.cells, &data.cells, rows);
                }
                let targets = examples.finish(rows, panel, part, noise);
                let inputs = &examples.loader.inputs;
                find_positions(set, positions, inputs, &mut places);
                set.locate(&mut lookups, &places, &embedding.spans);
                let table = Table {
                    rows: &embedding.table,
                    gradient: &mut table_gradient.weights,
                    lookups: &lookups,
                };
                loss.add_gradient(layers, gradients, inputs, Some(table), &targets);
            }
            set.differentiate(&mut table_gradient.weights, width, &embedding.spans);
            steps += 1;
            progress(steps as f64 / descent.steps as f64);
        })?;
        let rises = layers.pop().expect("the rises were added");
        set.integrate(&mut embedding.table, &rises.weights, width, &embedding.spans);
        Ok(BinnedNetwork { embedding, layers })
    }
}
