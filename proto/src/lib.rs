//! The gRPC protocol between a dbso coordinator and its workers, and the credentials that guard it.

mod chunks;
mod convert;
mod credentials;
mod link;

/// The types generated from `dbso.proto`.
pub mod wire {
    tonic::include_proto!("dbso");
}

use std::time::Duration;

pub use chunks::{BadChunk, CHUNK_SIZE, Incoming, Transfer, chunks};
pub use convert::{Order, Report, Senseless};
pub use credentials::{Credentials, CredentialsError, Secret, Ticket};
pub use link::{Client, Link, LinkError, dial};

/// Raised whenever a message changes its meaning.
pub const PROTOCOL_VERSION: u32 = 2;
/// How often each side of a session shows that it is alive.
pub const HEARTBEAT: Duration = Duration::from_secs(1);
/// The largest message that either side decodes.
pub const MESSAGE_LIMIT: usize = 2 * CHUNK_SIZE;

/// This machine's name.
pub fn host_name() -> String {
    gethostname::gethostname().to_string_lossy().into_owned()
}

/// Text from the other side, made safe for one line of a log and cut to `limit` characters.
pub fn one_line(text: &str, limit: usize) -> String {
    dbso_common::text::printable(text).chars().take(limit).collect()
}
