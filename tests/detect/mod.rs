//! `dbso detect`, as a whole process.

mod files;
mod fixtures;
mod hunting;
mod incidents;
mod memory;
mod reasons;
mod service;
mod streams;
