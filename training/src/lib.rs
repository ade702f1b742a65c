//! Trains detectors, and scores their fitness.

mod ensemble;
mod estimates;
mod fingerprint;
mod fitness;
mod sensor_faults;
mod trainer;
mod trial;

pub use ensemble::{Member, Predictions, assemble, choose_members, train_member, validate};
pub use estimates::{Estimate, Estimates};
pub use fingerprint::{ARITHMETIC_VERSION, arithmetic_fingerprint};
pub use trainer::{Threads, TrainError};
pub use trial::{Cancelled, Trained, check_trainable, run_trial, score, train, train_model};
