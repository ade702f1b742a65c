//! The header of a Zeek log in its tab-separated form.

use super::spelling::ZeekSpelling;
use crate::table::dialect::{Dialect, Quotes};
use crate::table::header::{Declared, Format, Header, Heading, Sample};
use crate::table::limits::MOST_COLUMNS;

pub(in crate::table) const FIELDS: &[u8] = b"#fields";

/// Whether a text that starts with `#` lines is a Zeek log.
pub(in crate::table) fn is_log(sample: Sample<'_>) -> bool {
    let mut remarks = sample.lines().take_while(|(line, _)| line.starts_with(b"#"));
    remarks.any(|(line, _)| line.starts_with(FIELDS))
}

/// Reads up to the first `#fields` line, under the marks declared before the sample. It is `None`
/// while a `#types` line may still follow, unless the caller is `hurried` and can do without.
pub(in crate::table) fn heading(
    sample: Sample<'_>,
    mut spelling: ZeekSpelling,
    hurried: bool,
) -> Result<Option<Heading>, String> {
    let mut lines = sample.lines();
    let mut noted = lines.by_ref().inspect(|(line, _)| spelling.note(line));
    let (line, length) = noted.find(|(line, _)| line.starts_with(FIELDS)).unwrap_or_default();
    let below = lines.next();
    if below.is_none() && !sample.whole && !(hurried && spelling.is_usual()) {
        return Ok(None);
    }
    let Some((&separator, fields)) = line.get(FIELDS.len()..).and_then(<[u8]>::split_first) else {
        return Err("the #fields line names no fields".into());
    };
    let mut dialect = Dialect::new(separator, Quotes::None);
    dialect.spaced_tail = fields.windows(2).any(|pair| pair == b"  ");
    let words = |text: &[u8]| -> Vec<String> {
        let text = String::from_utf8_lossy(text);
        let words = text.split(char::from(separator)).flat_map(|field| field.split("  "));
        let words = words.map(str::trim).filter(|word| !word.is_empty());
        words.take(MOST_COLUMNS + 1).map(String::from).collect()
    };
    let types = words(below.and_then(|(line, _)| line.strip_prefix(b"#types")).unwrap_or_default());
    spelling.containers = types.iter().map(|name| name.ends_with(']')).collect();
    let mut types = types.iter().map(|name| match name.as_str() {
        "time" => Declared::Time,
        "addr" | "subnet" | "set[addr]" | "vector[addr]" => Declared::Address,
        "count" | "int" | "double" | "interval" => Declared::Number,
        _ => Declared::Text,
    });
    let columns: Vec<_> = (words(fields).into_iter())
        .map(|name| (name, types.next().unwrap_or(Declared::Nothing)))
        .collect();
    if columns.is_empty() {
        return Err("the #fields line names no fields".into());
    }
    spelling.containers.resize(columns.len(), false);
    let mut header = Header::new(sample.file, Format::Zeek, dialect, columns)?;
    header.zeek = Some(spelling);
    Ok(Some(Heading { header, length }))
}
