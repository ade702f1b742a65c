//! How unusual a value is among normal rows: `−log10` of the share of them that reach it.

use std::f32::consts::LOG10_2;

use crate::score::Table;

/// Knots stay this far apart, so that rounding cannot carry a much-repeated value up a step.
const LEAST_GAP: f32 = 1e-3;
/// The tail starts at the last knot with this many rows above it.
const LEAST_ROWS: usize = 6;
/// Its scale is the mean step over the last this many halvings of the share.
const TAIL_HALVINGS: usize = 3;
/// It has a knot after each of these further halvings.
const TAIL_KNOTS: [f32; 11] = [1.0, 2.0, 3.0, 4.0, 6.0, 8.0, 12.0, 16.0, 20.0, 26.0, 32.0];
/// The shape of a heavy tail. With 0 the rarest normal flows outscore known attacks, and CICIDS2017
/// loses eight times as many; 0.1 to 0.3 do about equally well.
const PARETO_SHAPE: f32 = 0.3;

/// How the values go on beyond the rows at hand. The scale is fitted in either case.
#[derive(Clone, Copy, Debug)]
pub enum Tail {
    /// For evidence, which is a logarithm already.
    Exponential,
    /// For distances. The scale is at least this step for each halving of the share.
    Pareto(f32),
}

/// The surprise among at least one of these `values`, with a knot at each halving of the share.
pub fn surprise(values: impl Iterator<Item = f32>, tail: Tail) -> Table {
    let mut values = Vec::from_iter(values);
    values.sort_unstable_by(|a, b| b.total_cmp(a));
    let count = values.len();
    let mut knots: Vec<[f32; 2]> = Vec::new();
    let ranks = std::iter::successors(Some(count), |rank| Some(rank / 2));
    for rank in ranks.take_while(|&rank| rank == count || rank >= LEAST_ROWS) {
        let least = knots.last().map_or(f32::MIN, |&[below, _]| below + gap(below));
        knots.push([values[rank - 1].max(least), libm::log10f(count as f32 / rank as f32)]);
    }
    let [start, height] = knots[knots.len() - 1];
    let [earlier, lower] = knots[knots.len().saturating_sub(1 + TAIL_HALVINGS)];
    let step = (start - earlier) * LOG10_2 / (height - lower).max(LOG10_2);
    knots.extend(TAIL_KNOTS.map(|halvings| {
        let (steps, least) = match tail {
            Tail::Exponential => (halvings, 0.0),
            Tail::Pareto(least) => (libm::expm1f(PARETO_SHAPE * halvings) / PARETO_SHAPE, least),
        };
        [start + steps * step.max(gap(start)).max(least), height + halvings * LOG10_2]
    }));
    Table::through(knots)
}

fn gap(value: f32) -> f32 {
    LEAST_GAP * value.abs().max(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn surprise_is_minus_the_logarithm_of_the_share_above() {
        let table = surprise((0..100_000).map(|value| value as f32 / 100.0), Tail::Pareto(0.0));
        for share in [0.5_f32, 0.1, 0.03, 0.005] {
            assert!((table.at(1000.0 * (1.0 - share)) + share.log10()).abs() < 0.03, "{share}");
        }
        assert!(table.at(2000.0) > table.at(1500.0));
        assert!(table.at(f32::INFINITY).is_finite());
    }

    #[test]
    fn an_exponential_tail_goes_on_beyond_the_rows() {
        let values = (1..=1000).map(|rank| -(rank as f32 / 1000.0).log10());
        assert!((surprise(values, Tail::Exponential).at(7.0) - 7.0).abs() < 0.2);
    }

    #[test]
    fn a_value_that_all_normal_rows_share_is_no_surprise() {
        let table = surprise([0.0; 50].into_iter(), Tail::Pareto(0.0));
        assert_eq!(table.at(0.0), 0.0);
        assert!(table.at(0.1) > 3.0);
    }
}
