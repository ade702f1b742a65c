//! The values that a search may give one gene, as users write them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::SettingsError;
use crate::genome::{parse_value, value_text};

/// Unless told otherwise, a span whose ends are this far apart is searched on a log scale.
const LOGARITHMIC_RATIO: f64 = 10.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "String")]
pub enum Range {
    /// `LOW..HIGH`, which `:log` or `:linear` may follow.
    Span { low: f64, high: f64, log: bool },
    /// `LOWx..HIGHx`: multiples of the setting's own value, on a log scale.
    Multiples { low: f64, high: f64 },
    /// `A,B,C`, or one fixed value.
    List(Vec<Value>),
}

impl FromStr for Range {
    type Err = SettingsError;

    fn from_str(text: &str) -> Result<Self, SettingsError> {
        let bad = |why: &str| SettingsError(format!("`{text}` is not a range: {why}"));
        let Some((low, rest)) = text.split_once("..") else {
            let values = text.trim().trim_matches(['[', ']']).split(',');
            if values.clone().any(|value| value.trim().is_empty()) {
                return Err(bad("write LOW..HIGH, or values with commas between them"));
            }
            return Ok(Self::List(values.map(parse_value).collect()));
        };
        let (high, scale) = rest.split_once(':').unwrap_or((rest, ""));
        let ends = [low.trim(), high.trim()];
        let multiples = ends.iter().all(|end| end.ends_with('x'));
        let number = |end: &str| {
            let digits = if multiples { end.trim_end_matches('x') } else { end };
            digits.parse::<f64>().ok().filter(|number| number.is_finite())
        };
        let [Some(low), Some(high)] = ends.map(number) else {
            return Err(bad("both ends must be numbers, as in 16..256 or 0.5x..2x"));
        };
        let log = match scale.trim() {
            "" => multiples || low > 0.0 && high >= LOGARITHMIC_RATIO * low,
            "log" => true,
            "linear" if !multiples => false,
            _ => return Err(bad("only :log or :linear may follow two plain numbers")),
        };
        match () {
            () if low > high => Err(bad("the lower end comes first")),
            () if log && low <= 0.0 => Err(bad("a log scale starts above 0")),
            () if multiples => Ok(Self::Multiples { low, high }),
            () => Ok(Self::Span { low, high, log }),
        }
    }
}

impl TryFrom<Value> for Range {
    type Error = SettingsError;

    fn try_from(value: Value) -> Result<Self, SettingsError> {
        match value {
            Value::Array(values) => values.iter().map(value_text).collect::<Vec<_>>().join(","),
            other => value_text(&other),
        }
        .parse()
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Span { low, high, log: true } => write!(f, "{low}..{high}:log"),
            Self::Span { low, high, log: false } => write!(f, "{low}..{high}:linear"),
            Self::Multiples { low, high } => write!(f, "{low}x..{high}x"),
            Self::List(values) => {
                f.write_str(&values.iter().map(value_text).collect::<Vec<_>>().join(","))
            }
        }
    }
}

impl From<Range> for String {
    fn from(range: Range) -> Self {
        range.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_has_one_full_form_that_reads_back() {
        for (text, full) in [
            ("1..8", "1..8:linear"),
            ("1e-4..0.1", "0.0001..0.1:log"),
            (" 1 .. 128 : linear", "1..128:linear"),
            ("0..100", "0..100:linear"),
            ("0.5x..2x", "0.5x..2x"),
            ("[64, 128]", "64,128"),
            ("TRUE,false", "true,false"),
            (".5", "0.5"),
        ] {
            let range: Range = text.parse().unwrap();
            assert_eq!((range.to_string().as_str(), full.parse()), (full, Ok(range)));
        }
        for text in ["", "1,,2", "3..1", "0..1:log", "1..", "1..inf", "1x..2", "1..2:fast"] {
            assert!(text.parse::<Range>().is_err(), "{text}");
        }
    }
}
