//! The encoder: which columns a model reads, and how their values become cells.

mod categories;
mod decoder;
mod fit;
pub(crate) mod spelling;

use serde::{Deserialize, Serialize};

pub use crate::table::{UNSET, text_blanks};
pub(crate) use categories::Categories;
pub use decoder::Decoder;
pub(crate) use fit::{RawColumn, spread};

use crate::Selection;
use crate::derive::{Derivation, Keys};
use crate::scale::Scale;
use crate::series::Series;
use crate::table::Missing;
use crate::table::limits::MOST_COLUMNS;
use dbso_network::{Cells, Field, FieldKind, Layout};

/// Network inputs that the columns may take up together.
pub const MOST_INPUTS: usize = 65_536;

/// Rows are scaled this many at a time, so that they stay in the cache for all their columns.
const ROWS_AT_ONCE: usize = 256;

/// One feature column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    pub values: Values,
    /// Being blank is an input of its own.
    pub unset_input: bool,
    /// The share of training rows in which the column was blank.
    pub blank_share: f32,
    /// The share of training rows whose category was too rare to keep.
    pub unknown_share: f32,
    /// The categories that training also saw in another letter case, sorted. They match only in
    /// their own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exact_case: Vec<String>,
    /// The category `-` stands for the nulls of a format that has them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unset_is_null: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Values {
    Number(Scale),
    /// The categories in the order of their inputs: trimmed, without a final dot, with whole
    /// numbers written without a fraction and `true` and `false` as `t` and `f`. They are in lower
    /// case, but for those in [`Column::exact_case`].
    Category(Vec<String>),
}

impl Column {
    /// Whether a blank is the category `-`, as where a Zeek log is exported as CSV.
    pub fn blank_is_unset(&self) -> bool {
        self.unset_is_null && self.blank_share == 0.0
    }

    pub fn field(&self) -> Field {
        let kind = match &self.values {
            Values::Number(_) => FieldKind::Number,
            Values::Category(names) => FieldKind::Category(names.len()),
        };
        Field { kind, unset_input: self.unset_input }
    }
}

/// How the training files were labelled.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct LabelRule {
    pub column: String,
    pub type_column: Option<String>,
    /// The label's values that meant normal, and those that meant attack.
    pub normal: Vec<String>,
    pub attack: Vec<String>,
    /// `normal` was given, and not found among the usual words.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub given: bool,
    /// The values that meant no label, beyond the usual placeholders.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unlabelled: Vec<String>,
}

/// What later files are expected to have in common with the training files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Conventions {
    /// All columns in file order, if the files had no header.
    pub headerless: Vec<String>,
    pub label: Option<LabelRule>,
    #[serde(flatten)]
    pub missing: Missing,
    /// The share of attacks among the labelled rows.
    #[serde(default)]
    pub attack_share: f32,
    /// The features that the user vouched for with `--keep`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub kept: Vec<String>,
    #[serde(default, skip_serializing_if = "Selection::is_empty")]
    pub selection: Selection,
    #[serde(default, skip_serializing_if = "Derivation::is_empty")]
    pub derivation: Derivation,
    #[serde(default, skip_serializing_if = "Series::is_plain")]
    pub series: Series,
}

/// Fitted on training rows and stored in the model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Encoder {
    columns: Vec<Column>,
    pub(crate) conventions: Conventions,
}

#[derive(Deserialize)]
struct Unchecked {
    columns: Vec<Column>,
    conventions: Conventions,
}

impl TryFrom<Unchecked> for Encoder {
    type Error = String;

    fn try_from(Unchecked { columns, conventions }: Unchecked) -> Result<Self, String> {
        if conventions.headerless.len() > MOST_COLUMNS {
            return Err(crate::table::limits::too_many_columns());
        }
        let derived = conventions.derivation.names();
        let is_named = |(column, name): (&Column, &String)| {
            column.name == *name && matches!(column.values, Values::Number(_))
        };
        if columns.len() <= derived.len()
            || !columns.iter().rev().zip(derived.iter().rev()).all(is_named)
        {
            return Err("the derived columns do not fit the others".to_owned());
        }
        let encoder = Self { conventions, ..Self::new(columns)? };
        let has_all = encoder.derivation().trends.iter().all(|name| encoder.place(name).is_some());
        match has_all && encoder.series().machine.is_some() != encoder.machines().is_empty() {
            true => Ok(encoder),
            false => Err("the series does not fit the columns".to_owned()),
        }
    }
}

