//! Fits the relations between the readings of a series, within each of its modes.

use dbso_common::random::stream;
use dbso_network::Cells;
use dbso_network::gaussians::{Gaussians, ROWS_PER_DIMENSION, Residuals};
use dbso_network::kernels::{ROWS, Strip};
use dbso_sdae::calibration::Quantiles;
use dbso_sdae::rows::{sample, wandering};
use dbso_sdae::terms::density::{Coordinate, Measure};
use dbso_sdae::terms::relations::Relations;
use ndarray::{Array1, Array2, ArrayView1, Axis, s};

use super::DENSITY_ROWS;
use super::dynamics::slow_variance;
use super::fitting::Fitting;
use crate::trainer::Trainer;

pub const MOST_MODES: usize = 8;
/// The cost grows with the square of the coordinates, so a wider series does without.
pub const MOST_COORDINATES: usize = 128;
/// No reading is known better than to a hundredth of its spread.
const LEAST_VARIANCE: f32 = 1e-4;
/// One Gaussian residual in a hundred is beyond this.
const RARE: (f64, f32) = (0.01, 2.58);

/// Whether `values` wander throughout, and not just in the fifth of them that strays most. That is a
/// further mode, which a Gaussian of its own takes care of.
fn drifts(values: ArrayView1<f32>) -> bool {
    let values = Vec::from_iter(values.iter().map(|&value| f64::from(value)));
    let fifths = Vec::from_iter(values.chunks(values.len().div_ceil(5)));
    (0..fifths.len()).all(|left_out| {
        wandering(&[&fifths[..left_out], &fifths[left_out + 1..]].concat().concat()) > 0.0
    })
}

impl Fitting<'_> {
    /// Those of each machine among the `normal` rows, with the variances that `rounding` adds.
    pub fn relations(&self, normal: &[u32], rounding: &Array1<f32>) -> Vec<Option<Relations>> {
        let Trainer { data, settings, .. } = *self.trainer;
        let own = |it: &&Coordinate| Some(it.column) != data.encoder.machine();
        let size = self.density.coordinates.iter().filter(own).count();
        let of_machine = |rows: &Vec<u32>| {
            let rows = sample(rows, *DENSITY_ROWS.end(), settings.history());
            let may_fit = (1..=MOST_COORDINATES).contains(&size) && !rows.is_empty();
            let levels = may_fit.then(|| {
                self.collect_from(&data.cells, &rows, |term| term.point[..size].to_vec())
            })?;
            self.of_machine(&levels, rounding.slice(s![..size]))
        };
        data.by_machine(normal)
            .iter()
            .take(data.encoder.machines().len().max(1))
            .map(of_machine)
            .collect()
    }

    /// From the coordinates' `levels`. `None` if too few rows have them all.
    fn of_machine(&self, levels: &Cells, rounding: ArrayView1<f32>) -> Option<Relations> {
        let (Trainer { set, seed, .. }, size) = (*self.trainer, levels.width());
        let whole =
            levels.values().chunks(size).filter(|row| !row.iter().any(|cell| cell.is_nan()));
        let rows = Cells::new(size, whole.flatten().copied().collect());
        if rows.rows() < ROWS_PER_DIMENSION * size {
            return None;
        }
        let slow = rows.matrix().map_axis(Axis(0), |it| f32::from(drifts(it)) * slow_variance(it));
        let (ridge, mut random) =
            (slow + rounding + LEAST_VARIANCE, stream(seed, "relations", &[]));
        let modes = Gaussians::fit(set, &rows, MOST_MODES, ridge.view(), &mut random);
        if !modes.are_sound(size) {
            return None;
        }

        let (mut residuals, mut point) = (Residuals::new(&modes), vec![Strip::ZERO; size]);
        let mut sizes = vec![Vec::new(); size];
        for panel in Vec::from_iter(0..rows.rows() as u32).chunks(ROWS) {
            set.gather(&mut point, &rows, panel);
            residuals.find(set, &point);
            for (sizes, residuals) in sizes.iter_mut().zip(&residuals.studentised) {
                sizes.extend(residuals.0[..panel.len()].iter().map(|residual| residual.abs()));
            }
        }
        let gain = |(Coordinate { measure, .. }, sizes): (&Coordinate, Vec<f32>)| match measure {
            Measure::Number { .. } => (RARE.1 / Quantiles::of_sample(sizes, RARE.0)).min(1.0),
            _ => 0.0,
        };
        let gains = self.density.coordinates.iter().zip(sizes).map(gain).collect();
        let end = |(side, at): (usize, usize)| {
            Quantiles::of_sample(rows.matrix().column(at).to_vec(), [1.0 - RARE.0, RARE.0][side])
        };
        Some(Relations { modes, gains, ranges: Array2::from_shape_fn((2, size), end) })
    }
}
