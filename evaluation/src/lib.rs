//! How a model does on labelled rows, as they are and under faults, and the pages that show it.

mod explanation;
mod faults;
mod figures;
mod incident_table;
mod incidents;
mod intervals;
mod metrics;
pub mod page;
mod pictures;
mod ranking;
mod recording;
mod report;
mod scored;
mod spans;
mod text;
mod timeline;
mod types;

pub use faults::{Bench, EvaluationError, Fault};
pub use figures::{Evaluation, FaultFigures, TypeFigures, evaluate, evaluate_with_pictures};
pub use incidents::IncidentFigures;
pub use intervals::{Interval, Intervals};
pub use metrics::{AlertCounts, Confusion, Count, Rates};
pub use pictures::Pictures;
pub use ranking::OperatingPoint;
pub use recording::Recording;
pub use report::Report;
pub use text::percent;
pub use types::TypeConfusion;
