//! Options that several commands share, and how they become settings.
//!
//! Each group serialises to the TOML section that it overrides.

use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::builder::{PathBufValueParser, TypedValueParser};
use dbso_common::Settings;
use dbso_coordinator::model_path;
use dbso_data::table::Input;
use dbso_data::{Encoder, LabelledRows, Selection, read_for_testing, read_labelled};
use dbso_sdae::Model;
use serde::Serialize;
use toml::Table;

/// A trained model and its budget.
#[derive(clap::Args)]
pub struct ModelOptions {
    /// A model from `search`, `train` or `calibrate`, or the run folder that holds it
    #[arg(value_parser = PathBufValueParser::new().map(model_path))]
    pub model: PathBuf,
    /// Move the threshold to this share of normal rows [default: the model's own]
    #[arg(long, value_name = "RATE")]
    false_alarms: Option<f64>,
    /// For a time series: never take a lasting change for the new baseline
    #[arg(long)]
    fixed_baseline: bool,
}

impl ModelOptions {
    pub fn load(&self) -> anyhow::Result<Model> {
        let mut model = Model::load(&self.model)?;
        if let Some(budget) = self.false_alarms {
            model.set_false_alarms(budget)?;
        }
        if self.fixed_baseline {
            model.fix_baseline();
        }
        Ok(model)
    }
}

/// Which rows count, and what their columns are called.
#[derive(clap::Args, Serialize)]
#[command(next_help_heading = "Columns")]
pub struct RowOptions {
    /// Only the rows with this value, range (1..9) or network; a model remembers it (repeatable)
    #[arg(long = "where", value_name = "COLUMN=VALUE")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    r#where: Vec<String>,
    /// Read a column under another name; a model remembers it (repeatable)
    #[arg(long, value_name = "OLD=NEW")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    rename: Vec<String>,
}

