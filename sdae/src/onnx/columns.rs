//! The encoder as a graph: from raw columns to network inputs.

use std::fmt::Write;

use dbso_data::encoder::{UNSET, text_blanks};
use dbso_data::{Column, Values};

use super::graph::{Graph, Value};
use super::wire::{Attribute, DataType};

/// A batch of rows, expanded.
pub struct Expanded<'a> {
    /// With blanks as 0.
    pub inputs: Value<'a>,
    /// Unclipped, and with blanks as NaN.
    pub target: Value<'a>,
    /// For each column, 1 if it is blank.
    pub flags: Value<'a>,
}

pub fn expand<'a>(graph: &'a Graph, columns: &[Column], names: &[String]) -> Expanded<'a> {
    let (mut inputs, mut target, mut flags) = (Vec::new(), Vec::new(), Vec::new());
    for (column, name) in columns.iter().zip(names) {
        let (values, blank) = match &column.values {
            Values::Number(scale) => {
                let raw = graph.input(name, DataType::Float).cast(DataType::Double);
                let blank = raw.op("IsNaN", &[]);
                (raw.unless(blank, 0.0).interpolate(scale.line()), blank)
            }
            Values::Category(categories) => {
                one_hot(graph.input(name, DataType::String), categories)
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
    }
}

/// Which category each row has, and whether it is blank. Patterns are the one standard way to
/// ignore letter case and stray spaces that does not depend on the machine's locales.
fn one_hot<'a>(text: Value<'a>, categories: &[String]) -> (Value<'a>, Value<'a>) {
    let matches = |pattern: &str| {
        let whole = format!(r"(?i)[\s\pZ]*(?:{pattern})[\s\pZ]*");
        text.op_with("RegexFullMatch", &[], vec![Attribute::text("pattern", whole)])
    };
    let hits: Vec<_> = categories.iter().map(|category| matches(&spellings(category))).collect();
    let unset = Some(UNSET).filter(|unset| !categories.iter().any(|category| category == unset));
    let blanks: Vec<_> = text_blanks().chain(unset).map(spellings).collect();
    (Value::side_by_side(&hits).cast(DataType::Double), matches(&blanks.join("|")))
}

/// A pattern for the ways in which files write `category`.
fn spellings(category: &str) -> String {
    let mut exact = String::new();
    for character in category.chars() {
        write!(exact, r"\x{{{:x}}}", u32::from(character)).expect("a string takes any text");
    }
    match (category, category.parse::<u64>()) {
        ("t", _) => r"t(?:rue)?\.?".to_owned(),
        ("f", _) => r"f(?:alse)?\.?".to_owned(),
        (_, Ok(number)) => format!(r"0*{exact}(?:\.0*)?|0x0*{number:x}"),
        _ if category.ends_with(char::is_alphabetic) => format!(r"{exact}\.?"),
        _ => exact,
    }
}
