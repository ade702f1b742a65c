//! Columns that a table does not have, and that are worked out from it: a few numbers for each free
//! text, a port's number, and either the trends of a series' readings or what each flow's host has been doing.
//!
//! They follow the table's own features in a row of cells, the texts' first.

mod address;
mod baseline;
mod behaviour;
mod flow;
mod keys;
mod measures;
mod port;
mod text;
mod time_column;
mod tracks;
mod watch;

use serde::{Deserialize, Serialize};

use crate::series::Trend;

pub use behaviour::{Behaviour, Conduct};
pub use flow::Flow;
pub use keys::Keys;
pub use measures::Finding;
pub(crate) use port::port_numbers;
pub(crate) use text::{TextModel, TextScorer, text_of};
pub use time_column::TimeColumn;
pub use watch::Watch;

/// Sets the names of derived columns apart from those of any table.
const PREFIX: &str = "dbso.";

/// How a model's derived columns are made.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Derivation {
    pub(crate) texts: Vec<TextModel>,
    /// The destination port, whose category says nothing of a port that training lacked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) port: Option<String>,
    /// The readings that have a [`Trend`].
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) trends: Vec<String>,
    pub behaviour: Option<std::sync::Arc<Behaviour>>,
}

impl Derivation {
    pub fn is_empty(&self) -> bool {
        self.width() == 0
    }

    /// The names of its columns, in their order.
    pub fn names(&self) -> Vec<String> {
        let named = |column: &String, features: &[&str]| {
            Vec::from_iter(features.iter().map(|feature| format!("{PREFIX}{column}.{feature}")))
        };
        let texts = self.texts.iter().flat_map(|text| named(&text.column, &TextModel::FEATURES));
        let port = self.port.iter().flat_map(|column| named(column, &["number"]));
        let trends = self.trends.iter().flat_map(|column| named(column, &Trend::FEATURES));
        let behaviour = self.behaviour.iter().flat_map(|behaviour| behaviour.names());
        texts
            .chain(port)
            .chain(trends)
            .chain(behaviour.map(|name| format!("{PREFIX}{name}")))
            .collect()
    }

    pub fn width(&self) -> usize {
        let behaviour = self.behaviour.as_ref().map_or(0, |behaviour| behaviour.width());
        self.text_width()
            + usize::from(self.port.is_some())
            + self.trends.len() * Trend::FEATURES.len()
            + behaviour
    }

    pub(crate) fn text_width(&self) -> usize {
        self.texts.len() * TextModel::FEATURES.len()
    }
}
