//! Limits on input, set above real use. Input past them is refused.

/// Columns in a table, or different keys in JSON.
pub const MOST_COLUMNS: usize = 4096;
/// Bytes in one line.
pub const LONGEST_LINE: usize = 4 << 20;
/// Bytes before the first row.
pub const LONGEST_HEADING: usize = 8 << 20;
/// Lines that a quoted cell may span.
pub const MOST_LINES_IN_ROW: usize = 64;
/// JSON objects and arrays inside each other.
pub const DEEPEST_JSON: usize = 32;

pub(crate) fn too_many_columns() -> String {
    format!("more than {MOST_COLUMNS} columns, which is the limit")
}

pub(super) fn too_long() -> String {
    format!("the line is longer than {} MiB, which is the limit", LONGEST_LINE >> 20)
}
