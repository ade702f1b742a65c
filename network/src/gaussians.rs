//! A few Gaussians with full covariances, which know each coordinate given all the others.

use dbso_common::random::Stream;
use ndarray::{Array1, Array2, Array3, ArrayView1, Axis, s};

use crate::Cells;
use crate::kernels::{InstructionSet, Panel, Strip};
use crate::layer::Layer;
use crate::linear::{moments, solve};
use crate::mixture::cluster_means;

/// A component needs this many distinct rows for each dimension, or its covariance is mostly chance.
pub const ROWS_PER_DIMENSION: usize = 8;

/// Each array has an axis of components first.
#[derive(Clone, Debug, PartialEq)]
pub struct Gaussians {
    pub means: Array2<f32>,
    pub precisions: Array3<f32>,
    /// Twice the negative log-likelihood at the mean, but for a constant.
    pub costs: Array1<f32>,
}

impl Gaussians {
    /// At most `count` around clusters of `rows`, which have no blanks. Each coordinate has the variance
    /// in `ridge` in any case.
    pub fn fit(
        set: InstructionSet,
        rows: &Cells,
        count: usize,
        ridge: ArrayView1<f32>,
        random: &mut Stream,
    ) -> Self {
        let size = rows.width();
        let clusters = cluster_means(set, rows, count, ROWS_PER_DIMENSION * size, random);
        let mut fitted = Self {
            means: Array2::zeros((clusters.len(), size)),
            precisions: Array3::zeros((clusters.len(), size, size)),
            costs: Array1::zeros(clusters.len()),
        };
        for (index, (mean, members)) in clusters.iter().enumerate() {
            let members = Vec::from_iter(members.iter().map(|&row| row as usize));
            let offsets: Cells = (rows.matrix().select(Axis(0), &members) - mean).into();
            let moments = moments(set, &offsets, &Vec::from_iter(0..size));
            let covariance =
                &moments.slice(s![1.., 1..]) + Array2::from_diag(&ridge.mapv(f64::from));
            let (precision, log_determinant) =
                solve(ndarray::concatenate![Axis(1), covariance, Array2::eye(size)]);
            fitted.means.row_mut(index).assign(mean);
            fitted
                .precisions
                .index_axis_mut(Axis(0), index)
                .assign(&precision.mapv(|it| it as f32));
            fitted.costs[index] = (log_determinant - 2.0 * libm::log(members.len() as f64)) as f32;
        }
        fitted
    }

    pub fn are_sound(&self, size: usize) -> bool {
        let count = self.costs.len();
        self.means.dim() == (count, size)
            && self.precisions.dim() == (count, size, size)
            && self.precisions.iter().chain(&self.costs).all(|number| number.is_finite())
            && self.precisions.outer_iter().all(|it| it.diag().iter().all(|&own| own > 0.0))
    }

    /// For each component, the layer from a row's offsets to their product with its precision.
    pub fn layers(&self) -> Vec<Layer> {
        let zeros = vec![0.0; self.means.ncols()];
        self.precisions.outer_iter().map(|it| Layer::from_matrix(&it.to_owned(), &zeros)).collect()
    }
}

/// [`Gaussians`] at work.
pub struct Residuals<'a> {
    gaussians: &'a Gaussians,
    layers: Vec<Layer>,
    offsets: Panel,
    products: Vec<Strip>,
    /// For the latest panel, each row's likeliest component and its cost under that.
    pub component: Strip,
    pub cost: Strip,
    /// Under that, how far each coordinate is from where the others put it, in standard deviations.
    pub studentised: Vec<Strip>,
}

impl<'a> Residuals<'a> {
    pub fn new(gaussians: &'a Gaussians) -> Self {
        let size = gaussians.means.ncols();
        Self {
            gaussians,
            layers: gaussians.layers(),
            offsets: Panel::new(size),
            products: vec![Strip::ZERO; size],
            component: Strip::ZERO,
            cost: Strip::ZERO,
            studentised: vec![Strip::ZERO; size],
        }
    }

    /// For a `point` without blanks.
    pub fn find(&mut self, set: InstructionSet, point: &[Strip]) {
        let Gaussians { means, precisions, costs } = self.gaussians;
        self.cost = Strip::ZERO.map(|_| f32::INFINITY);
        for (index, layer) in self.layers.iter().enumerate() {
            for ((offset, point), mean) in self.offsets.iter_mut().zip(point).zip(means.row(index))
            {
                *offset = point.map(|value| value - mean);
            }
            layer.sums(set, &self.offsets, &mut self.products);
            let add = |cost: Strip, (offset, product): (&Strip, &Strip)| {
                cost.zip(&offset.zip(product, |offset, product| offset * product), |a, b| a + b)
            };
            let start = Strip::ZERO.map(|_| costs[index]);
            let cost = self.offsets.iter().zip(&self.products).fold(start, add);
            let is_least = cost.zip(&self.cost, |cost, least| f32::from(cost < least));
            self.cost = self.cost.zip(&cost, f32::min);
            if !is_least.0.contains(&1.0) {
                continue;
            }
            // On bits, so that it needs no branch.
            let masks = is_least.0.map(|is_least| (is_least as u32).wrapping_neg());
            let choose = |old: &Strip, new: Strip| {
                Strip::from_fn(|lane| {
                    f32::from_bits(
                        new.0[lane].to_bits() & masks[lane] | old.0[lane].to_bits() & !masks[lane],
                    )
                })
            };
            self.component = choose(&self.component, Strip::ZERO.map(|_| index as f32));
            for (at, (residual, product)) in
                self.studentised.iter_mut().zip(&self.products).enumerate()
            {
                let spread = precisions[[index, at, at]].sqrt().recip();
                *residual = choose(residual, product.map(|product| product * spread));
            }
        }
    }
}
