//! Ways to follow a run besides the log: the status file, the page and the metrics.

mod board;
pub mod dashboard;
mod metrics;
mod overview;
mod page;
mod publisher;
mod status;
mod trials_table;

pub use board::Board;
pub use overview::Overview;
pub use publisher::Publisher;
pub use status::{Status, span};
pub use trials_table::{RecordedTrial, read_trial};
