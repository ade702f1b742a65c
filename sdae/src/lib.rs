//! The detector of dbso: the model, its file, and detection on rows and streams.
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

pub mod calibration;
mod classification;
mod detector;
pub mod evidence;
pub mod guard;
pub mod limits;
pub mod live;
pub mod model;
pub mod model_file;
pub mod networks;
mod onnx;
pub mod reasons;
pub mod rows;
pub mod scorer;
mod smoother;
mod tables;
#[cfg(test)]
mod testing;

pub use calibration::BudgetError;
pub use dbso_network::kernels::{InstructionSet, InstructionSetError, instruction_set};
pub use detector::{Assessment, Detector, Reading, Source};
pub use model::{CalibrationError, Model};
pub use model_file::{FORMAT_VERSION, ModelError};
pub use smoother::Smoother;
