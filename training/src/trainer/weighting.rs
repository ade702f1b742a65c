//! Finds how far each term can be trusted at each level of noise.

use std::f32::consts::LN_10;

use dbso_sdae::calibration::{Fault, Tail, Weighting, band_starts, copies, surprise};
use dbso_sdae::networks::Networks;
use dbso_sdae::score::{Signals, Weights};
use dbso_sdae::terms::Kind;
use dbso_sdae::terms::reconstruction::ReconstructionTerm;

use super::Trainer;

const NOISE_BANDS: usize = 12;
/// The noisy copies of normal rows in each band, and those of attacks.
const BAND_ROWS: usize = 512;
/// A novelty with the tail probability `p` multiplies the odds of a new attack by `p^−w` (Vovk, 1993).
/// New attacks are less plain than known ones, so `w` is at most this, the usual choice.
const NOVELTY_WEIGHT: f32 = 0.5;
/// A novelty that earns less than this is no better than chance, and has no say.
const LEAST_NOVELTY_WEIGHT: f32 = 0.2;
/// Rounds of coordinate descent in the logistic regression, and its ridge.
const ROUNDS: usize = 24;
const RIDGE: f64 = 1.0;

impl Trainer<'_> {
    /// For `networks` that learnt from `rows`; `None` if they have only one term.
    pub(super) fn weighting(&self, networks: &Networks, rows: &[u32]) -> Option<Weighting> {
        networks.guard.as_ref()?;
        let mut scorer = self.scorer(networks);
        let kinds = scorer.kinds.clone();
        let share = self.settings.guard_share as f32;
        let bias = libm::logf((1.0 - share) / share);
        // The first vote is the sharpest, and the auto-encoder adds nothing to the density.
        let on_clean_rows = |(term, name): (usize, &&str)| match kinds[term] {
            Kind::Vote => f32::from(term == 0),
            Kind::Novelty => NOVELTY_WEIGHT * f32::from(*name != ReconstructionTerm::NAME),
            Kind::Limit => 1.0,
        };
        let clean =
            Weights { terms: scorer.names().iter().enumerate().map(on_clean_rows).collect(), bias };
        if networks.preprocessing.gauge.is_none() {
            return Some(Weighting { clean, noisy: Vec::new() });
        }

        let sides = [self.normal(rows), self.attacks(rows)];
        let prior = libm::logf(sides[1].len() as f32 / sides[0].len() as f32);
        let sides = sides.map(|side| {
            copies(&mut scorer, &self.data.cells, &side, NOISE_BANDS * BAND_ROWS, Fault::Noise)
        });
        let starts = band_starts(sides[0].iter().map(|copy| copy.condition.noise), BAND_ROWS);
        let band = |(index, &above): (usize, &f32)| {
            let end = starts.get(index + 1).copied().unwrap_or(f32::INFINITY);
            let is_within =
                |copy: &&Signals| above < copy.condition.noise && copy.condition.noise <= end;
            let sides = sides.each_ref().map(|side| Vec::from_iter(side.iter().filter(is_within)));
            let mut weights = stack(&kinds, &sides);
            weights.bias += prior + bias;
            for (term, kind) in kinds.iter().enumerate() {
                match kind {
                    Kind::Novelty if self.settings.guard => {
                        weights.terms[term] = novelty_weight(term, &sides)
                    }
                    Kind::Limit => weights.terms[term] = 1.0,
                    _ => {}
                }
            }
            (above, weights)
        };
        Some(Weighting { clean, noisy: starts.iter().enumerate().map(band).collect() })
    }
}

/// The likeliest `w` if the attacks' tail probabilities among the normal rows have a density in
/// proportion to `p^−w`.
fn novelty_weight(term: usize, [normal, attacks]: &[Vec<&Signals>; 2]) -> f32 {
    let table = surprise(normal.iter().map(|row| row.values[term]), Tail::Pareto(0.0));
    let total: f32 = attacks.iter().map(|row| table.at(row.values[term])).sum();
    let weight = 1.0 - attacks.len() as f32 / (LN_10 * total);
    if weight >= LEAST_NOVELTY_WEIGHT { weight.min(NOVELTY_WEIGHT) } else { 0.0 }
}

/// The weights of the votes, none negative, by logistic regression on normal rows and attacks
/// (Wolpert's stacking).
fn stack(kinds: &[Kind], sides: &[Vec<&Signals>; 2]) -> Weights {
    let rows = Vec::from_iter(
        (0_u8..).zip(sides).flat_map(|(class, side)| side.iter().map(move |row| (class, row))),
    );
    let votes = Vec::from_iter((0..kinds.len()).filter(|&term| kinds[term] == Kind::Vote));
    let mut weights = Weights { terms: vec![0.0; kinds.len()], bias: 0.0 };
    let mut logits = vec![0.0; rows.len()];
    // `None` stands for the bias.
    for term in
        [None].into_iter().chain(votes.into_iter().map(Some)).cycle().take(ROUNDS * kinds.len())
    {
        let input = |row: &Signals| term.map_or(1.0, |term| f64::from(row.values[term]));
        let weight = term.map_or(&mut weights.bias, |term| &mut weights.terms[term]);
        let (mut slope, mut curvature) = (RIDGE * f64::from(*weight), RIDGE);
        for ((class, row), logit) in rows.iter().zip(&logits) {
            let chance = 1.0 / (1.0 + libm::exp(-logit));
            slope += (chance - f64::from(*class)) * input(row);
            curvature += chance * (1.0 - chance) * input(row) * input(row);
        }
        // Newton's step overshoots where the rows are nearly all told apart.
        let least = if term.is_some() { -f64::from(*weight) } else { f64::MIN };
        let step = (-slope / curvature).clamp(-0.25, 0.25).max(least);
        *weight = (*weight + step as f32).max(if term.is_some() { 0.0 } else { f32::MIN });
        rows.iter().zip(&mut logits).for_each(|((_, row), logit)| *logit += step * input(row));
    }
    weights
}
