//! What a row of a series takes from the rows before it, apart for each machine: whether it follows
//! on from them, the rates of its running totals, and the trends of its readings.

mod pace;
mod totals;
mod track;
mod trend;

use serde::{Deserialize, Serialize};

pub(crate) use pace::{Pace, steps_between};
pub use totals::Total;
pub use track::{Place, Tracks, by_machine};
pub(crate) use track::{Track, TrackedColumns};
pub(crate) use trend::Trend;

/// How the training rows were arranged in time, which later rows must be too.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Series {
    /// If they had times.
    pub(crate) pace: Option<Pace>,
    /// The category that tells machines apart.
    pub machine: Option<String>,
    /// The columns that stand for their rise since the row before.
    pub totals: Vec<Total>,
    /// Rare modes, such as maintenance, by column and value. No forecast sees them coming or going.
    pub(crate) interludes: Vec<(String, String)>,
}

impl Series {
    pub fn total_names(&self) -> impl Iterator<Item = &String> {
        self.totals.iter().map(|total| &total.column)
    }

    /// Whether there is nothing but one row after another, if that.
    pub fn is_plain(&self) -> bool {
        *self == Self::default()
    }
}
