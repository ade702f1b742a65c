//! A trained detector: its encoder, its networks and its thresholds.

use dbso_common::Individual;
use dbso_data::{Encoder, Values};
use dbso_network::Layout;
use dbso_network::kernels::InstructionSet;
use dbso_network::layer::Layer;
use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};

use crate::assessment::Reading;
use crate::calibration::{BudgetError, Thresholds};
use crate::networks::Networks;
use crate::score::Scorer;
use crate::series::HOLD_ROWS;
use crate::smoother::Smoother;
use crate::terms::Blame;

/// All of a model but its networks.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Description {
    pub individual: Individual,
    pub attack_types: Vec<String>,
    pub encoder: Encoder,
    pub thresholds: Thresholds,
    /// A series takes no lasting change for its new baseline.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub fixed_baseline: bool,
}

/// A trained detector. [`Detector`](crate::Detector) puts it to work.
#[derive(Clone, Debug)]
pub struct Model {
    #[doc(hidden)]
    pub description: Description,
    #[doc(hidden)]
    pub networks: Networks,
    #[doc(hidden)]
    pub layout: Layout,
    threshold: f32,
}

impl Model {
    pub fn new(description: Description, networks: Networks) -> Result<Self, BudgetError> {
        let layout = description.encoder.layout();
        let threshold = description.thresholds.threshold()?;
        Ok(Self { description, networks, layout, threshold })
    }

    pub fn encoder(&self) -> &Encoder {
        &self.description.encoder
    }

    pub fn individual(&self) -> Individual {
        self.description.individual
    }

    /// The weights of the classifier's layers from the first to the head, each with a row for each
    /// input. There are none if training had no attacks.
    pub fn classifier_weights(&self) -> impl Iterator<Item = ArrayView2<'_, f32>> {
        self.networks.classifier.iter().flat_map(|classifier| &classifier.layers).map(Layer::matrix)
    }

    /// The attack types of the training data; empty if it had none.
    pub fn attack_types(&self) -> &[String] {
        &self.description.attack_types
    }

    /// A row is an attack exactly when its smoothed score is at least this.
    pub fn threshold(&self) -> f32 {
        self.threshold
    }

    /// The share of normal rows that may raise an alert; `None` if the larger probability wins.
    pub fn false_alarms(&self) -> Option<f64> {
        self.description.thresholds.false_alarms
    }

    /// The number of normal rows that set the threshold.
    pub fn calibration_rows(&self) -> u64 {
        self.description.thresholds.quantiles.rows()
    }

    /// A sentence on the false-alarm rate to expect, if there is a budget.
    pub fn describe_budget(&self) -> Option<String> {
        let quantiles = &self.description.thresholds.quantiles;
        let [low, high] = quantiles.interval(self.false_alarms()?).map(|rate| 100.0 * rate);
        Some(format!(
            "on rows like the {} that set the threshold ({} independent ones), {low:.1} to {high:.1}% \
             will be false alarms, with 95% confidence",
            quantiles.rows(),
            quantiles.independent(),
        ))
    }

    /// A row is judged with this many rows before it.
    pub fn history(&self) -> usize {
        self.networks.history()
    }

    /// Whether a change that holds steady for long becomes the baseline, as it does by default in a series.
    pub fn follows_baseline(&self) -> bool {
        self.history() > 0 && !self.description.fixed_baseline
    }

    /// Keeps the baseline of training, so that a lasting change alerts for as long as it lasts.
    pub fn fix_baseline(&mut self) {
        self.description.fixed_baseline = true;
    }

    /// What to do about rows that are normal but raise too many alerts.
    pub fn advice_on_change(&self) -> String {
        let retrain = "train again on rows that end with it";
        match (self.history(), self.follows_baseline()) {
            (0, _) => "if this traffic is normal, run `dbso calibrate` on it".to_owned(),
            (_, false) => format!("if this change is normal, {retrain}"),
            (_, true) => format!(
                "a change becomes the baseline once it has held for {HOLD_ROWS} rows, and if a \
                 normal one goes on raising alerts, {retrain}"
            ),
        }
    }

    /// Whether a row's verdict depends on the rows before it.
    pub fn looks_back(&self) -> bool {
        self.history() > 0 || self.window() > 1
    }

    /// Scores are averaged over this many consecutive rows.
    pub fn window(&self) -> usize {
        self.description.thresholds.window
    }

    /// A smoother for one stream. With a window of 1 it passes rows through.
    pub fn smoother(&self) -> Smoother {
        Smoother::new(self.window())
    }

    /// Moves the threshold to another budget. Scores stay as they were.
    pub fn set_false_alarms(&mut self, budget: f64) -> Result<(), BudgetError> {
        self.threshold = self.description.thresholds.quantiles.threshold(budget)?;
        self.description.thresholds.false_alarms = Some(budget);
        Ok(())
    }

    /// The score at work on one stream.
    pub fn scorer(&self, set: InstructionSet) -> Scorer<'_> {
        let score = self.description.thresholds.score.as_ref();
        Scorer::new(set, &self.networks, self.encoder(), &self.layout, score)
    }

    /// Whether the classes of its networks are its attack types.
    pub(crate) fn names_types(&self) -> bool {
        let head = self.networks.classifier.as_ref().and_then(|net| net.layers.last());
        head.is_some_and(|head| head.outputs() == self.attack_types().len() + 1)
    }

    /// What one `column` of a scaled `row` read, if the `blame` expected a value there.
    pub fn reading(&self, blame: &Blame, row: &[f32], column: usize) -> Option<Reading> {
        let Values::Number(scale) = &self.encoder().columns()[column].values else { return None };
        let (read, expected) = (row[column], *blame.expected.get(column)?);
        // A linear relation knows no bounds, such as that a flow is never negative.
        let [low, high] = scale.trained_range();
        let raw = |scaled| scale.invert(scaled) as f32;
        (!expected.is_nan()).then(|| Reading {
            read: raw(read),
            expected: raw(expected.clamp(low.min(read), high.max(read))),
        })
    }
}
