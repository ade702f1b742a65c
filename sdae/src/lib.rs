//! The sparse denoising auto-encoder of dbso: training, detection and the model file.
//!
//! # Running a detector
//!
//! ```
//! use dbso_sdae::{Detector, Model};
//!
//! # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1"))?;
//! let model = Model::load("model.safetensors")?;
//! let mut detector = Detector::new(&model)?;
//!
//! // One row or many, in any text format that `dbso detect` reads.
//! let row = r#"{"proto": "tcp", "state": "rejected", "recent_flows": 300, "recent_ports": 90}"#;
//! for assessment in detector.assess_table(row)? {
//!     assert!(assessment.score >= model.threshold()); // an attack
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A model with a window also needs its [`Smoother`]. [`live`] does all of this for whole files and
//! streams, as `dbso detect` does.

mod calibration;
mod classification;
mod detector;
mod ensemble;
mod estimates;
mod evaluation;
mod evidence;
mod fingerprint;
mod fitness;
mod guard;
mod limits;
pub mod live;
mod metrics;
mod model;
mod model_file;
mod networks;
mod onnx;
mod reasons;
mod rows;
mod scorer;
mod sensor_faults;
mod smoother;
#[cfg(test)]
mod testing;
mod training;
mod trial;

pub use calibration::BudgetError;
pub use dbso_network::kernels::{InstructionSet, InstructionSetError, instruction_set};
pub use detector::{Assessment, Detector, Reading, Source};
pub use ensemble::{Member, Predictions, assemble, choose_members, train_member, validate};
pub use estimates::{Estimate, Estimates};
pub use evaluation::{
    Bench, Evaluation, EvaluationError, Fault, FaultFigures, IncidentFigures, Interval, Intervals,
    OperatingPoint, Pictures, Recording, TypeConfusion, TypeFigures, evaluate,
    evaluate_with_pictures, percent,
};
pub use fingerprint::{ARITHMETIC_VERSION, arithmetic_fingerprint};
pub use metrics::{Confusion, Rates};
pub use model::{CalibrationError, Model};
pub use model_file::{FORMAT_VERSION, ModelError};
pub use smoother::Smoother;
pub use training::{Threads, TrainError};
pub use trial::{Cancelled, Trained, check_trainable, run_trial, train, train_model};
