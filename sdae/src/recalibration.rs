//! Sets a model's thresholds again, on other traffic.

use dbso_common::settings::{MOST_WINDOW, SettingsError, within};
use dbso_data::{LabelledRows, UNLABELLED};
use dbso_network::kernels::{InstructionSetError, instruction_set};

use crate::calibration::{
    BudgetError, Calibration, Fold, NOISY_SHARE, Weighting, raise_quiet_level,
};
use crate::model::{Description, Model};
use crate::series::{Followed, LONGEST_WAIT};
use crate::terms::range::RangeLimit;
use crate::terms::stuck::RepeatLimits;

/// Why a model cannot be calibrated on some rows.
#[derive(Debug, thiserror::Error)]
pub enum CalibrationError {
    #[error("there are no normal rows to calibrate on")]
    NoNormalRows,
    #[error("this model has no false-alarm budget of its own: give one with --false-alarms")]
    NoBudget,
    #[error(
        "most of these rows raise an alert, and a threshold above them would hide faults of the same \
         size; if the plant has changed, train again on rows that end with the change"
    )]
    Changed,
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
        let mut rows = rows.by_machine().map_or(rows, |(rows, _)| rows);
        let classes = &rows.classes;
        let unlabelled = classes.iter().all(|&class| class == UNLABELLED);
        let mut normal: Vec<_> = (0..classes.len() as u32)
            .filter(|&row| unlabelled || classes[row as usize] == 0)
            .collect();
        if normal.is_empty() {
            return Err(CalibrationError::NoNormalRows);
        }
        self.description.encoder.learn_behaviour(&mut rows, &normal);
        let (set, history) = (instruction_set()?, self.history());
        let mut shifted = None;
        if history > 0 {
            let followed = Followed::of(set, &self, &rows.cells, &rows.places);
            normal = self.settled(normal, &followed)?;
            shifted = followed.shifted;
        }
        let (encoder, mut cells) = (&self.description.encoder, rows.cells);
        encoder.scale(&mut cells);
        let repeats = RepeatLimits::fit(encoder, &cells, &normal, history);
        if let Some(shifted) = shifted {
            cells = shifted;
            encoder.scale(&mut cells);
        }
        if let Some(limits) = &mut self.networks.limits {
            // They are for readings as they were read, and none of these breaches them.
            limits.repeats = RepeatLimits::default();
            // These rows must not narrow the range that training saw.
            for fitted in RangeLimit::fit_all(
                encoder,
                &cells,
                &normal,
                self.networks.classifier.is_some() && history == 0,
            ) {
                if let Some(limit) = limits.ranges.iter_mut().find(|it| it.column == fitted.column)
                {
                    (limit.low, limit.high) =
                        (limit.low.min(fitted.low), limit.high.max(fitted.high));
                }
            }
        }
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
        self.networks.limits.iter_mut().for_each(|limits| limits.repeats = repeats.clone());
        Ok(Self::new(Description { thresholds, ..self.description }, self.networks)?)
    }

    /// The `normal` rows of a series without those in which a change was still waiting to be accepted.
    fn settled(
        &self,
        mut normal: Vec<u32>,
        followed: &Followed,
    ) -> Result<Vec<u32>, CalibrationError> {
        let mut is_waiting = vec![false; followed.assessments.len()];
        for &(row, _) in followed.changes.iter().filter(|(_, change)| change.is_new) {
            is_waiting[row.saturating_sub(LONGEST_WAIT)..=row].fill(true);
        }
        let before = normal.len();
        normal.retain(|&row| !is_waiting[row as usize]);
        if let left_out @ 1.. = before - normal.len() {
            tracing::warn!("{left_out} rows are left out, since a lasting change began in them");
        }
        let is_alert = |&&row: &&u32| followed.assessments[row as usize].score >= self.threshold();
        let alerts = normal.iter().filter(is_alert).count();
        let usual = self.false_alarms().unwrap_or(0.0) * normal.len() as f64;
        let has_changed = 2.0 * alerts as f64 >= normal.len() as f64 + usual;
        if has_changed { Err(CalibrationError::Changed) } else { Ok(normal) }
    }
}
