//! The `dbso` command line, and what it and the Python package add to the libraries below them.

pub mod cli;
mod commands;
pub mod compare;
pub mod demo;
pub mod destination;
pub mod fetch;
mod logging;
mod options;
mod output;
pub mod report;
pub mod runtime;
pub mod search;
pub mod tables;

pub use options::layer;
