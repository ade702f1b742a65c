//! `dbso inspect`: what training would see in a file.

use std::fmt::{self, Display};
use std::path::PathBuf;

use dbso_common::text::{printable, quoted};
use dbso_data::Inspection;
use dbso_data::dataset::{ColumnReport, Role};
use serde::Serialize;

use crate::options::{ColumnOptions, ConfigOptions, layer};
use crate::output;

/// Show what training would see in a file: each column's role and type, and the labels
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dbso inspect flows.csv --label verdict --normal ok")]
pub struct Inspect {
    /// The files, read as one table
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    columns: ColumnOptions,
    #[command(flatten)]
    config: ConfigOptions,
}

impl Inspect {
    pub fn run(self) -> anyhow::Result<()> {
        let options = [
            layer("files.train", &self.files)?,
            layer("files.demo", false)?,
            layer("data", &self.columns)?,
        ];
        let inspection = dbso_data::inspect(&self.config.settings(options)?)?;
        output::print(&Report(inspection), self.json)
    }
}

#[derive(Serialize)]
struct Report(Inspection);

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(table) = self;
        let layout = table.layout.as_ref().map(|name| format!(", with the columns of {name}"));
        writeln!(f, "{}{}", table.format, layout.unwrap_or_default())?;
        writeln!(f, "{}\n{}", table.row_counts(), table.label_rule())?;
        let names = table.columns.iter().map(|column| &column.name);
        let names = names.chain(table.attack_types.iter().map(|count| &count.name));
        let width =
            names.map(|name| printable(name).chars().count()).max().unwrap_or(0).clamp(11, 40);
        writeln!(f, "\n{:width$}  {:11}  {:8}  {:>8}", "column", "role", "type", "missing")?;
        for column in &table.columns {
            writeln!(f, "{}", column_line(column, width).trim_end())?;
        }
        if !table.attack_types.is_empty() {
            writeln!(f, "\n{:width$}  {:>11}", "attack type", "rows")?;
        }
        for count in &table.attack_types {
            writeln!(f, "{:width$}  {:>11}", printable(&count.name), count.rows)?;
        }
        writeln!(f)?;
        table.key_rule().iter().try_for_each(|rule| writeln!(f, "Hosts are followed {rule}."))?;
        table.series_rules().try_for_each(|rule| writeln!(f, "Series: {rule}."))?;
        if !table.derived.is_empty() {
            writeln!(f, "Derived columns: {}.", printable(&table.derived.join(", ")))?;
        }
        if let Some(inputs) = table.inputs {
            let features = table.features.len() + table.derived.len();
            writeln!(f, "{features} features become {inputs} inputs.")?;
        }
        if let Some(best) = &table.best_column {
            let (name, percent) = (quoted(&best.name), 100.0 * best.accuracy);
            writeln!(
                f,
                "The best single column, {name}, is right on {percent:.1}% of held-out rows."
            )?;
        }
        table.problem.iter().try_for_each(|problem| writeln!(f, "Training would stop: {problem}"))
    }
}

fn column_line(column: &ColumnReport, width: usize) -> String {
    let role = match column.role {
        Role::Feature => "feature",
        Role::Label => "label",
        Role::AttackType => "attack type",
        Role::Ignored => "ignored",
    };
    let (name, kind) = (printable(&column.name), column.r#type.unwrap_or_default());
    let missing = column.missing.map(|count| count.to_string()).unwrap_or_default();
    let values = column.values.map(|count| format!("values: {count}"));
    let note = values.as_deref().or(column.reason).unwrap_or_default();
    format!("{name:width$}  {role:11}  {kind:8}  {missing:>8}  {note}")
}
