//! What training would see in a table.

use serde::Serialize;

use super::BestColumn;
use crate::Encoder;
use dbso_common::text::{listed, quoted};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Inspection {
    pub format: String,
    /// The public data set whose columns the table has.
    pub layout: Option<String>,
    pub rows: usize,
    pub normal: usize,
    pub attacks: usize,
    pub unlabelled: usize,
    /// Further rows, which `--where` or their kind of record leaves out.
    pub skipped: usize,
    pub label: Option<String>,
    pub normal_values: Vec<String>,
    pub attack_types: Vec<TypeCount>,
    pub features: Vec<String>,
    pub ignored: Vec<String>,
    pub columns: Vec<ColumnReport>,
    /// The columns by which hosts are followed over time.
    pub time: Vec<String>,
    pub keys: Vec<String>,
    /// For a series, the column that tells its machines apart, and those that are used as rates.
    pub machine: Option<String>,
    pub totals: Vec<String>,
    /// Further features, which are worked out from the table.
    pub derived: Vec<String>,
    /// The network inputs that the features become.
    pub inputs: Option<usize>,
    pub best_column: Option<BestColumn>,
    /// Why training would stop.
    pub problem: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct TypeCount {
    pub name: String,
    pub rows: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Feature,
    Label,
    AttackType,
    Ignored,
}

#[derive(Clone, Debug, Serialize)]
pub struct ColumnReport {
    pub name: String,
    pub role: Role,
    /// For a feature, `number` or `category`.
    pub r#type: Option<&'static str>,
    /// For a feature, its blank cells.
    pub missing: Option<usize>,
    /// For a category, its different values, counted up to some thousands.
    pub values: Option<usize>,
    /// Why it is not a feature.
    pub reason: Option<&'static str>,
}

impl Inspection {
    /// The rows and their labels in one line.
    pub fn row_counts(&self) -> String {
        let Self { rows, normal, attacks, unlabelled, .. } = self;
        format!("{rows} rows: {normal} normal, {attacks} attacks, {unlabelled} unlabelled")
    }

    /// The label in one line.
    pub fn label_rule(&self) -> String {
        match &self.label {
            Some(label) => {
                format!("label {}, normal value {}", quoted(label), listed(&self.normal_values))
            }
            None => "no label column".to_owned(),
        }
    }

    /// How hosts are followed, if they are.
    pub fn key_rule(&self) -> Option<String> {
        let Self { time, keys, .. } = self;
        (!keys.is_empty()).then(|| format!("by {} over the time in {}", listed(keys), listed(time)))
    }

    /// A line for each way in which a series is more than one row after another.
    pub fn series_rules(&self) -> impl Iterator<Item = String> {
        let machine = self.machine.iter().map(|name| {
            format!(
                "each machine in {} has its own history; --key none turns that off",
                quoted(name)
            )
        });
        machine.chain(self.totals.iter().map(|name| {
            format!(
                "{} is a running total, and its rate is used; --keep turns that off",
                quoted(name)
            )
        }))
    }

    pub(super) fn describe(&mut self, encoder: &Encoder, best_column: Option<BestColumn>) {
        let machine = encoder.series().machine.clone();
        if let Some(column) = self.columns.iter_mut().find(|it| Some(&it.name) == machine.as_ref())
        {
            self.features.extend(self.ignored.extract_if(.., |name| *name == column.name));
            (column.role, column.r#type, column.reason) = (Role::Feature, Some("category"), None);
            column.values = Some(encoder.machines().len());
        }
        (self.machine, self.totals) = (machine, encoder.series().total_names().cloned().collect());
        if let Some(keys) = encoder.keys() {
            (self.time, self.keys) =
                (keys.time.names().cloned().collect(), keys.names().cloned().collect());
        }
        self.derived = encoder.derivation().names();
        self.inputs = Some(encoder.layout().inputs());
        self.best_column = best_column;
    }

    pub(super) fn log(&self, files: &str) {
        tracing::info!("{files}: {}", self.row_counts());
        tracing::info!("{} features, {}", self.features.len(), self.label_rule());
        let ignored = self
            .columns
            .iter()
            .filter_map(|column| Some(format!("{} ({})", quoted(&column.name), column.reason?)));
        if !self.ignored.is_empty() {
            tracing::info!("not features: {}", ignored.collect::<Vec<_>>().join(", "));
        }
        if self.unlabelled > 0 && self.normal > 0 {
            tracing::warn!("the {} rows without a label are left out", self.unlabelled);
        }
    }
}
