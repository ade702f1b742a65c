//! Splits lines into cells at a separator, for delimited text, ARFF and Zeek logs.
//!
//! Unlike a streaming CSV parser, this takes each line by itself. So blocks can be split in
//! parallel, and an unclosed quote spoils one row rather than all that follow.

use std::ops::Range;
use std::sync::Arc;

use fearless_simd::{Level, dispatch, prelude::*, u8x64};
use memchr::{memchr, memchr_iter, memchr2};

use super::header::{Format, Header};
use super::limits::{MOST_COLUMNS, too_long};
use super::lines::{Line, LineKind};
use super::number::{self, Decimal};
use super::rows::{Fault, PADDING, Rows, Slot};
use dbso_common::text::{quoted, trimmed};

/// Cells that vote on a file's decimal mark.
const DECIMAL_VOTES: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Dialect {
    pub separator: u8,
    pub quotes: Quotes,
    /// The last cells are joined by runs of spaces, as the labels of the IoT-23 logs are.
    pub spaced_tail: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Quotes {
    None,
    /// `"`, doubled inside a cell.
    Doubled,
    /// `"` or `'`, with backslash escapes.
    Escaped,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum QuoteFault {
    Unclosed,
    TextAfter,
}

impl Dialect {
    pub const UNUSED: Self = Self::new(b',', Quotes::None);

    pub const fn new(separator: u8, quotes: Quotes) -> Self {
        Self { separator, quotes, spaced_tail: false }
    }

    /// Hands each cell of `line` to `cell`, with its quote if it has escapes in it.
    pub fn scan(
        self,
        line: &[u8],
        mut cell: impl FnMut(Range<usize>, Option<u8>),
    ) -> Result<(), QuoteFault> {
        let is_padding = |byte: &&u8| matches!(byte, b' ' | b'\t') && **byte != self.separator;
        let past_padding = |from: usize| from + line[from..].iter().take_while(is_padding).count();
        let mut start = 0;
        while start <= line.len() {
            let first = past_padding(start);
            let end = match (line.get(first), self.quotes) {
                (Some(&quote @ b'"'), Quotes::Doubled | Quotes::Escaped)
                | (Some(&quote @ b'\''), Quotes::Escaped) => {
                    let (close, escapes) = self.closing_quote(line, first + 1, quote)?;
                    let end = past_padding(close + 1);
                    if line.get(end).is_some_and(|&byte| byte != self.separator) {
                        return Err(QuoteFault::TextAfter);
                    }
                    cell(first + 1..close, escapes.then_some(quote));
                    end
                }
                _ => {
                    let length = line[first..].iter().position(|&byte| byte == self.separator);
                    let end = length.map_or(line.len(), |length| first + length);
                    cell(first..end, None);
                    end
                }
            };
            start = end + 1;
        }
        Ok(())
    }

    fn escape(self, quote: u8) -> u8 {
        if self.quotes == Quotes::Escaped { b'\\' } else { quote }
    }

    /// Where the quoted cell ends whose text starts `at`, and whether it has escapes.
    pub fn closing_quote(
        self,
        line: &[u8],
        mut at: usize,
        quote: u8,
    ) -> Result<(usize, bool), QuoteFault> {
        let escape = self.escape(quote);
        let mut escapes = false;
        loop {
            let rest = line.get(at..).unwrap_or_default();
            let found = rest.iter().position(|&byte| byte == quote || byte == escape);
            at += found.ok_or(QuoteFault::Unclosed)?;
            if line[at] == quote && (escape != quote || line.get(at + 1) != Some(&quote)) {
                return Ok((at, escapes));
            }
            (at, escapes) = (at + 2, true);
        }
    }

    fn unescaped(self, cell: &[u8], quote: Option<u8>) -> impl Iterator<Item = u8> {
        let escape = quote.map(|quote| self.escape(quote));
        let mut bytes = cell.iter().copied();
        std::iter::from_fn(move || {
            bytes.next().filter(|&byte| Some(byte) != escape).or_else(|| bytes.next())
        })
    }

    /// The trimmed cells of one line, up to one more than the limit on columns.
    pub fn cells(self, line: &[u8]) -> Result<Vec<String>, QuoteFault> {
        let mut cells = Vec::new();
        self.scan(line, |range, quote| {
            if cells.len() <= MOST_COLUMNS {
                let bytes: Vec<u8> = self.unescaped(&line[range], quote).collect();
                cells.push(trimmed(&String::from_utf8_lossy(&bytes)).to_owned());
            }
        })?;
        Ok(cells)
    }
}

/// Splits the `lines` of `text` into the cells of `header`.
pub(super) fn split(header: Arc<Header>, mut text: Vec<u8>, lines: &[Line]) -> Rows {
    let width = header.names().len();
    let length = text.len();
    text.extend([0; PADDING]);
    let mut slots = vec![Slot::default(); lines.len() * width];
    let mut faults = Vec::new();
    let irregular = dispatch!(Level::new(), simd => {
        split_plain(simd, &text, lines, header.dialect, &mut slots, width)
    });
    for row in irregular {
        let cells = &mut slots[row * width..][..width];
        if let Err(cause) = split_carefully(&header, &mut text, &lines[row], cells) {
            cells.fill(Slot::default());
            faults.push(Fault { row, cause });
        }
    }
    let numbers = lines.iter().map(|line| line.number).collect();
    let mut rows = Rows::new(header, text, slots, numbers, faults);
    rows.decimal = decimal_of(&rows, length);
    rows
}

/// Splits the lines that have the right number of cells, and no quotes but around whole cells.
/// Returns the others.
#[inline(always)]
fn split_plain<S: Simd>(
    simd: S,
    text: &[u8],
    lines: &[Line],
    dialect: Dialect,
    slots: &mut [Slot],
    width: usize,
) -> Vec<usize> {
    let mut others = Vec::new();
    'lines: for (row, (line, cells)) in lines.iter().zip(slots.chunks_exact_mut(width)).enumerate()
    {
        let quoted = line.kind == LineKind::Quoted;
        if line.kind == LineKind::TooLong || quoted && dialect.quotes != Quotes::Doubled {
            others.push(row);
            continue;
        }
        let Range { mut start, end } = line.range;
        let mut count = 0;
        for base in (start..end).step_by(64) {
            let found = u8x64::from_slice(simd, &text[base..base + 64]).simd_eq(dialect.separator);
            let mut bits = found.to_bitmask() & u64::MAX >> (base + 64).saturating_sub(end);
            while bits != 0 {
                let at = base + bits.trailing_zeros() as usize;
                let Some(cell) = cells.get_mut(count) else {
                    others.push(row);
                    continue 'lines;
                };
                *cell = Slot::text(start, at);
                (start, count, bits) = (at + 1, count + 1, bits & (bits - 1));
            }
        }
        if let Some(last) = cells.get_mut(count) {
            *last = Slot::text(start, end);
        }
        let fits = count + 1 == width || count == width && start == end;
        if !fits || quoted && !strip_quotes(text, line, cells) {
            others.push(row);
        }
    }
    others
}

/// Takes the quotes off whole `cells`, and returns whether the `line` has no others.
#[inline(always)]
fn strip_quotes(text: &[u8], line: &Line, cells: &mut [Slot]) -> bool {
    let mut stripped = 0;
    for cell in cells {
        let Range { start, end } = cell.range();
        if text[start] == b'"' && end >= start + 2 && text[end - 1] == b'"' {
            *cell = Slot::text(start + 1, end - 1);
            stripped += 2;
        }
    }
    stripped == memchr_iter(b'"', &text[line.range.clone()]).count()
}

fn split_carefully(
    header: &Header,
    text: &mut Vec<u8>,
    line: &Line,
    cells: &mut [Slot],
) -> Result<(), String> {
    if line.kind == LineKind::TooLong {
        return Err(too_long());
    }
    let (dialect, base, width) = (header.dialect, line.range.start, cells.len());
    let bytes = &text[line.range.clone()];
    if header.format == Format::Arff && bytes.starts_with(b"{") {
        return Err("sparse ARFF is not supported; convert it with Weka's SparseToNonSparse".into());
    }
    let mut copied = Vec::new();
    let (mut count, mut filled) = (0, 0);
    let scanned = dialect.scan(bytes, |range, quote| {
        let mut slot = Slot::text(base + range.start, base + range.end);
        if quote.is_some() {
            let start = text.len() + copied.len();
            copied.extend(dialect.unescaped(&bytes[range.clone()], quote));
            slot = Slot::text(start, text.len() + copied.len());
        }
        match cells.get_mut(count) {
            Some(cell) => *cell = slot,
            None if !range.is_empty() => filled = count + 1,
            None => {}
        }
        count += 1;
    });
    text.append(&mut copied);
    let column = |index: usize| quoted(&header.names()[index.min(width - 1)]);
    match scanned {
        Err(QuoteFault::Unclosed) => {
            return Err(format!("in column {}, a quote is never closed", column(count)));
        }
        Err(QuoteFault::TextAfter) => {
            return Err(format!("in column {}, text follows a closing quote", column(count)));
        }
        Ok(()) => {}
    }
    while dialect.spaced_tail && count < width {
        let Range { start, end } = cells[count - 1].range();
        let Some(gap) = text[start..end].windows(2).position(|pair| pair == b"  ") else { break };
        let rest = text[start + gap..end].trim_ascii_start().len();
        cells[count - 1] = Slot::text(start, start + gap);
        cells[count] = Slot::text(end - rest, end);
        count += 1;
    }
    if count < width {
        let first = column(count);
        Err(format!("the row has {count} of {width} cells, so it ends before column {first}"))
    } else if filled > width {
        let last = column(width);
        Err(format!("the row has {filled} cells, but column {last} is the last of {width}"))
    } else {
        Ok(())
    }
}

/// The decimal mark of `rows`, whose own text has this `length`.
fn decimal_of(rows: &Rows, length: usize) -> Decimal {
    let header = &rows.header;
    if let Some(&settled) = header.decimal.get() {
        return settled;
    }
    let text = &rows.text[..length];
    let (open, in_doubt) = match header.dialect.separator {
        b',' => (Decimal::LikelyPoint, memchr(b'"', text)),
        b';' => (Decimal::Unknown, memchr2(b',', b'.', text)),
        _ => (Decimal::LikelyPoint, memchr(b',', text)),
    };
    if in_doubt.is_none() {
        return open;
    }
    let votes = rows.slots.iter().filter_map(|slot| number::evidence(&rows.text[slot.range()]));
    let (commas, points): (Vec<_>, Vec<_>) =
        votes.take(DECIMAL_VOTES).partition(|&vote| vote == Decimal::Comma);
    let winner = if commas.len() > points.len() { commas.first() } else { points.first() };
    winner.map_or(open, |&winner| *header.decimal.get_or_init(|| winner))
}
