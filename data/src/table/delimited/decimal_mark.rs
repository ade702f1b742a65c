//! Settles once, and in file order, whether delimited text has decimal points or decimal commas.
//!
//! The first row with either mark in a number opens a vote among itself and the rows below it. So
//! the outcome depends on the text alone, and not on how that is cut into blocks.

use memchr::memchr2;

use crate::table::header::{Format, Header};
use crate::table::limits::LONGEST_LINE;
use crate::table::lines::Framing;
use crate::table::number::{self, Decimal, Reading};

/// The vote ends with this many numbers, which outweigh the odd list or version among them.
const VOTES: usize = 200;
/// It also ends after this many rows or bytes, which bounds how long the first row waits.
const MOST_ROWS: usize = 1000;
const MOST_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug)]
pub(in crate::table) struct DecimalMark {
    pub decimal: Decimal,
    settled: bool,
    /// The rows to come that a vote has already searched in vain.
    searched: usize,
}

/// The text from a row on, as far as it has been read.
pub(in crate::table) struct Ahead<'a> {
    pub text: &'a [u8],
    pub ended: bool,
    /// Reading more would hold up no verdict.
    pub may_wait: bool,
}

impl DecimalMark {
    pub fn of(header: &Header) -> Self {
        let decimal = match (header.format, header.dialect.separator) {
            (Format::Delimited, b';') => Decimal::Unknown,
            (Format::Delimited, _) => Decimal::LikelyPoint,
            _ => Decimal::Plain,
        };
        Self { decimal, settled: decimal == Decimal::Plain, searched: 0 }
    }

    /// The mark from this `row` on, or `None` if that takes more of the text `ahead`.
    #[inline]
    pub fn at(self, framing: &Framing, row: &[u8], ahead: Ahead<'_>) -> Option<Self> {
        if self.settled { Some(self) } else { self.unsettled_at(framing, row, ahead) }
    }

    fn unsettled_at(mut self, framing: &Framing, row: &[u8], ahead: Ahead<'_>) -> Option<Self> {
        let mut has_mark = false;
        let mut reads_point = false;
        for_marked_cells(framing, row, |cell| {
            let reading = number::read(cell, self.decimal);
            has_mark |= reading != Reading::Word;
            reads_point |= matches!(reading, Reading::Number(_)) && cell.contains(&b'.');
        });
        if has_mark && self.searched == 0 {
            match vote(framing, ahead)? {
                Outcome::Won(decimal) => return Some(Self { decimal, settled: true, searched: 0 }),
                Outcome::NoVotes { rows } => self.searched = rows,
            }
        }
        self.searched = self.searched.saturating_sub(1);
        // Once `1.234` has been read with a decimal point, no later row may make it a thousand.
        self.settled = reads_point && self.decimal == Decimal::LikelyPoint;
        Some(self)
    }
}

enum Outcome {
    Won(Decimal),
    NoVotes { rows: usize },
}

fn vote(framing: &Framing, Ahead { text, ended, may_wait }: Ahead<'_>) -> Option<Outcome> {
    let mut votes = Vec::new();
    let mut start = 0;
    let mut rows = 0;
    while votes.len() < VOTES && rows < MOST_ROWS && start < MOST_BYTES {
        let rest = &text[start..];
        let Some(extent) = framing.first_row(rest, ended) else {
            if may_wait && !ended && rest.len() <= LONGEST_LINE {
                return None;
            }
            break;
        };
        let row = &rest[..extent.length];
        for_marked_cells(framing, row, |cell| votes.extend(number::evidence(cell)));
        start += extent.next;
        rows += usize::from(!framing.is_empty(row));
    }
    let commas = votes.iter().filter(|&&vote| vote == Decimal::Comma).count();
    Some(match votes.len() {
        0 => Outcome::NoVotes { rows },
        all if 2 * commas > all => Outcome::Won(Decimal::Comma),
        _ => Outcome::Won(Decimal::Point),
    })
}

/// Hands `visit` each cell of `row` that has a point or a comma.
fn for_marked_cells(framing: &Framing, row: &[u8], mut visit: impl FnMut(&[u8])) {
    // Where commas separate, only a quoted cell can have one.
    let other = if framing.dialect.separator == b',' { b'"' } else { b',' };
    if memchr2(b'.', other, row).is_none() {
        return;
    }
    // A row with a stray quote is refused when it is split.
    let _ = framing.dialect.scan(row, |range, _| {
        if row[range.clone()].iter().any(|byte| matches!(byte, b'.' | b',')) {
            visit(&row[range]);
        }
    });
}
