//! Recognises a header in the middle of a text, where exports were joined or a log was rotated.

use crate::table::header::{Format, Header, without_bom};
use crate::table::{arff, zeek};

/// What a line among the rows is.
pub(super) enum LineRole {
    Row,
    /// An empty row, a comment or a summary.
    Filler,
    ZeekRemark,
    /// A line of the heading again.
    SameHeading,
    /// The start of a header that may differ.
    Heading,
}

pub(super) struct Repeats {
    /// For each pair of letters, whether a column's name starts with it.
    initials: Vec<bool>,
    /// The lines of the heading, which joined exports repeat with their titles.
    heading: Vec<Vec<u8>>,
}

impl Repeats {
    pub fn new(header: &Header, heading: Vec<Vec<u8>>) -> Self {
        let mut initials = vec![false; 1 << 10];
        for name in header.names() {
            initials[initials_of(name.as_bytes())] = true;
        }
        Self { initials, heading }
    }

    #[inline]
    pub fn role(&self, header: &Header, line: &[u8]) -> LineRole {
        let line = without_bom(line);
        match header.format {
            Format::Zeek if line.starts_with(zeek::FIELDS) => LineRole::Heading,
            Format::Zeek if line.starts_with(b"#") => LineRole::ZeekRemark,
            Format::Arff if line.trim_ascii_start().starts_with(b"%") => LineRole::Filler,
            Format::Arff if line.starts_with(b"@") && arff::starts_header(line) => {
                LineRole::Heading
            }
            Format::Delimited if self.heading.iter().any(|known| known == line) => {
                LineRole::SameHeading
            }
            Format::Delimited
                if self.initials[initials_of(line)] && names_columns(header, line) =>
            {
                LineRole::Heading
            }
            _ => LineRole::Row,
        }
    }
}

/// A code for the first two letters of `text`, or 0 if it starts with a digit.
#[inline]
fn initials_of(text: &[u8]) -> usize {
    let is_filler = |byte: &&u8| byte.is_ascii() && !byte.is_ascii_alphanumeric();
    let mut letters =
        text.iter().skip_while(is_filler).take_while(|byte| byte.is_ascii_alphabetic());
    let mut code = || letters.next().map_or(0, |&letter| usize::from(letter & 31));
    code() << 5 | code()
}

fn names_columns(header: &Header, line: &[u8]) -> bool {
    let is_name = |cell: &[u8]| header.find(&String::from_utf8_lossy(cell)).is_some();
    let cells = line.split(|&byte| byte == header.dialect.separator);
    let mut bare = cells.map(|cell| cell.trim_ascii()).filter(|cell| !cell.is_empty());
    let first = bare.next().unwrap_or_default();
    let first = first.strip_prefix(b"\"").and_then(|c| c.strip_suffix(b"\"")).unwrap_or(first);
    if first.first().is_none_or(u8::is_ascii_digit) || !is_name(first) {
        return false;
    }
    let cells = header.dialect.cells(line).unwrap_or_default();
    2 * cells.iter().filter(|cell| is_name(cell.as_bytes())).count() > header.names().len()
}
