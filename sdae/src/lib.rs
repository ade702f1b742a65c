//! The sparse denoising auto-encoder of dbso: training, detection and the model file.

mod calibration;
mod detector;
mod evaluation;
mod fingerprint;
mod fitness;
mod kernels;
pub mod live;
mod loader;
mod metrics;
mod model;
mod model_file;
mod network;
mod sensor_faults;
mod signals;
mod smoother;
#[cfg(test)]
mod testing;
mod training;
mod trial;

pub use calibration::BudgetError;
pub use detector::{Assessment, Detector, Source};
pub use evaluation::{Evaluation, EvaluationError, Fault, FaultFigures, TypeFigures, evaluate};
pub use fingerprint::{ARITHMETIC_VERSION, arithmetic_fingerprint};
pub use kernels::{InstructionSet, InstructionSetError, instruction_set};
pub use metrics::{Confusion, Rates};
pub use model::{CalibrationError, Model};
pub use model_file::{FORMAT_VERSION, ModelError};
pub use smoother::Smoother;
pub use training::TrainError;
pub use trial::{Cancelled, Trained, check_trainable, run_trial, train, train_model};
