//! `dbso detect`, as a whole process.

mod files;
mod fixtures;
mod reasons;
mod streams;
