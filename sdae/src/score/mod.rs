//! From the values of the terms to one score: `−log10` of the share of normal rows that reach it.
//!
//! The terms are merged into the odds of an attack, known or new. A table then maps those odds to
//! their tail probability among normal rows in the same state: clean, with so much noise, or with
//! such blanks. So any false-alarm budget holds in every state.

mod merger;
mod scorer;
mod signals;
mod states;
mod table;

pub use merger::{Merger, SILENT, Weights};
pub use scorer::Scorer;
pub use signals::{Condition, MOST_TERMS, Signals};
pub use states::{Band, Score, State, WILD_SCORE};
pub use table::Table;
