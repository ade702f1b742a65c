//! The dbso coordinator: the search, its scheduler and its run store.
//!
//! [`search`], [`run`] and [`scheduler`] are state machines without I/O. A driver thread joins them to the
//! run store and to the gRPC service, and [`Coordinator`] starts and stops it all.

mod coordinator;
mod driver;
mod error;
mod finish;
mod folder;
mod net;
pub mod problem;
mod reporter;
mod reservation;
pub mod run;
pub mod scheduler;
pub mod search;
mod store;
mod summary;
pub mod task;
mod watch;

pub use coordinator::Coordinator;
pub use error::Error;
pub use finish::ReadTest;
pub use folder::{config_path, create_credentials, model_path, run_files};
pub use reservation::Reservation;
pub use summary::Summary;
pub use watch::{Overview, RecordedTrial, Status, read_trial};
