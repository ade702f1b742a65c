//! One generation's breeding: centre replacement, the choice of bases and mutation.

use dbso_common::random::Stream;
use dbso_common::settings::{SearchSettings, Strategy};
use dbso_common::space::Point;
use dbso_common::{Genome, Space};
use rand::RngExt;

use super::clusters::Cluster;

/// How slowly the step of classic BSO shrinks.
const BSO_SLOPE: f64 = 20.0;

pub struct Breeder<'a> {
    settings: &'a SearchSettings,
    space: &'a Space,
    generation: usize,
    members: Vec<Point>,
    clusters: &'a [Cluster],
    /// The point that each cluster's centre is bred from.
    centres: Vec<Point>,
}

impl<'a> Breeder<'a> {
    pub fn new(
        settings: &'a SearchSettings,
        space: &'a Space,
        generation: usize,
        members: Vec<Point>,
        clusters: &'a [Cluster],
        random: &mut Stream,
    ) -> Self {
        let mut centres: Vec<Point> =
            clusters.iter().map(|places| members[places[0]].clone()).collect();
        if random.random_bool(settings.replace_centre) {
            let redrawn = space.point(&space.draw(random)).expect("a draw lies in its space");
            centres[below(clusters.len(), random)][..2].copy_from_slice(&redrawn[..2]);
        }
        Self { settings, space, generation, members, clusters, centres }
    }

    pub fn child(&self, random: &mut Stream) -> Genome {
        let base = self.base(random);
        let step = match self.settings.strategy {
            Strategy::Dbso => self.difference_step(random),
            Strategy::Bso => self.gaussian_step(random),
            Strategy::Random => return self.space.draw(random),
        };
        self.space.round(&self.point(|d| base[d] + step[d]), random)
    }

    fn point(&self, coordinate: impl FnMut(usize) -> f64) -> Point {
        (0..self.space.axes().len()).map(coordinate).collect()
    }

    fn base(&self, random: &mut Stream) -> Point {
        if self.clusters.len() == 1 || random.random_bool(self.settings.one_cluster) {
            let cluster = self.cluster_by_size(random);
            return self
                .pick(cluster, random.random_bool(self.settings.one_centre), random)
                .clone();
        }
        let centres = random.random_bool(self.settings.two_centres);
        let [a, b] = two_below(self.clusters.len(), random).map(|k| self.pick(k, centres, random));
        let weight: f64 = random.random();
        self.point(|d| weight * a[d] + (1.0 - weight) * b[d])
    }

    fn cluster_by_size(&self, random: &mut Stream) -> usize {
        let drawn = below(self.members.len(), random);
        let mut passed = 0;
        let holds_it = |places: &Cluster| {
            passed += places.len();
            drawn < passed
        };
        self.clusters.iter().position(holds_it).expect("the clusters hold every member")
    }

    fn pick(&self, cluster: usize, centre: bool, random: &mut Stream) -> &Point {
        let places = &self.clusters[cluster];
        if centre {
            &self.centres[cluster]
        } else {
            &self.members[places[below(places.len(), random)]]
        }
    }

    fn difference_step(&self, random: &mut Stream) -> Point {
        let [x1, x2] = two_below(self.members.len(), random).map(|place| &self.members[place]);
        self.point(|d| random.random::<f64>() * (x1[d] - x2[d]))
    }

    fn gaussian_step(&self, random: &mut Stream) -> Point {
        let horizon = self.settings.bso_horizon.unwrap_or(self.settings.generations) as f64;
        let size = 1.0 / (1.0 + libm::exp((self.generation as f64 - horizon / 2.0) / BSO_SLOPE));
        self.point(|_| size * random.random::<f64>() * gaussian(random))
    }
}

fn below(count: usize, random: &mut Stream) -> usize {
    random.random_range(0..count as u32) as usize
}

/// Two different numbers below `count`.
fn two_below(count: usize, random: &mut Stream) -> [usize; 2] {
    let first = below(count, random);
    [first, (first + 1 + below(count - 1, random)) % count]
}

/// Box and Muller's transform, on `libm` so that every platform draws the same bits.
fn gaussian(random: &mut Stream) -> f64 {
    let radius = (-2.0 * libm::log(1.0 - random.random::<f64>())).sqrt();
    radius * libm::cos(std::f64::consts::TAU * random.random::<f64>())
}

#[cfg(test)]
mod tests {
    use dbso_common::Settings;
    use dbso_common::random::stream;
    use dbso_common::settings::Recipe;