impl Encoder {
    /// An encoder of these `columns`, or why they make none.
    pub fn new(columns: Vec<Column>) -> Result<Self, String> {
        let is_sound = |column: &Column| {
            column.field().value_inputs() > 0
                && (0.0..=1.0).contains(&column.blank_share)
                && (0.0..=1.0).contains(&column.unknown_share)
                && column.exact_case.is_sorted()
        };
        if !(1..=MOST_COLUMNS).contains(&columns.len()) || !columns.iter().all(is_sound) {
            return Err(format!("an encoder needs 1 to {MOST_COLUMNS} sound columns"));
        }
        let encoder = Self { columns, conventions: Conventions::default() };
        match encoder.layout().inputs() {
            inputs if inputs > MOST_INPUTS => Err(format!(
                "the columns make {inputs} inputs, and the limit is {MOST_INPUTS}; \
                 --ignore some, or lower data.most_categories"
            )),
            _ => Ok(encoder),
        }
    }

    /// Those that are read from a table, and then the derived ones.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    pub fn table_columns(&self) -> &[Column] {
        &self.columns[..self.columns.len() - self.derivation().width()]
    }

    /// The places of the columns that are derived from free text.
    pub fn text_columns(&self) -> std::ops::Range<usize> {
        let start = self.table_columns().len();
        start..start + self.derivation().text_width()
    }

    /// The place of the column that has the destination port as a number.
    pub fn port_column(&self) -> Option<usize> {
        self.derivation().port.as_ref().map(|_| self.text_columns().end)
    }

    /// The place of the table's column with this `name`.
    pub(crate) fn place(&self, name: &str) -> Option<usize> {
        self.table_columns().iter().position(|column| column.name == name)
    }

    pub fn series(&self) -> &Series {
        &self.conventions.series
    }

    /// The place of the column that tells machines apart.
    pub fn machine(&self) -> Option<usize> {
        self.place(self.series().machine.as_ref()?)
    }

    /// Their names, by their categories.
    pub fn machines(&self) -> &[String] {
        match self.machine().map(|column| &self.columns[column].values) {
            Some(Values::Category(names)) => names,
            _ => &[],
        }
    }

    pub fn derivation(&self) -> &Derivation {
        &self.conventions.derivation
    }

    /// The columns by which hosts are followed over time, if they are.
    pub fn keys(&self) -> Option<&Keys> {
        self.derivation().behaviour.as_ref().map(|behaviour| &behaviour.keys)
    }

    /// The share of attacks among the labelled rows of the training files.
    pub fn attack_share(&self) -> f32 {
        self.conventions.attack_share.clamp(0.0, 1.0)
    }

    /// The numbers of `data.missing`. A raw cell of a number column that equals one is a blank.
    pub fn missing_numbers(&self) -> Vec<f32> {
        self.conventions.missing.sentinels().collect()
    }

    pub fn layout(&self) -> Layout {
        Layout::new(self.columns.iter().map(Column::field))
    }

    /// Turns raw cells into scaled ones.
    pub fn scale(&self, cells: &mut Cells) {
        self.scale_rows(cells.values_mut());
    }

    fn scale_rows(&self, cells: &mut [f32]) {
        let width = self.columns.len();
        for rows in cells.chunks_mut(ROWS_AT_ONCE * width) {
            // One pass in order fetches the rows from memory sooner than the columns' strides do.
            std::hint::black_box(rows.iter().fold(0, |bits, cell| bits | cell.to_bits()));
            for (index, column) in self.columns.iter().enumerate() {
                if let Values::Number(scale) = &column.values {
                    scale.apply_to_column(rows, width, index);
                }
            }
        }
    }
}
