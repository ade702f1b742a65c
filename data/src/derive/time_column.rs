//! The column that has each row's time.

use dbso_common::text::quoted;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use crate::table::Rows;
use crate::table::number::Reading;
use crate::time::{COMPACT_DATES, LEAST_UNIX_TIME, Moment};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TimeColumn {
    pub name: String,
    /// The column with the date, if the other has only the time of day.
    pub day: Option<String>,
    /// The user or its name vouches that a small number is seconds.
    pub(crate) counts_seconds: bool,
}

impl TimeColumn {
    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.day.iter().chain([&self.name])
    }

    /// The time of each of the `rows`, as far as it can be read.
    pub(crate) fn moments(&self, rows: &Rows) -> Vec<Moment> {
        match rows.header().find(&self.name) {
            Some(_) => self.read(rows).map(|time| time.unwrap_or(Moment::UNKNOWN)).collect(),
            None => vec![Moment::UNKNOWN; rows.len()],
        }
    }

    /// The time of each of the `rows`, or why it cannot be read.
    pub(crate) fn read(&self, rows: &Rows) -> impl Iterator<Item = Result<Moment, String>> {
        let [day, column] = [self.day.as_ref(), Some(&self.name)].map(|it| rows.header().find(it?));
        let zone = TimeZone::system();
        (0..rows.len()).map(move |row| {
            let column =
                column.filter(|&at| rows.has_key(row, at)).ok_or_else(|| lacks(&self.name))?;
            match rows.reading(row, column, &[]) {
                Reading::Blank => return Ok(Moment::UNKNOWN),
                Reading::Number(number) if COMPACT_DATES.contains(&number) => {}
                Reading::Number(number) if self.counts_seconds || number >= LEAST_UNIX_TIME => {
                    return Ok(Moment::of_number(number));
                }
                _ => {}
            }
            let part =
                |column| String::from_utf8_lossy(rows.cell(row, column).trim_ascii()).into_owned();
            let text = Vec::from_iter(day.into_iter().chain([column]).map(part)).join(" ");
            Moment::of_text(&text, &zone).ok_or_else(|| {
                format!("in column {}, {} is not a time", quoted(&self.name), quoted(&text))
            })
        })
    }
}

pub(super) fn lacks(key: &str) -> String {
    format!("the object lacks {}, which the model needs to follow its rows over time", quoted(key))
}