    use super::*;

    const MEMBERS: [[f64; 3]; 4] =
        [[0.0, 0.1, 0.111], [0.5, 0.2, 0.222], [1.0, 0.4, 0.333], [0.0, 0.9, 0.888]];
    const DRAWS: usize = 20_000;

    /// What `draw` gives from many breeders, whose clusters are the first three members and the last.
    fn sample<T>(
        change: impl Fn(&mut SearchSettings),
        draw: impl Fn(&Breeder, &mut Stream) -> T,
    ) -> Vec<T> {
        let mut settings = Settings::defaults(Recipe::Paper);
        change(&mut settings.search);
        let space = Space::new(&settings).unwrap();
        let clusters = [vec![0, 1, 2], vec![3]];
        let mut random = stream(0, "test", &[]);
        let one = |_| {
            let members = MEMBERS.map(Vec::from).into();
            draw(
                &Breeder::new(&settings.search, &space, 5, members, &clusters, &mut random),
                &mut random,
            )
        };
        (0..DRAWS).map(one).collect()
    }

    #[track_caller]
    fn assert_mean<T>(sample: &[T], of: impl Fn(&T) -> f64, expected: f64) {
        let mean = sample.iter().map(of).sum::<f64>() / DRAWS as f64;
        assert!((mean / expected - 1.0).abs() < 0.08, "{mean} is not near {expected}");
    }

    #[test]
    fn one_generation_in_ten_redraws_the_shape_of_one_centre_and_no_member() {
        let centres =
            sample(|_| (), |breeder, _| (breeder.centres.clone(), breeder.members.clone()));
        let redrawn = |centres: &[Point]| [centres[0] != MEMBERS[0], centres[1] != MEMBERS[3]];
        assert_mean(&centres, |(centres, _)| redrawn(centres).contains(&true).into(), 0.1);
        for (centres, members) in centres {
            assert_eq!((centres[0][2], centres[1][2]), (0.111, 0.888));
            assert_eq!(members, MEMBERS);
            assert!(redrawn(&centres).contains(&false));
        }
    }

    #[test]
    fn bases_come_from_clusters_by_size_and_from_blends_at_the_stated_rates() {
        let bases = sample(|s| s.replace_centre = 0.0, |breeder, random| breeder.base(random));
        let is_blend = |base: &Point| MEMBERS.iter().all(|member| base != member);
        let is = |member: usize| move |base: &Point| f64::from(*base == MEMBERS[member]);
        assert_mean(&bases, is(0), 0.8 * 0.75 * (0.4 + 0.6 / 3.0));
        assert_mean(&bases, is(1), 0.8 * 0.75 * 0.6 / 3.0);
        assert_mean(&bases, is(3), 0.8 * 0.25);
        assert_mean(&bases, |base| is_blend(base).into(), 0.2);
        // Only the first and last members have one layer, so a blend with one layer is theirs.
        let of_centres = |base: &Point| is_blend(base) && base[0] == 0.0;
        assert_mean(&bases, |base| of_centres(base).into(), 0.2 * (0.5 + 0.5 / 3.0));
    }

    #[test]
    fn a_difference_step_scales_the_gap_between_two_members_afresh_in_each_dimension() {
        let steps = sample(|_| (), |breeder, random| breeder.difference_step(random));
        assert!(steps.iter().all(|step| step[1] != 0.0 && step[1].abs() < 0.8));
        assert!(steps.iter().all(|step| step[1].signum() == step[2].signum()));
        let gaps = [0.1, 0.3, 0.8, 0.2, 0.7, 0.5];
        assert_mean(&steps, |step| step[1].abs(), gaps.iter().sum::<f64>() / 6.0 / 2.0);
        // With one draw for all dimensions, no pair of members could give this ratio.
        assert!(steps.iter().any(|step| step[1] / step[2] > 10.0));
    }

    #[test]
    fn a_classic_step_shrinks_along_the_logistic_curve() {
        for (horizon, size) in [(10, 0.5), (0, 0.4378), (200, 0.9914)] {
            let change = |settings: &mut SearchSettings| settings.bso_horizon = Some(horizon);
            let steps = sample(change, |breeder, random| breeder.gaussian_step(random));
            // The mean square of U(0,1) · N(0,1) is a third.
            assert_mean(&steps, |step| step[1].powi(2), size * size / 3.0);
        }
    }
}
