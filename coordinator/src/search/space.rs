//! Individuals as points with real coordinates, where they can be blended and mutated.

use dbso_common::random::Stream;
use dbso_common::{Individual, Masking};
use rand::RngExt;

/// `[L, N, V]`.
pub type Point = [f64; 3];

pub const LOW: Point = [*Individual::LAYERS.start() as f64, *Individual::NODES.start() as f64, 0.0];
pub const HIGH: Point = [*Individual::LAYERS.end() as f64, *Individual::NODES.end() as f64, 1.0];

pub fn point(individual: Individual) -> Point {
    [individual.layers() as f64, individual.nodes() as f64, individual.masking().ratio()]
}

/// Any individual, each with the same chance.
pub fn random_individual(random: &mut Stream) -> Individual {
    let mut whole = |d: usize| f64::from(random.random_range(LOW[d] as u32..=HIGH[d] as u32));
    let (layers, nodes) = (whole(0), whole(1));
    individual([layers, nodes, f64::from(random.random_range(0..=100_u32)) / 100.0])
}

/// Clamps `point` and rounds it: `L` and `N` by chance, so that small steps are not all lost.
pub fn round(point: Point, random: &mut Stream) -> Individual {
    let mut whole = |d: usize| (point[d] + random.random::<f64>()).floor().clamp(LOW[d], HIGH[d]);
    individual([whole(0), whole(1), point[2]])
}

fn individual([layers, nodes, masking]: Point) -> Individual {
    Individual::new(layers as usize, nodes as usize, Masking::nearest(masking))
        .expect("the coordinates are within bounds")
}

#[cfg(test)]
mod tests {
    use dbso_common::random::stream;

    use super::*;

    #[test]
    fn rounding_is_unbiased_and_stays_in_bounds() {
        let mut random = stream(0, "test", &[]);
        let rounded: Vec<_> = (0..4000).map(|_| round([1.25, 16.9, 0.517], &mut random)).collect();
        let mean = |d: usize| rounded.iter().map(|&i| point(i)[d]).sum::<f64>() / 4000.0;
        assert!((mean(0) - 1.25).abs() < 0.03 && (mean(1) - 16.9).abs() < 0.03);
        assert!(rounded.iter().all(|i| i.masking().percent() == 52));
        assert_eq!(point(round([-4.0, -90.0, -0.3], &mut random)), LOW);
        assert_eq!(point(round([9.0, 400.0, 1.3], &mut random)), HIGH);
    }

    #[test]
    fn random_individuals_reach_every_bound() {
        let mut random = stream(0, "test", &[]);
        let points: Vec<_> = (0..3000).map(|_| point(random_individual(&mut random))).collect();
        for (d, bound) in (0..3).flat_map(|d| [(d, LOW[d]), (d, HIGH[d])]) {
            assert!(points.iter().any(|point| point[d] == bound));
        }
    }
}
