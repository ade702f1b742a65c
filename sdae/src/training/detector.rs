//! Trains and calibrates all the parts of one detector.

use dbso_common::TrainingData;

use super::{TrainError, Trainer};
use crate::calibration::Merger;
use crate::kernels::{Noise, ROWS, Strip, Tensor};
use crate::loader::{Faults, Loader, Target};
use crate::model::{Description, Model, Thresholds};
use crate::network::{Layer, decode, decoder_panels, encode, output_panels};
use crate::signals::{Classifier, Guard, Networks, Reader};

/// Means over training rows are taken from this many, evenly spread.
const SAMPLE: usize = 8192;
/// No input's residuals are taken to spread less than this.
const LEAST_SPREAD: f32 = 0.05;

fn sample(rows: &[u32]) -> Vec<u32> {
    rows.iter().step_by(rows.len().div_ceil(SAMPLE).max(1)).copied().collect()
}

impl Trainer<'_> {
    /// The detector that learns from `rows` of `data`.
    pub fn detector(&self, data: &TrainingData, rows: &[u32]) -> Result<Model, TrainError> {
        let is_normal = |row: &u32| data.classes[*row as usize] == 0;
        let (normal, attacks): (Vec<u32>, Vec<u32>) = rows.iter().copied().partition(is_normal);
        let types = data.attack_types.len();
        let mut networks = Networks { classifier: None, guard: None };
        if types > 0 {
            let classes = if self.settings.attack_types { types + 1 } else { 2 };
            let layers = self.classifier(rows, &data.classes, classes)?;
            let usual = self.mean(&normal, |loader| loader.inputs.to_vec());
            networks.classifier = Some(Classifier { layers, usual });
        }
        if self.settings.guard {
            let layers =
                self.guard(&normal, if types > 0 { 1 } else { self.individual.layers() })?;
            networks.guard = Some(Guard { gains: self.gains(&layers, &normal), layers });
        }

        let mut held_out = data.split.calibration.clone();
        if held_out.is_empty() {
            held_out.extend(data.split.validation.iter().copied().filter(is_normal));
        }
        let (window, budget) = (self.settings.window, self.settings.false_alarms);
        let mut reader = Reader::new(self.set, &networks, self.layout);
        let thresholds = Thresholds::fit(
            &mut reader,
            (self.cells, &held_out),
            (window, budget),
            |reader, clean| {
                let Some(budget) = budget.filter(|_| types > 0) else { return 0.0 };
                Merger::choose_share(
                    clean,
                    &reader.read_clean(self.cells, &sample(&attacks)),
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
    fn gains(&self, layers: &[Layer], normal: &[u32]) -> Tensor {
        let (set, ones) = (self.set, vec![1.0; self.layout.inputs()]);
        let (mut hidden, mut decoded) = (output_panels(layers), decoder_panels(layers));
        let mut gains = self.mean(normal, |loader| {
            decode(set, layers, encode(set, layers, &loader.inputs, &mut hidden), &mut decoded);
            set.residuals(&mut decoded[0], &loader.target);
            set.novelty(&mut decoded[0], &Strip::ZERO, &ones);
            decoded[0].to_vec()
        });
        let least = LEAST_SPREAD;
        gains.iter_mut().for_each(|gain| *gain = 1.0 / (*gain + least * least).sqrt());
        gains
    }

    /// The mean over a sample of `rows` of a value for each input.
    fn mean(&self, rows: &[u32], mut values: impl FnMut(&Loader) -> Vec<Strip>) -> Tensor {
        let mut loader = Loader::new(self.set, self.layout, self.units(), Target::AsSeen);
        let (rows, mut means, mut noise) =
            (sample(rows), Tensor::zeros(self.layout.inputs()), Noise::UNUSED);
        for part in rows.chunks(ROWS) {
            loader.load(self.cells, part, &Faults::default(), &mut noise);
            let weight = Strip::from_fn(|row| f32::from(row < part.len()) / rows.len() as f32);
            self.set.add_sums(&mut means, &values(&loader), &weight);
        }
        means
    }
}
