//! Appends the pieces of a record to its bytes.

use dbso_common::text::push_json_string;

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
