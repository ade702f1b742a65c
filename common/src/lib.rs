//! Settings, tables, encoding and metrics shared by the parts of dbso.

pub mod atomic_file;
pub mod cells;
pub mod dataset;
pub mod demo;
pub mod encoder;
mod error;
pub mod fetch;
pub mod individual;
mod known;
pub mod random;
pub mod scale;
pub mod settings;
pub mod table;
pub mod text;
pub mod trial;

pub use cells::{Cells, Field, FieldKind, Layout};
pub use dataset::{
    BestColumn, Inspection, LabelledRows, Prepared, Split, TrainingData, UNLABELLED, UNTYPED,
    inspect, prepare, read_labelled, read_test,
};
pub use encoder::{Column, Decoder, Encoder, Values};
pub use error::DataError;
pub use individual::{Individual, Masking};
pub use settings::Settings;
pub use trial::{Outcome, Scores};
