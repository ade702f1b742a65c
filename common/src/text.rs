//! Text from users' files: how it is compared, and how it is shown safely.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

/// Messages cut a value after this many characters.
const LONGEST_QUOTE: usize = 60;
/// Messages list at most this many values.
const LONGEST_LIST: usize = 12;

/// Whether `character` makes a terminal or a browser reorder the text around it.
fn reorders(character: char) -> bool {
    matches!(
        character,
        '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}'
    )
}

/// Whether a terminal would act on `character`, or reorder the line for it, rather than show it.
fn is_control(character: char) -> bool {
    character.is_control() || reorders(character) || matches!(character, '\u{2028}' | '\u{2029}')
}

/// `text` with each right-to-left override and its like written as `prefix` and four hexadecimal
/// digits. With `\u` as the prefix, JSON keeps its meaning.
pub fn escape_reordering<'a>(text: &'a str, prefix: &str) -> Cow<'a, str> {
    if !text.contains(reorders) {
        return text.into();
    }
    let shown = |character: char| match reorders(character) {
        true => format!("{prefix}{:04x}", u32::from(character)),
        false => character.to_string(),
    };
    text.chars().map(shown).collect::<String>().into()
}

/// `text` with its control characters written as escapes.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_control) {
        return text.into();
    }
    let mut shown = String::new();
    for character in text.chars() {
        if is_control(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown.into()
}

/// A name or value as a message quotes it.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(LONGEST_QUOTE) {
        Some((end, _)) => format!("`{}...`", printable(&text[..end])),
        None => format!("`{}`", printable(text)),
    }
}

/// Names or values as a message lists them.
pub fn listed(texts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut texts = texts.into_iter();
    let shown: Vec<_> = texts.by_ref().take(LONGEST_LIST).map(|t| quoted(t.as_ref())).collect();
    match texts.count() {
        0 if shown.is_empty() => "none".to_owned(),
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// `text` as one word of a command that we print for the user to run.
pub fn shell_word(text: &str) -> String {
    if !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "+-./:=_".contains(c)) {
        return text.to_owned();
    }
    format!("'{}'", printable(text).replace('\'', r"'\''"))
}

/// `bytes` as lower-case hexadecimal digits.
pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// `text` with nothing that a spreadsheet would run as a formula, or a terminal obey.
pub fn defused(text: &str) -> String {
    let guard = |part: &str| {
        let is_formula = part.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']);
        if is_formula { format!("'{part}") } else { part.to_owned() }
    };
    // Where the list separator is a semicolon, a spreadsheet starts a new cell after each.
    printable(text).split(';').map(guard).collect::<Vec<_>>().join(";")
}

/// Appends `text` as a CSV cell that stays text in a spreadsheet and on a terminal.
pub fn push_csv_cell(out: &mut Vec<u8>, text: &str) {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"._:/ ".contains(&byte);
    if text.bytes().all(is_plain) || text == "-" || text.parse().is_ok_and(f64::is_finite) {
        return out.extend(text.as_bytes());
    }
    let cell = defused(text);
    if cell.contains([',', ';', '"']) {
        out.extend(format!("\"{}\"", cell.replace('"', "\"\"")).as_bytes());
    } else {
        out.extend(cell.as_bytes());
    }
}

/// Appends `text` as a JSON string, escaping also the control characters that JSON allows.
pub fn push_json_string(out: &mut Vec<u8>, text: &str) {
    let start = out.len();
    serde_json::to_writer(&mut *out, text).expect("a vector takes any bytes");
    if text.contains(is_control) {
        for character in String::from_utf8_lossy(&out.split_off(start)).chars() {
            if is_control(character) {
                out.extend(format!("\\u{:04x}", u32::from(character)).as_bytes());
            } else {
                out.extend(character.encode_utf8(&mut [0; 4]).as_bytes());
            }
        }
    }
}

/// `text` without the spaces, visible or not, and byte-order marks around it.
pub fn trimmed(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}'))
}

/// `text` with one form for accents and for full-width letters and digits.
pub fn normalised(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { text.nfkc().collect::<String>().into() }
}

/// What two spellings of a column name share: `Src Bytes` is `src_bytes`.
pub fn name_key(name: &str) -> String {
    let name = normalised(name);
    let is_kept = |c: &char| !c.is_whitespace() && !matches!(c, '_' | '-' | '.');
    let mut key = String::with_capacity(name.len());
    key.extend(trimmed(&name).chars().filter(is_kept).flat_map(char::to_lowercase));
    key
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_terminal_gets_no_control_characters() {
        assert_eq!(quoted("a\u{1b}[2J\n\u{202e}é"), "`a\\u{1b}[2J\\n\\u{202e}é`");
    }

    #[test]
    fn a_spreadsheet_gets_no_formula() {
        for (text, expected) in [
            ("10.0.0.1", "10.0.0.1"),
            ("-1.5e3", "-1.5e3"),
            ("-", "-"),
            ("=1+1", "'=1+1"),
            ("-2+3", "'-2+3"),
            (" @SUM(A1,\"x\")", "\"' @SUM(A1,\"\"x\"\")\""),
            ("a;=b", "\"a;'=b\""),
            ("\t=1\n", "\\t=1\\n"),
        ] {
            let mut out = Vec::new();
            push_csv_cell(&mut out, text);
            assert_eq!(String::from_utf8(out).unwrap(), expected);
        }
    }

    #[test]
    fn json_keeps_the_text_and_shows_no_control_character() {
        let (text, mut out) = ("\"é\u{1b}\u{7f}\u{9b}\u{202e}", Vec::new());
        push_json_string(&mut out, text);
        assert_eq!(serde_json::from_slice::<String>(&out).unwrap(), text);
        assert!(!String::from_utf8(out).unwrap().contains(is_control));
    }

    #[test]
    fn a_shell_gets_one_word() {
        assert_eq!(shell_word("data/KDDTrain+.txt"), "data/KDDTrain+.txt");
        assert_eq!(shell_word("it's $(here)"), r"'it'\''s $(here)'");
    }

    #[test]
    fn long_values_and_lists_are_cut() {
        assert_eq!(quoted(&"é".repeat(100)).chars().count(), LONGEST_QUOTE + 5);
        assert!(listed(["a"; 20]).ends_with("`a` and 8 more"));
    }
}
