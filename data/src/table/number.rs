//! Numbers as people and programs write them.

use super::blanks::is_blank_number;
use dbso_common::text::{normalised, trimmed};
use dbso_network::cells::BLANK;

/// How a file writes its numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Decimal {
    /// `1234.5` only, as in formats that programs write.
    Plain,
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
    /// Not proved. `1.234` has a decimal point; `1,234` could be either.
    LikelyPoint,
    /// Not proved, in a file whose semicolons suggest decimal commas.
    Unknown,
}

impl Decimal {
    /// The byte that is sure to be the decimal mark, or one that UTF-8 never has.
    pub(super) fn mark(self) -> u8 {
        match self {
            Self::Plain | Self::Point | Self::LikelyPoint => b'.',
            Self::Comma => b',',
            Self::Unknown => 0xff,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Reading {
    Number(f64),
    Blank,
    /// A number whose value depends on a decimal mark that the file leaves open or contradicts.
    Ambiguous,
    Word,
}

impl Reading {
    pub(super) fn of(value: f64) -> Self {
        if value.is_nan() { Self::Blank } else { Self::Number(value) }
    }
}

/// Values beyond `f32` become infinite. Equal cells get equal bits: one zero and one blank.
#[inline(always)]
pub(super) fn narrowed(value: f64) -> f32 {
    if value.is_nan() { BLANK } else { value as f32 + 0.0 }
}

/// Longer text is taken for a word: an `f64` has 17 digits.
const LONGEST_NUMBER: usize = 64;

/// Reads any cell of a number column.
pub(crate) fn read(cell: &[u8], decimal: Decimal) -> Reading {
    let cell = cell.trim_ascii();
    if matches!(cell, b"" | b"-") {
        return Reading::Blank;
    }
    if decimal.mark() == b'.'
        && let Ok(value) = fast_float2::parse(cell)
    {
        return Reading::of(value);
    }
    let Ok(text) = str::from_utf8(cell).map(normalised) else { return Reading::Word };
    let text = trimmed(&text);
    if is_blank_number(text) {
        return Reading::Blank;
    }
    if let Some(digits) = text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        return u64::from_str_radix(digits, 16).map_or(Reading::Word, |n| Reading::of(n as f64));
    }
    if let Some((mantissa, factor)) = abbreviated(text) {
        return match read(mantissa.as_bytes(), decimal) {
            Reading::Number(value) => Reading::Number((value * factor).round()),
            other => other,
        };
    }
    let (own, other) = match decimal {
        Decimal::Plain => return text.parse().map_or(Reading::Word, Reading::of),
        Decimal::Comma => (',', '.'),
        _ => ('.', ','),
    };
    let settled = matches!(decimal, Decimal::Point | Decimal::Comma);
    let first = with_marks(text, own, other);
    if let Some(value) = first.filter(|_| settled || !text.contains([own, other])) {
        return Reading::of(value);
    }
    match (first, with_marks(text, other, own)) {
        (None, None) => Reading::Word,
        (Some(value), None) if !settled => Reading::of(value),
        (None, Some(value)) if decimal == Decimal::Unknown => Reading::of(value),
        (Some(value), _) if decimal == Decimal::LikelyPoint && !text.contains(',') => {
            Reading::of(value)
        }
        _ => Reading::Ambiguous,
    }
}

/// The parts of a count as nfdump shortens it, such as `1.2 M`. Only that form is taken, since a
/// letter after a number may as well be a unit.
fn abbreviated(text: &str) -> Option<(&str, f64)> {
    let [.., b'.' | b',', b'0'..=b'9', b' ', letter] = text.as_bytes() else { return None };
    let factor = match letter {
        b'M' => 1e6,
        b'G' => 1e9,
        b'T' => 1e12,
        _ => return None,
    };
    Some((&text[..text.len() - " M".len()], factor))
}

/// Whether `cell` is a number in any style.
pub(super) fn is_number(cell: &str) -> bool {
    matches!(read(cell.as_bytes(), Decimal::Point), Reading::Number(_) | Reading::Ambiguous)
}

/// The style that `cell` proves, if it is a number with a decimal mark in only one of them.
pub(super) fn evidence(cell: &[u8]) -> Option<Decimal> {
    memchr::memchr2(b'.', b',', cell)?;
    let text = normalised(str::from_utf8(cell).ok()?);
    let text = trimmed(&text);
    let text = abbreviated(text).map_or(text, |(mantissa, _)| mantissa);
    match (with_marks(text, '.', ','), with_marks(text, ',', '.')) {
        (Some(_), None) if text.contains('.') => Some(Decimal::Point),
        (None, Some(_)) if text.contains(',') => Some(Decimal::Comma),
        _ => None,
    }
}

/// Reads `text` with this decimal `mark`, and `group`, a space or an apostrophe between thousands.
fn with_marks(text: &str, mark: char, group: char) -> Option<f64> {
    let mut plain = [0; LONGEST_NUMBER];
    let mut length = 0;
    // The digits of the whole part since its last separator.
    let mut digits = 0;
    let mut grouped = false;
    let mut whole_part = true;
    for character in text.chars() {
        if character == group || matches!(character, ' ' | '\u{a0}' | '\u{202f}' | '\'' | '’') {
            let leads = (1..=3).contains(&digits) && plain[length - digits] != b'0';
            if !whole_part || !(if grouped { digits == 3 } else { leads }) {
                return None;
            }
            digits = 0;
            grouped = true;
            continue;
        }
        if character.is_ascii_digit() {
            digits += usize::from(whole_part);
        } else if length > 0 || character == mark {
            whole_part = false;
        }
        *plain.get_mut(length)? = match character {
            '−' => b'-',
            _ if character == mark => b'.',
            _ => u8::try_from(character).ok()?,
        };
        length += 1;
    }
    fast_float2::parse(&plain[..length]).ok().filter(|_| !grouped || digits == 3)
}

#[cfg(test)]
mod tests {
    use super::Decimal::*;
    use super::Reading::*;
    use super::*;

    #[test]
    fn each_style_reads_its_own_numbers_and_guesses_at_no_others() {
        for (cell, decimal, expected) in [
            (" -1.5e3 ", Plain, Number(-1500.0)),
            ("1,234", Plain, Word),
            ("1,234.5", Point, Number(1234.5)),
            ("12,5", Point, Ambiguous),
            ("-1.234,5", Comma, Number(-1234.5)),
            ("1\u{a0}234,5", Comma, Number(1234.5)),
            ("−1,5E-03", Comma, Number(-0.0015)),
            ("12.5", Comma, Ambiguous),
            ("1.234", LikelyPoint, Number(1.234)),
            ("1,234", LikelyPoint, Ambiguous),
            ("0,234", LikelyPoint, Ambiguous),
            ("1.2 M", Point, Number(1.2e6)),
            ("12,0 G", Comma, Number(12e9)),
            ("5 M", Point, Word),
            ("I/O Timeout", Point, Blank),
            ("1.234", Unknown, Ambiguous),
            ("123456789", Unknown, Number(123_456_789.0)),
            ("12 34", Point, Word),
            ("   1.2 M", Point, Number(1_200_000.0)),
            ("０．４５", Point, Number(0.45)),
            ("0x1f", Point, Number(31.0)),
            ("Infinity", Comma, Number(f64::INFINITY)),
            ("NaN", Comma, Blank),
            ("#N/A", Point, Blank),
            ("10.0.0.1", Comma, Word),
        ] {
            assert_eq!(read(cell.as_bytes(), decimal), expected, "{cell} as {decimal:?}");
        }
    }
}
