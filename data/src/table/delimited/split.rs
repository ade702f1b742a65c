//! Splits lines into cells at a separator, for delimited text, ARFF and Zeek logs.
//!
//! Unlike a streaming CSV parser, this takes each line by itself. So blocks can be split in
//! parallel, and an unclosed quote spoils one row rather than all that follow.

use std::ops::Range;
use std::sync::Arc;

use fearless_simd::{dispatch, prelude::*, u8x64};
use memchr::memchr_iter;

use crate::table::columns::Columns;
use crate::table::dialect::{Dialect, QuoteError, Quotes};
use crate::table::header::{Format, Header};
use crate::table::limits::too_long;
use crate::table::lines::{Line, LineKind};
use crate::table::number::Decimal;
use crate::table::rows::{BadRow, Rows};
use crate::table::spans::{PADDING, Span, TextCells, simd_level};
use dbso_common::text::quoted;

/// Splits the `lines` of `text` into the cells of `header`.
pub(in crate::table) fn split(
    header: Arc<Header>,
    mut text: Vec<u8>,
    lines: &[Line],
    decimal: Decimal,
) -> Rows {
    let width = header.names().len();
    text.extend([0; PADDING]);
    let mut spans = vec![Span::default(); lines.len() * width];
    let mut bad_rows = Vec::new();
    let irregular = dispatch!(simd_level(), simd => {
        split_plain(simd, &text, lines, header.dialect, &mut spans, width)
    });
    for row in irregular {
        let cells = &mut spans[row * width..][..width];
        if let Err(cause) = split_carefully(&header, &mut text, &lines[row], cells) {
            cells.fill(Span::default());
            bad_rows.push(BadRow { row, cause });
        }
    }
    if let Some(spelling) = &header.zeek {
        spelling.decode(&mut text, &mut spans);
    }
    let numbers = lines.iter().map(|line| line.number).collect();
    let columns = Columns::Text(TextCells::new(text, spans, width));
    Rows { header, columns, lines: numbers, bad_rows, decimal }
}

/// Splits the lines that have the right number of cells, and no quotes but around whole cells.
/// Returns the others.
#[inline(always)]
fn split_plain<S: Simd>(
    simd: S,
    text: &[u8],
    lines: &[Line],
    dialect: Dialect,
    spans: &mut [Span],
    width: usize,
) -> Vec<usize> {
    let mut others = Vec::new();
    'lines: for (row, (line, cells)) in lines.iter().zip(spans.chunks_exact_mut(width)).enumerate()
    {
        let quoted = line.kind == LineKind::Quoted;
        let is_irregular = quoted && dialect.quotes != Quotes::Doubled || dialect.is_spaced();
        if line.kind == LineKind::TooLong || is_irregular {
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
                *cell = Span::new(start, at);
                start = at + 1;
                count += 1;
                bits &= bits - 1;
            }
        }
        if let Some(last) = cells.get_mut(count) {
            *last = Span::new(start, end);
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
fn strip_quotes(text: &[u8], line: &Line, cells: &mut [Span]) -> bool {
    let mut stripped = 0;
    for cell in cells {
        let Range { start, end } = cell.range();
        if text[start] == b'"' && end >= start + 2 && text[end - 1] == b'"' {
            *cell = Span::new(start + 1, end - 1);
            stripped += 2;
        }
    }
    stripped == memchr_iter(b'"', &text[line.range.clone()]).count()
}

fn split_carefully(
    header: &Header,
    text: &mut Vec<u8>,
    line: &Line,
    cells: &mut [Span],
) -> Result<(), String> {
    if line.kind == LineKind::TooLong {
        return Err(too_long());
    }
    let dialect = header.dialect;
    let base = line.range.start;
    let width = cells.len();
    let bytes = &text[line.range.clone()];
    if header.format == Format::Arff && bytes.starts_with(b"{") {
        return Err("sparse ARFF is not supported; convert it with Weka's SparseToNonSparse".into());
    }
    let mut copied = Vec::new();
    let mut count = 0;
    let mut filled = 0;
    let scanned = dialect.scan(bytes, |range, quote| {
        let mut span = Span::new(base + range.start, base + range.end);
        if quote.is_some() {
            let start = text.len() + copied.len();
            copied.extend(dialect.unescaped(&bytes[range.clone()], quote));
            span = Span::new(start, text.len() + copied.len());
        }
        match cells.get_mut(count) {
            Some(cell) => *cell = span,
            None if !range.is_empty() => filled = count + 1,
            None => {}
        }
        count += 1;
    });
    text.append(&mut copied);
    let column = |index: usize| quoted(&header.names()[index.min(width - 1)]);
    match scanned {
        Err(QuoteError::Unclosed) => {
            return Err(format!("in column {}, a quote is never closed", column(count)));
        }
        Err(QuoteError::TextAfter) => {
            return Err(format!("in column {}, text follows a closing quote", column(count)));
        }
        Ok(()) => {}
    }
    while dialect.spaced_tail && count < width {
        let Range { start, end } = cells[count - 1].range();
        let Some(gap) = text[start..end].windows(2).position(|pair| pair == b"  ") else { break };
        let rest = text[start + gap..end].trim_ascii_start().len();
        cells[count - 1] = Span::new(start, start + gap);
        cells[count] = Span::new(end - rest, end);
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
