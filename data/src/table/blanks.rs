//! The words that stand for no value.

/// Zeek's mark for a field that is not set, and how every format's null is spelled. In a text
/// column it is a category like any other.
pub const UNSET: &str = "-";

/// The columns in which a word is a blank.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Among {
    Anything,
    /// In a text column the word may be a real value, as `none` or the region `NA` is.
    Numbers,
}

/// In lower case.
const WORDS: [(&str, Among); 14] = [
    ("", Among::Anything),
    ("?", Among::Anything),
    ("nan", Among::Anything),
    ("null", Among::Anything),
    ("n/a", Among::Anything),
    ("#n/a", Among::Anything),
    ("(empty)", Among::Anything),
    (UNSET, Among::Numbers),
    ("--", Among::Numbers),
    ("na", Among::Numbers),
    ("none", Among::Numbers),
    ("#div/0!", Among::Numbers),
    ("#value!", Among::Numbers),
    ("#num!", Among::Numbers),
];

/// What stands for a blank in a text column, in lower case.
pub fn text_blanks() -> impl Iterator<Item = &'static str> {
    WORDS.into_iter().filter(|&(_, among)| among == Among::Anything).map(|(word, _)| word)
}

/// Whether trimmed `text` stands for a blank in a number column.
pub(super) fn is_blank_number(text: &str) -> bool {
    WORDS.iter().any(|(word, _)| text.eq_ignore_ascii_case(word))
}
