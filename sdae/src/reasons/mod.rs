//! Why a row raised an alert.

mod classifier;
mod guard;

pub use classifier::ClassifierReasons;
pub use guard::{Contribution, contributions, guard_reasons};
