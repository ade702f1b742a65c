//! Puts a detector together from its parts, and calibrates it.

use dbso_network::embedding::Position;

use super::episodes::without_episodes;
use super::{TrainError, Trainer};
use dbso_sdae::calibration::{Calibration, Thresholds};
use dbso_sdae::limits::Limits;
use dbso_sdae::model::{Description, Model};
use dbso_sdae::networks::Networks;
use dbso_sdae::scorer::Scorer;

impl Trainer<'_> {
    /// Whether the calibration rows are the end of a series without attacks.
    pub fn is_plant(&self) -> bool {
        !self.has_attacks() && self.settings.history() > 0
    }

    /// The thresholds of `networks`, which have not seen the calibration rows, without limits. Only
    /// a model that will be used needs to allow for `lost_columns`.
    pub fn thresholds(&self, networks: &Networks, lost_columns: bool) -> Thresholds {
        let Self { data, settings, .. } = *self;
        let split = &data.split;
        let held_out =
            if split.calibration.is_empty() { &split.validation } else { &split.calibration };
        let held_out = self.trusted(networks, held_out);
        let guard_share = if !self.has_attacks() {
            1.0
        } else if settings.guard {
            settings.guard_share
        } else {
            0.0
        };
        let calibration = Calibration {
            encoder: &data.encoder,
            cells: &data.cells,
            normal: &held_out,
            window: settings.window,
            false_alarms: settings.false_alarms,
            classifier_share: 1.0 - guard_share as f32,
            follows_training: self.is_plant(),
            lost_columns,
        };
        calibration.run(&mut Scorer::new(self.set, networks, self.layout))
    }

    /// Those of `rows` that are normal. A plant's are only declared so, and those in which the
    /// `networks` see an attack are left out.
    pub fn trusted(&self, networks: &Networks, rows: &[u32]) -> Vec<u32> {
        if !self.is_plant() {
            return self.normal(rows);
        }
        let signals = Scorer::new(self.set, networks, self.layout).clean(&self.data.cells, rows);
        without_episodes(rows, &signals, self.settings.history())
    }

    /// The limits that hold for all normal rows, if there is a guard.
    pub fn limits(&self) -> Option<Limits> {
        let Self { data, settings, .. } = *self;
        let normal = self.normal(&Vec::from_iter(0..data.classes.len() as u32));
        let fit = || {
            Limits::fit(
                &data.encoder,
                &data.cells,
                &normal,
                !self.has_attacks(),
                settings.history(),
            )
        };
        settings.guard.then(fit)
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
        }
        weights + if settings.guard { self.density_weights() } else { 0 }
    }

    pub fn model(&self, networks: Networks, thresholds: Thresholds) -> Result<Model, TrainError> {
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
        };
        Model::new(description, networks).map_err(|error| TrainError::Failed(error.to_string()))
    }
}
