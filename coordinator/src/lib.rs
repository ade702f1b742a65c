//! The dbso coordinator: the search, its scheduler and its run store.
//!
//! [`search`] and [`scheduler`] are state machines without I/O. A driver thread joins them to the
//! run store and to the gRPC service, and [`Coordinator`] starts and stops it all.

mod coordinator;
mod driver;
mod error;
mod folder;
mod net;
mod reporter;
pub mod scheduler;
pub mod search;
mod store;
mod summary;
pub mod task;
mod watch;

pub use coordinator::Coordinator;
pub use error::Error;
pub use folder::{create_credentials, model_path};
pub use summary::Summary;
pub use watch::{Overview, Status};
