//! Detection on a stream of rows: a verdict for each, in order, as soon as it has arrived.
//!
//! ```no_run
//! use dbso_data::table::Input;
//! use dbso_sdae::{Model, live};
//!
//! let model = Model::load("model.safetensors")?;
//! let input = Input::open("conn.log".as_ref())?;
//! let detection = live::Detection::new(model, live::Options::default());
//! let summary = detection.run(input, std::io::stdout())?;
//! eprintln!("{} alerts", summary.attacks);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod detection;
mod drift;
mod error;
mod grouping;
mod incidents;
mod mute;
mod names;
mod observers;
mod options;
mod output;
mod pipeline;
mod progress;
mod records;
mod state;
mod verdicts;
mod watermark;

pub use detection::Detection;
pub use error::LiveError;
pub use names::Names;
pub use options::{Format, Options};
pub use progress::Progress;
pub use verdicts::{Summary, Verdict, Verdicts};
