//! A reading that does not fit the others within its mode, by a few times its own noise.
//!
//! The density is a sum over all readings and their changes, with room for each to stray, so it misses
//! that. Here the worst reading speaks alone, and has little more room than rounding needs.

use dbso_network::Layout;
use dbso_network::gaussians::{Gaussians, Residuals};
use dbso_network::kernels::{InstructionSet, Strip};
use ndarray::{Array1, Axis};

use super::density::{Coordinate, Measure};
use super::{Blame, Kind, Term};
use crate::graph::Value;
use crate::observation::{Observation, ObservationGraph};

/// A reading within this many standard deviations fits. Below that, the residuals say more about where
/// the Gaussians happen to meet than about the row.
const FITTING: f32 = 3.0;

/// The modes of a series, in the coordinates of its density.
#[derive(Clone, Debug, PartialEq)]
pub struct Relations {
    pub modes: Gaussians,
    /// The factor of each coordinate's residual: below 1 if its tail is heavy, and 0 for a category.
    pub gains: Array1<f32>,
}

/// A row with a blank is left to the density.
pub struct RelationsTerm<'a> {
    set: InstructionSet,
    layout: &'a Layout,
    coordinates: &'a [Coordinate],
    relations: &'a Relations,
    /// The latest panel's coordinates within their bounds.
    point: Vec<Strip>,
    residuals: Residuals<'a>,
}

impl<'a> RelationsTerm<'a> {
    pub fn new(
        set: InstructionSet,
        layout: &'a Layout,
        coordinates: &'a [Coordinate],
        relations: &'a Relations,
    ) -> Self {
        let (point, residuals) =
            (vec![Strip::ZERO; coordinates.len()], Residuals::new(&relations.modes));
        Self { set, layout, coordinates, relations, point, residuals }
    }
}

impl Term for RelationsTerm<'_> {
    fn name(&self) -> &'static str {
        "relations"
    }

    fn kind(&self) -> Kind {
        Kind::Novelty
    }

    fn values(&mut self, rows: &Observation) -> Strip {
        let (inputs, mut is_whole) = (rows.denoised_target(), Strip::ONE);
        for (point, Coordinate { measure, .. }) in self.point.iter_mut().zip(self.coordinates) {
            let seen = measure.within(self.set, inputs, rows.bounds());
            let seen = seen.unwrap_or_else(|| measure.of(self.set, inputs));
            is_whole =
                is_whole.zip(&seen, |is_whole, seen| if seen.is_nan() { 0.0 } else { is_whole });
            *point = seen.map(|seen| if seen.is_nan() { 0.0 } else { seen });
        }
        self.residuals.find(self.set, &self.point);
        let worst = |worst: Strip, (residual, gain): (&Strip, &f32)| {
            worst.zip(residual, |worst, residual| worst.max(residual.abs() * gain))
        };
        let worst =
            self.residuals.studentised.iter().zip(&self.relations.gains).fold(Strip::ZERO, worst);
        worst.zip(&is_whole, |worst, is_whole| (worst * is_whole).max(FITTING))
    }

    fn graph<'g>(&self, rows: &ObservationGraph<'g>) -> Value<'g> {
        let (Relations { modes, gains }, graph) = (self.relations, rows.noise.graph);
        let point = Coordinate::graph(self.coordinates, rows.denoised_target.within(&rows.bounds));
        let under_mode = |(index, layer)| {
            let offsets = point - graph.list(&modes.means.row(index).to_vec());
            let products = offsets.through(&layer);
            let gains = gains / modes.precisions.index_axis(Axis(0), index).diag().sqrt();
            let worst = (products * graph.list(&gains.to_vec())).op("Abs", &[]).reduce("ReduceMax");
            ((offsets * products).reduce("ReduceSum") + modes.costs[index], worst)
        };
        let likelier = |(least, worst): (Value<'g>, Value<'g>),
                        (cost, other): (Value<'g>, Value<'g>)| {
            (least.op("Min", &[cost]), worst.or_where(least.exceeds(cost), other))
        };
        let all = modes.layers().into_iter().enumerate().map(under_mode);
        let (_, worst) = all.reduce(likelier).expect("there is a mode");
        let blanks = rows.seen.flags.pick(self.coordinates.iter().map(|at| at.column));
        (worst * blanks.reduce("ReduceMax").negated()).at_least(FITTING)
    }

    fn blame(&self, _rows: &Observation, lane: usize) -> Blame {
        let (Relations { modes, gains }, columns) = (self.relations, self.layout.fields().len());
        let mut blame = Blame { parts: vec![0.0; columns], expected: vec![f32::NAN; columns] };
        let mode = self.residuals.component.0[lane] as usize;
        for (at, Coordinate { column, measure }) in self.coordinates.iter().enumerate() {
            let Measure::Number { line, .. } = measure else { continue };
            let residual = self.residuals.studentised[at].0[lane];
            blame.parts[*column] = (residual * gains[at]) * (residual * gains[at]);
            let excess = residual / modes.precisions[[mode, at, at]].sqrt();
            blame.expected[*column] = line.inverse(self.point[at].0[lane] - excess) as f32;
        }
        blame
    }
}
