//! Collects the columns whose numbers cannot all be read, so that one error names them all.

use std::collections::BTreeMap;

use super::dictionary::Dictionary;
use super::survey::LEAST_VALUES;
use crate::DataError;
use crate::table::{BadCell, Problem, Rows};
use dbso_common::text::{listed, quoted};

/// The columns whose first bad cell is quoted. The others are only named.
const MOST_EXPLAINED: usize = 12;
/// Text with this many different numbers for each word is a column of readings.
const NUMBERS_PER_WORD: usize = 10;

#[derive(Default)]
pub(super) struct Unreadable {
    /// For each column, by its place among those of the files, its name and what is wrong first.
    columns: BTreeMap<usize, (String, String)>,
    has_words: bool,
}

impl Unreadable {
    /// Notes a bad `cell` of the column with this `index`.
    pub fn add(&mut self, index: usize, rows: &Rows, cell: BadCell) {
        self.columns.entry(index).or_insert_with(|| {
            self.has_words |= cell.problem == Problem::Word;
            (rows.header().names()[cell.column].clone(), rows.error(&rows.bad_row(&[cell])).0)
        });
    }

    /// Notes a column that was taken for text because it starts with words, if it holds readings.
    pub fn check_text(&mut self, index: usize, files: &str, name: &str, dictionary: &Dictionary) {
        let (numbers, words): (Vec<&String>, Vec<_>) =
            dictionary.values()[1..].iter().partition(|value| value.parse::<f64>().is_ok());
        if numbers.len() >= LEAST_VALUES.max(NUMBERS_PER_WORD * words.len()) {
            let cause = format!(
                "{files}: column {} holds numbers, but also {}",
                quoted(name),
                listed(words)
            );
            self.columns.insert(index, (name.to_owned(), cause));
            self.has_words = true;
        }
    }

    pub fn check(self) -> Result<(), DataError> {
        if self.columns.is_empty() {
            return Ok(());
        }
        let mut columns = self.columns.into_values();
        let mut parts: Vec<_> =
            columns.by_ref().take(MOST_EXPLAINED).map(|(_, cause)| cause).collect();
        let others: Vec<_> = columns.map(|(name, _)| quoted(&name)).collect();
        if !others.is_empty() {
            parts.push(format!("{} cannot be read either", others.join(", ")));
        }
        if self.has_words {
            let advice = "correct the rows, or list the words in the setting data.missing, \
                          or the columns in data.categories";
            parts.push(advice.to_owned());
        }
        Err(DataError(parts.join("; ")))
    }
}
