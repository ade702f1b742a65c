//! Reads plain numbers of up to 16 characters, many cells at a time.
//!
//! Most cells are like that, and their lengths are hard to predict. So eight characters are handled
//! at once in one word without branches, in loops that the compiler turns into vector code. Both
//! sides of the last division are exact, so the value rounds as in a full parser. With the library
//! parser alone, `detect` takes 30 to 40% longer on CSV.

use super::spans::Span;
use dbso_network::cells::BLANK;

/// The cells that [`long`] takes at once.
pub(super) const BATCH: usize = 128;
/// Stands for a cell that needs the full parser. No plain number is this large.
pub(super) const UNREAD: f32 = f32::INFINITY;

const EACH_BYTE: u64 = 0x0101_0101_0101_0101;

/// Up to eight characters, read as digits around at most one decimal mark.
struct Part {
    digits: f64,
    /// Ten to the number of digits after the mark, or 0 without a mark.
    divisor: f64,
    sound: bool,
}

impl Part {
    #[inline(always)]
    fn read(word: u64, length: u64, mark: u8) -> Self {
        // Two shifts, since one cannot move all 64 bits out.
        let unused = 32_u64.wrapping_sub(4 * length) & 63;
        let bytes = (word ^ (EACH_BYTE * 0x30)) << unused << unused;
        let others = ((bytes.wrapping_add(EACH_BYTE * 0x76) | bytes) >> 7) & EACH_BYTE;
        let at_mark = (others << 8).wrapping_sub(others);
        let several = others & others.wrapping_sub(1);
        let wrong = (bytes ^ (EACH_BYTE * u64::from(mark ^ 0x30))) & at_mark;
        let before = if others == 0 { 0 } else { others.wrapping_sub(1) };
        let digits = (bytes & before) << 8 | (bytes & !(before | at_mark));
        Self { digits: value(digits), divisor: value(others), sound: several | wrong == 0 }
    }
}

/// The number whose decimal digits are the bytes of `word`, first digit lowest.
#[inline(always)]
fn value(word: u64) -> f64 {
    let four = |digits: u32| {
        let pairs = digits.wrapping_mul(10).wrapping_add(digits >> 8) & 0x00ff_00ff;
        pairs.wrapping_mul(100 << 16 | 1) >> 16
    };
    f64::from((four(word as u32) * 10_000 + four((word >> 32) as u32)).cast_signed())
}

#[inline(always)]
fn word_at(text: &[u8], start: usize) -> u64 {
    text.get(start..start + 8).and_then(|bytes| bytes.try_into().ok()).map_or(0, u64::from_le_bytes)
}

/// Reads the cells that are 1 to 8 digits with at most one `mark`. Any other cell gets its
/// `fallback`. `words` is scratch memory.
#[inline(always)]
pub(super) fn short(
    (text, spans, mark): (&[u8], &[Span], u8),
    fallback: &[f32],
    words: &mut [u64],
    values: &mut [f32],
) {
    words.iter_mut().zip(spans).for_each(|(word, span)| *word = word_at(text, span.range().start));
    for (((value, &word), span), &fallback) in
        values.iter_mut().zip(&*words).zip(spans).zip(fallback)
    {
        let length = span.length() as u64;
        let Part { digits, divisor, sound } = Part::read(word, length, mark);
        let sound = sound & (length <= 8) & (length > u64::from(divisor > 0.0));
        let number = (digits / if divisor > 0.0 { divisor } else { 1.0 }) as f32;
        *value = if sound { number } else { fallback };
    }
}

/// Reads the cells at `indices`, which may have a space, a minus sign and then up to 16
/// characters, or be the blanks `-` and nothing.
#[inline(always)]
pub(super) fn long((text, spans, mark): (&[u8], &[Span], u8), indices: &[u32]) -> [f32; BATCH] {
    let count = indices.len().min(BATCH);
    let [mut fronts, mut backs, mut lengths] = [[0; BATCH]; 3];
    let mut signs = [1.0_f32; BATCH];
    for index in 0..count {
        let span = spans[indices[index] as usize];
        let start = span.range().start;
        let length = span.length();
        let first = word_at(text, start);
        let spaces = usize::from((first as u8 == b' ') & (length > 0));
        let minus = ((first >> (8 * spaces)) as u8 == b'-') & (length > spaces);
        let skipped = spaces + usize::from(minus);
        let (start, length) = (start + skipped, length - skipped);
        fronts[index] = word_at(text, start);
        backs[index] = word_at(text, start + length.saturating_sub(8));
        lengths[index] = length as u64;
        signs[index] = if minus { -1.0 } else { 1.0 };
    }
    let mut values = [0.0; BATCH];
    for index in 0..count.next_multiple_of(16).min(BATCH) {
        let length = lengths[index];
        let front = Part::read(fronts[index], length - length.min(8), mark);
        let back = Part::read(backs[index], length.min(8), mark);
        let marks = u64::from(front.divisor > 0.0) + u64::from(back.divisor > 0.0);
        let sound = front.sound & back.sound & (marks <= 1) & (marks < length) & (length <= 16);
        let digits = front.digits * if back.divisor > 0.0 { 1e7 } else { 1e8 } + back.digits;
        let divisor = if marks == 0 { 1.0 } else { front.divisor * 1e8 + back.divisor };
        let number = (digits / divisor) as f32 * signs[index] + 0.0;
        let other = if length == 0 { BLANK } else { UNREAD };
        values[index] = if sound { number } else { other };
    }
    values
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What the standard parser makes of `text`, if it is at most `most` digits and points.
    fn expected(text: &[u8], most: usize) -> f32 {
        let plain =
            text.len() <= most && text.iter().all(|&byte| byte.is_ascii_digit() || byte == b'.');
        let number = String::from_utf8_lossy(text).parse::<f64>().ok().filter(|_| plain);
        number.map_or(UNREAD, |number| number as f32)
    }

    #[test]
    fn both_paths_agree_with_the_standard_parser_on_every_short_ending() {
        let alphabet = b"019.-e/: \xb0\xff";
        let endings = (0..=4).flat_map(|length| {
            let letters = move |code| {
                (0..length).map(move |n| alphabet[code / alphabet.len().pow(n) % alphabet.len()])
            };
            (0..alphabet.len().pow(length)).map(letters)
        });
        for ending in endings {
            for start in
                ["", "98765", "9.87654", "-987654321098", "9876543210987", " 9876543.21098"]
            {
                let cell: Vec<u8> = start.bytes().chain(ending.clone()).collect();
                let text = [&cell[..], &[b'5'; 16]].concat();
                let cells = (&text[..], &[Span::new(0, cell.len())][..], b'.');
                let mut value = [0.0];
                short(cells, &[UNREAD], &mut [0], &mut value);
                assert_eq!(value[0], expected(&cell, 8), "{cell:?}");
                let signed = cell.strip_prefix(b" ").unwrap_or(&cell);
                let long_value = match (signed.strip_prefix(b"-"), long(cells, &[0])[0]) {
                    (Some(_), value) if value.is_finite() => -value,
                    (_, value) => value,
                };
                match signed.strip_prefix(b"-").unwrap_or(signed) {
                    [] => assert!(long_value.is_nan()),
                    digits => assert_eq!(long_value, expected(digits, 16), "{cell:?}"),
                }
            }
        }
    }
}
