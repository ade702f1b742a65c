//! From files to the rows that dbso trains on: typed columns, roles and labels, the encoder and
//! the split.

mod context;
pub mod dataset;
pub mod derive;
pub mod encoder;
mod error;
pub mod follow;
mod hash;
pub mod intake;
mod known;
pub mod scale;
mod selection;
pub mod series;
pub mod table;
pub mod time;

pub use context::{Context, ContextColumns, ContextNames, RowTimes};
pub use dataset::{
    BestColumn, Inspection, LabelledRows, Prepared, Split, TrainingData, UNLABELLED, UNTYPED,
    inspect, prepare, prepare_from, read_for_testing, read_labelled, read_test,
};
pub use encoder::{Column, Decoder, Encoder, Values};
pub use error::DataError;
pub use known::Endpoint;
pub use selection::{Selection, ValueSet};
