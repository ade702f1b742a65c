//! Finds where each row of a text ends.

use std::ops::Range;

use memchr::{memchr, memchr_iter, memchr2, memchr3};

use super::dialect::{Dialect, QuoteError, Quotes};
use super::limits::{LONGEST_LINE, MOST_LINES_IN_ROW};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LineKind {
    Plain,
    Quoted,
    TooLong,
}

/// One row's text in a block.
#[derive(Clone, Debug)]
pub(super) struct Line {
    pub range: Range<usize>,
    pub number: u64,
    pub kind: LineKind,
}

/// The first row of a text.
pub(super) struct Extent {
    /// Its bytes, without the line end.
    pub length: usize,
    /// Where the next row starts.
    pub next: usize,
    pub lines: u64,
    pub kind: LineKind,
}

/// What decides where rows end.
#[derive(Clone, Copy)]
pub(super) struct Framing {
    pub newline: u8,
    pub dialect: Dialect,
    /// Cells in a row, or `usize::MAX` if that is not known.
    pub width: usize,
}

impl Framing {
    /// The first row of `text`, or `None` if there is none or its end has yet to arrive.
    #[inline]
    pub fn first_row(&self, text: &[u8], ended: bool) -> Option<Extent> {
        let stop = match self.dialect.quotes {
            Quotes::None => memchr(self.newline, text),
            Quotes::Doubled => memchr2(self.newline, b'"', text),
            Quotes::Escaped => memchr3(self.newline, b'"', b'\'', text),
        };
        let (mut end, kind) = match stop {
            Some(end) if text[end] == self.newline => (end, LineKind::Plain),
            Some(quote) => (self.line_end(text, quote, ended)?, LineKind::Quoted),
            None => (self.line_end(text, 0, ended)?, LineKind::Plain),
        };
        let mut lines = 1;
        if kind == LineKind::Quoted && self.dialect.quotes == Quotes::Doubled {
            (end, lines) = self.past_quoted_line_ends(text, end, ended)?;
        }
        let length = text[..end].strip_suffix(b"\r").map_or(end, <[u8]>::len);
        Some(Extent { length, next: text.len().min(end + 1), lines, kind })
    }

    fn line_end(&self, text: &[u8], from: usize, ended: bool) -> Option<usize> {
        let found = memchr(self.newline, &text[from..]).map(|length| from + length);
        found.or((ended && from < text.len()).then_some(text.len()))
    }

    /// Where the row ends whose first line ends at `first_end`, and its number of lines. A quote
    /// that the next lines do not close properly is a fault of the first line alone.
    fn past_quoted_line_ends(
        &self,
        text: &[u8],
        first_end: usize,
        ended: bool,
    ) -> Option<(usize, u64)> {
        let alone = Some((first_end, 1));
        if memchr_iter(b'"', &text[..first_end]).count().is_multiple_of(2) {
            return alone;
        }
        let mut end = first_end;
        for lines in 1..=MOST_LINES_IN_ROW as u64 {
            match self.dialect.scan(text[..end].trim_ascii_end(), |_, _| {}) {
                Ok(()) => return Some((end, lines)),
                Err(QuoteError::Unclosed) if end < text.len() && end <= LONGEST_LINE => {}
                Err(_) => break,
            }
            let Some(next_end) = self.line_end(text, end + 1, ended) else {
                return alone.filter(|_| ended || text.len() > LONGEST_LINE);
            };
            let next = &text[end + 1..next_end];
            let cells = memchr_iter(self.dialect.separator, next).count() + 1;
            if cells >= self.width && !next.contains(&b'"') {
                break;
            }
            end = next_end;
        }
        alone
    }

    /// Whether a row has nothing but separators, as spreadsheets write an empty one.
    #[inline]
    pub fn is_empty(&self, row: &[u8]) -> bool {
        let filler = |byte: u8| byte.is_ascii_whitespace() || matches!(byte, b'"' | 0x1a);
        row.iter().all(|&byte| byte == self.dialect.separator || filler(byte))
    }
}
