//! Settings, tables, encoding and metrics shared by the parts of dbso.

pub mod atomic_file;
pub mod cells;
pub mod individual;
pub mod random;
pub mod scale;
pub mod settings;
pub mod trial;

pub use cells::{Cells, Field, FieldKind, Layout};
pub use individual::{Individual, Masking};
pub use settings::Settings;
pub use trial::{Outcome, Scores};
