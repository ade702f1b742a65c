//! The network side: addresses, the gate that strangers wait at, and the gRPC service.

mod address;
mod gate;
mod service;
mod session;

pub use address::{Address, dialable};
pub use gate::{Gate, Lobby};
pub use service::{Offer, Service};
pub use session::{Input, Orders};
