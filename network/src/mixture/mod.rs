//! A mixture of factor analysers (Ghahramani and Hinton, 1996).
//!
//! Each component is a small linear auto-encoder around the mean of one cluster of rows. With `e`
//! a point's offset from that mean in units of each coordinate's own noise, and `U` the loadings,
//!
//! ```text
//! cost = ‖e‖² − ‖U e‖² + ln det C − 2 ln share
//! ```
//!
//! which is twice the negative logarithm of the component's weighted density. A point's cost is the
//! least over the components. Blank coordinates are integrated out exactly, and each is charged
//! what a known one costs on average, so that losing a cell leaves the cost about where it was.

mod clusters;
mod fit;
#[cfg(test)]
mod tests;

use ndarray::{Array1, Array2, Array3, ArrayView1, Axis, s};

pub use clusters::cluster_means;
pub use fit::Fit;

use crate::kernels::{Costs, InstructionSet, Panel, Points};
use crate::layer::Layer;

/// What a mixture consists of. Each array starts with an axis of components.
#[derive(Clone, Debug, PartialEq)]
pub struct Components {
    pub means: Array2<f32>,
    /// The inverse of the standard deviation that the factors leave in each coordinate.
    pub gains: Array2<f32>,
    /// `U`, with a row for each factor.
    pub loadings: Array3<f32>,
    /// The share of the rows that belong to each.
    pub shares: Array1<f32>,
    /// `ln det C`
    pub log_determinants: Array1<f32>,
}

/// The components, and their costs multiplied out into products with [`Points`].
#[derive(Clone, Debug, PartialEq)]
pub struct Mixture {
    pub components: Components,
    /// From the squares to each component's quadratic term. The least possible cost is taken off.
    pub quadratic: Layer,
    /// From coordinates and blanks to each component's linear term, followed by its `U e`.
    pub projection: Layer,
    /// From blanks to the lower triangle of each component's `I − Σ_blank u uᵀ`.
    pub marginal: Layer,
    /// The inverse variance of each coordinate of each component, given all its others.
    precisions: Array2<f32>,
    /// The mean of each coordinate's squared gains, over the rows.
    pub mean_precisions: Array1<f32>,
}

/// Room for the products of one mixture.
pub struct Room([Panel; 3]);

/// What stands out about one coordinate of a point, given all its others.
#[derive(Clone, Copy, Debug, Default)]
pub struct Deviation {
    /// How far it lies above its expected value.
    pub excess: f32,
    /// The square of that, in units of its variance.
    pub weight: f32,
}

impl Mixture {
    /// `None` unless the arrays fit together and hold a density.
    pub fn new(components: Components) -> Option<Self> {
        let Components { means, gains, loadings, shares, log_determinants } = &components;
        let (count, rank, size) = loadings.dim();
        let sound = count * rank * size > 0
            && [means.dim(), gains.dim()] == [(count, size); 2]
            && [shares.len(), log_determinants.len()] == [count; 2]
            && gains.iter().chain(shares).all(|&value| value > 0.0);
        if !sound {
            return None;
        }
        let unexplained = 1.0 - loadings.pow2().sum_axis(Axis(1));
        let precisions = gains.pow2() * unexplained.mapv(|share| share.max(Costs::LEAST_PIVOT));
        // What knowing each coordinate adds to a typical row's cost.
        let costs = precisions.mapv(|precision| 1.0 - libm::logf(precision));
        let usual_costs = (costs * shares.view().insert_axis(Axis(1))).sum_axis(Axis(0));
        let least_costs = log_determinants - &shares.mapv(|share| 2.0 * libm::logf(share));
        let least = least_costs.fold(f32::MAX, |least, &cost| least.min(cost));
        let pairs =
            Vec::from_iter((0..rank).flat_map(|row| (0..=row).map(move |column| (row, column))));

        let mut projection = Array2::zeros((2 * size, count * (rank + 1)));
        let mut marginal = Array2::zeros((size, count * pairs.len()));
        let mut offsets = vec![0.0; count * (rank + 1)];
        for ((component, coordinate), &gain) in gains.indexed_iter() {
            let (first, blank) = (component * (rank + 1), size + coordinate);
            let mean = means[[component, coordinate]] * gain;
            let loadings = loadings.slice(s![component, .., coordinate]);
            offsets[first] += mean * mean;
            projection[[coordinate, first]] = -2.0 * mean * gain;
            projection[[blank, first]] =
                usual_costs[coordinate] + 2.0 * libm::logf(gain) - mean * mean;
            for (output, loading) in (first + 1..).zip(loadings) {
                offsets[output] -= loading * mean;
                projection[[coordinate, output]] = loading * gain;
                projection[[blank, output]] = loading * mean;
            }
            for (output, &(row, column)) in (component * pairs.len()..).zip(&pairs) {
                marginal[[coordinate, output]] = -loadings[row] * loadings[column];
            }
        }
        let identity = Vec::from_iter(pairs.iter().map(|(row, column)| f32::from(row == column)));
        Some(Self {
            quadratic: Layer::from_matrix(
                &gains.pow2().reversed_axes(),
                &(least_costs - least).to_vec(),
            ),
            projection: Layer::from_matrix(&projection, &offsets),
            marginal: Layer::from_matrix(&marginal, &identity.repeat(count)),
            precisions,
            mean_precisions: (gains.pow2() * shares.view().insert_axis(Axis(1))).sum_axis(Axis(0)),
            components,
        })
    }

    pub fn dimensions(&self) -> usize {
        self.quadratic.inputs()
    }

    pub fn room(&self) -> Room {
        Room(
            [&self.quadratic, &self.projection, &self.marginal]
                .map(|layer| Panel::new(layer.outputs())),
        )
    }

    /// How much more each point costs than the likeliest of all would.
    pub fn costs(&self, set: InstructionSet, points: &Points, room: &mut Room) -> Costs {
        let [quadratic, projected, matrices] = &mut room.0;
        self.quadratic.sums(set, &points.squares, quadratic);
        self.projection.sums(set, &points.linear, projected);
        let matrices = points.blanks.is_live().then(|| {
            self.marginal.sums(set, &points.blanks, matrices);
            &mut matrices[..]
        });
        set.least_costs(quadratic, projected, matrices)
    }

    /// Each coordinate's deviation within a `component`. A blank is taken to lie at its mean.
    pub fn deviations(&self, point: &[f32], component: usize) -> impl Iterator<Item = Deviation> {
        let Components { means, gains, loadings, .. } = &self.components;
        let gains = gains.row(component);
        let mut offset = (&ArrayView1::from(point) - &means.row(component)) * gains;
        offset.mapv_inplace(|offset| if offset.is_nan() { 0.0 } else { offset });
        let mut residual = offset.clone();
        for factor in loadings.index_axis(Axis(0), component).outer_iter() {
            residual.scaled_add(-factor.dot(&offset), &factor);
        }
        let pulls = (residual * gains).into_iter().zip(self.precisions.row(component));
        pulls.zip(point).map(|((pull, precision), value)| {
            let excess = if value.is_nan() { 0.0 } else { pull / precision };
            Deviation { excess, weight: excess * pull }
        })
    }
}
