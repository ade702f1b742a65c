//! Columns that a table does not have, and that are worked out from it: a few numbers for each free
//! text, and what each flow's host has been doing.
//!
//! They follow the table's own features in a row of cells, the texts' first.

mod address;
mod baseline;
mod behaviour;
mod flow;
mod keys;
mod measures;
mod pace;
mod text;
mod time_column;
mod tracks;
mod watch;

use serde::{Deserialize, Serialize};

pub use behaviour::{Behaviour, Conduct};
pub use flow::Flow;
pub use keys::Keys;
pub use measures::Finding;
pub(crate) use pace::Pace;
pub(crate) use text::{TextModel, TextScorer, text_of};
pub use time_column::TimeColumn;
pub use watch::Watch;

/// Sets the names of derived columns apart from those of any table.
const PREFIX: &str = "dbso.";

/// How a model's derived columns are made.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Derivation {
    pub(crate) texts: Vec<TextModel>,
    pub behaviour: Option<std::sync::Arc<Behaviour>>,
}

impl Derivation {
    pub fn is_empty(&self) -> bool {
        self.texts.is_empty() && self.behaviour.is_none()
    }

    /// The names of its columns, in their order.
    pub fn names(&self) -> Vec<String> {
        let texts = self.texts.iter().flat_map(|text| {
            TextModel::FEATURES.map(|feature| format!("{PREFIX}{}.{feature}", text.column))
        });
        let behaviour = self.behaviour.iter().flat_map(|behaviour| behaviour.names());
        texts.chain(behaviour.map(|name| format!("{PREFIX}{name}"))).collect()
    }

    pub fn width(&self) -> usize {
        self.texts.len() * TextModel::FEATURES.len() + self.behaviour_width()
    }

    pub(crate) fn behaviour_width(&self) -> usize {
        self.behaviour.as_ref().map_or(0, |behaviour| behaviour.width())
    }
}
