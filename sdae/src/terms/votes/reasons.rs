//! The attack type that a row resembles, and the columns that make it so.

use std::ops::Range;

use dbso_network::attribution::Attribution;
use dbso_network::embedding::{Embedding, Position, find_positions};
use dbso_network::kernels::{
    InstructionSet, Leaders, Lookups, Noise, Panel, ROWS, Strip, Transposed,
};
use dbso_network::layer::Layer;
use dbso_network::loader::{Corruption, Loader, Target};
use dbso_network::{Cells, Layout};

use crate::assessment::Assessment;

/// An attack type is named if it holds at least half of the attack classes' probability.
const LEAST_TYPE_LOG_SHARE: f32 = -std::f32::consts::LN_2;

/// Explains the alerts of one network.
pub struct Reasons<'a> {
    set: InstructionSet,
    layout: &'a Layout,
    loader: Loader<'a>,
    attribution: Attribution<'a>,
    table: Option<Table<'a>>,
    effects: Panel,
    /// The rows whose columns are still to be found, each with its likeliest class. Alerts are few,
    /// so they wait to share panels.
    waiting: Vec<(u32, f32)>,
}

/// A member's table of bins.
struct Table<'a> {
    positions: &'a [Position],
    embedding: &'a Embedding,
    places: Vec<Strip>,
    lookups: Lookups,
    /// What each number of the mean normal row adds to the first layer, negated.
    less_usual: Vec<f32>,
    effects: Vec<Strip>,
    room: Transposed,
}

impl<'a> Table<'a> {
    /// It starts with the look-ups of the `usual` inputs.
    fn new(
        set: InstructionSet,
        (positions, embedding): (&'a [Position], &'a Embedding),
        width: usize,
        usual: &[f32],
    ) -> Self {
        let strips = vec![Strip::ZERO; positions.len()];
        let mut table = Self {
            positions,
            embedding,
            places: strips.clone(),
            lookups: embedding.lookups(),
            less_usual: Vec::new(),
            effects: strips,
            room: Transposed::default(),
        };
        table.locate(set, &Vec::from_iter(usual.iter().map(|&value| Strip([value; ROWS]))));
        let blends = embedding.blends(&table.lookups, width);
        Self { less_usual: blends.into_iter().map(|value| -value).collect(), ..table }
    }

    fn locate(&mut self, set: InstructionSet, inputs: &[Strip]) {
        find_positions(set, self.positions, inputs, &mut self.places);
        set.locate(&mut self.lookups, &self.places, &self.embedding.spans);
    }

    fn add_sums(&self, set: InstructionSet, sums: &mut Panel) {
        set.add_lookups(sums, &self.embedding.table, &self.lookups);
    }

    /// Adds to each input's effect what it does through the table.
    fn add_effects(&mut self, set: InstructionSet, delta: &Panel, by_input: &mut [Strip]) {
        let Self { embedding, lookups, effects, room, .. } = self;
        set.transposed_product(effects, &self.less_usual, None, delta);
        set.add_lookup_effects(effects, &embedding.table, delta, lookups, room);
        for (position, more) in self.positions.iter().zip(effects) {
            let effect = &mut by_input[position.input];
            *effect = effect.zip(more, |effect, more| effect + more);
        }
    }
}

impl<'a> Reasons<'a> {
    /// For a network of these `layers`, with its `bins` if it has any, against the `usual` inputs.
    pub fn new(
        set: InstructionSet,
        layout: &'a Layout,
        layers: &'a [Layer],
        bins: Option<(&'a [Position], &'a Embedding)>,
        usual: &'a [f32],
    ) -> Self {
        let table = bins.map(|bins| Table::new(set, bins, layers[0].outputs(), usual));
        let attribution = Attribution::new(set, layers, usual, |sums| {
            table.iter().for_each(|table| table.add_sums(set, sums));
        });
        Self {
            set,
            layout,
            loader: Loader::new(set, layout, layers[0].inputs(), Target::None),
            attribution,
            table,
            effects: Panel::new(layout.inputs()),
            waiting: Vec::new(),
        }
    }

    /// Names the types of `alerts`, each given by its lane in the panel of these `logits` and
    /// by its row among `assessments`. Their columns come with [`Self::name_columns`].
    pub fn name_types(
        &mut self,
        logits: &[Strip],
        alerts: &[(usize, u32)],
        assessments: &mut [Assessment],
    ) {
        let attacks = &logits[1..];
        let all = self.set.log_sum_exp(attacks);
        let top: Leaders<1> = self.set.leaders(attacks, (0..attacks.len()).map(single));
        for &(lane, row) in alerts {
            let attack = top.groups[0].0[lane];
            let is_likely = top.sums[0].0[lane] - all.0[lane] >= LEAST_TYPE_LOG_SHARE;
            assessments[row as usize].attack_type = is_likely.then_some(attack as u16);
            self.waiting.push((row, attack + 1.0));
        }
    }

    /// Names the columns of the waiting alerts among `assessments`, which are those of `cells`.
    pub fn name_columns(&mut self, cells: &Cells, assessments: &mut [Assessment]) {
        let Self { set, layout, ref mut loader, ref mut table, ref mut effects, .. } = *self;
        for alerts in self.waiting.chunks(ROWS) {
            let rows = Vec::from_iter(alerts.iter().map(|&(row, _)| row));
            let class = Strip::from_fn(|lane| alerts.get(lane).map_or(0.0, |&(_, class)| class));
            loader.load(cells, &rows, &Corruption::default(), &mut Noise::UNUSED.clone());
            table.iter_mut().for_each(|table| table.locate(set, &loader.inputs));
            let delta = self.attribution.divide(effects, &loader.inputs, &class, |sums| {
                table.iter().for_each(|table| table.add_sums(set, sums));
            });
            table.iter_mut().for_each(|table| table.add_effects(set, delta, effects));

            let columns = layout.fields().iter().map(|(_, inputs)| inputs.clone());
            let leaders: Leaders<3> = set.leaders(effects, columns);
            for (lane, row) in rows.into_iter().enumerate() {
                assessments[row as usize].columns = std::array::from_fn(|place| {
                    (leaders.sums[place].0[lane] > 0.0)
                        .then_some(leaders.groups[place].0[lane] as u32)
                });
            }
        }
        self.waiting.clear();
    }
}

fn single(unit: usize) -> Range<usize> {
    unit..unit + 1
}
