//! The values of a text column, each under one spelling and with a number.

use foldhash::HashMap;

use crate::table::Rows;
use crate::table::number::{self, Decimal, Reading};
use dbso_common::text::{normalised, trimmed};

/// Zeek's mark for a field that is not set. In a text column it is a category like any other.
pub const UNSET: &str = "-";
/// What stands for a blank in a text column, in lower case.
pub const BLANK_WORDS: [&str; 7] = ["", "?", "nan", "null", "n/a", "#n/a", "(empty)"];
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
        word if BLANK_WORDS.contains(&word) => String::new(),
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
    /// The values of up to 16 bytes, which are found without copying or respelling the cell.
    by_bytes: HashMap<u128, u32>,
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
        let dotted = format!("{value}.");
        let aliases: &[&str] = match value.as_str() {
            "t" => &["t", "true"],
            "f" => &["f", "false"],
            value if value.ends_with(char::is_alphabetic) => &[value, &dotted],
            value => &[value],
        };
        for alias in aliases.iter().filter(|alias| alias.len() <= 16) {
            let mut bytes = [0; 16];
            bytes[..alias.len()].copy_from_slice(alias.as_bytes());
            self.by_bytes.insert(u128::from_le_bytes(bytes), id);
        }
        self.by_value.insert(value.clone(), id);
        self.values.push(value);
        id
    }

    #[inline(always)]
    pub fn entry(&self, rows: &Rows, row: usize, column: usize) -> Entry {
        if let Some(bytes) = rows.packed(row, column)
            && let Some(&id) = self.by_bytes.get(&lower_case(bytes))
        {
            return Entry::Known(id);
        }
        self.respelled_entry(rows, row, column)
    }

    fn respelled_entry(&self, rows: &Rows, row: usize, column: usize) -> Entry {
        let value = spelling(&rows.cell(row, column), rows.decimal);
        match self.by_value.get(&value) {
            Some(&id) => Entry::Known(id),
            None if value.is_empty() => Entry::Blank,
            None => Entry::New(value),
        }
    }
}

#[inline(always)]
fn lower_case(bytes: u128) -> u128 {
    const EACH_BYTE: u64 = 0x0101_0101_0101_0101;
    let lower = |word: u64| {
        let low_bits = word & (EACH_BYTE * 0x7f);
        let from_a = low_bits + EACH_BYTE * u64::from(0x80 - b'A');
        let past_z = low_bits + EACH_BYTE * u64::from(0x7f - b'Z');
        u128::from(word | (from_a & !past_z & !word & (EACH_BYTE * 0x80)) >> 2)
    };
    lower(bytes as u64) | lower((bytes >> 64) as u64) << 64
}
