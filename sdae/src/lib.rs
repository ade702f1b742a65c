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

// The hidden modules are for the crates that train and evaluate models.
mod assessment;
#[doc(hidden)]
pub mod calibration;
mod detector;
#[doc(hidden)]
pub mod evidence;
mod graph;
pub mod live;
#[doc(hidden)]
pub mod model;
#[doc(hidden)]
pub mod model_file;
#[doc(hidden)]
pub mod networks;
#[doc(hidden)]
pub mod observation;
mod onnx;
mod recalibration;
#[doc(hidden)]
pub mod rows;
#[doc(hidden)]
pub mod score;
pub mod series;
mod smoother;
mod tables;
#[doc(hidden)]
pub mod terms;
#[cfg(test)]
mod testing;

pub use assessment::{Assessment, Reading, Source};
pub use calibration::BudgetError;
pub use dbso_network::kernels::{InstructionSet, InstructionSetError, instruction_set};
pub use detector::Detector;
pub use model::Model;
pub use model_file::{FORMAT_VERSION, ModelError};
pub use recalibration::CalibrationError;
pub use smoother::Smoother;
