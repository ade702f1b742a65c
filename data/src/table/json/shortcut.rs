//! Reads the lines that programs write by the million: flat objects whose keys have all been seen.
//!
//! It declines any other line, which is then parsed in full. Without it, `detect` takes two thirds
//! longer on such lines.

use std::ops::Range;

use crate::table::spans::Span;

/// A line that leaves out more keys in a row is read sooner by looking its keys up.
const MOST_SKIPPED: usize = 32;

/// The keys of a block so far, each as `"key":`, or empty if JSON would spell it otherwise.
#[derive(Default)]
pub(super) struct Keys(Vec<Vec<u8>>);

impl Keys {
    /// Keeps up with the block's `names`, which only grow.
    pub fn follow<'a>(&mut self, names: impl Iterator<Item = &'a String>) {
        let spelled = |name: &String| {
            let plain = !name.contains(|c: char| c < ' ' || c == '"' || c == '\\');
            if plain { format!("\"{name}\":").into_bytes() } else { Vec::new() }
        };
        self.0.extend(names.skip(self.0.len()).map(spelled));
    }

    /// Adds the cells of the `line` in `text` with their columns. `None` leaves some of them added.
    pub fn read(
        &self,
        text: &[u8],
        line: Range<usize>,
        null: Span,
        cells: &mut Vec<(usize, Span)>,
    ) -> Option<()> {
        let text = &text[..line.end];
        let past_space = |at: usize| at + usize::from(text.get(at) == Some(&b' '));
        let mut at = line.start;
        let mut column = 0;
        let mut separator = b'{';
        while *text.get(at)? == separator {
            at = past_space(at + 1);
            // Keys that are left out only make the search go further.
            let is_next = |&column: &usize| starts_with(&text[at..], &self.0[column]);
            column = (column..self.0.len()).chain(0..column).take(MOST_SKIPPED).find(is_next)?;
            at = past_space(at + self.0[column].len());
            let rest = &text[at..];
            let (value, length) = match *rest.first()? {
                b'"' => {
                    let length = rest[1..]
                        .iter()
                        .position(|&b| b == b'"' || b == b'\\' || b.cast_signed() < 32)?;
                    (rest[1 + length] == b'"').then_some((at + 1..at + 1 + length, length + 2))?
                }
                b'-' | b'0'..=b'9' => {
                    let length = number_length(rest)?;
                    (at..at + length, length)
                }
                _ if rest.starts_with(b"true") => (at..at + 4, 4),
                _ if rest.starts_with(b"false") => (at..at + 5, 5),
                _ if rest.starts_with(b"null") => (null.range(), 4),
                _ => return None,
            };
            cells.push((column, Span::new(value.start, value.end)));
            at += length;
            column += 1;
            separator = b',';
        }
        (separator == b',' && text[at..] == *b"}").then_some(())
    }
}

/// The length of the number that `text` starts with, by JSON's grammar.
#[inline]
fn number_length(text: &[u8]) -> Option<usize> {
    let past_digits = |from: usize| {
        let count = text.get(from..)?.iter().position(|byte| !byte.is_ascii_digit())?;
        (count > 0).then_some(from + count)
    };
    let start = usize::from(text[0] == b'-');
    let mut end = past_digits(start).filter(|&end| text[start] != b'0' || end == start + 1)?;
    if text[end] == b'.' {
        end = past_digits(end + 1)?;
    }
    if matches!(text[end], b'e' | b'E') {
        end = past_digits(end + 1 + usize::from(matches!(text.get(end + 1), Some(b'+' | b'-'))))?;
    }
    Some(end)
}

/// Compares by words, as a call to `memcmp` costs more than a short key does.
#[inline]
fn starts_with(text: &[u8], key: &[u8]) -> bool {
    let Some(text) = text.get(..key.len()) else { return false };
    match key.len() {
        0 => false,
        4..8 => {
            text.first_chunk::<4>() == key.first_chunk()
                && text.last_chunk::<4>() == key.last_chunk()
        }
        8..=16 => {
            text.first_chunk::<8>() == key.first_chunk()
                && text.last_chunk::<8>() == key.last_chunk()
        }
        _ => text == key,
    }
}
