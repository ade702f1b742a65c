//! Coordinators and workers as whole processes on this machine.

mod bounds;
mod chaos;
mod ensemble;
mod lifecycle;
mod network;
mod resuming;
mod searching;
mod security;
pub mod site;
mod stand_in;
mod worker_faults;
