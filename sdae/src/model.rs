//! A trained detector: its encoder, its networks and its thresholds.

use dbso_common::Individual;
use dbso_common::settings::{MOST_WINDOW, SettingsError, within};
use dbso_data::{Encoder, LabelledRows, UNLABELLED};
use dbso_network::Layout;
use dbso_network::kernels::{InstructionSetError, instruction_set};
use dbso_network::layer::Layer;
use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};

use crate::calibration::{BudgetError, Calibration, Parts, Thresholds};
use crate::limits::Limits;
use crate::networks::Networks;
use crate::scorer::{Scorer, Signals};
use crate::smoother::Smoother;

/// All of a model but its networks.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Description {
    pub individual: Individual,
    pub attack_types: Vec<String>,
    pub encoder: Encoder,
    pub thresholds: Thresholds,
}

/// Why a model cannot be calibrated on some rows.
#[derive(Debug, thiserror::Error)]
pub enum CalibrationError {
    #[error("there are no normal rows to calibrate on")]
    NoNormalRows,
    #[error("this model has no false-alarm budget of its own: give one with --false-alarms")]
    NoBudget,
    #[error(transparent)]
    Budget(#[from] BudgetError),
    #[error(transparent)]
    Window(#[from] SettingsError),
    #[error(transparent)]
    InstructionSet(#[from] InstructionSetError),
}

/// A trained detector. [`Detector`](crate::Detector) puts it to work.
#[derive(Clone, Debug)]
pub struct Model {
    pub description: Description,
    pub networks: Networks,
    pub layout: Layout,
    threshold: f32,
    pub noise_bounds: [f32; 2],
}

impl Model {
    pub fn new(description: Description, networks: Networks) -> Result<Self, BudgetError> {
        let layout = description.encoder.layout();
        let threshold = description.thresholds.threshold()?;
        let gauged = networks.guard.as_ref().map_or(0, |guard| guard.gauge.size(layout.inputs()));
        let noise_bounds = description.thresholds.noise_bounds(gauged);
        Ok(Self { description, networks, layout, threshold, noise_bounds })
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

    /// A row's score depends on this many rows before it, and on no others but through the window.
    pub fn history(&self) -> usize {
        self.networks.history()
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

    /// The same networks with thresholds from other traffic: the rows that are labelled normal, or
    /// all if none has a label. The budget and the window stay unless they are given.
    pub fn calibrate(
        self,
        rows: LabelledRows,
        false_alarms: Option<f64>,
        window: Option<usize>,
    ) -> Result<Self, CalibrationError> {
        let budget = false_alarms.or(self.false_alarms()).ok_or(CalibrationError::NoBudget)?;
        let window = window.unwrap_or(self.window());
        within("--window", window, 1..=MOST_WINDOW)?;
        let LabelledRows { mut cells, classes, .. } = rows;
        let unlabelled = classes.iter().all(|&class| class == UNLABELLED);
        let normal: Vec<_> = (0..classes.len() as u32)
            .filter(|&row| unlabelled || classes[row as usize] == 0)
            .collect();
        if normal.is_empty() {
            return Err(CalibrationError::NoNormalRows);
        }
        self.encoder().scale(&mut cells);
        let mut scorer = Scorer::new(instruction_set()?, &self.networks, &self.layout);
        let Thresholds { merger, limits, .. } = &self.description.thresholds;
        let calibration = Calibration {
            encoder: self.encoder(),
            cells: &cells,
            normal: &normal,
            window,
            false_alarms: Some(budget),
            classifier_share: merger.as_ref().map_or(1.0, |merger| merger.classifier_share),
            follows_training: false,
            lost_columns: true,
        };
        let with_ranges = self.networks.classifier.is_none();
        let limits = limits
            .as_ref()
            .map(|_| Limits::fit(self.encoder(), &cells, &normal, with_ranges, self.history()));
        let thresholds = Thresholds { limits, ..calibration.run(&mut scorer) };
        Ok(Self::new(Description { thresholds, ..self.description }, self.networks)?)
    }

    pub fn parts(&self, row: &Signals) -> Parts {
        self.description.thresholds.parts(row, self.noise_bounds)
    }

    /// The smoothed scores of consecutive rows, each taken from its parts by `pick`.
    pub fn scores(&self, rows: &[Signals], pick: fn(Parts) -> f32) -> Vec<f32> {
        self.smoother().all(rows.iter().map(|row| pick(self.parts(row))))
    }
}
