//! The terms of the score. Each keeps its value, its reasons and its ONNX graph together.
//!
//! A new one implements [`Term`], and is listed in [`Networks::terms`](crate::networks::Networks::terms).

pub mod behaviour;
pub mod density;
pub mod range;
pub mod reconstruction;
pub mod relations;
pub mod stuck;
mod term;
pub mod text;
pub mod votes;

pub use term::{Blame, Kind, Term};
