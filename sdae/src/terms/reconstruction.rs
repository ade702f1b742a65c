//! The auto-encoder's residuals beyond what the row's noise explains. A value beyond its bounds
//! counts as one at the edge, plus the way from there.

use std::ops::Range;

use dbso_network::Layout;
use dbso_network::kernels::{InstructionSet, Strip};
use dbso_network::layer::Layer;

use super::{Blame, Kind, Term};
use crate::graph::Value;
use crate::observation::{Autoencoder, Observation, ObservationGraph};

/// A residual counts beyond this many times the row's noise level, which Gaussian noise passes in
/// one input of 16,000.
const NOISE_FLOOR: f32 = 4.0;

pub struct ReconstructionTerm<'a> {
    set: InstructionSet,
    layout: &'a Layout,
    /// It ends up with each input's part of the squared value.
    pub(super) autoencoder: Autoencoder<'a>,
    gains: &'a [f32],
}

impl<'a> ReconstructionTerm<'a> {
    pub const NAME: &'static str = "reconstruction";

    /// Each input's residual is multiplied by one of the `gains`.
    pub fn new(
        set: InstructionSet,
        layout: &'a Layout,
        layers: &'a [Layer],
        gains: &'a [f32],
    ) -> Self {
        Self { set, layout, autoencoder: Autoencoder::new(set, layers), gains }
    }
}

impl Term for ReconstructionTerm<'_> {
    fn name(&self) -> &'static str {
        Self::NAME
    }

    fn kind(&self) -> Kind {
        Kind::Novelty
    }

    fn values(&mut self, rows: &Observation) -> Strip {
        let residuals = self.autoencoder.residuals(&rows.loader.inputs, &rows.loader.target);
        for (input, (residual, seen)) in
            residuals.iter_mut().zip(rows.loader.target.iter()).enumerate()
        {
            if let Some(within) = rows.bounds().clamp(input, seen) {
                let excess = seen.zip(&within, |seen, within| seen - within);
                *residual =
                    residual.zip(&excess, |own, excess| (own + excess).abs() + excess.abs());
            }
        }
        let floor = rows.noise.map(|noise| NOISE_FLOOR * noise);
        self.set.novelty(residuals, &floor, self.gains).map(f32::sqrt)
    }

    fn graph<'g>(&self, rows: &ObservationGraph<'g>) -> Value<'g> {
        let (seen, is_blank) = (rows.seen.target.or_zero(), rows.seen.target.op("IsNaN", &[]));
        let within = seen.within(&rows.bounds);
        let [residuals, excesses] =
            [rows.rebuilt(&self.autoencoder), seen].map(|it| (it - within).op("Abs", &[]));
        let sizes = (residuals + excesses).unless(is_blank, 0.0);
        let above = (sizes - rows.noise * NOISE_FLOOR).at_least(0.0);
        (above * above.graph.list(self.gains)).reduce("ReduceSumSquare").op("Sqrt", &[])
    }

    fn blame(&self, _rows: &Observation, lane: usize) -> Blame {
        let part = |inputs: &Range<usize>| {
            self.autoencoder.latest()[inputs.clone()].iter().map(|strip| strip.0[lane]).sum()
        };
        let parts = self.layout.fields().iter().map(|(_, inputs)| part(inputs));
        Blame { parts: parts.collect(), ..Blame::default() }
    }
}
