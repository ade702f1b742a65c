//! `dbso` as whole processes. The tests share one binary, which links once.

mod cluster;
mod dashboard;
mod data;
mod detect;
mod model;
mod outputs;
mod support;
