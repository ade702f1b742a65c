//! The attack type that a row resembles, and the columns that make it so.

use std::ops::Range;

use dbso_network::attribution::Attribution;
use dbso_network::embedding::find_positions;
use dbso_network::kernels::{InstructionSet, Leaders, Lookup, Panel, ROWS, Strip, Transposed};

use crate::scorer::Scorer;
use crate::{Assessment, Model};

/// An attack type is named if it holds at least half of the attack classes' probability.
const LEAST_TYPE_LOG_SHARE: f32 = -std::f32::consts::LN_2;

/// Explains by the ensemble's first member, or by the classifier if there is no ensemble.
pub struct ClassifierReasons<'a> {
    model: &'a Model,
    attribution: Attribution<'a>,
    /// The member's table, and its look-ups for the mean normal row.
    table: Option<(&'a [f32], Vec<Lookup>)>,
    effects: Panel,
    table_effects: Vec<Strip>,
    room: Transposed,
}

impl<'a> ClassifierReasons<'a> {
    pub fn new(set: InstructionSet, model: &'a Model) -> Option<Self> {
        let classifier = model.networks.classifier.as_ref()?;
        let ensemble = model.networks.ensemble.as_ref();
        let table = ensemble.map(|ensemble| {
            let embedding = &ensemble.members[0].embedding;
            let usual = Vec::from_iter(classifier.usual.iter().map(|&value| Strip([value; ROWS])));
            let mut positions = vec![Strip::ZERO; ensemble.positions.len()];
            let mut lookups = embedding.lookups();
            find_positions(set, &ensemble.positions, &usual, &mut positions);
            set.locate(&mut lookups, &positions, &embedding.spans);
            (&embedding.table[..], lookups)
        });
        let layers = ensemble.map_or(&classifier.layers, |ensemble| &ensemble.members[0].layers);
        let attribution = Attribution::new(set, layers, &classifier.usual, |sums| {
            table.iter().for_each(|(table, usual)| set.add_lookups(sums, table, usual));
        });
        Some(Self {
            model,
            attribution,
            effects: Panel::new(model.layout.inputs()),
            table_effects: vec![Strip::ZERO; table.as_ref().map_or(0, |(_, usual)| usual.len())],
            table,
            room: Transposed::default(),
        })
    }

    /// Fills in the reasons of `alerts`, each in its lane of the panel that `scorer` just scored.
    pub fn explain(&mut self, scorer: &Scorer, alerts: Vec<(usize, &mut Assessment)>) {
        let set = scorer.set;
        let logits = mean_logits(scorer);
        let attacks = &logits[1..];
        let all = set.log_sum_exp(attacks);
        let top: Leaders<1> = set.leaders(attacks, (0..attacks.len()).map(single));

        let lookups = scorer.votes.as_ref().map_or(&[][..], |votes| &votes.members[0].1);
        let class = top.groups[0].map(|attack| attack + 1.0);
        let delta =
            self.attribution.divide(&mut self.effects, &scorer.loader.inputs, &class, |sums| {
                self.table.iter().for_each(|(table, _)| set.add_lookups(sums, table, lookups));
            });
        if let (Some((table, usual)), Some(ensemble)) = (&self.table, &self.model.networks.ensemble)
        {
            set.lookup_effects(
                &mut self.table_effects,
                table,
                delta,
                lookups,
                usual,
                &mut self.room,
            );
            for (position, more) in ensemble.positions.iter().zip(&self.table_effects) {
                let effect = &mut self.effects[position.input];
                *effect = effect.zip(more, |effect, more| effect + more);
            }
        }

        let columns = self.model.layout.fields().iter().map(|(_, inputs)| inputs.clone());
        let leaders: Leaders<3> = set.leaders(&self.effects, columns);
        let is_named = attacks.len() == self.model.attack_types().len();
        for (lane, alert) in alerts {
            let is_likely = top.sums[0].0[lane] - all.0[lane] >= LEAST_TYPE_LOG_SHARE;
            alert.attack_type = (is_named && is_likely).then_some(top.groups[0].0[lane] as u16);
            alert.columns = std::array::from_fn(|place| {
                (leaders.sums[place].0[lane] > 0.0).then_some(leaders.groups[place].0[lane] as u32)
            });
        }
    }
}

fn mean_logits(scorer: &Scorer) -> Vec<Strip> {
    let networks = match &scorer.votes {
        Some(votes) => Vec::from_iter(votes.members.iter().map(|(network, _)| network)),
        None => Vec::from_iter(&scorer.classifier),
    };
    let share = 1.0 / networks.len() as f32;
    let mean = |class: usize| {
        let logits = networks.iter().map(|network| &network.logits()[class]);
        logits.fold(Strip::ZERO, |mean, logit| mean.zip(logit, |mean, logit| mean + share * logit))
    };
    (0..networks[0].logits().len()).map(mean).collect()
}

fn single(unit: usize) -> Range<usize> {
    unit..unit + 1
}
