//! What a dbso coordinator and its workers both need: individuals, outcomes, settings and seeds.

pub mod atomic_file;
pub mod genome;
pub mod individual;
pub mod job;
pub mod random;
pub mod settings;
pub mod space;
pub mod statistics;
pub mod text;
pub mod trial;

pub use genome::Genome;
pub use individual::{Individual, Masking};
pub use settings::{Resolved, Settings};
pub use space::Space;
pub use trial::{Outcome, Scores};
