//! JSON Lines: one object a line, whose keys are the columns.
//!
//! Values are spelled as in Zeek's tab-separated logs, so that both forms of a log read alike: a
//! nested key is `outer.inner`, an array is joined by commas, and `null` or no key is `-`.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use foldhash::HashMap;
use serde::Deserialize;
use serde::de::{Deserializer as _, Error, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::shortcut::Keys;
use crate::table::blanks::UNSET;
use crate::table::columns::Columns;
use crate::table::dialect::Dialect;
use crate::table::header::{Declared, Format, Header};
use crate::table::limits::{DEEPEST_JSON, MOST_COLUMNS, too_long, too_many_columns};
use crate::table::lines::{Line, LineKind};
use crate::table::number::Decimal;
use crate::table::rows::{BadRow, Rows};
use crate::table::spans::{Span, TextCells};

/// An outer key is repeated in the name of each inner one, which must not multiply its size.
const LONGEST_NESTED_KEY: usize = 1024;

pub(in crate::table) fn header(file: &str, columns: Vec<(String, Declared)>) -> Header {
    Header::new(file, Format::Json, Dialect::UNUSED, columns)
        .expect("keys are counted as they come")
}

/// Splits the `lines` of `text` into cells, under a header of the keys that these lines have.
pub(in crate::table) fn split(file: &str, mut text: Vec<u8>, lines: &[Line]) -> Rows {
    if NON_FINITE.iter().any(|(word, _)| memchr::memmem::find(&text, word).is_some()) {
        lines.iter().for_each(|line| respell_non_finite(&mut text[line.range.clone()]));
    }
    let null = Span::appended(&mut text, UNSET.as_bytes());
    let mut keys = Keys::default();
    let is_utf8 = str::from_utf8(&text).is_ok();
    let mut found = Found { text: &text, null, ..Found::default() };
    let mut ends = Vec::with_capacity(lines.len());
    let mut bad_rows = Vec::new();
    for (row, line) in lines.iter().enumerate() {
        let cells = found.cells.len();
        let columns = found.columns.len();
        if is_utf8 && keys.read(&text, line.range.clone(), null, &mut found.cells).is_some() {
            ends.push(found.cells.len());
            continue;
        }
        found.cells.truncate(cells);
        if let Err(cause) = found.add_line(line) {
            found.cells.truncate(cells);
            for (name, _) in found.columns.drain(columns..) {
                found.by_name.remove(&name);
            }
            bad_rows.push(BadRow { row, cause });
        }
        keys.follow(found.columns.iter().map(|(name, _)| name));
        ends.push(found.cells.len());
    }
    let Found { columns, cells, mut copied, .. } = found;
    text.append(&mut copied);
    let width = columns.len();
    let absent = Span::appended(&mut text, UNSET.as_bytes());
    let mut spans = vec![absent; lines.len() * width];
    let mut start = 0;
    for (row, end) in ends.into_iter().enumerate() {
        for &(column, span) in &cells[start..end] {
            spans[row * width + column] = span;
        }
        start = end;
    }
    Rows {
        header: Arc::new(header(file, columns)),
        columns: Columns::Text(TextCells {
            absent: Some(absent),
            ..TextCells::new(text, spans, width)
        }),
        lines: lines.iter().map(|line| line.number).collect(),
        bad_rows,
        decimal: Decimal::Plain,
    }
}

/// Values that Python writes but JSON lacks, and valid ones of equal length and meaning.
const NON_FINITE: [(&[u8], &[u8]); 2] = [(b"NaN", b"\"?\""), (b"Infinity", b"1e999999")];

fn respell_non_finite(line: &mut [u8]) {
    let word_at = |line: &[u8], at: usize| {
        NON_FINITE.into_iter().find(|(word, _)| line[at..].starts_with(word))
    };
    let mut at = 0;
    let mut in_string = false;
    while at < line.len() {
        match word_at(line, at).filter(|_| !in_string) {
            Some((_, valid)) => line[at..at + valid.len()].copy_from_slice(valid),
            None => {
                in_string ^= line[at] == b'"';
                at += 1 + usize::from(line[at] == b'\\');
            }
        }
    }
}

/// The keys and values of a block so far.
#[derive(Default)]
struct Found<'a> {
    text: &'a [u8],
    null: Span,
    columns: Vec<(String, Declared)>,
    by_name: HashMap<String, usize>,
    /// Lines tend to have their keys in the same order, so this column is tried first.
    next_column: usize,
    cells: Vec<(usize, Span)>,
    /// Values that the text does not hold as they are. They will follow it.
    copied: Vec<u8>,
}

