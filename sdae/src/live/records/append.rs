//! Appends the pieces of a record to its bytes.

use dbso_common::text::{push_csv_cell, push_json_string};

#[inline(always)]
pub(super) fn push<const N: usize>(out: &mut Vec<u8>, parts: [&[u8]; N]) {
    for part in parts {
        out.extend_from_slice(part);
    }
}

/// Appends a further field of a JSON object, if it has a `value`.
pub(super) fn push_field(out: &mut Vec<u8>, name: &str, value: Option<&str>) {
    if let Some(value) = value {
        push(out, [b",\"", name.as_bytes(), b"\":"]);
        push_json_string(out, value);
    }
}

/// Adds a cell with this `text`, if there is one, to the CSV line at the end of `out`.
pub(super) fn add_csv_text(out: &mut Vec<u8>, text: Option<impl ToString>) {
    out.pop();
    out.push(b',');
    text.iter().for_each(|text| push_csv_cell(out, &text.to_string()));
    out.push(b'\n');
}
