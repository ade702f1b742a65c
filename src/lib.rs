//! What the `dbso` command line adds to the libraries below it.

pub mod compare;
pub mod demo;
pub mod fetch;
pub mod tables;
