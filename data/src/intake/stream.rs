//! The one step that sees the rows in their order: it numbers them, and follows their machines or
//! their hosts.

use std::sync::Arc;

use super::decoded::{Decoded, Raw};
use crate::Encoder;
use crate::derive::{Behaviour, Conduct, Flow, Watch};
use crate::series::{Place, TrackedColumns, Tracks};
use crate::table::{BadRow, Rows};
use dbso_network::Cells;

/// The selected rows of a block, in their place in a stream.
pub struct Batch {
    pub rows: Rows,
    /// The number of each row, from 1. Rows that are not selected are counted too.
    pub numbers: Vec<u64>,
    /// The raw cells of the rows that can be read.
    pub cells: Cells,
    /// For each of those, if the model has keys.
    pub flows: Vec<Flow>,
    pub conducts: Vec<Conduct>,
    /// For each of those.
    pub places: Vec<Place>,
    /// The other rows, in order.
    pub bad_rows: Vec<BadRow>,
    /// How many rows of the block are not selected.
    pub skipped: usize,
}

/// What is carried from each block to the next. The default starts at row 1 and follows nothing.
#[derive(Clone, Default)]
pub struct Stream {
    rows: u64,
    behaviour: Option<Arc<Behaviour>>,
    watch: Watch,
    tracked: Option<TrackedColumns>,
    tracks: Tracks,
}

impl Stream {
    /// A new one for the rows that a [`Decoder`](crate::Decoder) of this `encoder` reads.
    pub fn new(encoder: &Encoder) -> Self {
        Self {
            behaviour: encoder.derivation().behaviour.clone(),
            tracked: TrackedColumns::of(encoder),
            ..Self::default()
        }
    }

    /// It goes on from what an earlier stream had in its `watch` and its `tracks`.
    pub fn resuming(self, watch: Watch, tracks: Tracks) -> Self {
        Self { watch, tracks, ..self }
    }

    /// Whether a block needs more of those before it than their number of rows. If not, blocks
    /// need not wait for each other: each can have a copy of the stream, and [`seek`](Self::seek).
    pub fn is_stateful(&self) -> bool {
        self.tracked.is_some() || self.behaviour.is_some()
    }

    /// Counts on from this many `rows`, as after a restart or after rows that were passed over.
    pub fn seek(&mut self, rows: u64) {
        self.rows = rows;
    }

    /// What the rows so far leave to the next, and so what a restart needs.
    pub fn tracks(&self) -> &Tracks {
        &self.tracks
    }

    /// Takes the next block.
    pub fn advance(&mut self, block: Decoded) -> Batch {
        let Decoded {
            rows,
            places,
            new_rows,
            raw: Raw { mut cells, flows, times, totals, bad_rows },
        } = block;
        let numbers = places.iter().map(|&place| self.rows + place as u64 + 1).collect();
        self.rows += new_rows as u64;
        let skipped = new_rows - places.len();
        let conducts = self.follow_hosts(&flows, &mut cells);
        let places =
            self.tracked.as_ref().map(|it| self.tracks.advance(it, &mut cells, &times, &totals));
        let places = places.unwrap_or_else(|| vec![Place::default(); cells.rows()]);
        Batch { rows, numbers, cells, flows, conducts, places, bad_rows, skipped }
    }

    fn follow_hosts(&mut self, flows: &[Flow], cells: &mut Cells) -> Vec<Conduct> {
        let Some(behaviour) = &self.behaviour else { return Vec::new() };
        let before = self.watch.lost_keys();
        let conducts = behaviour.derive(&mut self.watch, flows, cells);
        let lost = self.watch.lost_keys();
        // Once, and again each time that the number has doubled.
        if lost.checked_ilog2() > before.checked_ilog2() {
            tracing::warn!(
                "there are more hosts and pairs than fit in memory, so {lost} that were seen little \
                 have been forgotten; a slow campaign that had just begun may be found later"
            );
        }
        conducts
    }
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use super::*;
    use crate::Selection;
    use crate::table::{self, Expected, Input, TableReader};

    /// The rows of `lines` whose `kind` is `a`, with their `value` as the only cell.
    fn decoded(lines: &str, done: usize) -> Decoded {
        let input = Input::stream("text", Cursor::new(format!("kind,value\n{lines}")));
        let mut reader =
            TableReader::open(input, &Expected::default(), table::Pace::Whole).unwrap();
        let selection = Selection::new(&["kind=a".into()], &[]).unwrap();
        Decoded::new(reader.next_block().unwrap().unwrap(), done, &selection, |rows| {
            let value = |row| str::from_utf8(&rows.cell(row, 1)).unwrap().parse().unwrap_or(0.0);
            let cells = Cells::new(1, (0..rows.len()).map(value).collect());
            Raw { cells, bad_rows: rows.bad_rows().to_vec(), ..Raw::default() }
        })
    }

    #[test]
    fn skipped_and_bad_rows_have_numbers_but_no_cells() {
        let mut stream = Stream::default();
        let first = stream.advance(decoded("a,9\na,1\na,2\nb,3\na,4,4\na,5\n", 1));
        assert_eq!((first.numbers, first.skipped), (vec![1, 2, 4, 5], 1));
        assert_eq!(first.cells.values(), [1.0, 2.0, 5.0]);
        let second = stream.advance(decoded("b,6\na,7\n", 0));
        assert_eq!((second.numbers, second.cells.values()), (vec![7], &[7.0][..]));
    }
}
