//! Finds the objects in JSON that does not keep to one a line: an array, or indented objects.

use memchr::memchr3;

/// Whether a text is such a document, or `None` if its start does not tell yet.
pub(in crate::table) fn starts(text: &[u8]) -> Option<bool> {
    let (first, rest) = text.trim_ascii_start().split_first()?;
    let second = || rest.trim_ascii_start().first();
    Some(match first {
        b'[' => matches!(second()?, b'{' | b']'),
        b'{' => second()
            .map(|_| rest.iter().take_while(|b| b.is_ascii_whitespace()).any(|&b| b == b'\n'))?,
        _ => false,
    })
}

#[derive(Default)]
pub(in crate::table) struct Document {
    /// An array has been opened and not yet closed.
    pub in_array: bool,
}

impl Document {
    /// Passes over the spaces, commas and brackets between objects, and returns their length.
    pub fn gap(&mut self, text: &[u8]) -> usize {
        let is_gap = |byte: &&u8| byte.is_ascii_whitespace() || b",[]".contains(byte);
        let gap = &text[..text.iter().take_while(is_gap).count()];
        if let Some(&bracket) = gap.iter().rfind(|byte| b"[]".contains(byte)) {
            self.in_array = bracket == b'[';
        }
        gap.len()
    }
}

/// The length of the object that `text` starts with, or `None` if its end has yet to arrive.
/// Anything else runs to the end of its line, for the parser to refuse.
pub(in crate::table) fn object_length(text: &[u8]) -> Option<usize> {
    if *text.first()? != b'{' {
        return memchr::memchr(b'\n', text);
    }
    let mut depth = 0_usize;
    let mut at = 0;
    loop {
        match *text.get(at)? {
            b'{' => depth += 1,
            b'}' if depth == 1 => return Some(at + 1),
            b'}' => depth -= 1,
            b'"' => at = string_end(text, at + 1)?,
            _ => {}
        }
        at += 1;
    }
}

/// Where the string ends whose text starts `at`. A line end closes it too, so that a lost quote
/// spoils only one object.
fn string_end(text: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += memchr3(b'"', b'\\', b'\n', text.get(at..)?)?;
        if text[at] != b'\\' {
            return Some(at);
        }
        at += 2;
    }
}
