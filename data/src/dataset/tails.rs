//! The outermost values of each number column, and which of them are too far out to be readings.

use std::ops::RangeInclusive;

use dbso_network::Cells;
use dbso_network::cells::sort;
use rayon::prelude::*;

use crate::encoder::spread;

/// A gap of more than this many times the range of the tame values parts the wild ones from them.
const GAP_IN_RANGES: f64 = 10.0;
/// A constant has no range, so there the gap is this many times its size, or 1 if that is more.
const GAP_FROM_CONSTANT: f64 = 1000.0;
/// A side may have this many wild cells, or one in `CELLS_PER_WILD` if that is more.
const FEW_CELLS: usize = 3;
const CELLS_PER_WILD: usize = 1000;
/// In a series, one wild value may also fill one cell in this many, as while a sensor is down.
const CELLS_PER_REPEAT: usize = 50;
/// The rows that place the fences.
const SAMPLE: usize = 1024;
/// One sampled value in this many, at each end, has no say in the fences. That is over twice the
/// share that can be wild, which leaves room for the luck of the sample.
const VALUES_PER_TRIMMED: usize = 16;
/// A column with fewer sampled values gets no fences. It is short or mostly blank, so all its
/// values can be kept.
const LEAST_SAMPLED: usize = 128;

/// The values of a column that are not wild.
pub(super) type Tame = RangeInclusive<f32>;

/// How many cells on one side may be wild.
#[derive(Clone, Copy)]
pub(super) enum Allowance {
    Few,
    /// A few, and the copies of one more value.
    Repeated,
}

/// A column's values, of which those in the middle are only counted.
pub(super) struct Tails {
    pub column: usize,
    /// No value between these is wild.
    fences: [f32; 2],
    /// The least and the greatest value between the fences.
    inner: [f32; 2],
    /// The values beyond the fences and those two, in rising order.
    values: Vec<f32>,
    /// The cells that are not blank.
    filled: usize,
}

/// A place between a column's wild values on one side and its other ones.
#[derive(Clone, Copy)]
struct Cut {
    wild_cells: usize,
    /// The outermost value that is left, and its distance from the wild ones.
    edge: f32,
    gap: f64,
}

impl Tails {
    /// Those of the number `columns` in these `rows` of raw `cells`.
    pub fn of(cells: &Cells, columns: &[usize], rows: &[u32]) -> Vec<Self> {
        let sampled = spread(rows, SAMPLE);
        let start = |&column: &usize| {
            let sample = sampled.iter().map(|&row| cells.row(row as usize)[column]);
            let fences = fences(sample.filter(|value| value.is_finite()).collect());
            Self { column, fences, inner: NO_VALUES, values: Vec::new(), filled: 0 }
        };
        let mut all: Vec<_> = columns.par_iter().map(start).collect();
        for row in rows.iter().map(|&row| cells.row(row as usize)) {
            all.iter_mut().for_each(|tails| tails.add(row[tails.column]));
        }
        all.par_iter_mut().for_each(|tails| {
            tails.values.extend(tails.inner.into_iter().filter(|value| value.is_finite()));
            sort(&mut tails.values);
        });
        all
    }

    fn add(&mut self, value: f32) {
        if value.is_nan() {
            return;
        }
        self.filled += 1;
        if self.fences[0] <= value && value <= self.fences[1] {
            self.inner = [self.inner[0].min(value), self.inner[1].max(value)];
        } else {
            self.values.push(value);
        }
    }

    /// The narrowest range that leaves only wild values out, or `None` if there are none.
    pub fn tame(&self, allowance: Allowance) -> Option<Tame> {
        let runs = || self.values.chunk_by(|a, b| a == b);
        let (lows, highs) = (self.cuts(runs(), allowance), self.cuts(runs().rev(), allowance));
        let pairs = lows.iter().flat_map(|&low| highs.iter().map(move |&high| [low, high]));
        let wild_cells = |cuts: &[Cut; 2]| cuts[0].wild_cells + cuts[1].wild_cells;
        let sound = pairs.filter(|cuts| wild_cells(cuts) > 0 && self.are_far_apart(cuts));
        sound.max_by_key(wild_cells).map(|[low, high]| low.edge..=high.edge)
    }

    /// However short the column, most of it is tame.
    fn few(&self) -> usize {
        FEW_CELLS.max(self.filled / CELLS_PER_WILD).min(self.filled / 5)
    }

