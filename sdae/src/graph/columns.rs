//! The encoder as a graph: from raw columns to network inputs.

use std::fmt::Write;

use dbso_data::encoder::{UNSET, text_blanks};
use dbso_data::{Column, Encoder, Values};

use super::wire::{Attribute, DataType};
use super::{Graph, Value};

/// A pattern that no text matches.
const NOTHING: &str = r"[^\s\S]";

/// A batch of rows, expanded.
pub struct Expanded<'a> {
    /// With blanks as 0.
    pub inputs: Value<'a>,
    /// Unclipped, and with blanks as NaN.
    pub target: Value<'a>,
    /// For each column, 1 if it is blank.
    pub flags: Value<'a>,
    /// For each column that is a number, its value as given.
    pub raw: Vec<Option<Value<'a>>>,
}

pub fn expand<'a>(graph: &'a Graph, encoder: &Encoder, names: &[String]) -> Expanded<'a> {
    let (columns, missing) = (encoder.columns(), encoder.missing_numbers());
    let (mut inputs, mut target, mut flags) = (Vec::new(), Vec::new(), Vec::new());
    let mut raws = vec![None; columns.len()];
    for ((column, name), kept) in columns.iter().zip(names).zip(&mut raws) {
        let (values, blank) = match &column.values {
            Values::Number(scale) => {
                let raw = graph.input(name, DataType::Float).cast(DataType::Double);
                *kept = Some(raw);
                let blank = missing.iter().fold(raw.op("IsNaN", &[]), |blank, &number| {
                    blank.op("Or", &[raw.op("Equal", &[graph.number(number)])])
                });
                (raw.unless(blank, 0.0).interpolate(scale.line()), blank)
            }
            Values::Category(categories) => {
                one_hot(graph.input(name, DataType::String), column, categories)
            }
        };
        let flag = blank.cast(DataType::Double);
        let unset = column.unset_input.then_some(flag);
        inputs.extend([values.unless(blank, 0.0)].into_iter().chain(unset));
        target.extend([values.unless(blank, f32::NAN)].into_iter().chain(unset));
        flags.push(flag);
    }
    Expanded {
        inputs: Value::side_by_side(&inputs).clip(0.0, 1.0),
        target: Value::side_by_side(&target),
        flags: Value::side_by_side(&flags),
        raw: raws,
    }
}

/// Which category each row has, and whether it is blank. Patterns are the one standard way to
/// ignore letter case and stray spaces that does not depend on the machine's locales.
fn one_hot<'a>(text: Value<'a>, column: &Column, categories: &[String]) -> (Value<'a>, Value<'a>) {
    let matches = |pattern: &str| {
        let whole = format!(r"(?i)[\s\pZ]*(?:{pattern})[\s\pZ]*");
        text.op_with("RegexFullMatch", &[], vec![Attribute::text("pattern", whole)])
    };
    let any_of = |words: Vec<&str>| {
        words.into_iter().map(|word| spellings(word, false)).collect::<Vec<_>>().join("|")
    };
    let blank_or_unset = any_of(text_blanks().chain([UNSET]).collect());
    let hit = |category: &String| match category == UNSET && column.blank_is_unset() {
        true => matches(&blank_or_unset),
        false => matches(&spellings(category, column.exact_case.contains(category))),
    };
    let hits: Vec<_> = categories.iter().map(hit).collect();
    let blank = if column.blank_is_unset() {
        NOTHING.to_owned()
    } else if categories.iter().any(|category| category == UNSET) {
        any_of(text_blanks().collect())
    } else {
        blank_or_unset.clone()
    };
    (Value::side_by_side(&hits).cast(DataType::Double), matches(&blank))
}

/// A pattern for the ways in which files write `category`, in its `exact_case` or in any.
fn spellings(category: &str, exact_case: bool) -> String {
    let literal = |text: &str| {
        let mut escaped = String::new();
        for character in text.chars() {
            write!(escaped, r"\x{{{:x}}}", u32::from(character)).expect("a string takes any text");
        }
        if exact_case { format!("(?-i:{escaped})") } else { escaped }
    };
    let item = |item: &str| match (item, exact_case) {
        ("T", _) | ("t", false) => format!("(?:{}|true)", literal(item)),
        ("F", _) | ("f", false) => format!("(?:{}|false)", literal(item)),
        _ if item.parse::<i64>().is_ok() => format!(r"{}(?:\.0*)?", literal(item)),
        _ if item.contains('.') && item.parse::<f64>().is_ok() => format!("{}0*", literal(item)),
        _ => literal(item),
    };
    let items = category.split(',').map(item).collect::<Vec<_>>().join(",");
    match category.parse::<u64>() {
        Ok(number) => format!("0*{items}|0x0*{number:x}"),
        _ if category.ends_with(char::is_alphabetic) => format!(r"{items}\.?"),
        _ => items,
    }
}
