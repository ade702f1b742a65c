//! Groups rows around the components of a mixture.

use std::collections::HashSet;

use dbso_common::random::Stream;
use ndarray::{Array1, Array2, ArrayView1, Axis};
use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::Cells;
use crate::kernels::{Costs, InstructionSet, Panel, Points, ROWS, Strip};
use crate::layer::Layer;

/// Rounds of k-means in which centres are added, and those after them.
const GROWING_ROUNDS: usize = 4;
const SETTLING_ROUNDS: usize = 2;
/// The share of the centres that is added in each of those rounds. The others start at random rows.
const GROWTH: f32 = 0.15;
/// A row further than this from every centre, squared, is no likelier to become one. Wild rows lie
/// alone, and their clusters would be too small to keep.
const FAR: f32 = 100.0;

/// The mean and the rows of at most `count` clusters of `cells`, each of at least `least` distinct
/// rows if there are that many.
pub fn cluster_means(
    set: InstructionSet,
    cells: &Cells,
    count: usize,
    least: usize,
    random: &mut Stream,
) -> Vec<(Array1<f32>, Vec<u32>)> {
    let sample = Sample::new(set, cells, least);
    sample.k_means(count, random).into_iter().map(|rows| (sample.mean(&rows), rows)).collect()
}

/// The rows that a mixture is fitted to.
pub(super) struct Sample<'a> {
    pub set: InstructionSet,
    pub cells: &'a Cells,
    /// The first of each set of equal rows.
    distinct: Vec<u32>,
    /// A cluster needs this many distinct rows.
    least: usize,
}

impl<'a> Sample<'a> {
    pub fn new(set: InstructionSet, cells: &'a Cells, least: usize) -> Self {
        let mut seen: HashSet<&[u8]> = HashSet::new();
        let is_new = |row: &u32| seen.insert(bytemuck::cast_slice(cells.row(*row as usize)));
        Self { set, cells, distinct: (0..cells.rows() as u32).filter(is_new).collect(), least }
    }

    /// At most `count` clusters by k-means. As in k-means‖ (Bahmani et al., 2012), most centres are
    /// drawn in rounds from the rows that lie far from the others, so that rare kinds of row get one.
    pub fn k_means(&self, count: usize, random: &mut Stream) -> Vec<Vec<u32>> {
        let count = count.min(self.distinct.len() / (2 * self.least)).max(1);
        let added = (GROWTH * count as f32) as usize;
        let first = self.distinct.sample(random, count - GROWING_ROUNDS * added);
        let mut clusters = Vec::from_iter(first.map(|&row| vec![row]));
        let lengths = self.cells.matrix().map_axis(Axis(1), |row| {
            row.fold(0.0, |sum, &x| if x.is_nan() { sum } else { sum + x * x })
        });
        for round in 0..GROWING_ROUNDS + SETTLING_ROUNDS {
            let distances;
            (clusters, distances) = self.nearest(&clusters);
            clusters.retain(|cluster| !cluster.is_empty());
            if round < GROWING_ROUNDS && added > 0 {
                // The least exponential draws, each at the rate of its row's squared distance.
                let mut draws = Vec::from_iter(self.distinct.iter().map(|&row| {
                    let distance =
                        (distances[row as usize] + lengths[row as usize]).clamp(1e-9, FAR);
                    (-libm::logf(1.0 - random.random::<f32>()) / distance, row)
                }));
                draws.sort_by(|a, b| a.0.total_cmp(&b.0));
                clusters.extend(draws[..added].iter().map(|&(_, row)| vec![row]));
            }
        }
        self.without_small(clusters)
    }

    /// Hands the rows of clusters that are too small to the others.
    pub fn without_small(&self, mut clusters: Vec<Vec<u32>>) -> Vec<Vec<u32>> {
        let is_large = |cluster: &Vec<u32>| {
            let mut distinct =
                cluster.iter().filter(|row| self.distinct.binary_search(row).is_ok());
            distinct.nth(self.least - 1).is_some()
        };
        let small: HashSet<u32> =
            clusters.extract_if(.., |cluster| !is_large(cluster)).flatten().collect();
        if clusters.is_empty() {
            return vec![(0..self.cells.rows() as u32).collect()];
        }
        if !small.is_empty() {
            for (near, cluster) in self.nearest(&clusters).0.into_iter().zip(&mut clusters) {
                cluster.extend(near.into_iter().filter(|row| small.contains(row)));
            }
        }
        clusters
    }

    /// The rows that lie nearest to the mean of each of `clusters`, and each row's squared distance
    /// from that less its own squared length.
    fn nearest(&self, clusters: &[Vec<u32>]) -> (Vec<Vec<u32>>, Vec<f32>) {
        let mut means = Array2::zeros((clusters.len(), self.cells.width()));
        means
            .outer_iter_mut()
            .zip(clusters)
            .for_each(|(mut mean, rows)| mean.assign(&self.mean(rows)));
        // ‖x − m‖² without the ‖x‖² that all share, and without the blank coordinates.
        let weights = ndarray::concatenate![Axis(1), -2.0 * &means, -means.pow2()].reversed_axes();
        let layer = Layer::from_matrix(&weights, &means.pow2().sum_axis(Axis(1)).to_vec());
        let (zeros, mut distances) = (Panel::new(clusters.len()), Panel::new(clusters.len()));
        self.assign(clusters.len(), |points| {
            layer.sums(self.set, &points.linear, &mut distances);
            self.set.least_costs(&zeros, &mut distances, None)
        })
    }

    /// Sorts all rows into `count` clusters by their least `costs`, which are returned too.
    pub fn assign(
        &self,
        count: usize,
        mut costs: impl FnMut(&Points) -> Costs,
    ) -> (Vec<Vec<u32>>, Vec<f32>) {
        let mut clusters = vec![Vec::new(); count];
        let mut least = Vec::new();
        let mut points = Points::new(self.cells.width());
        let mut strips = vec![Strip::ZERO; self.cells.width()];
        for rows in Vec::from_iter(0..self.cells.rows() as u32).chunks(ROWS) {
            self.set.gather(&mut strips, self.cells, rows);
            self.set.load_points(&mut points, &strips);
            let Costs { cost, component } = costs(&points);
            least.extend(&cost.0[..rows.len()]);
            for (&row, cluster) in rows.iter().zip(component.0) {
                clusters[cluster as usize].push(row);
            }
        }
        (clusters, least)
    }

    /// The mean of the known values of `rows`, or 0 where there is none.
    pub fn mean(&self, rows: &[u32]) -> Array1<f32> {
        let (mut sums, mut counts) = (vec![0.0; self.cells.width()], vec![0.0; self.cells.width()]);
        for row in rows.iter().map(|&row| self.cells.row(row as usize)) {
            for ((sum, count), value) in sums.iter_mut().zip(&mut counts).zip(row) {
                *sum += if value.is_nan() { 0.0 } else { *value };
                *count += if value.is_nan() { 0.0 } else { 1.0_f32 };
            }
        }
        &ArrayView1::from(&sums) / &ArrayView1::from(&counts).mapv(|count| count.max(1.0))
    }
}