    /// The cuts that `allowance` permits, given the `runs` of equal values from the outside in.
    fn cuts<'a>(&self, runs: impl Iterator<Item = &'a [f32]>, allowance: Allowance) -> Vec<Cut> {
        let most_repeats = match allowance {
            Allowance::Few => 0,
            Allowance::Repeated => self.filled / CELLS_PER_REPEAT,
        };
        let mut cuts = Vec::<Cut>::new();
        let (mut wild_cells, mut repeats) = (0, 0);
        for run in runs {
            let edge = run[0];
            let gap = cuts.last().map_or(f64::INFINITY, |outer| distance(outer.edge, edge));
            cuts.push(Cut { wild_cells, edge, gap });
            wild_cells += run.len();
            if run.len() <= most_repeats {
                repeats = repeats.max(run.len());
            }
            let is_inner = (self.fences[0]..=self.fences[1]).contains(&edge);
            if is_inner || wild_cells - repeats > self.few() {
                break;
            }
        }
        // The innermost edge is tame in any case. Few cuts pass this, so all pairs can be tried.
        let innermost = cuts.last().map_or(0.0, |cut| cut.edge);
        cuts.retain(|cut| {
            cut.wild_cells == 0 || cut.gap > GAP_IN_RANGES * distance(cut.edge, innermost)
        });
        cuts
    }

    fn are_far_apart(&self, cuts: &[Cut; 2]) -> bool {
        // Infinities that are too many to be wild shape no scale, so they widen no range here.
        let mut finite = self.values.iter().copied().filter(|value| value.is_finite());
        let Some(least) = finite.next() else { return false };
        let greatest = finite.next_back().unwrap_or(least);
        let (low, high) = (cuts[0].edge.max(least), cuts[1].edge.min(greatest));
        let is_far = |cut: &Cut| match low == high {
            true => {
                let size = f64::from(low.abs()).max(1.0);
                cut.wild_cells <= self.few() && cut.gap > GAP_FROM_CONSTANT * size
            }
            false => cut.gap > GAP_IN_RANGES * distance(low, high),
        };
        low <= high && cuts.iter().all(is_far)
    }
}

/// The ends of a range that holds nothing.
const NO_VALUES: [f32; 2] = [f32::INFINITY, f32::NEG_INFINITY];

fn distance(a: f32, b: f32) -> f64 {
    (f64::from(a) - f64::from(b)).abs()
}

/// The middle of the `sample` is tame, so a wild value is at least a gap of its range away.
fn fences(mut sample: Vec<f32>) -> [f32; 2] {
    if sample.len() < LEAST_SAMPLED {
        return NO_VALUES;
    }
    sort(&mut sample);
    let trimmed = sample.len() / VALUES_PER_TRIMMED;
    let (low, high) = (sample[trimmed], sample[sample.len() - 1 - trimmed]);
    let gap = (GAP_IN_RANGES * distance(low, high)) as f32;
    [(low - gap).max(f32::MIN), (high + gap).min(f32::MAX)]
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What is tame among `rows` values, which are `others` and then 10 to 20.
    fn tame(rows: usize, others: &[f32], allowance: Allowance) -> Option<Tame> {
        let usual = (0..).map(|row| (10 + row % 11) as f32);
        tame_of(others.iter().copied().chain(usual).take(rows).collect(), allowance)
    }

    fn tame_of(values: Vec<f32>, allowance: Allowance) -> Option<Tame> {
        let rows = Vec::from_iter(0..values.len() as u32);
        Tails::of(&Cells::new(1, values), &[0], &rows)[0].tame(allowance)
    }

    #[test]
    fn a_few_values_beyond_a_wide_gap_are_wild_on_either_side() {
        let infinity = f32::INFINITY;
        for rows in [50, 500, 3000] {
            let wild: [&[f32]; 5] = [
                &[121.0],
                &[-99999.0, 32767.0],
                &[-99999.0, -9999.0, -9999.0],
                &[infinity, 32767.0, -infinity],
                &[f32::MAX, f32::MIN],
            ];
            for others in wild {
                assert_eq!(tame(rows, others, Allowance::Few), Some(10.0..=20.0), "{others:?}");
            }
            for others in [&[][..], &[120.0], &[100.0, 500.0], &[32767.0; 4], &[infinity; 4]] {
                assert_eq!(tame(rows, others, Allowance::Few), None, "{others:?}");
            }
            assert_eq!(tame(rows, &[100.0, 1e6], Allowance::Few), Some(10.0..=100.0));
        }
        assert!(tame(10_000, &[32767.0; 10], Allowance::Few).is_some());
        assert!(tame(10_000, &[32767.0; 11], Allowance::Few).is_none());
    }

    #[test]
    fn many_infinities_hide_no_sentinel_on_the_other_side() {
        let others = [&[f32::INFINITY; 9][..], &[-99999.0]].concat();
        assert_eq!(tame(500, &others, Allowance::Few), Some(10.0..=f32::INFINITY));
    }

    #[test]
    fn one_value_may_repeat_in_a_fiftieth_of_a_series() {
        let tame = |others: &[f32]| tame(5000, others, Allowance::Repeated);
        let both = [&[32767.0; 100][..], &[65535.0], &[-99999.0; 100]].concat();
        assert_eq!(tame(&both), Some(10.0..=20.0));
        assert_eq!(tame(&[32767.0; 101]), None);
        assert_eq!(tame(&Vec::from_iter((0..50).map(|step| 5000.0 + step as f32))), None);
    }

    #[test]
    fn a_switch_that_is_seldom_on_is_not_wild() {
        let tame = |on: f32, count: usize| {
            tame_of([vec![on; count], vec![0.0; 2000]].concat(), Allowance::Repeated)
        };
        assert_eq!([tame(1.0, 1), tame(1000.0, 1), tame(32767.0, 4)], [None, None, None]);
        assert_eq!(tame(32767.0, 3), Some(0.0..=0.0));
    }

    #[test]
    fn a_column_with_next_to_no_values_has_no_wild_ones() {
        for values in [vec![f32::NAN; 9], vec![f32::INFINITY; 9], vec![1.0, 1.1, 500.0]] {
            assert_eq!(tame_of(values, Allowance::Repeated), None);
        }
    }
}
