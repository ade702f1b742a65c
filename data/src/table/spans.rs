//! The cells of a block of text, as places in that text.
//!
//! Arrow's string views would serve, but making and checking them adds a fifth to `detect`'s time.

use std::ops::Range;

use dbso_network::kernels::{InstructionSet, instruction_set};
use fearless_simd::Level;

/// Zero bytes after the text, so that a word or a vector can be loaded at any cell.
pub(super) const PADDING: usize = 64;

/// The vector instructions to read text with. A wrong `DBSO_SIMD` is left to the kernels to report.
pub(super) fn simd_level() -> Level {
    instruction_set().map_or_else(|_| Level::new(), InstructionSet::level)
}

/// One cell's place in the text of its block: its start, and above that its end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Span(u64);

impl Span {
    #[inline(always)]
    pub fn new(start: usize, end: usize) -> Self {
        Self(start as u64 | (end as u64) << 32)
    }

    /// Adds `cell` to the end of `text`.
    pub fn appended(text: &mut Vec<u8>, cell: &[u8]) -> Self {
        text.extend_from_slice(cell);
        Self::new(text.len() - cell.len(), text.len())
    }

    #[inline(always)]
    pub fn length(self) -> usize {
        self.range().end.wrapping_sub(self.range().start)
    }

    #[inline(always)]
    pub fn range(self) -> Range<usize> {
        self.0 as u32 as usize..(self.0 >> 32) as usize
    }
}

#[derive(Debug)]
pub(super) struct TextCells {
    pub text: Vec<u8>,
    /// Row by row.
    pub spans: Vec<Span>,
    pub width: usize,
    /// The span of every key that a JSON object lacks.
    pub absent: Option<Span>,
}

impl TextCells {
    pub fn new(mut text: Vec<u8>, spans: Vec<Span>, width: usize) -> Self {
        text.extend([0; PADDING]);
        Self { text, spans, width, absent: None }
    }

    #[inline]
    pub fn cell(&self, row: usize, column: usize) -> &[u8] {
        &self.text[self.spans[row * self.width + column].range()]
    }

    pub fn column(&self, column: usize) -> impl ExactSizeIterator<Item = Span> {
        self.spans.chunks_exact(self.width).map(move |row| row[column])
    }

    /// A cell of fewer than 16 bytes and its length, as one integer.
    #[inline(always)]
    pub fn packed(&self, span: Span) -> u128 {
        let bytes = self.text[span.range().start..].first_chunk().expect("the text is padded");
        let length = span.length();
        (u128::from_le_bytes(*bytes) & ((1 << (8 * length)) - 1)) << 8 | length as u128
    }
}
