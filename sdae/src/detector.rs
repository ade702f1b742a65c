//! Scores rows with a model, and says why.

use std::io::Cursor;
use std::ops::Range;

use dbso_data::table::{Block, Input, Pace, TableReader};
use dbso_data::{DataError, Decoder};
use dbso_network::Cells;
use ndarray::{Array1, ArrayView2};
use serde::{Deserialize, Serialize};

use crate::Model;
use crate::calibration::Parts;
use crate::signals::{Classifier, Scorer};
use dbso_network::kernels::{
    InstructionSet, InstructionSetError, Leaders, Noise, Panel, ROWS, Strip, instruction_set,
};
use dbso_network::layer::{classify, output_panels};
use dbso_network::loader::Corruption;

/// An attack type is named if it holds at least half of the attack classes' probability.
const LEAST_TYPE_LOG_SHARE: f32 = -std::f32::consts::LN_2;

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
}

/// A model at work, with its own scratch memory. Use one for each thread.
pub struct Detector<'a> {
    model: &'a Model,
    scorer: Scorer<'a>,
    /// The classifier's outputs for the mean normal row.
    usual: Vec<Panel>,
    /// How much each of the classifier's outputs, and then each input, moves the verdict.
    effects: Vec<Panel>,
    input_effects: Panel,
    decoder: Option<Decoder>,
}

impl<'a> Detector<'a> {
    pub fn new(model: &'a Model) -> Result<Self, InstructionSetError> {
        Ok(Self::on(instruction_set()?, model))
    }

    pub(crate) fn on(set: InstructionSet, model: &'a Model) -> Self {
        let scorer = Scorer::new(set, &model.networks, &model.layout);
        let mut usual = Vec::new();
        if let Some(classifier) = &model.networks.classifier {
            let mut input = Panel::new(classifier.layers[0].inputs());
            for (strip, &value) in input.iter_mut().zip(classifier.usual.iter()) {
                *strip = Strip([value; ROWS]);
            }
            usual = output_panels(&classifier.layers);
            classify(set, &classifier.layers, &input, &mut usual);
        }
        let input_effects = Panel::new(model.layout.inputs());
        Self { model, scorer, effects: usual.clone(), usual, input_effects, decoder: None }
    }

    /// Appends an assessment for each row of `cells`, which the model's encoder has read and
    /// scaled. Rows are assessed each by itself, so blocks of any size give the same results.
    pub fn assess(&mut self, cells: &Cells, out: &mut Vec<Assessment>) {
        let (model, mut noise) = (self.model, Noise::UNUSED);
        out.reserve(cells.rows());
        for first in (0..cells.rows()).step_by(ROWS) {
            let count = ROWS.min(cells.rows() - first);
            let rows: [u32; ROWS] = std::array::from_fn(|row| (first + row) as u32);
            self.scorer.loader.load(cells, &rows[..count], &Corruption::default(), &mut noise);
            let signals = self.scorer.read();
            let start = out.len();
            out.extend(signals[..count].iter().map(|row| {
                let parts = model.parts(row);
                let source = self.source(parts);
                Assessment { score: parts.score(), source, ..Assessment::default() }
            }));
            self.explain(&mut out[start..]);
        }
    }

    /// The score of each row of a matrix of raw cells, which has a column for each of the encoder's:
    /// a number as it is, a category as its index, and NaN for a blank.
    ///
    /// # Panics
    /// If the matrix has another number of columns.
    pub fn scores(&mut self, rows: ArrayView2<f32>) -> Array1<f32> {
        assert_eq!(rows.ncols(), self.model.encoder().columns().len(), "the number of columns");
        let mut cells = Cells::from(rows.to_owned());
        self.model.encoder().scale(&mut cells);
        let mut assessments = Vec::new();
        self.assess(&cells, &mut assessments);
        assessments.iter().map(|row| row.score).collect()
    }

