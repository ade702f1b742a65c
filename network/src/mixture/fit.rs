//! Fits a mixture of factor analysers to clusters of rows.

use dbso_common::random::Stream;
use ndarray::{Array1, Array2, Array3, ArrayView1, Axis, s};
use rand::RngExt;

use super::clusters::Sample;
use super::{Components, Mixture};
use crate::Cells;
use crate::kernels::{InstructionSet, Panel, ROWS, Strip, Tensor, Transposed};

/// Each cluster's variances are pulled towards those of all clusters as if by this many rows.
const PRIOR_ROWS: f32 = 10.0;
/// Rounds of orthogonal iteration. The leading factors have settled by then.
const ITERATIONS: usize = 8;

/// How to fit a mixture.
pub struct Fit<'a> {
    pub set: InstructionSet,
    /// The most components.
    pub components: usize,
    /// The factors of each.
    pub rank: usize,
    /// A component is made of at least this many distinct rows, so that none can be read from it.
    pub least_rows: usize,
    /// Fit once more, with each row in the component that explains it best.
    pub refine: bool,
    /// A variance that each coordinate has in any case.
    pub ridge: ArrayView1<'a, f32>,
}

/// One cluster's rows as offsets from their mean, with blanks as 0.
struct Cluster {
    mean: Array1<f32>,
    panels: Vec<Panel>,
    rows: f32,
    /// For each coordinate, the rows in which it is known and the sum of their squares.
    known: Array1<f32>,
    squares: Array1<f32>,
}

impl Cluster {
    fn new(all: &Sample, rows: &[u32]) -> Self {
        let (set, mean) = (all.set, all.mean(rows));
        let (mut known, mut squares) = (Array1::zeros(mean.len()), Array1::zeros(mean.len()));
        let panels = rows.chunks(ROWS).map(|rows| {
            let mut panel = Panel::new(mean.len());
            set.gather(&mut panel, all.cells, rows);
            for (coordinate, strip) in panel.iter_mut().enumerate() {
                strip.0[rows.len()..].fill(f32::NAN);
                known[coordinate] += strip.0.iter().filter(|value| !value.is_nan()).count() as f32;
                let mean = mean[coordinate];
                *strip = strip.map(|value| if value.is_nan() { 0.0 } else { value - mean });
                squares[coordinate] += ArrayView1::from(&strip.0).dot(&ArrayView1::from(&strip.0));
            }
            set.find_live(&mut panel);
            panel
        });
        Self { panels: panels.collect(), mean, rows: rows.len() as f32, known, squares }
    }

    /// `Σ_row (directions · row) rowᵀ`, with a row for each of the `directions`.
    fn scatter_along(&self, set: InstructionSet, directions: &Array2<f32>) -> Array2<f32> {
        let (rank, size) = directions.dim();
        let weights = Vec::from_iter(directions.t().iter().copied());
        let (mut along, mut sums) = (vec![Strip::ZERO; rank], Tensor::zeros(size * rank));
        let mut room = Transposed::default();
        for panel in &self.panels {
            set.product(&mut along, &weights, None, panel);
            set.add_outer_products(&mut sums, panel, &along, &mut room);
        }
        Array2::from_shape_fn((rank, size), |(factor, coordinate)| sums[coordinate * rank + factor])
    }
}

/// One cluster's covariance, as a diagonal and a few factors.
struct Factors {
    uniquenesses: Array1<f32>,
    /// Orthonormal rows, in units of the uniquenesses, and the variance along each.
    directions: Array2<f32>,
    variances: Array1<f32>,
}

