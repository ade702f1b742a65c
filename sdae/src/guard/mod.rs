//! The guard, which knows only normal rows and says how unlike them a row is.
//!
//! Its signal is a weighted sum of an auto-encoder's residuals and, if it has one, of the terms of
//! a [`Density`].

mod coordinates;
mod density;
mod dynamics;
mod noise;

use dbso_network::kernels::{InstructionSet, Panel, ROWS, Strip, Tensor};
use dbso_network::layer::{Layer, decode, decoder_panels, encode, output_panels};
use dbso_network::loader::Loader;

pub use coordinates::{Coordinate, Measure};
pub use density::{Densities, Density};
pub use dynamics::Dynamics;
pub use noise::{NORMAL_MEDIAN, NoiseGauge, heaviest_noise, lopsided_share};

/// Residuals count as novel only beyond this many times the row's noise level.
pub const NOISE_FLOOR: f32 = 4.0;

#[derive(Clone, Debug, PartialEq)]
pub struct Guard {
    /// The auto-encoder.
    pub layers: Vec<Layer>,
    /// Each input's residual is multiplied by this, the inverse of its usual spread.
    pub gains: Tensor,
    pub gauge: NoiseGauge,
    pub density: Option<Density>,
}

/// What the guard makes of each row of a panel.
pub struct Findings {
    pub novelty: Strip,
    /// The auto-encoder's term alone.
    pub residual: Strip,
    pub noise: Strip,
    pub lopsided: [bool; ROWS],
}

impl Default for Findings {
    fn default() -> Self {
        Self {
            novelty: Strip::ZERO,
            residual: Strip::ZERO,
            noise: Strip::ZERO,
            lopsided: [false; ROWS],
        }
    }
}

/// A guard at work.
pub struct Guarding<'a> {
    set: InstructionSet,
    pub guard: &'a Guard,
    hidden: Vec<Panel>,
    /// Its first panel ends up with each input's part of the squared residual.
    pub decoded: Vec<Panel>,
    gauged: Vec<Strip>,
    pub densities: Option<Densities<'a>>,
    /// The last panel's terms before their weights: the auto-encoder's, then the density's.
    pub terms: Vec<Strip>,
}

impl<'a> Guarding<'a> {
    pub fn new(set: InstructionSet, guard: &'a Guard) -> Self {
        Self {
            set,
            guard,
            hidden: output_panels(&guard.layers),
            decoded: decoder_panels(&guard.layers),
            gauged: Vec::new(),
            densities: guard.density.as_ref().map(|density| Densities::new(set, density)),
            terms: Vec::new(),
        }
    }

    pub fn restart(&mut self) {
        self.densities.iter_mut().for_each(Densities::restart);
    }

    /// Assesses the first `rows` in the `loader`.
    pub fn assess(&mut self, loader: &Loader, rows: usize) -> Findings {
        let (set, Guard { layers, gains, gauge, density }) = (self.set, self.guard);
        decode(
            set,
            layers,
            encode(set, layers, &loader.inputs, &mut self.hidden),
            &mut self.decoded,
        );
        let residuals = &mut self.decoded[0];
        self.terms.clear();
        self.terms.push(Strip::ZERO);
        if let Some(densities) = &mut self.densities {
            densities.add_terms(&mut self.terms, &loader.target, residuals, rows);
        }
        set.residuals(residuals, &loader.target);
        let (noise, lopsided) = gauge.measure(set, residuals, &loader.target, &mut self.gauged);
        let floor = noise.map(|noise| NOISE_FLOOR * noise);
        self.terms[0] = set.novelty(residuals, &floor, gains).map(f32::sqrt);
        let novelty =
            density.as_ref().map_or(self.terms[0], |density| density.combine(&self.terms));
        Findings { novelty, residual: self.terms[0], noise, lopsided }
    }
}
