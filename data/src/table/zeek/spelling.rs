//! How Zeek's tab-separated logs spell values, and how its JSON logs spell the same ones.

use memchr::{memchr, memmem};

use crate::table::blanks::UNSET;
use crate::table::spans::Span;

/// The marks that a log declares above its fields.
#[derive(Clone, Debug)]
pub(in crate::table) struct ZeekSpelling {
    unset: Vec<u8>,
    empty: Vec<u8>,
    set_separator: Vec<u8>,
    /// For each column, whether it is a set or a vector.
    pub containers: Vec<bool>,
}

const EMPTY: &[u8] = b"(empty)";

impl Default for ZeekSpelling {
    fn default() -> Self {
        let containers = Vec::new();
        Self { unset: UNSET.into(), empty: EMPTY.into(), set_separator: b",".into(), containers }
    }
}

impl ZeekSpelling {
    /// Takes in what a `#` line declares.
    pub fn note(&mut self, line: &[u8]) {
        let value = |key: &str| Some(unescaped(line.strip_prefix(key.as_bytes())?.get(1..)?));
        if line.starts_with(b"#separator") {
            *self = Self::default();
        } else if let Some(mark) = value("#unset_field") {
            self.unset = mark;
        } else if let Some(mark) = value("#empty_field") {
            self.empty = mark;
        } else if let Some(mark) = value("#set_separator").filter(|mark| !mark.is_empty()) {
            self.set_separator = mark;
        }
    }

    pub fn is_usual(&self) -> bool {
        self.unset == UNSET.as_bytes() && self.empty == EMPTY && self.set_separator == b","
    }

    /// Gives each cell of a block the usual marks and no escapes.
    pub fn decode(&self, text: &mut Vec<u8>, spans: &mut [Span]) {
        if self.is_usual() && memchr(b'\\', text).is_none() {
            return;
        }
        let unset = Span::appended(text, UNSET.as_bytes());
        let empty = Span::appended(text, EMPTY);
        for (span, &is_container) in spans.iter_mut().zip(self.containers.iter().cycle()) {
            let cell = &text[span.range()];
            if *cell == self.unset {
                *span = unset;
            } else if *cell == self.empty {
                *span = empty;
            } else if is_container {
                let value = self.items(cell).map(unescaped).collect::<Vec<_>>().join(&b',');
                *span = Span::appended(text, &value);
            } else if cell.contains(&b'\\') {
                let value = unescaped(cell);
                *span = Span::appended(text, &value);
            }
        }
    }

    fn items<'a>(&'a self, cell: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
        let mut start = 0;
        memmem::find_iter(cell, &self.set_separator).chain([cell.len()]).map(move |end| {
            let item = &cell[start..end];
            start = end + self.set_separator.len();
            match item {
                _ if *item == self.unset => UNSET.as_bytes(),
                _ if *item == self.empty => b"",
                _ => item,
            }
        })
    }
}

/// The value that `\\` and `\xNN` stand for. One that is not text keeps the escapes of its other
/// bytes, as it does in Zeek's JSON.
pub(crate) fn unescaped(mut cell: &[u8]) -> Vec<u8> {
    let digit = |byte: u8| char::from(byte).to_digit(16).map(|digit| digit as u8);
    let mut bytes = Vec::with_capacity(cell.len());
    while let [first, ref rest @ ..] = *cell {
        let (byte, rest) = match (first, rest) {
            (b'\\', [b'\\', rest @ ..]) => (b'\\', rest),
            (b'\\', [b'x', high, low, after @ ..]) => match (digit(*high), digit(*low)) {
                (Some(high), Some(low)) => (high << 4 | low, after),
                _ => (first, rest),
            },
            _ => (first, rest),
        };
        bytes.push(byte);
        cell = rest;
    }
    let is_plain = |byte: u8| matches!(byte, b' '..=b'~' | 0x08 | b'\t' | b'\n' | 0x0c | b'\r');
    let is_text = bytes.iter().all(|&byte| is_plain(byte) || !byte.is_ascii());
    if is_text && str::from_utf8(&bytes).is_ok() {
        return bytes;
    }
    let spell = |byte| if is_plain(byte) { vec![byte] } else { format!("\\x{byte:02x}").into() };
    bytes.into_iter().flat_map(spell).collect()
}
