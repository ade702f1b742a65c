//! The one step that sees the rows in their order: it numbers them, and hands on their history.

use serde::{Deserialize, Serialize};

use super::decoded::Decoded;
use crate::table::{BadRow, Rows};
use dbso_network::Cells;

/// The selected rows of a block, in their place in a stream.
pub struct Batch {
    pub rows: Rows,
    /// The number of each row, from 1. Rows that are not selected are counted too.
    pub numbers: Vec<u64>,
    /// The raw cells of the rows that can be read.
    pub cells: Cells,
    /// The other rows, in order.
    pub bad_rows: Vec<BadRow>,
    /// How many rows of the block are not selected.
    pub skipped: usize,
    /// What the rows before these have left.
    pub past: Past,
}

/// The raw cells of the rows in a model's history, as bits, since JSON has no number for a blank.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Past(Vec<u32>);

impl Past {
    pub fn cells(&self) -> &[f32] {
        bytemuck::cast_slice(&self.0)
    }

    /// Adds `rows`, and keeps the last `history`.
    fn extend(&mut self, rows: &Cells, history: usize) {
        let (values, kept) = (rows.values(), history * rows.width());
        let latest = &values[values.len().saturating_sub(kept)..];
        self.0.extend(latest.iter().map(|cell| cell.to_bits()));
        self.0.drain(..self.0.len().saturating_sub(kept));
    }
}

/// What is carried from each block to the next. The default starts at row 1 and keeps no history.
#[derive(Clone, Default)]
pub struct Stream {
    rows: u64,
    history: usize,
    past: Past,
}

impl Stream {
    /// One that hands on the last `history` rows, starting from those in `past`.
    pub fn with_history(history: usize, past: Past) -> Self {
        Self { rows: 0, history, past }
    }

    /// Whether a block needs more of those before it than their number of rows. If not, blocks
    /// need not wait for each other: each can have a copy of the stream, and [`seek`](Self::seek).
    pub fn is_stateful(&self) -> bool {
        self.history > 0
    }

    /// Counts on from this many `rows`, as after a restart or after rows that were passed over.
    pub fn seek(&mut self, rows: u64) {
        self.rows = rows;
    }

    /// What the rows so far leave to the next, and so what a restart needs.
    pub fn past(&self) -> &Past {
        &self.past
    }

    /// Takes the next block.
    pub fn advance(&mut self, block: Decoded) -> Batch {
        let Decoded { rows, places, new_rows, cells, bad_rows } = block;
        let numbers = places.iter().map(|&place| self.rows + place as u64 + 1).collect();
        self.rows += new_rows as u64;
        let past = self.past.clone();
        self.past.extend(&cells, self.history);
        Batch { rows, numbers, cells, bad_rows, skipped: new_rows - places.len(), past }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use super::*;
    use crate::Selection;
    use crate::table::{Expected, Input, Pace, TableReader};

    /// The rows of `lines` whose `kind` is `a`, with their `value` as the only cell.
    fn decoded(lines: &str, done: usize) -> Decoded {
        let input = Input::stream("text", Cursor::new(format!("kind,value\n{lines}")));
        let mut reader = TableReader::open(input, &Expected::default(), Pace::Whole).unwrap();
        let selection = Selection::new(&["kind=a".into()], &[]).unwrap();
        Decoded::new(reader.next_block().unwrap().unwrap(), done, &selection, |rows| {
            let value = |row| str::from_utf8(&rows.cell(row, 1)).unwrap().parse().unwrap_or(0.0);
            (Cells::new(1, (0..rows.len()).map(value).collect()), rows.bad_rows().to_vec())
        })
    }

    #[test]
    fn skipped_and_bad_rows_have_numbers_but_no_place_in_the_history() {
        let mut stream = Stream::with_history(2, Past::default());
        let first = stream.advance(decoded("a,9\na,1\na,2\nb,3\na,4,4\na,5\n", 1));
        assert_eq!((first.numbers, first.skipped), (vec![1, 2, 4, 5], 1));
        assert_eq!(first.cells.values(), [1.0, 2.0, 5.0]);
        let second = stream.advance(decoded("b,6\na,7\n", 0));
        assert_eq!((second.numbers, second.past.cells()), (vec![7], &[2.0, 5.0][..]));
        assert_eq!(stream.past().cells(), [5.0, 7.0]);
    }
}
