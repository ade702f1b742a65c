//! Sets a model's thresholds again, on other traffic.

use dbso_common::settings::{MOST_WINDOW, SettingsError, within};
use dbso_data::{LabelledRows, UNLABELLED};
use dbso_network::kernels::{InstructionSetError, instruction_set};

use crate::calibration::{
    BudgetError, Calibration, Fold, NOISY_SHARE, Weighting, raise_quiet_level,
};
use crate::model::{Description, Model};
use crate::terms::range::RangeLimit;
use crate::terms::stuck::RepeatLimits;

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

impl Model {
    /// The same networks with thresholds from other traffic: the rows that are labelled normal, or
    /// all if none has a label. The budget and the window stay unless they are given.
    pub fn calibrate(
        mut self,
        mut rows: LabelledRows,
        false_alarms: Option<f64>,
        window: Option<usize>,
    ) -> Result<Self, CalibrationError> {
        let budget = false_alarms.or(self.false_alarms()).ok_or(CalibrationError::NoBudget)?;
        let window = window.unwrap_or(self.window());
        within("--window", window, 1..=MOST_WINDOW)?;
        rows.blank_wild_cells(self.encoder(), self.history() > 0);
        let classes = &rows.classes;
        let unlabelled = classes.iter().all(|&class| class == UNLABELLED);
        let normal: Vec<_> = (0..classes.len() as u32)
            .filter(|&row| unlabelled || classes[row as usize] == 0)
            .collect();
        if normal.is_empty() {
            return Err(CalibrationError::NoNormalRows);
        }
        self.description.encoder.learn_behaviour(&mut rows, &normal);
        let mut cells = rows.cells;
        self.encoder().scale(&mut cells);
        let (encoder, history) = (&self.description.encoder, self.history());
        if let Some(limits) = &mut self.networks.limits {
            limits.repeats = RepeatLimits::fit(encoder, &cells, &normal, history);
            // These rows must not narrow the range that training saw.
            for fitted in
                RangeLimit::fit_all(encoder, &cells, &normal, self.networks.classifier.is_some())
            {
                if let Some(limit) = limits.ranges.iter_mut().find(|it| it.column == fitted.column)
                {
                    (limit.low, limit.high) =
                        (limit.low.min(fitted.low), limit.high.max(fitted.high));
                }
            }
        }
        let set = instruction_set()?;
        raise_quiet_level(&mut self.networks, set, &self.layout, &cells, &normal, NOISY_SHARE);
        let weighting = self.description.thresholds.score.as_ref().map(Weighting::of);
        let calibration = Calibration {
            set,
            encoder,
            cells: &cells,
            folds: &[Fold { networks: &self.networks, normal: &normal }],
            window,
            false_alarms: Some(budget),
            lost_columns: true,
        };
        let thresholds = calibration.run(weighting.as_ref());
        Ok(Self::new(Description { thresholds, ..self.description }, self.networks)?)
    }
}
