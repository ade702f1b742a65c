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

mod assessment;
pub mod calibration;
mod detector;
pub mod evidence;
mod graph;
pub mod live;
pub mod model;
pub mod model_file;
pub mod networks;
pub mod observation;
mod onnx;
mod recalibration;
pub mod rows;
pub mod score;
mod smoother;
mod tables;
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
