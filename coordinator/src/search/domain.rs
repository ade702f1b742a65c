//! The genomes that a search may try: those of its space that are small enough.

use std::sync::Arc;

use dbso_common::job::Job;
use dbso_common::settings::SettingsError;
use dbso_common::space::Point;
use dbso_common::{Genome, Space};

use crate::problem::Problem;

/// Each step leaves a genome that is too large this share of its distance from the smallest.
const SHRINK: f64 = 0.85;
/// After this many steps, under a thousandth of the distance is left.
const MOST_STEPS: usize = 45;

#[derive(Clone)]
pub struct Domain {
    pub space: Space,
    pub problem: Arc<dyn Problem>,
    pub max_weights: Option<usize>,
    /// For each dimension that the size depends on, the position that makes it least.
    smallest: Vec<(usize, f64)>,
}

impl Domain {
    pub fn new(
        space: Space,
        problem: Arc<dyn Problem>,
        max_weights: Option<usize>,
    ) -> Result<Self, SettingsError> {
        let mut point = vec![0.5; space.axes().len()];
        let mut smallest = Vec::new();
        for (dimension, axis) in space.axes().iter().enumerate() {
            let size_at = |position| {
                point[dimension] = position;
                (problem.weights(&space.nearest(&point)), position)
            };
            let mut sizes: Vec<_> = axis.landmarks().into_iter().map(size_at).collect();
            sizes.sort_by_key(|&(weights, _)| weights);
            point[dimension] = sizes[0].1;
            if sizes[0].0 < sizes[sizes.len() - 1].0 {
                smallest.push((dimension, sizes[0].1));
            }
        }
        let genome = space.nearest(&point);
        let least = problem.weights(&genome);
        if let Some(most) = max_weights.filter(|&most| most < least) {
            return Err(SettingsError(format!(
                "--max-weights is {most}, but the smallest model in the search space, {genome}, \
                 has {least} weights. Raise it, or widen the space, as with --vary nodes=1..16"
            )));
        }
        Ok(Self { space, problem, max_weights, smallest })
    }

    pub fn contains(&self, genome: &Genome) -> bool {
        self.space.point(genome).is_some() && self.fits(genome)
    }

    /// The point of a genome that came from this domain.
    pub fn point(&self, genome: &Genome) -> Point {
        self.space.point(genome).expect("the search stays in its space")
    }

    pub fn trial_cost(&self, genome: &Genome) -> usize {
        self.problem.cost(genome, &Job::Trial { cutoff: None })
    }

    /// `genome`, moved towards the smallest one as far as the size limit needs.
    pub fn shrink(&self, mut genome: Genome) -> Genome {
        if self.fits(&genome) {
            return genome;
        }
        let mut point = self.point(&genome);
        for step in 1..=MOST_STEPS {
            let kept = if step < MOST_STEPS { SHRINK } else { 0.0 };
            for &(dimension, least) in &self.smallest {
                point[dimension] = least + kept * (point[dimension] - least);
            }
            genome = self.space.nearest(&point);
            if self.fits(&genome) {
                break;
            }
        }
        genome
    }

    fn fits(&self, genome: &Genome) -> bool {
        self.max_weights.is_none_or(|most| self.problem.weights(genome) <= most)
    }
}
