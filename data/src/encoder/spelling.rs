//! The one spelling of each value of a text column, whatever format it comes in.

use crate::table::number::{self, Decimal, Reading};
use crate::table::{Groups, Rows, text_blanks};
use dbso_common::text::{normalised, trimmed};

/// Values are told apart by their first bytes, up to this many.
const LONGEST_VALUE: usize = 200;
/// Zeek pads the numbers in a list with zeros, to less than this many times their length.
const MOST_PADDING: usize = 8;

/// The different values of a `column`, in their own letter case, and the rows that have each.
pub(crate) fn values_in(rows: &Rows, column: usize) -> (Vec<String>, Groups) {
    let groups = rows.groups(column);
    let value = |&row: &usize| cased_spelling(&rows.cell(row, column), rows.decimal);
    (groups.first_rows.iter().map(value).collect(), groups)
}

/// [`cased_spelling`] in lower case.
pub(crate) fn spelling(cell: &[u8], decimal: Decimal) -> String {
    cased_spelling(cell, decimal).to_lowercase()
}

/// A cell trimmed and without a final dot, with `80.0` as `80` and `true` as `T`, also in a list.
/// It is empty for a blank.
pub(crate) fn cased_spelling(cell: &[u8], decimal: Decimal) -> String {
    let whole = cell.trim_ascii();
    let cell = &whole[..whole.len().min(LONGEST_VALUE)];
    if cell.iter().all(u8::is_ascii_digit) && cell.first() != Some(&b'0') {
        return String::from_utf8_lossy(cell).into_owned();
    }
    // Codes such as `1e5` and long ids would lose digits as numbers.
    if cell.len() < 16
        && cell.first().is_some_and(|byte| !byte.is_ascii_alphabetic())
        && (cell.starts_with(b"0x") || !cell.iter().any(u8::is_ascii_alphabetic))
        && let Reading::Number(value) = number::read(cell, decimal)
    {
        return (value + 0.0).to_string();
    }
    if let Some(list) = plain_list(&whole[..whole.len().min(MOST_PADDING * LONGEST_VALUE)]) {
        return list;
    }
    let mut text = trimmed(&normalised(&String::from_utf8_lossy(cell))).to_owned();
    if text.strip_suffix('.').is_some_and(|word| word.ends_with(char::is_alphabetic)) {
        text.pop();
    }
    if text_blanks().any(|blank| text.eq_ignore_ascii_case(blank)) {
        text.clear();
    }
    flag(&text).map_or(text, String::from)
}

/// `true` and `false` as Zeek's tab-separated logs spell them.
fn flag(text: &str) -> Option<&'static str> {
    let mut flags = [("true", "T"), ("false", "F")].into_iter();
    flags.find(|(word, _)| text.eq_ignore_ascii_case(word)).map(|(_, letter)| letter)
}

/// A list of numbers or flags, without the zeros that only some formats add.
fn plain_list(cell: &[u8]) -> Option<String> {
    let text = str::from_utf8(cell).ok().filter(|text| text.contains(','))?;
    let mut list = String::new();
    for item in text.split(',') {
        let is_numeric = item.bytes().all(|byte| byte.is_ascii_digit() || b"-.".contains(&byte));
        list += match item.matches('.').count() {
            1 if is_numeric => item.trim_end_matches('0').trim_end_matches('.'),
            0 if is_numeric => item,
            _ => flag(item)?,
        };
        list.push(',');
    }
    list.truncate(LONGEST_VALUE.min(list.len() - 1));
    Some(list)
}
