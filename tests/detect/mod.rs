//! `dbso detect`, as a whole process.

mod files;
mod fixtures;
mod memory;
mod reasons;
mod streams;
