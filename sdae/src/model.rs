//! A trained detector: its encoder, its networks and its thresholds.

use dbso_common::Individual;
use dbso_common::settings::{MOST_WINDOW, SettingsError, within};
use dbso_data::{Encoder, LabelledRows, UNLABELLED};
use dbso_network::layer::Layer;
use dbso_network::{Cells, Layout};
use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};

use crate::calibration::{BudgetError, Merger, Parts, Quantiles};
use crate::signals::{Networks, Scorer, Signals};
use crate::smoother::Smoother;
use dbso_network::kernels::{InstructionSetError, instruction_set};

/// Without a budget the larger probability wins: the log-odds must be above 0.
const EVEN_ODDS: f32 = 1e-9;

/// How signals become a score and a verdict.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Thresholds {
    /// Without a guard there is nothing to merge, and the score is the classifier's log-odds.
    pub merger: Option<Merger>,
    pub window: usize,
    pub quantiles: Quantiles,
    pub false_alarms: Option<f64>,
}

impl Thresholds {
    /// Fits the `normal` rows of `cells`, taken in order. `classifier_share` chooses the
    /// classifier's share of the budget, given their signals.
    pub fn fit(
        scorer: &mut Scorer,
        (encoder, cells, normal): (&Encoder, &Cells, &[u32]),
        (window, false_alarms): (usize, Option<f64>),
        classifier_share: impl FnOnce(&mut Scorer, &[Signals]) -> f32,
    ) -> Self {
        let clean = scorer.read_clean(cells, normal);
        let merger = scorer.networks.guard.is_some().then(|| {
            let share = classifier_share(scorer, &clean);
            Merger::fit(scorer, cells, normal, &clean, share)
        });
        let scores = |rows: &[Signals]| {
            Smoother::new(window).all(rows.iter().map(|row| parts(merger.as_ref(), row).score()))
        };
        let mut highest = scores(&clean);
        if scorer.networks.classifier.is_none() {
            // A plant's budget must also hold for its readings as a historian exports them.
            let rows = Vec::from_iter(0..normal.len() as u32);
            let rounded = scores(&scorer.read_clean(&encoder.rounded(cells, normal), &rows));
            highest
                .iter_mut()
                .zip(rounded)
                .for_each(|(exact, rounded)| *exact = exact.max(rounded));
        }
        Self { merger, window, quantiles: Quantiles::new(highest), false_alarms }
    }

    fn threshold(&self) -> Result<f32, BudgetError> {
        self.false_alarms.map_or(Ok(EVEN_ODDS), |budget| self.quantiles.threshold(budget))
    }
}

fn parts(merger: Option<&Merger>, row: &Signals) -> Parts {
    merger.map_or(Parts { classifier: row.classifier, guard: f32::MIN }, |merger| merger.parts(row))
}

/// All of a model but its networks.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Description {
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
    pub(crate) description: Description,
    pub(crate) networks: Networks,
    pub(crate) layout: Layout,
    threshold: f32,
}

impl Model {
    pub(crate) fn new(description: Description, networks: Networks) -> Result<Self, BudgetError> {
        let (layout, threshold) =
            (description.encoder.layout(), description.thresholds.threshold()?);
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
        let merger = self.description.thresholds.merger.as_ref();
        let share = merger.map_or(1.0, |merger| merger.classifier_share);
        let thresholds = Thresholds::fit(
            &mut scorer,
            (self.encoder(), &cells, &normal),
            (window, Some(budget)),
            |_, _| share,
        );
        Ok(Self::new(Description { thresholds, ..self.description }, self.networks)?)
    }

    pub(crate) fn parts(&self, row: &Signals) -> Parts {
        parts(self.description.thresholds.merger.as_ref(), row)
    }

    /// The smoothed scores of consecutive rows, each taken from its parts by `pick`.
    pub(crate) fn scores(&self, rows: &[Signals], pick: fn(Parts) -> f32) -> Vec<f32> {
        self.smoother().all(rows.iter().map(|row| pick(self.parts(row))))
    }
}