impl Fit<'_> {
    /// Clusters the rows of `cells` and fits each cluster. `None` if the values are too large to square.
    pub fn run(&self, cells: &Cells, random: &mut Stream) -> Option<Mixture> {
        let rows = Sample::new(self.set, cells, self.least_rows);
        let clusters = rows.k_means(self.components, random);
        let first = self.mixture(&rows, &clusters, random)?;
        if !self.refine || clusters.len() == 1 {
            return Some(first);
        }
        let mut room = first.room();
        let (clusters, _) =
            rows.assign(clusters.len(), |points| first.costs(self.set, points, &mut room));
        self.mixture(&rows, &rows.without_small(clusters), random)
    }

    fn mixture(
        &self,
        rows: &Sample,
        clusters: &[Vec<u32>],
        random: &mut Stream,
    ) -> Option<Mixture> {
        let clusters = Vec::from_iter(clusters.iter().map(|cluster| Cluster::new(rows, cluster)));
        let (count, size) = (clusters.len(), rows.cells.width());
        let total = |part: fn(&Cluster) -> &Array1<f32>| {
            clusters.iter().fold(Array1::<f32>::zeros(size), |sum, cluster| sum + part(cluster))
        };
        let pooled = total(|cluster| &cluster.squares) / (total(|cluster| &cluster.known) + 1.0);
        let rank = self.rank.min(size / 3).max(1);
        let mut components = Components {
            means: Array2::zeros((count, size)),
            gains: Array2::zeros((count, size)),
            loadings: Array3::zeros((count, rank, size)),
            shares: clusters
                .iter()
                .map(|cluster| cluster.rows / rows.cells.rows() as f32)
                .collect(),
            log_determinants: Array1::zeros(count),
        };
        for (index, cluster) in clusters.iter().enumerate() {
            let Factors { uniquenesses, directions, variances } =
                self.factors(cluster, &pooled, rank, random);
            let lengths = variances.mapv(|variance| (1.0 - 1.0 / variance).sqrt());
            components.means.row_mut(index).assign(&cluster.mean);
            components.gains.row_mut(index).assign(&uniquenesses.sqrt().recip());
            components
                .loadings
                .slice_mut(s![index, .., ..])
                .assign(&(directions * lengths.insert_axis(Axis(1))));
            components.log_determinants[index] =
                uniquenesses.iter().chain(&variances).map(|&variance| libm::logf(variance)).sum();
        }
        Mixture::new(components)
    }

    /// Principal-factor analysis, with the eigenvectors from orthogonal iteration.
    fn factors(
        &self,
        cluster: &Cluster,
        pooled: &Array1<f32>,
        rank: usize,
        random: &mut Stream,
    ) -> Factors {
        let weight = cluster.rows + PRIOR_ROWS;
        let total =
            (&cluster.squares + PRIOR_ROWS * pooled) / (&cluster.known + PRIOR_ROWS) + self.ridge;
        // The part of each variance that the cluster's own rows do not show.
        let unshared = (&total - &cluster.squares / weight - self.ridge).mapv(|rest| rest.max(0.0))
            + self.ridge;
        let mut uniquenesses = total.clone();
        let mut next =
            Array2::from_shape_simple_fn((rank, total.len()), || random.random::<f32>() - 0.5);
        let mut iterations = 0;
        loop {
            iterations += 1;
            let directions = orthonormal(next);
            let gains = uniquenesses.sqrt().recip();
            let raw = &directions * &gains;
            let images =
                (cluster.scatter_along(self.set, &raw) / weight + raw * &unshared) * &gains;
            let pairs = directions.outer_iter().zip(images.outer_iter());
            let variances: Array1<f32> = pairs.map(|(from, to)| from.dot(&to).max(1.0)).collect();
            if iterations == ITERATIONS {
                return Factors { uniquenesses, directions, variances };
            }
            let common = directions.pow2() * (&variances - 1.0).insert_axis(Axis(1));
            let mut left = &total - common.sum_axis(Axis(0)) * &uniquenesses;
            left.zip_mut_with(&unshared, |left, &least| *left = left.max(least));
            next = images * (&uniquenesses / &left).sqrt();
            uniquenesses = left;
        }
    }
}

/// Gram-Schmidt on the rows, twice over since once leaves `f32` rows of very different lengths askew.
fn orthonormal(mut rows: Array2<f32>) -> Array2<f32> {
    for index in 0..rows.nrows() {
        let (done, mut rest) = rows.view_mut().split_at(Axis(0), index);
        let mut row = rest.row_mut(0);
        for earlier in done.outer_iter().chain(done.outer_iter()) {
            let overlap = earlier.dot(&row);
            row.scaled_add(-overlap, &earlier);
        }
        row /= row.dot(&row).sqrt().max(f32::MIN_POSITIVE);
    }
    rows
}
