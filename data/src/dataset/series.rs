//! Tells readings in time order from shuffled rows and from logs of separate events.

use dbso_network::Cells;

use crate::encoder::RawColumn;

/// The first normal rows settle the question.
const MOST_PAIRS: usize = 20_000;
/// The mean share of a number's variance that its value in the row before must explain. Shuffled
/// rows give about one over their number, and the public plants from 0.2 up.
const LEAST_EXPLAINED: f64 = 0.1;
/// A plant's states last. A category that changes in more rows than this describes events.
const MOST_CHANGES: f64 = 0.25;

/// Whether each normal row of raw `cells` is measurably predicted by the one before it.
pub(super) fn is_series(columns: &[RawColumn], cells: &Cells, classes: &[u16]) -> bool {
    let rows = (1..classes.len()).filter(|&row| classes[row - 1] == 0 && classes[row] == 0);
    let rows = Vec::from_iter(rows.take(MOST_PAIRS));
    let mut explained = Vec::new();
    for (index, column) in columns.iter().enumerate() {
        let pairs =
            rows.iter().map(|&row| [row - 1, row].map(|row| f64::from(cells.row(row)[index])));
        let pairs = Vec::from_iter(pairs.filter(|pair| pair.iter().all(|value| value.is_finite())));
        if column.values.is_none() {
            explained.extend(squared_correlation(&pairs));
            continue;
        }
        let changes = pairs.iter().filter(|[before, now]| before != now).count();
        if changes as f64 > MOST_CHANGES * pairs.len() as f64 {
            return false;
        }
    }
    explained.iter().sum::<f64>() > LEAST_EXPLAINED * explained.len() as f64
}

/// `None` for a constant.
fn squared_correlation(pairs: &[[f64; 2]]) -> Option<f64> {
    let means =
        [0, 1].map(|side| pairs.iter().map(|pair| pair[side]).sum::<f64>() / pairs.len() as f64);
    let moment = |a: usize, b: usize| {
        pairs.iter().map(|pair| (pair[a] - means[a]) * (pair[b] - means[b])).sum::<f64>()
    };
    let varies = |side: usize| pairs.iter().any(|pair| pair[side] != pairs[0][side]);
    (varies(0) && varies(1)).then(|| moment(0, 1) * moment(0, 1) / (moment(0, 0) * moment(1, 1)))
}
