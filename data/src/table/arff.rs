//! Weka's ARFF format: its header, and what may follow the cells of a row.

use memchr::{memchr, memrchr};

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
        let line = without_comment(line);
        if let Some(declaration) = after(line, "@attribute") {
            columns.push(attribute(&String::from_utf8_lossy(declaration))?);
            if columns.len() > MOST_COLUMNS {
                return Err(too_many_columns());
            }
        } else if after(line, "@data").is_some() && !columns.is_empty() {
            let header = Header::new(sample.file, Format::Arff, DIALECT, columns)?;
            return Ok(Some(Heading { header, length }));
        } else if !line.is_empty() && !starts_header(line) {
            let line = quoted(&String::from_utf8_lossy(line));
            return Err(format!("the ARFF header has {line} where @attribute or @data belongs"));
        }
    }
    if sample.whole { Err("the ARFF header has no @data line".into()) } else { Ok(None) }
}

/// `line` up to the first `%` outside quotes.
pub(super) fn without_comment(line: &[u8]) -> &[u8] {
    if memchr(b'%', line).is_none() {
        return line;
    }
    let mut at = 0;
    while let Some(&byte) = line.get(at) {
        let starts_value = || line[..at].last().is_none_or(|before| b" \t,{".contains(before));
        match byte {
            b'%' => return line[..at].trim_ascii_end(),
            b'\'' | b'"' if starts_value() => match DIALECT.closing_quote(line, at + 1, byte) {
                Ok((close, _)) => at = close,
                Err(_) => break,
            },
            _ => {}
        }
        at += 1;
    }
    line
}

/// A `row` without its weight, such as `,{2}`, if it ends in one.
pub(super) fn without_weight(row: &[u8]) -> Option<&[u8]> {
    let rest = row.trim_ascii_end().strip_suffix(b"}")?;
    let (cells, weight) = rest.split_at(memrchr(b'{', rest)?);
    str::from_utf8(&weight[1..]).ok()?.trim().parse::<f64>().ok()?;
    let cells = cells.trim_ascii_end();
    Some(cells.strip_suffix(b",").unwrap_or(cells)).filter(|cells| !cells.is_empty())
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
