//! Which rows of a table count, and what its columns are called: `--where` and `--rename`.

mod kinds;
mod values;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use values::ValueSet;

use crate::table::{Format, Header, Rows, UNSET};
use crate::{DataError, known};
use dbso_common::text::{listed, quoted};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Selection {
    /// Each old name with its new one.
    renames: Vec<(String, String)>,
    /// A row must meet them all.
    conditions: Vec<Condition>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Stored", into = "Stored")]
struct Condition {
    stored: Stored,
    values: ValueSet,
    /// It is from this command's options, so a table must have its column.
    is_asked: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Stored {
    column: String,
    values: Vec<String>,
    /// It tells the kind of record, which a log of one kind need not say.
    is_kind: bool,
}

impl PartialEq for Condition {
    fn eq(&self, other: &Self) -> bool {
        self.stored == other.stored
    }
}

impl TryFrom<Stored> for Condition {
    type Error = String;

    fn try_from(stored: Stored) -> Result<Self, String> {
        Ok(Self { values: ValueSet::new(&stored.values)?, stored, is_asked: false })
    }
}

impl From<Condition> for Stored {
    fn from(condition: Condition) -> Self {
        condition.stored
    }
}

fn same_column(a: &str, b: &str) -> bool {
    known::column_key(a) == known::column_key(b)
}

impl Selection {
    /// From `conditions` written `COLUMN=VALUE` and `renames` written `OLD=NEW`. Values for the
    /// same column are alternatives.
    pub fn new(conditions: &[String], renames: &[String]) -> Result<Self, DataError> {
        let split = |option: &str, text: &String| match text.split_once('=') {
            Some((name, value)) if !name.trim().is_empty() => {
                Ok((name.trim().to_owned(), value.trim().to_owned()))
            }
            _ => Err(DataError(format!("{option}, not {}", quoted(text)))),
        };
        let mut asked: Vec<Stored> = Vec::new();
        for text in conditions {
            let (column, value) = split("--where takes COLUMN=VALUE", text)?;
            match asked.iter_mut().find(|other| same_column(&other.column, &column)) {
                Some(other) => other.values.push(value),
                None => asked.push(Stored { column, values: vec![value], is_kind: false }),
            }
        }
        let condition = |stored| match Condition::try_from(stored) {
            Ok(condition) => Ok(Condition { is_asked: true, ..condition }),
            Err(cause) => Err(DataError(format!("--where: {cause}"))),
        };
        let renames = renames.iter().map(|text| split("--rename takes OLD=NEW", text));
        Ok(Self {
            renames: renames.collect::<Result<_, _>>()?,
            conditions: asked.into_iter().map(condition).collect::<Result<_, _>>()?,
        })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.renames.is_empty() && self.conditions.is_empty()
    }

    /// This one, and what a `remembered` one says about other columns.
    pub(crate) fn over(mut self, remembered: &Self) -> Self {
        self.renames.extend(remembered.renames.iter().cloned());
        for condition in &remembered.conditions {
            if self.condition_on(&condition.stored.column).is_none() {
                self.conditions.push(Condition { is_asked: false, ..condition.clone() });
            }
        }
        self
    }

    fn condition_on(&self, column: &str) -> Option<&Stored> {
        self.conditions.iter().map(|c| &c.stored).find(|c| same_column(&c.column, column))
    }

    /// Whether all rows that count have one value in `column`.
    pub(crate) fn fixes(&self, column: &str) -> bool {
        let is_plain = |value: &String| !value.contains(['*', '/']) && !value.contains("..");
        self.condition_on(column).is_some_and(|c| matches!(&c.values[..], [one] if is_plain(one)))
    }

    pub(crate) fn forget(&mut self, column: &str) {
        self.conditions.retain(|condition| !same_column(&condition.stored.column, column));
    }

    pub(crate) fn without_conditions(self) -> Self {
        Self { conditions: Vec::new(), ..self }
    }

    pub(crate) fn renames(&self) -> &[(String, String)] {
        &self.renames
    }

    /// The conditions, for messages.
    pub fn describe(&self) -> String {
        let one = |Condition { stored, .. }: &Condition| {
            format!(
                "{} is {}",
                quoted(&stored.column),
                listed(&stored.values).replace(", ", " or ")
            )
        };
        self.conditions.iter().map(one).collect::<Vec<_>>().join(" and ")
    }

    /// Fails if a table with this renamed `header` lacks a column that the options name.
    pub(crate) fn check(&self, header: &Header) -> Result<(), DataError> {
        let asked = self.conditions.iter().filter(|condition| condition.is_asked);
        asked.map(|c| &c.stored.column).try_for_each(|column| header.require("--where", column))
    }

    pub fn header(&self, header: &Arc<Header>) -> Arc<Header> {
        let mut renamed = vec![None; header.names().len()];
        for (old, new) in &self.renames {
            if let Some(column) = header.find_asked(old) {
                renamed[column].get_or_insert(new);
            }
        }
        if renamed.iter().all(Option::is_none) {
            return header.clone();
        }
        let name = |(name, new): (&String, &Option<&String>)| match new {
            Some(new) => (*new).clone(),
            None if renamed.iter().flatten().any(|new| same_column(new, name)) => {
                format!("{name}.1")
            }
            None => name.clone(),
        };
        let names = header.names().iter().zip(&renamed).map(name).enumerate();
        Arc::new(header.with_columns(names))
    }

    /// Those of `rows` that count, under their new names and without the first `done`, and the
    /// place that each had. A row that cannot be read counts, since it may be any.
    pub(crate) fn apply(&self, rows: Rows, done: usize) -> (Rows, Vec<usize>) {
        let header = self.header(rows.header());
        let rows = rows.under(header);
        let mut counts = vec![true; rows.len()];
        for Condition { stored, values, .. } in &self.conditions {
            let Some(column) = rows.header().find_asked(&stored.column) else {
                if rows.header().format() == Format::Json && !stored.is_kind {
                    counts.fill(false);
                }
                continue;
            };
            let groups = rows.groups(column);
            let meets = |&row: &usize| {
                values.has(&rows, row, column)
                    || stored.is_kind && *rows.cell(row, column) == *UNSET.as_bytes()
            };
            let met: Vec<_> = groups.first_rows.iter().map(meets).collect();
            for (counts, group) in counts.iter_mut().zip(groups.of_row) {
                *counts &= met[group as usize];
            }
        }
        rows.bad_rows().iter().for_each(|bad| counts[bad.row] = true);
        let places: Vec<_> = (done..rows.len()).filter(|&row| counts[row]).collect();
        let rows = if places.len() == rows.len() { rows } else { rows.only(&places) };
        (rows, places)
    }
}
