//! Estimates what a noisy row was before the noise, one input at a time.
//!
//! A category snaps to 0 or 1. A number has a spike-and-slab prior: it is one of its commonest
//! values, or else lies anywhere in its range, evenly, as ranks do. The estimate is the posterior
//! mean, so that the many zeros of a count come back as exact zeros.

use std::f32::consts::TAU;

use dbso_network::kernels::{InstructionSet, Strip};
use serde::{Deserialize, Serialize};

use crate::graph::Value;

/// The noise level of a row that is left as it is.
const LEAST_LEVEL: f32 = 1e-6;

/// For each input, its prior if it is a number.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Denoiser(pub Vec<Option<Prior>>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prior {
    /// The commonest values, each with its share of the rows.
    pub spikes: Vec<[f32; 2]>,
    /// The share of all other values.
    pub slab: f32,
}

impl Prior {
    /// For values that were `seen` within their bounds.
    fn mean(&self, set: InstructionSet, seen: &Strip, level: &Strip) -> Strip {
        let bell = |centre: f32| {
            let mut bell =
                seen.zip(level, |seen, level| (seen - centre) / level).map(|z| -0.5 * z * z);
            set.exp(&mut bell);
            bell
        };
        let mut total = Strip::ONE.map(|_| self.slab);
        let mut sum = seen.map(|seen| self.slab * seen);
        for &[value, share] in &self.spikes {
            let density = bell(value).zip(level, |bell, level| share * bell / (TAU.sqrt() * level));
            total = total.zip(&density, |total, density| total + density);
            sum = sum.zip(&density, |sum, density| sum + density * value);
        }
        sum.zip(&total, |sum, total| sum / total)
    }

    fn graph<'g>(&self, seen: Value<'g>, level: Value<'g>) -> Value<'g> {
        let bell = |offset: Value<'g>| (offset / level * (offset / level) * -0.5).op("Exp", &[]);
        let add = |(sum, total), &[value, share]: &[f32; 2]| {
            let density = bell(seen - value) * share / (level * TAU.sqrt());
            (density * value + sum, density + total)
        };
        let (sum, total) =
            self.spikes.iter().fold((seen * self.slab, seen.graph.number(self.slab)), add);
        sum / total
    }
}

impl Denoiser {
    pub fn suits(&self, inputs: usize) -> bool {
        let is_sound = |prior: &Prior| {
            let mut shares = prior.spikes.iter().map(|[_, share]| share).chain([&prior.slab]);
            shares.all(|share| (0.0..=1.0).contains(share)) && prior.slab > 0.0
        };
        self.0.len() == inputs && self.0.iter().flatten().all(is_sound)
    }

    /// The estimate of one `input` that was `seen` under noise of this `level`. Blanks stay blank.
    pub(super) fn estimate(
        &self,
        set: InstructionSet,
        input: usize,
        seen: &Strip,
        [low, high]: [f32; 2],
        level: &Strip,
    ) -> Strip {
        match &self.0[input] {
            Some(prior) => {
                let seen = seen.map(|seen| seen.clamp(low, high));
                prior.mean(set, &seen, &level.map(|level| level.max(LEAST_LEVEL)))
            }
            None => seen.map(|seen| if seen.is_nan() { seen } else { f32::from(seen > 0.5) }),
        }
    }

    /// The same for all inputs side by side, which have no blanks.
    pub(super) fn graph<'g>(
        &self,
        seen: Value<'g>,
        bounds: &[[f32; 2]],
        level: Value<'g>,
    ) -> Value<'g> {
        let level = level.at_least(LEAST_LEVEL);
        let estimate = |(input, prior): (usize, &Option<Prior>)| match prior {
            Some(prior) => {
                prior.graph(seen.pick([input]).clip(bounds[input][0], bounds[input][1]), level)
            }
            None => seen.pick([input]).exceeds(seen.graph.number(0.5)),
        };
        Value::side_by_side(&Vec::from_iter(self.0.iter().enumerate().map(estimate)))
    }
}
