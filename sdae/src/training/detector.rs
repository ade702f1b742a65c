//! Trains and calibrates all the parts of one detector.

use dbso_data::TrainingData;

use super::{TrainError, Trainer};
use crate::calibration::Merger;
use crate::model::{Description, Model, Thresholds};
use crate::signals::{Classifier, Guard, Networks, Scorer};
use dbso_network::kernels::{Noise, ROWS, Strip, Tensor};
use dbso_network::layer::{Layer, decode, decoder_panels, encode, output_panels};
use dbso_network::loader::{Corruption, Loader, Target};

/// Means over training rows are taken from this many, evenly spread.
const SAMPLE: usize = 8192;
/// No input's residuals are taken to spread less than this.
const LEAST_SPREAD: f32 = 0.02;
/// Rounding then moves an input's residual by about a quarter of its spread at most.
const ROUNDING_MARGIN: f32 = 16.0;

fn sample(rows: &[u32]) -> Vec<u32> {
    rows.iter().step_by(rows.len().div_ceil(SAMPLE).max(1)).copied().collect()
}

/// Those of `rows` that are normal, and those that are attacks.
fn by_label(data: &TrainingData, rows: &[u32]) -> (Vec<u32>, Vec<u32>) {
    rows.iter().partition(|&&row| data.classes[row as usize] == 0)
}

impl Trainer<'_> {
    /// The guard that learns from `rows`, if the settings want one.
    pub fn guard(&self, data: &TrainingData, rows: &[u32]) -> Result<Option<Guard>, TrainError> {
        if !self.settings.guard {
            return Ok(None);
        }
        let (normal, _) = by_label(data, rows);
        let depth = if data.attack_types.is_empty() { self.individual.layers() } else { 1 };
        let layers = self.guard_layers(&normal, depth)?;
        Ok(Some(Guard { gains: self.gains(&layers, data, &normal), layers }))
    }

    /// The detector made of `guard` and, if there are attacks, a classifier that learns from `rows`.
    pub fn detector(
        &self,
        data: &TrainingData,
        rows: &[u32],
        guard: Option<Guard>,
    ) -> Result<Model, TrainError> {
        let (normal, attacks) = by_label(data, rows);
        let types = data.attack_types.len();
        let mut networks = Networks { classifier: None, guard };
        if types > 0 {
            let classes = if self.settings.attack_types { types + 1 } else { 2 };
            let layers = self.classifier_layers(rows, &data.classes, classes)?;
            let usual = self.mean(&normal, |loader| loader.inputs.to_vec());
            networks.classifier = Some(Classifier { layers, usual });
        }

        let mut held_out = data.split.calibration.clone();
        if held_out.is_empty() {
            (held_out, _) = by_label(data, &data.split.validation);
        }
        let (window, budget) = (self.settings.window, self.settings.false_alarms);
        let mut scorer = Scorer::new(self.set, &networks, self.layout);
        let thresholds = Thresholds::fit(
            &mut scorer,
            (&data.encoder, self.cells, &held_out),
            (window, budget),
            |scorer, clean| {
                let Some(budget) = budget.filter(|_| types > 0) else { return 0.0 };
                Merger::choose_share(
                    clean,
                    &scorer.read_clean(self.cells, &sample(&attacks)),
                    budget,
                )
            },
        );
        let description = Description {
            individual: self.individual,
            attack_types: if data.has_attack_types() {
                data.attack_types.clone()
            } else {
                Vec::new()
            },
            encoder: data.encoder.clone(),
            thresholds,
        };
        Model::new(description, networks).map_err(|error| TrainError::Failed(error.to_string()))
    }

    /// The inverse of each input's root-mean-square residual on `normal` rows.
    fn gains(&self, layers: &[Layer], data: &TrainingData, normal: &[u32]) -> Tensor {
        let mut gains = self.squared_residuals(layers, normal);
        if data.attack_types.is_empty() {
            self.allow_for_rounding(&mut gains, layers, data, normal);
        }
        gains
            .iter_mut()
            .for_each(|gain| *gain = 1.0 / (*gain + LEAST_SPREAD * LEAST_SPREAD).sqrt());
        gains
    }

    /// Adds to `squares` what exporting a plant's readings with three digits would, with a margin.
    fn allow_for_rounding(
        &self,
        squares: &mut [f32],
        layers: &[Layer],
        data: &TrainingData,
        normal: &[u32],
    ) {
        let rows: Vec<_> = sample(normal).into_iter().step_by(8).collect();
        let cells = &data.encoder.rounded(self.cells, &rows);
        let rounded = Trainer { cells, ..*self }
            .squared_residuals(layers, &Vec::from_iter(0..rows.len() as u32));
        let exact = self.squared_residuals(layers, &rows);
        for (square, (rounded, exact)) in squares.iter_mut().zip(rounded.iter().zip(exact.iter())) {
            *square += ROUNDING_MARGIN * (rounded - exact).max(0.0);
        }
    }

    /// The mean for each input.
    fn squared_residuals(&self, layers: &[Layer], rows: &[u32]) -> Tensor {
        let (set, ones) = (self.set, vec![1.0; self.layout.inputs()]);
        let (mut hidden, mut decoded) = (output_panels(layers), decoder_panels(layers));
        self.mean(rows, |loader| {
            decode(set, layers, encode(set, layers, &loader.inputs, &mut hidden), &mut decoded);
            set.residuals(&mut decoded[0], &loader.target);
            set.novelty(&mut decoded[0], &Strip::ZERO, &ones);
            decoded[0].to_vec()
        })
    }

    /// The mean over a sample of `rows` of a value for each input.
    fn mean(&self, rows: &[u32], mut values: impl FnMut(&Loader) -> Vec<Strip>) -> Tensor {
        let mut loader = Loader::new(self.set, self.layout, self.units(), Target::AsSeen);
        let (rows, mut means, mut noise) =
            (sample(rows), Tensor::zeros(self.layout.inputs()), Noise::UNUSED);
        for part in rows.chunks(ROWS) {
            loader.load(self.cells, part, &Corruption::default(), &mut noise);
            let weight = Strip::from_fn(|row| f32::from(row < part.len()) / rows.len() as f32);
            self.set.add_sums(&mut means, &values(&loader), &weight);
        }
        means
    }
}
