//! What a dbso coordinator and its workers both need: individuals, outcomes, settings and seeds.

pub mod atomic_file;
pub mod individual;
pub mod random;
pub mod settings;
pub mod text;
pub mod trial;

pub use individual::{Individual, Masking};
pub use settings::{Resolved, Settings};
pub use trial::{Outcome, Scores};
