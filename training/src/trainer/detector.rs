//! Puts a detector together from its parts, and calibrates it.

use dbso_network::embedding::Position;

use dbso_sdae::calibration::{Calibration, Fold, Thresholds, Weighting};
use dbso_sdae::model::{Description, Model};
use dbso_sdae::networks::{Limits, Networks};
use dbso_sdae::series::HOLD_ROWS;
use dbso_sdae::terms::range::RangeLimit;
use dbso_sdae::terms::stuck::RepeatLimits;
use dbso_sdae::terms::votes::ensemble::Ensemble;

use super::upsets::{upsets, without};
use super::{TrainError, Trainer};

impl Trainer<'_> {
    pub fn is_series(&self) -> bool {
        self.settings.history() > 0
    }

    /// Whether an attack on a series went on for so long that a baseline would have accepted it.
    pub(super) fn has_lasting_attack(&self) -> bool {
        let Self { data, .. } = *self;
        let is_lasting = |rows: &Vec<u32>| {
            let attacks = rows.split(|&row| data.classes[row as usize] == 0);
            attacks.map(<[u32]>::len).any(|length| length >= HOLD_ROWS)
        };
        self.is_series()
            && data.by_machine(&Vec::from_iter(0..data.classes.len() as u32)).iter().any(is_lasting)
    }

    /// The model that learns from `rows` beside an `ensemble`, with thresholds from the held-out
    /// rows. Only one that `will_be_used` needs limits, and tails for lost columns.
    pub fn held_out_model(
        &self,
        rows: &[u32],
        ensemble: impl FnOnce() -> Result<Option<Ensemble>, TrainError> + Send,
        will_be_used: bool,
    ) -> Result<Model, TrainError> {
        let classifier = || self.has_attacks().then(|| self.classifier(rows)).transpose();
        let others = || self.threads.join(|| self.guard(rows), classifier);
        let (ensemble, (guard, classifier)) = self.threads.join(ensemble, others);
        let (ensemble, guard, classifier) = (ensemble?, guard?, classifier?);
        let meets_noise = guard.is_some() && self.has_attacks() && !self.is_series();
        let prototypes = meets_noise.then(|| self.prototypes(rows));
        let mut networks = Networks {
            ensemble,
            guard,
            classifier,
            prototypes,
            ..Networks::new(self.bounded(rows))
        };
        if !networks.fits(&self.data.encoder) {
            return Err(TrainError::Failed("the members do not fit the other networks".to_owned()));
        }
        self.allow_for_noise(&mut networks, rows);
        let held_out = self.normal(self.held_out());
        let upset = match self.is_series() {
            true => {
                upsets(&held_out, &self.novelties(&networks, &held_out), self.settings.history())
            }
            false => Vec::new(),
        };
        networks.limits = will_be_used.then(|| self.limits(&upset)).flatten();
        let fold = Fold { networks: &networks, normal: &without(&held_out, &upset) };
        let thresholds = self.thresholds(&[fold], self.weighting(&networks, rows), will_be_used);
        self.model(networks, thresholds)
    }

    pub(super) fn thresholds(
        &self,
        folds: &[Fold],
        weighting: Option<Weighting>,
        lost_columns: bool,
    ) -> Thresholds {
        let Self { set, data, settings, .. } = *self;
        let calibration = Calibration {
            set,
            encoder: &data.encoder,
            cells: &data.cells,
            folds,
            window: settings.window,
            false_alarms: settings.false_alarms,
            lost_columns,
        };
        calibration.run(weighting.as_ref())
    }

    /// The limits that hold for all rows but the `upset` ones, if there is a guard.
    pub(super) fn limits(&self, upset: &[u32]) -> Option<Limits> {
        let Self { data, settings, .. } = *self;
        let rows = without(&Vec::from_iter(0..data.classes.len() as u32), upset);
        // A sensor's range is no wider for the attacks that it has seen.
        let rows = if self.is_series() { self.normal(&rows) } else { rows };
        settings.guard.then(|| Limits {
            ranges: RangeLimit::fit_all(
                &data.encoder,
                &data.cells,
                &rows,
                self.has_attacks() && !self.is_series(),
            ),
            repeats: RepeatLimits::fit(
                &data.encoder,
                &data.cells,
                &self.normal(&rows),
                settings.history(),
            ),
        })
    }

    /// The most numbers that the final model's tensors hold, biases included.
    pub fn weights(&self, positions: &[Position]) -> usize {
        let Self { settings, individual, .. } = *self;
        let nodes = individual.nodes();
        let stack = |depth: usize| nodes * (self.units() + (depth - 1) * nodes + depth);
        let mut weights = 0;
        if self.has_attacks() {
            let head = (nodes + 1) * self.classes();
            weights += stack(individual.layers()) + head + self.layout.inputs();
            weights += settings.members * self.member_weights(positions);
        }
        if settings.guard || settings.members > 0 {
            let depth = if self.has_attacks() { 1 } else { individual.layers() };
            // Each layer has a decoder's biases, and each input a gain.
            weights += stack(depth) + (depth - 1) * nodes + 2 * self.layout.inputs();
            if self.has_attacks() {
                weights += 2 * self.clusters() * (self.layout.inputs() + 1);
            }
        }
        weights + if settings.guard { self.density_weights() } else { 0 }
    }

    pub(super) fn model(
        &self,
        networks: Networks,
        thresholds: Thresholds,
    ) -> Result<Model, TrainError> {
        let data = self.data;
        let description = Description {
            individual: self.individual,
            attack_types: if data.has_attack_types() {
                data.attack_types.clone()
            } else {
                Vec::new()
            },
            encoder: data.encoder.clone(),
            thresholds,
            fixed_baseline: self.has_lasting_attack(),
        };
        Model::new(description, networks).map_err(|error| TrainError::Failed(error.to_string()))
    }
}
