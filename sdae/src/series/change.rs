//! News of a baseline that has moved.

use dbso_data::scale::rounded;

use crate::{Assessment, Source};

/// The sensors that its text names.
const MOST_NAMED: usize = 12;

/// A lasting change that a machine's baseline has taken up. Columns are indices into the encoder's.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    /// All sensors that are now away from training, by how much in their own units, most unusual first.
    pub offsets: Vec<(u32, f32)>,
    /// What is taken off each score for what no offset explains, and the columns behind most of that.
    pub floor: f32,
    pub restless: Vec<u32>,
    /// Part of it has not been told before.
    pub is_new: bool,
}

impl Change {
    /// The guard's alert with this `score`, which names its leading columns.
    pub(crate) fn assessment(&self, score: f32) -> Assessment {
        let moved = self.offsets.iter().map(|&(column, _)| column);
        let others =
            self.restless.iter().copied().filter(|it| !moved.clone().any(|column| column == *it));
        let mut columns = moved.clone().chain(others);
        Assessment {
            score,
            source: Source::Guard,
            columns: std::array::from_fn(|_| columns.next()),
            ..Assessment::default()
        }
    }

    /// In words, with the `names` of all columns, such as `pressure +0.4, speed +52`.
    pub fn describe(&self, names: &[String]) -> String {
        let name = |column: u32| &names[column as usize][..];
        let moved = |&(column, offset): &(u32, f32)| {
            format!("{} {:+}", name(column), rounded(offset.into()) as f32)
        };
        let mut parts = Vec::from_iter(self.offsets.iter().take(MOST_NAMED).map(moved));
        if let more @ 1.. = self.offsets.len().saturating_sub(MOST_NAMED) {
            parts.push(format!("{more} more sensors"));
        }
        if self.floor > 0.0 {
            let names = Vec::from_iter(self.restless.iter().map(|&column| name(column)));
            let cause = if names.is_empty() {
                String::new()
            } else {
                format!(" for {}", names.join(" and "))
            };
            parts.push(format!("scores lowered by {:.1}{cause}", self.floor));
        }
        if parts.is_empty() { "as in training".to_owned() } else { parts.join(", ") }
    }
}
