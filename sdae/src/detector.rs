//! Scores rows with a model, and says why.

use std::sync::Arc;

use dbso_data::Values;
use dbso_data::derive::Conduct;
use dbso_network::Cells;
use dbso_network::kernels::{InstructionSet, InstructionSetError, Noise, ROWS, instruction_set};
use dbso_network::loader::Corruption;
use ndarray::{Array1, ArrayView2};

use crate::assessment::{Assessment, Source};
use crate::model::Model;
use crate::rows::sort_by_likeness;
use crate::score::Scorer;
use crate::series::{Plan, Run};
use crate::tables::Intake;
use crate::terms::Blame;

/// A model at work, with its own scratch memory. Use one for each thread.
///
/// If the model has a [history](Model::history) or follows hosts, the tables that one detector is given
/// form one stream, and so do its cells, until [`resume`](Self::resume) starts another. Only tables have
/// times, machines and a baseline that follows change.
pub struct Detector<'a> {
    pub(crate) model: &'a Model,
    pub(crate) scorer: Scorer<'a>,
    /// For the tables that it is given.
    pub(crate) intake: Option<Intake>,
}

impl<'a> Detector<'a> {
    pub fn new(model: &'a Model) -> Result<Self, InstructionSetError> {
        Ok(Self::on(instruction_set()?, model))
    }

    pub fn on(set: InstructionSet, model: &'a Model) -> Self {
        Self { model, scorer: model.scorer(set), intake: None }
    }

    /// Starts a stream whose earlier rows were the raw cells in `past`, of which the last
    /// [`Model::history`] count. Without any, the next row is the stream's first.
    pub fn resume(&mut self, past: &[f32]) {
        self.scorer.restart();
        self.intake = None;
        let width = self.model.encoder().columns().len();
        let latest = &past[past.len().saturating_sub(self.model.history() * width)..];
        self.assess_raw(Cells::new(width, latest.to_vec()), &mut Vec::new());
    }

    /// Appends an assessment for each row of `cells`, which the model's encoder has read and
    /// scaled. Blocks of any size give the same results.
    pub fn assess(&mut self, cells: &Cells, out: &mut Vec<Assessment>) {
        let model = self.model;
        let start = out.len();
        out.resize(start + cells.rows(), Assessment::default());
        let out = &mut out[start..];
        let mut order = Vec::from_iter(0..cells.rows() as u32);
        if model.history() == 0 {
            sort_by_likeness(&mut order, cells, &model.layout);
        }
        for rows in order.chunks(ROWS) {
            let signals = self.scorer.signals(
                cells,
                rows,
                &mut Noise::UNUSED.clone(),
                &Corruption::default(),
            );
            let mut by_votes = Vec::new();
            for (lane, (&row, signals)) in rows.iter().zip(&signals).enumerate() {
                let assessment = &mut out[row as usize];
                assessment.score = self.scorer.score(signals);
                // A window can raise an alert only if one of its rows reaches the threshold.
                if assessment.score < model.threshold() {
                    continue;
                }
                if self.scorer.votes_lead(signals, model.threshold()) {
                    by_votes.push((lane, row));
                } else if let Some(blame) = self.scorer.blame(signals, lane, model.threshold()) {
                    assessment.source = Source::Guard;
                    self.give_reasons(blame, cells.row(row as usize), assessment);
                }
            }
            if !by_votes.is_empty() {
                self.scorer.terms[0].name_types(&by_votes, out);
            }
        }
        self.scorer.terms[0].name_columns(cells, out);
        if !model.names_types() {
            out.iter_mut().for_each(|row| row.attack_type = None);
        }
    }

    /// Fills in the columns of an `alert` on a `row` that take most of the `blame`.
    fn give_reasons(&self, mut blame: Blame, row: &[f32], alert: &mut Assessment) {
        for place in 0..alert.columns.len() {
            let first_highest =
                |best: (usize, f32), next: (usize, f32)| if next.1 > best.1 { next } else { best };
            let (column, part) =
                blame.parts.iter().copied().enumerate().fold((0, 0.0), first_highest);
            if part > 0.0 {
                blame.parts[column] = 0.0;
                alert.columns[place] = Some(column as u32);
                alert.readings[place] = self.model.reading(&blame, row, column);
            }
        }
    }

