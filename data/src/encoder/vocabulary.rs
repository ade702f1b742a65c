//! The values of a text column, each under one spelling and with a number.

use foldhash::HashMap;

use crate::table::number::{self, Decimal, Reading};
use crate::table::{Rows, text_blanks};
use dbso_common::text::{normalised, trimmed};

/// Values are told apart by their first bytes, up to this many.
const LONGEST_VALUE: usize = 200;

/// The one spelling of a cell: trimmed, in lower case, without a final dot, with `80.0` as `80` and
/// `true` as `t`. It is empty for a blank.
pub(crate) fn spelling(cell: &[u8], decimal: Decimal) -> String {
    let cell = cell.trim_ascii();
    let cell = &cell[..cell.len().min(LONGEST_VALUE)];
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
    let mut text = trimmed(&normalised(&String::from_utf8_lossy(cell))).to_lowercase();
    if text.strip_suffix('.').is_some_and(|word| word.ends_with(char::is_alphabetic)) {
        text.pop();
    }
    match text.as_str() {
        word if text_blanks().any(|blank| blank == word) => String::new(),
        "true" => "t".to_owned(),
        "false" => "f".to_owned(),
        _ => text,
    }
}

/// What a cell is to a vocabulary.
pub(crate) enum Entry {
    Known(u32),
    Blank,
    New(String),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Vocabulary {
    values: Vec<String>,
    by_value: HashMap<String, u32>,
}

impl Vocabulary {
    pub fn of(values: &[String]) -> Self {
        let mut vocabulary = Self::default();
        for value in values {
            vocabulary.add(value.clone());
        }
        vocabulary
    }

    pub fn values(&self) -> &[String] {
        &self.values
    }

    pub fn add(&mut self, value: String) -> u32 {
        let id = self.values.len() as u32;
        self.by_value.insert(value.clone(), id);
        self.values.push(value);
        id
    }

    pub fn find(&self, value: &str) -> Option<u32> {
        self.by_value.get(value).copied()
    }

    /// What the different cells of a `column` are to the vocabulary, and which each row has.
    pub fn entries(&self, rows: &Rows, column: usize) -> (Vec<Entry>, Vec<u32>) {
        let entry = |&row: &usize| {
            let value = spelling(&rows.cell(row, column), rows.decimal);
            match self.find(&value) {
                Some(id) => Entry::Known(id),
                None if value.is_empty() => Entry::Blank,
                None => Entry::New(value),
            }
        };
        let groups = rows.groups(column);
        (groups.first_rows.iter().map(entry).collect(), groups.of_row)
    }
}
