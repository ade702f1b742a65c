//! The table in `known.toml`: public layouts, and usual column names and label values.

use std::sync::LazyLock;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use wildmatch::WildMatchPattern;

use dbso_common::text::name_key;

pub(crate) static KNOWN: LazyLock<Known> =
    LazyLock::new(|| toml::from_str(include_str!("known.toml")).expect("known.toml is valid"));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Known {
    pub names: UsualNames,
    pub values: UsualValues,
    pub failure: Vec<Failure>,
    pub mixed_stream: Vec<MixedStream>,
    layout: Vec<PublicLayout>,
}

/// What all names of one column share: its spellings, and what a tool's versions call it.
pub(crate) fn column_key(name: &str) -> String {
    static FIRST_NAMES: LazyLock<HashMap<String, String>> = LazyLock::new(|| {
        let groups = KNOWN.layout.iter().flat_map(|layout| &layout.synonyms);
        let pairs = groups.flat_map(|names| names[1..].iter().map(move |name| (name, &names[0])));
        pairs.map(|(name, first)| (name_key(name), name_key(first))).collect()
    });
    let key = name_key(name);
    FIRST_NAMES.get(&key).cloned().unwrap_or(key)
}

/// One thing for each part of a flow's end: its text, or the column that holds that.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Endpoint<T> {
    pub address: T,
    pub port: T,
}

/// The `values` of a `column` that mean that a flow has failed.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Failure {
    pub column: String,
    pub values: Vec<String>,
}

/// A log whose `column` tells each record's kind.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct MixedStream {
    pub column: String,
    /// One of these shows that the column is this tool's.
    beside: Names,
    /// The kind that describes flows, and features that only it has.
    pub usual: String,
    pub usual_features: Names,
}

impl MixedStream {
    pub fn fits(&self, names: &[String]) -> bool {
        names.contains(&self.column) && names.iter().any(|name| self.beside.has(name))
    }
}

/// Texts in which `*` stands for anything.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "Vec<String>")]
pub(crate) struct Patterns(Vec<(String, WildMatchPattern<'*', '\0'>)>);

impl FromIterator<String> for Patterns {
    fn from_iter<I: IntoIterator<Item = String>>(texts: I) -> Self {
        Self(texts.into_iter().map(|text| (text.clone(), WildMatchPattern::new(&text))).collect())
    }
}

impl From<Vec<String>> for Patterns {
    fn from(texts: Vec<String>) -> Self {
        texts.into_iter().collect()
    }
}

impl Patterns {
    fn position(&self, text: &str) -> Option<usize> {
        self.0.iter().position(|(_, pattern)| pattern.matches(text))
    }

    pub fn has(&self, text: &str) -> bool {
        self.position(text).is_some()
    }

    pub fn iter(&self) -> impl Iterator<Item = &String> {
        self.0.iter().map(|(text, _)| text)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Patterns for column names, matched in any spelling.
#[derive(Default, Deserialize)]
#[serde(from = "Vec<String>")]
pub(crate) struct Names(Patterns);

impl From<Vec<String>> for Names {
    fn from(names: Vec<String>) -> Self {
        Self(names.iter().map(|name| name_key(name)).collect())
    }
}

impl Names {
    pub fn position(&self, name: &str) -> Option<usize> {
        self.0.position(&name_key(name))
    }

    pub fn has(&self, name: &str) -> bool {
        self.position(name).is_some()
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct UsualNames {
    pub label: Names,
    pub attack_type: Names,
    pub possible_label: Names,
    pub second_label: Names,
    pub source_port: Names,
    pub destination_port: Names,
    pub source_address: Names,
    pub destination_address: Names,
    pub time_stamp: Names,
    pub flow_id: Names,
    pub identifier: Names,
    pub tag: Names,
    pub tag_value: Names,
    pub clock: Names,
    pub row_time: Names,
    pub seconds: Names,
    pub sent_bytes: Names,
    pub received_bytes: Names,
}

impl UsualNames {
    pub fn is_address(&self, name: &str) -> bool {
        self.source_address.has(name) || self.destination_address.has(name)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct UsualValues {
    pub normal: Patterns,
    pub no: Patterns,
    pub attack: Patterns,
    pub attack_name: Patterns,
    pub unlabelled: Patterns,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct PublicLayout {
    pub name: String,
    /// A header that has all of these has this layout.
    signature: Vec<String>,
    /// The columns that are known to be what they seem, in file order if `headerless`.
    columns: Vec<String>,
    headerless: Option<Headerless>,
    pub label: Option<String>,
    pub attack_type: Option<String>,
    /// Values of its label that the usual words do not explain.
    pub normal: Patterns,
    pub attack: Patterns,
    pub unlabelled: Patterns,
    pub categories: Names,
    /// Columns of free text, however few values they have at first.
    pub text: Names,
    /// The columns of the source and the destination, if their names are not usual ones.
    pub endpoints: Option<[Endpoint<String>; 2]>,
    /// Columns that only some versions have, and that a model does without.
    pub optional: Names,
    /// For a column, the names that versions give it.
    synonyms: Vec<Vec<String>>,
    ignore: Vec<Leak>,
}

/// How rows of a layout are recognised without a header: `column`, from 1, has one of `values`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Headerless {
    least_columns: usize,
    column: usize,
    values: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Leak {
    names: Names,
    /// Where, from 1, the column stands under any other name, if it follows the label.
    position: Option<usize>,
    reason: String,
}

impl Known {
    /// The layout of a header that `has` some names.
    pub fn layout(&self, has: impl Fn(&str) -> bool) -> Option<&PublicLayout> {
        self.layout.iter().find(|layout| layout.signature.iter().all(|name| has(name)))
    }

    /// The names for a `row` of a public file that has no header.
    pub fn names_for(&self, row: &[String]) -> Option<&[String]> {
        self.layout.iter().find_map(|layout| {
            let sign = layout.headerless.as_ref().filter(|sign| row.len() >= sign.least_columns)?;
            let fits = sign.values.contains(&row[sign.column - 1].to_lowercase());
            layout.columns.get(..row.len()).filter(|_| fits)
        })
    }
}

impl PublicLayout {
    pub fn vouches_for(&self, name: &str) -> bool {
        let key = name_key(name);
        self.columns.iter().any(|column| name_key(column) == key)
    }

    /// Why the column `name` is no feature. `after_label` is its position, from 1, if it holds
    /// varied whole numbers and follows the label as the last column.
    pub fn leak(&self, name: &str, after_label: Option<usize>) -> Option<&str> {
        let placed = |leak: &Leak| leak.position.is_some() && leak.position == after_label;
        let leak = self.ignore.iter().find(|leak| leak.names.has(name) || placed(leak))?;
        Some(&leak.reason)
    }
}