    /// The same for cells that have been read but not scaled. Only then are the `readings` exact
    /// where a value lies far outside the training range.
    pub fn assess_raw(&mut self, mut cells: Cells, out: &mut Vec<Assessment>) {
        let raw = (self.model.history() > 0).then(|| cells.clone());
        let start = out.len();
        self.model.encoder().scale(&mut cells);
        self.assess(&cells, out);
        for (index, row) in out[start..].iter_mut().enumerate() {
            raw.iter().for_each(|raw| correct_readings(row, raw.row(index), &[]));
        }
    }

    /// The same for the rows of a stream, by their `plan`. They have `conducts` if their hosts are followed.
    pub(crate) fn assess_planned(
        &mut self,
        cells: Cells,
        plan: &Plan,
        conducts: &[Conduct],
    ) -> Vec<Assessment> {
        let mut all = Vec::new();
        if self.model.history() == 0 {
            self.assess_raw(cells, &mut all);
        } else {
            all.resize(cells.rows(), Assessment::default());
            plan.runs.iter().for_each(|run| self.assess_run(&cells, run, &mut all));
        }
        all.iter_mut().zip(conducts).for_each(|(row, conduct)| row.behaviour = conduct.finding);
        all
    }

    fn assess_run(&mut self, cells: &Cells, run: &Run, all: &mut [Assessment]) {
        let (encoder, width) = (self.model.encoder(), cells.width());
        let rows = run.rows.iter().flat_map(|&row| cells.row(row));
        let mut shifted = Cells::new(width, run.past.iter().chain(rows).copied().collect());
        self.scorer.unshifted = (!run.offsets.is_empty()).then(|| {
            let mut unshifted = shifted.clone();
            encoder.scale(&mut unshifted);
            Arc::new(unshifted)
        });
        // The past too, or a new offset would be a jump.
        shifted.values_mut().chunks_mut(width).for_each(|row| run.shift(row));
        encoder.scale(&mut shifted);
        let mut assessments = Vec::new();
        self.scorer.restart();
        self.assess(&shifted, &mut assessments);
        self.scorer.unshifted = None;
        for (&row, &assessment) in run.rows.iter().zip(&assessments[run.past.len() / width..]) {
            all[row] = assessment;
            correct_readings(&mut all[row], cells.row(row), &run.offsets);
        }
    }

    /// The score of each row of a matrix of raw cells, which has a column for each of the encoder's:
    /// a number as it is, a category as its index, and NaN for a blank.
    ///
    /// # Panics
    /// If the matrix has another number of columns.
    pub fn scores(&mut self, rows: ArrayView2<f32>) -> Array1<f32> {
        assert_eq!(rows.ncols(), self.model.encoder().columns().len(), "the number of columns");
        let (mut rows, missing) = (rows.to_owned(), self.model.encoder().missing_numbers());
        for (mut cells, column) in
            rows.columns_mut().into_iter().zip(self.model.encoder().columns())
        {
            if let Values::Number(_) = column.values {
                cells.mapv_inplace(|cell| if missing.contains(&cell) { f32::NAN } else { cell });
            }
        }
        let mut assessments = Vec::new();
        self.assess_raw(rows.into(), &mut assessments);
        assessments.iter().map(|row| row.score).collect()
    }
}

/// Gives an `alert` the readings of its `raw` row, and expects them at the baseline with these `offsets`.
fn correct_readings(alert: &mut Assessment, raw: &[f32], offsets: &[(u32, f32)]) {
    for (reading, column) in alert.readings.iter_mut().zip(alert.columns) {
        if let (Some(reading), Some(column)) = (reading, column) {
            reading.read = raw[column as usize].clamp(f32::MIN, f32::MAX);
            reading.expected += offsets.iter().find(|it| it.0 == column).map_or(0.0, |it| it.1);
        }
    }
}
