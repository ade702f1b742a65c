//! A reading that does not fit the others within its mode, by a few times its own noise.
//!
//! The density is a sum over all readings and their changes, with room for each to stray, so it misses
//! that. Here the worst reading speaks alone, and has little more room than rounding needs.

use dbso_network::Layout;
use dbso_network::gaussians::{Gaussians, Residuals};
use dbso_network::kernels::{InstructionSet, Strip};
use ndarray::{Array1, Array2, Axis};

use super::density::{Coordinate, Density, Measure};
use super::{Blame, Kind, Term};
use crate::graph::Value;
use crate::observation::{Observation, ObservationGraph};

/// A reading within this many standard deviations fits. Below that, the residuals say more about where
/// the Gaussians happen to meet than about the row.
const FITTING: f32 = 3.0;

/// The modes of one machine, in the coordinates of its density. Those that name the machine come last,
/// and are left out.
#[derive(Clone, Debug, PartialEq)]
pub struct Relations {
    pub modes: Gaussians,
    /// The factor of each coordinate's residual: below 1 if its tail is heavy, and 0 for a category.
    pub gains: Array1<f32>,
    /// The lowest and the highest of each coordinate's usual values.
    pub ranges: Array2<f32>,
}

impl Relations {
    fn graph<'g>(&self, point: Value<'g>) -> Value<'g> {
        let (Self { modes, gains, .. }, graph) = (self, point.graph);
        let point = point.pick(0..gains.len());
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
        all.reduce(likelier).expect("there is a mode").1
    }
}

/// A row with a blank, or of an unknown machine, is left to the density.
pub struct RelationsTerm<'a> {
    set: InstructionSet,
    layout: &'a Layout,
    coordinates: &'a [Coordinate],
    /// The column that names the machine.
    machine: Option<usize>,
    machines: Vec<Option<(&'a Relations, Residuals<'a>)>>,
    /// The latest panel's coordinates within their bounds.
    point: Vec<Strip>,
}

impl<'a> RelationsTerm<'a> {
    pub fn new(
        set: InstructionSet,
        layout: &'a Layout,
        density: &'a Density,
        machine: Option<usize>,
    ) -> Self {
        let Density { coordinates, relations, .. } = density;
        let at_work = |relations: &'a Relations| (relations, Residuals::new(&relations.modes));
        let machines = relations.iter().map(|it| it.as_ref().map(at_work)).collect();
        Self {
            set,
            layout,
            coordinates,
            machine,
            machines,
            point: vec![Strip::ZERO; coordinates.len()],
        }
    }

    /// Each row's machine, which is negative or NaN if it is unknown.
    fn machines_of(&self, rows: &Observation) -> Strip {
        self.machine.map_or(Strip::ZERO, |column| rows.loader.cells[column])
    }
}

impl Term for RelationsTerm<'_> {
    fn name(&self) -> &'static str {
        "relations"
    }

    fn kind(&self) -> Kind {
        Kind::Novelty
    }

    /// That of a Gaussian. Where no normal row was beyond `FITTING`, they show no tail of their own.
    fn least_tail_step(&self) -> f32 {
        std::f32::consts::LN_2 / FITTING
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
        let (of_row, mut all) = (self.machines_of(rows), Strip::ZERO);
        for (index, machine) in self.machines.iter_mut().enumerate() {
            let Some((relations, residuals)) =
                machine.as_mut().filter(|_| of_row.0.contains(&(index as f32)))
            else {
                continue;
            };
            residuals.find(self.set, &self.point);
            let worst = |worst: Strip, (residual, gain): (&Strip, &f32)| {
                worst.zip(residual, |worst, residual| worst.max(residual.abs() * gain))
            };
            let worst = residuals.studentised.iter().zip(&relations.gains).fold(Strip::ZERO, worst);
            let own = worst
                .zip(&of_row, |worst, machine| if machine == index as f32 { worst } else { 0.0 });
            all = all.zip(&own, f32::max);
        }
        all.zip(&is_whole, |worst, is_whole| (worst * is_whole).max(FITTING))
    }

    fn graph<'g>(&self, rows: &ObservationGraph<'g>) -> Value<'g> {
        let point = Coordinate::graph(self.coordinates, rows.denoised_target.within(&rows.bounds));
        let of_machine = |(index, machine): (usize, &Option<(&Relations, _)>)| {
            let worst = machine.as_ref()?.0.graph(point);
            let input = self.machine.map(|column| self.layout.fields()[column].1.start + index);
            Some(input.map_or(worst, |input| worst * rows.seen.inputs.pick([input])))
        };
        let all = Vec::from_iter(self.machines.iter().enumerate().filter_map(of_machine));
        let blanks = rows.seen.flags.pick(self.coordinates.iter().map(|at| at.column));
        (Value::side_by_side(&all).reduce("ReduceMax") * blanks.reduce("ReduceMax").negated())
            .at_least(FITTING)
    }

    fn blame(&self, rows: &Observation, lane: usize) -> Blame {
        let columns = self.layout.fields().len();
        let mut blame = Blame { parts: vec![0.0; columns], expected: vec![f32::NAN; columns] };
        let machine = Some(self.machines_of(rows).0[lane]).filter(|&machine| machine >= 0.0);
        let Some(Some((relations, residuals))) =
            machine.and_then(|it| self.machines.get(it as usize))
        else {
            return blame;
        };
        let mode = residuals.component.0[lane] as usize;
        for (at, (Coordinate { column, measure }, gain)) in
            self.coordinates.iter().zip(&relations.gains).enumerate()
        {
            let Measure::Number { line, .. } = measure else { continue };
            let residual = residuals.studentised[at].0[lane];
            blame.parts[*column] = (residual * gain) * (residual * gain);
            let excess = residual / relations.modes.precisions[[mode, at, at]].sqrt();
            blame.expected[*column] = line.inverse(self.point[at].0[lane] - excess) as f32;
        }
        blame
    }
}
