//! The words that stand for no value.

/// Zeek's mark for a field that is not set, and how every format's null is spelled. In a text
/// column it is a category like any other.
pub const UNSET: &str = "-";

/// Blank in any column. Words are in lower case here.
const ANYWHERE: [&str; 7] = ["", "?", "nan", "null", "n/a", "#n/a", "(empty)"];

/// Blank only among numbers, since in a text column each may be a real value.
#[rustfmt::skip]
const AMONG_NUMBERS: &[&str] = &[
    UNSET, "--", "na", "none",
    // A spreadsheet's failed formulas
    "#div/0!", "#value!", "#num!",
    // What a historian stores in place of a reading
    "arc off-line", "bad", "bad data", "bad input", "calc failed", "comm fail", "configure",
    "i/o timeout", "intf shut", "no data", "not connect", "not connected", "out of serv",
    "over range", "pt created", "scan off", "scan timeout", "shutdown", "under range",
];

/// What stands for a blank in a text column, in lower case.
pub fn text_blanks() -> impl Iterator<Item = &'static str> {
    ANYWHERE.into_iter()
}

/// Whether trimmed `text` stands for a blank in a number column.
pub(super) fn is_blank_number(text: &str) -> bool {
    ANYWHERE.iter().chain(AMONG_NUMBERS).any(|word| text.eq_ignore_ascii_case(word))
}
