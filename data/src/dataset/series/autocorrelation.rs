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
/// With attacks to learn from, a history is a loss unless the rows are readings, whose numbers change
/// in this share of the rows on average. Public plants have 0.37 and more, and logs of commands or flows
/// that come in bursts under 0.2.
const LEAST_LIVELY: f64 = 0.25;

/// Whether each normal row of raw `cells` is measurably predicted by the one before it.
pub fn is_series(columns: &[RawColumn], cells: &Cells, classes: &[u16]) -> bool {
    let rows = (1..classes.len()).filter(|&row| classes[row - 1] == 0 && classes[row] == 0);
    // A burst of copies, as a heartbeat or a flood leaves it, says nothing.
    let rows =
        Vec::from_iter(rows.filter(|&row| cells.row(row - 1) != cells.row(row)).take(MOST_PAIRS));
    let (mut explained, mut lively) = (Vec::new(), 0.0);
    for (index, column) in columns.iter().enumerate() {
        let pairs =
            rows.iter().map(|&row| [row - 1, row].map(|row| f64::from(cells.row(row)[index])));
        let pairs = Vec::from_iter(pairs.filter(|pair| pair.iter().all(|value| value.is_finite())));
        let changes = pairs.iter().filter(|[before, now]| before != now).count() as f64;
        if column.values.is_some() && changes > MOST_CHANGES * pairs.len() as f64 {
            return false;
        }
        if let Some(share) = squared_correlation(&pairs).filter(|_| column.values.is_none()) {
            explained.push(share);
            lively += changes / pairs.len() as f64;
        }
    }
    let (numbers, has_attacks) = (explained.len() as f64, classes.iter().any(|&class| class > 0));
    explained.iter().sum::<f64>() > LEAST_EXPLAINED * numbers
        && (!has_attacks || lively >= LEAST_LIVELY * numbers)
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
