//! Merges the terms into the odds of an attack: those of a known one, plus those of a new one.
//!
//! All odds here are logarithms to base 10, which makes them weights of evidence.

use std::f32::consts::LN_10;

use serde::{Deserialize, Serialize};

use super::table::Table;
use crate::graph::Value;
use crate::terms::Kind;

/// The evidence of a term that has no say.
pub const SILENT: f32 = -1e4;

/// How far each term is trusted in one state. Training fits them, and calibration keeps them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Weights {
    /// For a vote, the factor of its log-odds. For a novelty, that of its surprise. With 0 a term
    /// has no say.
    pub terms: Vec<f32>,
    /// Added to the pooled log-odds.
    pub bias: f32,
}

impl Weights {
    /// The weighted sum of the votes among the `values` of terms of these `kinds`.
    pub fn pool(&self, kinds: &[Kind], values: &[f32]) -> f32 {
        let terms = kinds.iter().zip(self.terms.iter().zip(values));
        terms
            .filter(|(kind, _)| **kind == Kind::Vote)
            .map(|(_, (weight, vote))| weight * vote)
            .sum()
    }
}

/// The merging in one state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Merger {
    pub weights: Weights,
    /// From the pooled votes to the evidence of a known attack.
    pub known: Option<Table>,
    /// For each term with a say: from a novelty to the evidence of a new attack, or from the excess
    /// over a limit to the least score.
    pub tables: Vec<Option<Table>>,
    /// Only in a model that was converted from format 1 or 2, where the odds are not added: the
    /// stronger evidence counts, with this share of the weaker.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub weaker_share: Option<f32>,
}

impl Merger {
    pub fn known(&self, kinds: &[Kind], values: &[f32]) -> f32 {
        self.known.as_ref().map_or(SILENT, |table| table.at(self.weights.pool(kinds, values)))
    }

    /// Each term of one `kind` that has a say, with what its table makes of its value.
    pub fn through_tables(
        &self,
        kind: Kind,
        kinds: &[Kind],
        values: &[f32],
    ) -> impl Iterator<Item = (usize, f32)> {
        let terms = (0..kinds.len()).filter(move |&term| kinds[term] == kind);
        terms.filter_map(|term| Some((term, self.tables[term].as_ref()?.at(values[term]))))
    }

    /// The evidence of an attack of any sort.
    pub fn evidence(&self, kinds: &[Kind], values: &[f32]) -> f32 {
        let novelties = self.through_tables(Kind::Novelty, kinds, values);
        let (known, new) = (self.known(kinds, values), novelties.map(|(_, evidence)| evidence));
        let Some(share) = self.weaker_share else { return new.fold(known, add_odds) };
        let new = new.fold(SILENT, f32::max);
        known.max(new) + share * known.min(new)
    }

    /// The same and the least score, for each row by the one of the `mergers` that is its `choice`.
    pub(super) fn graph<'g>(
        mergers: &[&Self],
        choice: Value<'g>,
        kinds: &[Kind],
        values: &[Value<'g>],
    ) -> [Value<'g>; 2] {
        let silent = Table::constant(SILENT);
        let through = |pick: &dyn Fn(&Self) -> &Option<Table>, value| {
            let tables = mergers.iter().map(|merger| pick(merger).as_ref().unwrap_or(&silent));
            Table::graph(&Vec::from_iter(tables), choice, value)
        };
        let chosen = |pick: &dyn Fn(&Self) -> f32| {
            let numbers = Vec::from_iter(mergers.iter().map(|merger| pick(merger)));
            choice.graph.numbers(&[mergers.len(), 1], &numbers).rows_at(choice)
        };
        let mut pooled = choice * 0.0;
        let (mut evidence, mut least) = (Vec::new(), pooled + SILENT);
        for (term, (kind, &value)) in kinds.iter().zip(values).enumerate() {
            let tabled = || through(&|merger| &merger.tables[term], value);
            match kind {
                Kind::Vote => {
                    pooled = pooled + chosen(&|merger| merger.weights.terms[term]) * value
                }
                Kind::Novelty => evidence.push(tabled()),
                Kind::Limit => least = least.op("Max", &[tabled()]),
            }
        }
        let (known, new) =
            (through(&|merger| &merger.known, pooled), Value::side_by_side(&evidence));
        let strongest_new = new.reduce("ReduceMax");
        let most = known.op("Max", &[strongest_new]);
        let rest = if mergers[0].weaker_share.is_some() {
            chosen(&|merger| merger.weaker_share.unwrap_or(0.0)) * known.op("Min", &[strongest_new])
        } else {
            ((Value::side_by_side(&[known, new]) - most) * LN_10).reduce("ReduceLogSumExp") / LN_10
        };
        [most + rest, least]
    }
}

/// `log10(10^a + 10^b)`
fn add_odds(a: f32, b: f32) -> f32 {
    let (most, gap) = (a.max(b), (a - b).abs());
    // An `f32` has seven digits.
    if gap > 7.0 { most } else { most + libm::log1pf(libm::expf(-gap * LN_10)) / LN_10 }
}
