//! Coordinators and workers as whole processes on this machine.

mod chaos;
mod harness;
mod lifecycle;
mod network;
mod resuming;
mod searching;
mod security;
mod stand_in;
mod worker_faults;
