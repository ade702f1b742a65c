//! How a line of text separates and quotes its cells.

use std::ops::Range;

use super::limits::MOST_COLUMNS;
use dbso_common::text::trimmed;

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
pub(super) enum QuoteError {
    Unclosed,
    TextAfter,
}

impl Dialect {
    pub const UNUSED: Self = Self::new(b',', Quotes::None);

    pub const fn new(separator: u8, quotes: Quotes) -> Self {
        Self { separator, quotes, spaced_tail: false }
    }

    /// Whether any run of spaces and tabs separates two cells.
    #[inline(always)]
    pub fn is_spaced(self) -> bool {
        self.separator == b' ' && self.quotes != Quotes::None
    }

    /// Hands each cell of `line` to `cell`, with its quote if it has escapes in it.
    pub fn scan(
        self,
        line: &[u8],
        mut cell: impl FnMut(Range<usize>, Option<u8>),
    ) -> Result<(), QuoteError> {
        let spaced = self.is_spaced();
        let line = if spaced { line.trim_ascii_end() } else { line };
        let separates = |byte: u8| byte == self.separator || spaced && byte == b'\t';
        let is_padding =
            |&&byte: &&u8| matches!(byte, b' ' | b'\t') && (spaced || !separates(byte));
        let past_padding = |from: usize| from + line[from..].iter().take_while(is_padding).count();
        let mut start = 0;
        while start <= line.len() {
            let first = past_padding(start);
            let end = match (line.get(first), self.quotes) {
                (Some(&quote @ b'"'), Quotes::Doubled | Quotes::Escaped)
                | (Some(&quote @ b'\''), Quotes::Escaped) => {
                    let (close, escapes) = self.closing_quote(line, first + 1, quote)?;
                    let end = if spaced { close + 1 } else { past_padding(close + 1) };
                    if line.get(end).is_some_and(|&byte| !separates(byte)) {
                        return Err(QuoteError::TextAfter);
                    }
                    cell(first + 1..close, escapes.then_some(quote));
                    end
                }
                _ => {
                    let length = line[first..].iter().position(|&byte| separates(byte));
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
    ) -> Result<(usize, bool), QuoteError> {
        let escape = self.escape(quote);
        let mut escapes = false;
        loop {
            let rest = line.get(at..).unwrap_or_default();
            let found = rest.iter().position(|&byte| byte == quote || byte == escape);
            at += found.ok_or(QuoteError::Unclosed)?;
            if line[at] == quote && (escape != quote || line.get(at + 1) != Some(&quote)) {
                return Ok((at, escapes));
            }
            at += 2;
            escapes = true;
        }
    }

    pub fn unescaped(self, cell: &[u8], quote: Option<u8>) -> impl Iterator<Item = u8> {
        let escape = quote.map(|quote| self.escape(quote));
        let mut bytes = cell.iter().copied();
        std::iter::from_fn(move || {
            bytes.next().filter(|&byte| Some(byte) != escape).or_else(|| bytes.next())
        })
    }

    /// The trimmed cells of one line, up to one more than the limit on columns.
    pub fn cells(self, line: &[u8]) -> Result<Vec<String>, QuoteError> {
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
