//! The user's own marks for a missing number: the words and sentinel values in `data.missing`.

use serde::{Deserialize, Serialize};

use super::number::{self, Decimal, Reading, narrowed};
use crate::DataError;
use dbso_common::text::quoted;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Missing {
    /// The marks as they were given. They match cells that are no numbers.
    #[serde(rename = "missing")]
    words: Vec<String>,
    /// Those that are numbers. They are stored apart, since a model without this list has learnt
    /// such cells as values, and must go on reading them so.
    #[serde(rename = "missing_numbers", default, skip_serializing_if = "Vec::is_empty")]
    sentinels: Vec<Sentinel>,
}

/// A number as a raw cell holds it. It is stored as text, since JSON has no infinity.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
struct Sentinel(f32);

impl TryFrom<String> for Sentinel {
    type Error = std::num::ParseFloatError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse().map(Self)
    }
}

impl From<Sentinel> for String {
    fn from(sentinel: Sentinel) -> Self {
        sentinel.0.to_string()
    }
}

impl Missing {
    pub fn new(marks: &[String]) -> Result<Self, DataError> {
        let mut sentinels = Vec::new();
        for mark in marks {
            let reading = match number::read(mark.as_bytes(), Decimal::Plain) {
                Reading::Word => number::read(mark.as_bytes(), Decimal::Unknown),
                plain => plain,
            };
            match reading {
                Reading::Number(value) => sentinels.push(Sentinel(narrowed(value))),
                Reading::Ambiguous => {
                    return Err(DataError(format!(
                        "in data.missing, {} is ambiguous; \
                         write it with a decimal point and no thousands separators",
                        quoted(mark)
                    )));
                }
                Reading::Word | Reading::Blank => {}
            }
        }
        Ok(Self { words: marks.to_vec(), sentinels })
    }

    pub fn words(&self) -> &[String] {
        &self.words
    }

    pub fn sentinels(&self) -> impl Iterator<Item = f32> {
        self.sentinels.iter().map(|sentinel| sentinel.0)
    }

    pub fn is_sentinel(&self, reading: Reading) -> bool {
        let Reading::Number(value) = reading else { return false };
        self.sentinels.contains(&Sentinel(narrowed(value)))
    }
}
