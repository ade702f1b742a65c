//! Zeek's tab-separated logs: their header, and how they spell values.

mod heading;
pub(super) mod spelling;

pub(super) use heading::{FIELDS, heading, is_log};
