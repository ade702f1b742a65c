//! Verdicts and incidents as records in CSV, JSON Lines or the Elastic Common Schema.

mod append;
mod ecs;
mod incidents;
mod layout;
mod verdicts;

pub(super) use layout::{Records, carried_cell};
