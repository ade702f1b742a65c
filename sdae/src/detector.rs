//! Scores rows with a model, and says why.

use std::io::Cursor;

use dbso_data::intake::{Batch, Stream};
use dbso_data::table::Input;
use dbso_data::{DataError, Decoder};
use dbso_network::Cells;
use dbso_network::kernels::{InstructionSet, InstructionSetError, Noise, ROWS, instruction_set};
use dbso_network::loader::Corruption;
use ndarray::{Array1, ArrayView2};
use serde::{Deserialize, Serialize};

use crate::Model;
use crate::calibration::Parts;
use crate::reasons::{ClassifierReasons, guard_reasons};
use crate::rows::sort_by_likeness;
use crate::scorer::Scorer;

/// Which network raised an alert.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Source {
    /// The row looks like attacks in the training data.
    #[default]
    Classifier,
    /// The row looks unlike the normal rows in the training data.
    Guard,
}

impl Source {
    pub fn name(self) -> &'static str {
        match self {
            Self::Classifier => "classifier",
            Self::Guard => "guard",
        }
    }
}

/// What a model makes of one row. The row is an attack exactly when its score, after the model's
/// [`Smoother`](crate::Smoother), is at least [`Model::threshold`]. The other fields give the
/// reason, and mean something only then.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Assessment {
    pub score: f32,
    pub source: Source,
    /// The columns that contributed most, strongest first, as indices into the encoder's columns.
    /// Fewer than three may have contributed at all.
    pub columns: [Option<u32>; 3],
    /// The likely type, as an index into [`Model::attack_types`]; `None` if it is unknown.
    pub attack_type: Option<u16>,
    /// For each of `columns` that is a number, if the guard of a model with a history raised the
    /// alert: what it read, and what the other readings led the guard to expect.
    pub readings: [Option<Reading>; 3],
}

/// A sensor's value, in its own unit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    pub read: f32,
    pub expected: f32,
}

/// A model at work, with its own scratch memory. Use one for each thread.
///
/// If the model has a [history](Model::history), all rows that one detector is given form one
/// stream, until [`resume`](Self::resume) starts another.
pub struct Detector<'a> {
    model: &'a Model,
    scorer: Scorer<'a>,
    reasons: Option<ClassifierReasons<'a>>,
    decoder: Option<Decoder>,
}

impl<'a> Detector<'a> {
    pub fn new(model: &'a Model) -> Result<Self, InstructionSetError> {
        Ok(Self::on(instruction_set()?, model))
    }

    pub(crate) fn on(set: InstructionSet, model: &'a Model) -> Self {
        let reasons = ClassifierReasons::new(set, model);
        Self { model, scorer: Scorer::of(set, model), reasons, decoder: None }
    }

    /// Starts a stream whose earlier rows were the raw cells in `past`, of which the last
    /// [`Model::history`] count. Without any, the next row is the stream's first.
    pub fn resume(&mut self, past: &[f32]) {
        self.scorer.restart();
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
            self.scorer.loader.load(
                cells,
                rows,
                &Corruption::default(),
                &mut Noise::UNUSED.clone(),
            );
            let signals = self.scorer.score(rows.len());
            let mut by_classifier = Vec::new();
            for (lane, (&row, signals)) in rows.iter().zip(&signals).enumerate() {
                let parts = model.parts(signals);
                let assessment = &mut out[row as usize];
                (assessment.score, assessment.source) = (parts.score(), self.source(parts));
                // A window can raise an alert only if one of its rows reaches the threshold.
                if assessment.score >= model.threshold() {
                    match assessment.source {
                        Source::Classifier => by_classifier.push((lane, row)),
                        Source::Guard => {
                            guard_reasons(model, &self.scorer, lane, signals.breach, assessment)
                        }
                    }
                }
            }
            if let Some(reasons) = self.reasons.as_mut().filter(|_| !by_classifier.is_empty()) {
                reasons.name_types(&self.scorer, &by_classifier, out);
            }
        }
        if let Some(reasons) = &mut self.reasons {
            reasons.name_columns(cells, out);
        }
    }

    /// The same for cells that have been read but not scaled. Only then are the `readings` exact
    /// where a value lies far outside the training range.
    pub fn assess_raw(&mut self, mut cells: Cells, out: &mut Vec<Assessment>) {
        let raw = (self.model.history() > 0).then(|| cells.clone());
        let start = out.len();
        self.model.encoder().scale(&mut cells);
        self.assess(&cells, out);
        for (row, raw) in
            out[start..].iter_mut().zip(raw.iter().flat_map(|raw| raw.values().chunks(raw.width())))
        {
            for (reading, column) in row.readings.iter_mut().zip(row.columns) {
                if let (Some(reading), Some(column)) = (reading, column) {
                    reading.read = raw[column as usize].clamp(f32::MIN, f32::MAX);
                }
            }
        }
    }

    /// The score of each row of a matrix of raw cells, which has a column for each of the encoder's:
    /// a number as it is, a category as its index, and NaN for a blank.
    ///
    /// # Panics
    /// If the matrix has another number of columns.
    pub fn scores(&mut self, rows: ArrayView2<f32>) -> Array1<f32> {
        assert_eq!(rows.ncols(), self.model.encoder().columns().len(), "the number of columns");
        let mut assessments = Vec::new();
        self.assess_raw(rows.to_owned().into(), &mut assessments);
        assessments.iter().map(|row| row.score).collect()
    }

    /// Assesses the rows of a small `table`, such as CSV with a header or JSON Lines. Columns are
    /// found by name, and a row that cannot be read is an error.
    pub fn assess_table(
        &mut self,
        table: impl Into<Vec<u8>>,
    ) -> Result<Vec<Assessment>, DataError> {
        let encoder = self.model.encoder();
        let decoder = self.decoder.take().unwrap_or_else(|| Decoder::of_every_row(encoder));
        let mut reader = decoder.open(Input::stream("the table", Cursor::new(table.into())))?;
        // The detector keeps the history itself, since that spans all its calls.
        let mut stream = Stream::default();
        let mut assessments = Vec::new();
        while let Some(block) = reader.next_block()? {
            let Batch { rows, cells, bad_rows, .. } = stream.advance(decoder.decode(block, 0));
            if let Some(bad) = bad_rows.first() {
                return Err(DataError(rows.describe(bad)));
            }
            self.assess_raw(cells, &mut assessments);
        }
        self.decoder = Some(decoder);
        Ok(assessments)
    }

    /// Known attacks are often novel too, and then the classifier has more to say.
    fn source(&self, parts: Parts) -> Source {
        let speaks = parts.classifier >= parts.guard.min(self.model.threshold());
        let exists = self.model.networks.classifier.is_some();
        if exists && speaks { Source::Classifier } else { Source::Guard }
    }
}
