//! How far rows are from the modes of their machine, sensor by sensor.

use dbso_network::Cells;
use dbso_network::gaussians::Residuals;
use dbso_network::kernels::{InstructionSet, ROWS, Strip};
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};

use crate::Model;
use crate::calibration::Quantiles;
use crate::terms::density::{Coordinate, Measure};
use crate::terms::relations::Relations;
use crate::terms::stuck::scale_of;

/// A reading this many ranges beyond those of training is wild.
const WILD: f32 = 4.0;
/// The far end of a sensor's swing is where this share of its readings lie beyond.
const SWING_SHARE: f64 = 0.1;

/// One machine's relations, at work on raw rows without blanks.
pub(super) struct Modes<'a> {
    set: InstructionSet,
    model: &'a Model,
    pub coordinates: &'a [Coordinate],
    relations: &'a Relations,
    residuals: Residuals<'a>,
}

/// Each has a line for each row, and a column for each coordinate.
pub(super) struct Misfit {
    /// From where the other readings put it, in standard deviations and in the coordinate's unit.
    pub studentised: Array2<f32>,
    pub residuals: Array2<f32>,
    /// From the mean of the row's mode.
    pub deviations: Array2<f32>,
    /// For each row, twice its negative log-likelihood.
    pub costs: Array1<f32>,
}

pub(super) fn median(values: ArrayView1<f32>) -> f32 {
    *values.to_vec().select_nth_unstable_by(values.len() / 2, f32::total_cmp).1
}

fn strip_of(values: ArrayView1<f32>) -> Strip {
    Strip::from_fn(|lane| values.get(lane).copied().unwrap_or(0.0))
}

pub(super) fn column_medians(values: ArrayView2<f32>) -> Array1<f32> {
    values.map_axis(Axis(0), median)
}

impl<'a> Modes<'a> {
    /// For the machine with this number in a [`Place`](dbso_data::series::Place), if it has relations.
    pub fn of(set: InstructionSet, model: &'a Model, machine: usize) -> Option<Self> {
        let density = model.networks.density()?;
        let index = machine.checked_sub(usize::from(model.encoder().machine().is_some()))?;
        let relations = density.relations.get(index)?.as_ref()?;
        let coordinates = &density.coordinates[..relations.gains.len()];
        Some(Self {
            set,
            model,
            coordinates,
            relations,
            residuals: Residuals::new(&relations.modes),
        })
    }

    /// Whether these `rows` of a block may become normal: no sensor is stuck or wild in them.
    pub fn may_accept(&self, rows: &Cells) -> bool {
        let encoder = self.model.encoder();
        let is_wild = |Coordinate { column, .. }: &Coordinate| {
            let scaled = scale_of(encoder, *column)
                .map(|it| it.apply(median(rows.matrix().column(*column))));
            scaled.is_some_and(|scaled| !(-WILD..=1.0 + WILD).contains(&scaled))
        };
        let limits = self.model.networks.limits.as_ref();
        !self.coordinates.iter().any(is_wild)
            && !limits.is_some_and(|it| it.repeats.are_breached_by(encoder, rows))
    }

    /// The coordinate with this index of each of the `rows`, less an `offset` in its sensor's unit.
    pub fn coordinate(&self, rows: &Cells, index: usize, offset: f32) -> Array1<f32> {
        let Coordinate { column, measure } = &self.coordinates[index];
        let mut cells = rows.matrix().column(*column).to_vec();
        let first_input = self.model.layout.fields()[*column].1.start;
        match measure {
            Measure::Number { line, .. } => {
                cells.iter_mut().for_each(|cell| *cell -= offset);
                scale_of(self.model.encoder(), *column)
                    .inspect(|it| it.apply_to_column(&mut cells, 1, 0));
                for cells in cells.chunks_mut(ROWS) {
                    let mut strip = strip_of(ArrayView1::from(&*cells));
                    self.set.interpolate(&mut strip, line);
                    cells.copy_from_slice(&strip.0[..cells.len()]);
                }
                cells.into()
            }
            Measure::Category { input, gain } => {
                let category = (input - first_input) as f32;
                cells.iter().map(|&cell| gain * f32::from(cell == category)).collect()
            }
            Measure::Other { gain, .. } => {
                cells.iter().map(|&cell| gain * f32::from(cell < 0.0)).collect()
            }
        }
    }

