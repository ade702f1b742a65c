//! Tells row numbers and clocks from readings, by all their values.
//!
//! Running one way proves nothing: a tank drains, and a file may be sorted by any column. Each test
//! stops at the first rows that refute it, which for most columns come at once.

use super::survey::LEAST_VALUES;
use crate::known::KNOWN;

const ROW_NUMBER: &str = "a row number";
const CLOCK: &str = "a clock or counter that follows the rows";

/// A coarse clock may stand still for this many rows, but a constant never moves.
const LONGEST_PAUSE: usize = 1000;
/// Above this, an `f32` does not hold every whole number.
pub(super) const EXACT: f32 = (1 << 24) as f32;
/// Chance gives no repeat where it should give this many in one column of 160,000.
const LEAST_EXPECTED_REPEATS: f64 = 12.0;

/// Why the number column `name` is no feature, if its `values` only tell which row it is. It may
/// start again in each of the table's `parts`.
pub(super) fn counter(
    name: &str,
    values: impl Iterator<Item = f32> + Clone,
    parts: usize,
) -> Option<&'static str> {
    // The first million rows tell as much as all, and keep a row number exact.
    let values = values.take(1 << 20).filter(|value| !value.is_nan());
    if let Some(tick) = regular_tick(values.clone(), parts) {
        return Some(if tick == (Move { rows: 1, step: 1.0 }) { ROW_NUMBER } else { CLOCK });
    }
    if !runs_one_way(values.clone(), parts) {
        return never_repeats(values).then_some(ROW_NUMBER);
    }
    if KNOWN.names.clock.has(name) {
        return Some(CLOCK);
    }
    // A row number that has lost rows to a filter still mostly counts by one.
    let (mut ones, mut rows) = (0, 0);
    for Move { rows: waited, step } in moves(values.clone()) {
        ones += usize::from(step == 1.0);
        rows += waited;
    }
    (3 * ones > rows && never_repeats(values)).then_some(ROW_NUMBER)
}

/// A change of value, and the rows since the change before it.
#[derive(Clone, Copy, PartialEq)]
struct Move {
    rows: usize,
    step: f32,
}

/// The changes of `values`. A long pause counts as one with no step.
fn moves(values: impl Iterator<Item = f32> + Clone) -> impl Iterator<Item = Move> {
    let mut rows = 0;
    values.clone().zip(values.skip(1)).filter_map(move |(before, after)| {
        rows += 1;
        let step = after - before;
        (step != 0.0 || rows > LONGEST_PAUSE)
            .then(|| Move { rows: std::mem::take(&mut rows), step })
    })
}

/// The one move that `values` make nine times in ten, if they go on as a clock does.
fn regular_tick(values: impl Iterator<Item = f32> + Clone, parts: usize) -> Option<Move> {
    let mut first: Vec<_> = moves(values.clone()).take(LEAST_VALUES).collect();
    first.sort_by(|a, b| a.step.total_cmp(&b.step).then(a.rows.cmp(&b.rows)));
    let tick = *first.get(LEAST_VALUES / 2).filter(|tick| tick.step != 0.0)?;
    // A simulated tank may drain evenly too, but not in whole steps or from zero.
    let start = values.clone().next()?;
    if tick.step.fract() != 0.0 && !(0.0..=tick.step).contains(&start) {
        return None;
    }
    let (mut regular, mut others) = (0, 0);
    for Move { rows, step } in moves(values.clone()) {
        // Steps are differences of rounded numbers.
        if rows == tick.rows && (step - tick.step).abs() < 0.1 * tick.step.abs() {
            regular += 1;
        } else {
            others += 1;
        }
        if others > LEAST_VALUES + regular / 9 {
            return None;
        }
    }
    // A level that rises evenly and falls back again and again gets nowhere.
    let (low, high) = range(values);
    let reach = regular as f32 * tick.step.abs() / parts.max(1) as f32;
    (regular >= LEAST_VALUES.max(9 * others) && high - low >= 0.9 * reach).then_some(tick)
}

fn range(values: impl Iterator<Item = f32>) -> (f32, f32) {
    values.fold((f32::MAX, f32::MIN), |(low, high), value| (low.min(value), high.max(value)))
}

/// Whether `values` keep rising or keep falling within each of the table's `parts`.
pub(super) fn runs_one_way(values: impl Iterator<Item = f32> + Clone, parts: usize) -> bool {
    [1.0, -1.0].into_iter().any(|direction: f32| {
        let (mut forward, mut back) = (0, 0);
        let keeps_on = moves(values.clone()).all(|Move { step, .. }| {
            if step * direction > 0.0 {
                forward += 1;
            } else {
                back += 1;
            }
            back < parts.max(1)
        });
        keeps_on && forward >= LEAST_VALUES * (back + 1)
    })
}

/// Whether `values` are whole numbers that repeat far less than any drawn from their range would,
/// as row numbers do after shuffling or sampling.
fn never_repeats(values: impl Iterator<Item = f32> + Clone) -> bool {
    let mut seen = foldhash::HashSet::default();
    let mut repeats = 0;
    for value in values.clone() {
        repeats += usize::from(!seen.insert(value.to_bits()));
        let is_count = (0.0..=EXACT).contains(&value) && value.fract() == 0.0;
        if !is_count || repeats > LEAST_VALUES + seen.len() / 25 {
            return false;
        }
    }
    let (low, high) = range(values);
    let (rows, span) = ((seen.len() + repeats) as f64, f64::from(high - low + 1.0).max(1.0));
    // No way to draw from a range repeats less than the uniform one.
    let expected = rows - span * (1.0 - libm::exp(-rows / span));
    expected >= LEAST_EXPECTED_REPEATS + 10.0 * repeats as f64
}