    /// Assesses the rows of a small `table`, such as CSV with a header or JSON Lines. Columns are
    /// found by name, and a row that cannot be read is an error.
    pub fn assess_table(
        &mut self,
        table: impl Into<Vec<u8>>,
    ) -> Result<Vec<Assessment>, DataError> {
        let encoder = self.model.encoder();
        let decoder = self.decoder.take().unwrap_or_else(|| Decoder::new(encoder));
        let input = Input::stream("the table", Cursor::new(table.into()));
        let mut reader = TableReader::open(input, decoder.expected(), Pace::Whole)?;
        decoder.check(reader.header())?;
        let mut assessments = Vec::new();
        while let Some(rows) = reader.next_block()?.map(Block::split) {
            let rows = decoder.selection().renamed(rows);
            let (mut cells, bad_rows) = decoder.decode(&rows);
            if let Some(bad) = bad_rows.first() {
                return Err(DataError(rows.describe(bad)));
            }
            encoder.scale(&mut cells);
            self.assess(&cells, &mut assessments);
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

    /// Fills in the reasons for the rows that were just read.
    fn explain(&mut self, rows: &mut [Assessment]) {
        let (model, set) = (self.model, self.scorer.set);
        // A window can raise an alert only if one of its rows reaches the threshold.
        let raised = |row: &Assessment, by| row.source == by && row.score >= model.threshold();
        let columns = model.layout.fields().iter().map(|(_, inputs)| inputs.clone());
        if rows.iter().any(|row| raised(row, Source::Guard)) {
            let leaders = set.leaders(&self.scorer.decoded[0], columns.clone());
            for (lane, row) in
                rows.iter_mut().enumerate().filter(|(_, row)| raised(row, Source::Guard))
            {
                row.columns = leading(&leaders, lane);
            }
        }
        if let Some(classifier) = &model.networks.classifier
            && rows.iter().any(|row| raised(row, Source::Classifier))
        {
            let attacks = &self.scorer.outputs[classifier.layers.len() - 1][1..];
            let all = set.log_sum_exp(attacks);
            let top: Leaders<1> = set.leaders(attacks, (0..attacks.len()).map(single));
            let named = attacks.len() == model.attack_types().len();
            self.attribute(classifier, &top.groups[0]);
            let leaders = set.leaders(&self.input_effects, columns);
            for (lane, row) in
                rows.iter_mut().enumerate().filter(|(_, row)| raised(row, Source::Classifier))
            {
                let likely = top.sums[0].0[lane] - all.0[lane] >= LEAST_TYPE_LOG_SHARE;
                row.columns = leading(&leaders, lane);
                row.attack_type = (named && likely).then_some(top.groups[0].0[lane] as u16);
            }
        }
    }

    /// Divides among the inputs how far each row's `attack` class gained on the normal one,
    /// compared with the mean normal row. This is the rescale rule of DeepLIFT.
    fn attribute(&mut self, Classifier { layers, usual }: &Classifier, attack: &Strip) {
        let (set, head) = (self.scorer.set, layers.len() - 1);
        self.effects[head][0] = Strip([-1.0; ROWS]);
        for (class, strip) in self.effects[head][1..].iter_mut().enumerate() {
            *strip = Strip::from_fn(|row| f32::from(attack.0[row] == class as f32));
        }
        for depth in (0..head).rev() {
            let (lower, upper) = self.effects.split_at_mut(depth + 1);
            set.transposed_product(&mut lower[depth], &layers[depth + 1].weights, None, &upper[0]);
            set.through_chord(&mut lower[depth], &self.scorer.outputs[depth], &self.usual[depth]);
        }
        set.transposed_product(&mut self.input_effects, &layers[0].weights, None, &self.effects[0]);
        set.times_change(&mut self.input_effects, &self.scorer.loader.inputs, usual);
    }
}

fn single(unit: usize) -> Range<usize> {
    unit..unit + 1
}

fn leading(leaders: &Leaders<3>, lane: usize) -> [Option<u32>; 3] {
    std::array::from_fn(|place| {
        (leaders.sums[place].0[lane] > 0.0).then_some(leaders.groups[place].0[lane] as u32)
    })
}