    /// The same for all, with their `offsets`.
    pub fn points(&self, rows: &Cells, offsets: &[f32]) -> Array2<f32> {
        let mut points = Array2::zeros((rows.rows(), offsets.len()));
        for (index, &offset) in offsets.iter().enumerate() {
            points.column_mut(index).assign(&self.coordinate(rows, index, offset));
        }
        points
    }

    /// The size of one step of a coordinate in its sensor's unit, or 0 for a category.
    pub fn unit(&self, index: usize) -> f32 {
        let Coordinate { column, measure } = &self.coordinates[index];
        let (Measure::Number { line, .. }, Some(scale)) =
            (measure, scale_of(self.model.encoder(), *column))
        else {
            return 0.0;
        };
        ((scale.invert(2.0) - scale.invert(-1.0)) / f64::from(line.at(2.0) - line.at(-1.0))) as f32
    }

    /// The usual size of a sensor's residual, in its own unit.
    pub fn noise(&self, index: usize) -> f32 {
        let precisions = self.relations.modes.precisions.slice(ndarray::s![.., index, index]);
        self.unit(index) / median(precisions).sqrt()
    }

    /// How far a `level` is beyond the usual ones of the coordinate with this `index`, with its sign.
    pub fn excess(&self, index: usize, level: f32) -> f32 {
        let ranges = &self.relations.ranges;
        level - level.min(ranges[[1, index]]).max(ranges[[0, index]])
    }

    /// The `step` of a coordinate that is out of its range, made long enough for all that its `levels`
    /// swing through. It grows by no more than that range.
    pub fn with_swing(&self, index: usize, levels: ArrayView1<f32>, step: f32) -> f32 {
        let far = Quantiles::of_sample(
            levels.to_vec(),
            if step > 0.0 { SWING_SHARE } else { 1.0 - SWING_SHARE },
        );
        let width = (self.relations.ranges[[1, index]] - self.relations.ranges[[0, index]]).abs();
        let needed = self.excess(index, far).abs().min(step.abs() + width).max(step.abs());
        if step == 0.0 { 0.0 } else { needed.copysign(step) }
    }

    pub fn misfit(&mut self, points: &Array2<f32>) -> Misfit {
        let (modes, zeros) = (&self.relations.modes, || Array2::zeros(points.dim()));
        let mut misfit = Misfit {
            studentised: zeros(),
            residuals: zeros(),
            deviations: points.clone(),
            costs: Array1::zeros(points.nrows()),
        };
        let spreads = Array2::from_shape_fn(modes.means.dim(), |(mode, at)| {
            modes.precisions[[mode, at, at]].sqrt().recip()
        });
        for (panel, rows) in points.axis_chunks_iter(Axis(0), ROWS).enumerate() {
            self.residuals
                .find(self.set, &Vec::from_iter(rows.columns().into_iter().map(strip_of)));
            for (lane, row) in (panel * ROWS..).take(rows.nrows()).enumerate() {
                let mode = self.residuals.component.0[lane] as usize;
                misfit.costs[row] = self.residuals.cost.0[lane];
                for (at, studentised) in self.residuals.studentised.iter().enumerate() {
                    misfit.studentised[[row, at]] = studentised.0[lane];
                    misfit.residuals[[row, at]] = studentised.0[lane] * spreads[[mode, at]];
                    misfit.deviations[[row, at]] -= modes.means[[mode, at]];
                }
            }
        }
        misfit
    }
}