impl<'a> Found<'a> {
    fn add_line(&mut self, line: &Line) -> Result<(), String> {
        if line.kind == LineKind::TooLong {
            return Err(too_long());
        }
        let text = str::from_utf8(&self.text[line.range.clone()])
            .map_err(|_| "the line is not UTF-8 text, as JSON must be")?;
        self.next_column = 0;
        self.add_object(text.trim_start_matches('\u{feff}'), "", 1).map_err(|error| {
            // The parser knows only this one line, so its own line number would mislead.
            let place = format!(" at line {} column {}", error.line(), error.column());
            let cause = error.to_string().replace(&place, "");
            let lines_above = text.split_inclusive('\n').take(error.line().saturating_sub(1));
            let byte = lines_above.map(str::len).sum::<usize>() + error.column();
            format!("cannot read one JSON object from the line: {cause}, at byte {byte}")
        })
    }

    fn add_object(&mut self, json: &'a str, prefix: &str, depth: usize) -> serde_json::Result<()> {
        check_depth(depth)?;
        let mut parser = serde_json::Deserializer::from_str(json);
        parser.deserialize_map(Object { found: self, prefix, depth })?;
        parser.end()
    }

    fn add(&mut self, name: &str, json: &'a str, depth: usize) -> serde_json::Result<()> {
        if json.starts_with('{') {
            return self.add_object(json, &format!("{name}."), depth + 1);
        }
        let column = self.column(name)?;
        if json.starts_with('[') {
            self.columns[column].1 = Declared::Text;
        }
        let span = match spelled(json, depth)? {
            None => self.null,
            Some(Cow::Borrowed(value)) => {
                let start = value.as_ptr().addr() - self.text.as_ptr().addr();
                Span::new(start, start + value.len())
            }
            Some(Cow::Owned(value)) => {
                let start = self.text.len() + self.copied.len();
                self.copied.extend(value.as_bytes());
                Span::new(start, start + value.len())
            }
        };
        self.cells.push((column, span));
        Ok(())
    }

    fn column(&mut self, name: &str) -> serde_json::Result<usize> {
        let column = match self.columns.get(self.next_column) {
            Some((next, _)) if next == name => self.next_column,
            _ => match self.by_name.get(name) {
                Some(&column) => column,
                None if self.columns.len() == MOST_COLUMNS => {
                    return Err(Error::custom(too_many_columns()));
                }
                None => {
                    self.by_name.insert(name.to_owned(), self.columns.len());
                    self.columns.push((name.to_owned(), Declared::Nothing));
                    self.columns.len() - 1
                }
            },
        };
        self.next_column = column + 1;
        Ok(column)
    }
}

fn check_depth(depth: usize) -> serde_json::Result<()> {
    if depth <= DEEPEST_JSON {
        return Ok(());
    }
    Err(Error::custom(format!("it is nested deeper than {DEEPEST_JSON}, which is the limit")))
}

/// A value as a cell, or `None` for `null`.
fn spelled(json: &str, depth: usize) -> serde_json::Result<Option<Cow<'_, str>>> {
    Ok(Some(match json.as_bytes()[0] {
        b'n' => return Ok(None),
        b'"' if json.contains('\\') => serde_json::from_str::<String>(json)?.into(),
        b'"' => json[1..json.len() - 1].into(),
        b'[' | b'{' => {
            check_depth(depth + 1)?;
            let items: Vec<&RawValue> = if json.starts_with('[') {
                serde_json::from_str(json)?
            } else {
                let object: std::collections::BTreeMap<String, _> = serde_json::from_str(json)?;
                object.into_values().collect()
            };
            let mut joined = String::new();
            for (index, item) in items.into_iter().enumerate() {
                joined.push_str(if index == 0 { "" } else { "," });
                match without_exponent(item.get()) {
                    Some(number) => joined.push_str(&number),
                    None => {
                        joined.push_str(spelled(item.get(), depth + 1)?.as_deref().unwrap_or(UNSET))
                    }
                }
            }
            joined.into()
        }
        _ => json.into(),
    }))
}

/// An `item` of a list that is a number with an exponent, as the other formats would have it.
fn without_exponent(item: &str) -> Option<String> {
    let value: f64 = item.parse().ok().filter(|_| item.contains(['e', 'E']))?;
    // Beyond this range a number would take hundreds of digits.
    (value == 0.0 || (value as f32).is_normal()).then(|| value.to_string())
}

#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

struct Object<'f, 'a> {
    found: &'f mut Found<'a>,
    prefix: &'f str,
    depth: usize,
}

impl<'a> Visitor<'a> for Object<'_, 'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some((Key(key), value)) = map.next_entry::<Key<'a>, &'a RawValue>()? {
            let name =
                if self.prefix.is_empty() { key } else { [self.prefix, &key].concat().into() };
            if self.depth > 1 && name.len() > LONGEST_NESTED_KEY {
                return Err(Error::custom("a nested key is longer than 1024 bytes, the limit"));
            }
            self.found.add(&name, value.get(), self.depth).map_err(Error::custom)?;
        }
        Ok(())
    }
}
