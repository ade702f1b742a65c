//! The header of Weka's ARFF format.

use super::dialect::{Dialect, Quotes};
use super::header::{Declared, Format, Header, Heading, Sample};
use super::limits::{MOST_COLUMNS, too_many_columns};
use dbso_common::text::quoted;

const DIALECT: Dialect = Dialect::new(b',', Quotes::Escaped);

/// What follows `keyword` at the start of `line`, in any letter case.
fn after<'a>(line: &'a [u8], keyword: &str) -> Option<&'a [u8]> {
    let (start, rest) = line.split_at_checked(keyword.len())?;
    let whole_word = rest.first().is_none_or(u8::is_ascii_whitespace);
    (start.eq_ignore_ascii_case(keyword.as_bytes()) && whole_word).then(|| rest.trim_ascii())
}

pub(super) fn starts_header(line: &[u8]) -> bool {
    after(line, "@relation").or(after(line, "@attribute")).is_some()
}

/// The heading up to `@data`, or `None` if that has yet to come.
pub(super) fn heading(sample: Sample<'_>) -> Result<Option<Heading>, String> {
    let mut columns = Vec::new();
    for (line, length) in sample.lines() {
        if let Some(declaration) = after(line, "@attribute") {
            columns.push(attribute(&String::from_utf8_lossy(declaration))?);
            if columns.len() > MOST_COLUMNS {
                return Err(too_many_columns());
            }
        } else if after(line, "@data").is_some() && !columns.is_empty() {
            let header = Header::new(sample.file, Format::Arff, DIALECT, columns)?;
            return Ok(Some(Heading { header, length }));
        } else if !line.starts_with(b"%") && !starts_header(line) {
            let line = quoted(&String::from_utf8_lossy(line));
            return Err(format!("the ARFF header has {line} where @attribute or @data belongs"));
        }
    }
    if sample.whole { Err("the ARFF header has no @data line".into()) } else { Ok(None) }
}

fn attribute(declaration: &str) -> Result<(String, Declared), String> {
    let unreadable = || format!("cannot read the ARFF attribute {}", quoted(declaration));
    let name_end = match declaration.bytes().next() {
        Some(quote @ (b'\'' | b'"')) => {
            DIALECT.closing_quote(declaration.as_bytes(), 1, quote).ok().map(|(end, _)| end + 1)
        }
        _ => declaration.find([' ', '\t', '{']),
    };
    let (name, kind) = declaration.split_at(name_end.ok_or_else(unreadable)?);
    let name = DIALECT.cells(name.as_bytes()).map_err(|_| unreadable())?.join(",");
    let kind = kind.trim().to_lowercase();
    let declared = match kind.split_whitespace().next().unwrap_or_default() {
        "numeric" | "real" | "integer" => Declared::Number,
        "string" => Declared::Text,
        "date" => Declared::Time,
        // A flag is one input, as it is in the same rows without this header.
        _ if kind.replace(['\'', '"', ' '], "") == "{0,1}" => Declared::Nothing,
        _ if kind.starts_with('{') => Declared::Text,
        _ => return Err(unreadable()),
    };
    Ok((name, declared))
}