impl RowOptions {
    pub fn selection(&self) -> anyhow::Result<Selection> {
        Ok(Selection::new(&self.r#where, &self.rename)?)
    }
}

/// Which column and values tell normal rows from attacks.
#[derive(clap::Args, Serialize)]
#[command(next_help_heading = "Columns")]
pub struct LabelOptions {
    /// The column that tells normal rows from attacks
    #[arg(long, value_name = "COLUMN")]
    label: Option<String>,
    /// A label value that means normal; * stands for any text (repeatable)
    #[arg(long, value_name = "VALUE", allow_negative_numbers = true)]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    normal: Vec<String>,
    /// A label value that is neither normal nor an attack; * stands for any text (repeatable)
    #[arg(long, value_name = "VALUE", allow_negative_numbers = true)]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    unlabelled: Vec<String>,
    /// The column that names each attack's type
    #[arg(long, value_name = "COLUMN")]
    attack_type: Option<String>,
    /// Take rows without a label as normal
    #[arg(long)]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    assume_normal: bool,
    #[command(flatten)]
    #[serde(flatten)]
    rows: RowOptions,
}

impl LabelOptions {
    /// Reads `path` for a trained model.
    pub fn read(&self, path: &Path, encoder: &Encoder) -> anyhow::Result<LabelledRows> {
        let settings = Settings::from_layers([layer("data", self)?])?;
        Ok(read_labelled(Input::open(path)?, encoder, &settings.data)?)
    }

    /// Reads `path` to test a model, and checks the features for leaks, but for those to `keep`.
    pub fn read_for_testing(
        &self,
        path: &Path,
        encoder: &Encoder,
        keep: &[String],
    ) -> anyhow::Result<LabelledRows> {
        let settings = Settings::from_layers([layer("data", self)?, layer("data.keep", keep)?])?;
        Ok(read_for_testing(Input::open(path)?, encoder, &settings.data)?)
    }
}

/// Which columns and values mean what.
#[derive(clap::Args, Serialize)]
#[command(next_help_heading = "Columns")]
pub struct ColumnOptions {
    #[command(flatten)]
    #[serde(flatten)]
    labels: LabelOptions,
    /// A column that is not a feature (repeatable)
    #[arg(long, value_name = "COLUMN")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    ignore: Vec<String>,
    /// A column that is a feature although it looks like a leak (repeatable)
    #[arg(long, value_name = "COLUMN")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    keep: Vec<String>,
    /// The column with each row's time [default: found by its name or its values]
    #[arg(long, value_name = "COLUMN")]
    time: Option<String>,
    /// The column of the machine or host to follow over time, then of its peer and port; or none
    #[arg(long, value_name = "COLUMN", value_delimiter = ',')]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    key: Vec<String>,
}

/// Where settings come from, besides their own options.
#[derive(clap::Args)]
#[command(next_help_heading = "Settings")]
pub struct ConfigOptions {
    /// A TOML file of settings, such as a run's config.toml; options override it
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Any one setting, such as training.rate=0.003 (repeatable)
    #[arg(long, value_name = "NAME=VALUE")]
    set: Vec<String>,
}

impl ConfigOptions {
    /// The recipe's defaults, under the file, under `--set`, under the `options`.
    pub fn settings(&self, options: impl IntoIterator<Item = Table>) -> anyhow::Result<Settings> {
        self.settings_over(None, options)
    }

    /// The same, with the file `base` under all but the defaults.
    fn settings_over(
        &self,
        base: Option<&Path>,
        options: impl IntoIterator<Item = Table>,
    ) -> anyhow::Result<Settings> {
        let file = base.into_iter().chain(self.config.as_deref()).map(|path| {
            let read = || Ok::<Table, anyhow::Error>(std::fs::read_to_string(path)?.parse()?);
            read().with_context(|| format!("cannot read the settings in {}", path.display()))
        });
        let single = self.set.iter().map(|assignment| {
            let (name, value) = assignment.split_once('=').unwrap_or((assignment, ""));
            // The shell eats the quotes that TOML wants around a word.
            let word = format!("{name}={}", toml::Value::from(value.trim()));
            let parsed = assignment.parse().or_else(|_| word.parse());
            parsed.with_context(|| format!("cannot read --set {assignment}"))
        });
        let layers: Vec<Table> = file.chain(single).collect::<anyhow::Result<_>>()?;
        Ok(Settings::from_layers(layers.into_iter().chain(options))?)
    }
}

/// What to train on, and how.
#[derive(clap::Args)]
pub struct TrainingOptions {
    /// Training files, read as one table
    #[arg(long, value_name = "FILE", num_args = 1..)]
    train: Vec<PathBuf>,
    /// Use simulated network flows in place of files
    #[arg(long, conflicts_with = "train")]
    demo: bool,
    /// Decides the split, the search and the weights [default: 0]
    #[arg(long)]
    seed: Option<u64>,
    /// The set of defaults [default: robust]
    #[arg(long, value_parser = ["robust", "paper"])]
    recipe: Option<String>,
    /// The share of normal rows that may raise an alert [default: 0.03]
    #[arg(long, value_name = "RATE")]
    false_alarms: Option<f64>,
    /// How rows are held out [default: time for normal-only data, a time series or a window, else random]
    #[arg(long, value_parser = ["random", "time"])]
    split: Option<String>,
    /// Smooth scores over the last N rows [default: 1]
    #[arg(long, value_name = "N")]
    window: Option<usize>,
    /// Judge each row with the N rows before it; 0 turns that off [default: 36 for readings in time order]
    #[arg(long, value_name = "N")]
    history: Option<usize>,
    #[command(flatten)]
    columns: ColumnOptions,
    #[command(flatten)]
    config: ConfigOptions,
}

impl TrainingOptions {
    /// Every file that a command with these `settings` reads.
    pub fn inputs<'a>(&'a self, settings: &'a Settings) -> Vec<&'a Path> {
        let files = settings.files.train.iter().chain(&settings.files.test);
        files.chain(&self.config.config).map(PathBuf::as_path).collect()
    }

    /// The settings in force, with a command's own options as `more` layers on top.
    pub fn settings(&self, more: impl IntoIterator<Item = Table>) -> anyhow::Result<Settings> {
        self.settings_over(None, more)
    }

    /// The same, with the settings in the file `base` in place of the defaults.
    pub fn settings_over(
        &self,
        base: Option<&Path>,
        more: impl IntoIterator<Item = Table>,
    ) -> anyhow::Result<Settings> {
        let own = [
            layer("seed", self.seed)?,
            layer("recipe", &self.recipe)?,
            layer("files.train", (!self.train.is_empty()).then_some(&self.train))?,
            layer("files.demo", (self.demo || !self.train.is_empty()).then_some(self.demo))?,
            layer("data", &self.columns)?,
            layer("data.split", &self.split)?,
            layer("training.false_alarms", self.false_alarms)?,
            layer("training.window", self.window)?,
            layer("training.history", self.history)?,
        ];
        self.config.settings_over(base, own.into_iter().chain(more))
    }
}

/// A layer of settings that gives the dotted `name` this `value`; empty if the value is `None`.
pub fn layer(name: &str, value: impl Serialize) -> anyhow::Result<Table> {
    let (sections, key) = name.rsplit_once('.').unwrap_or(("", name));
    let innermost = Table::try_from(std::collections::BTreeMap::from([(key, value)]))
        .with_context(|| format!("bad setting: {name}"))?;
    let sections = sections.rsplit('.').filter(|section| !section.is_empty());
    Ok(sections
        .fold(innermost, |inner, section| Table::from_iter([(section.to_owned(), inner.into())])))
}
