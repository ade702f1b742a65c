//! The final model of a series without attacks, by cross-fitting.
//!
//! The rows are dealt to folds, and each is scored by a density of the others. Those scores show the
//! modes and the upsets and set the thresholds, and the model then learns from all folds. So every row both
//! teaches and calibrates, wherever it stands.

use std::collections::BTreeSet;

use dbso_sdae::Model;
use dbso_sdae::calibration::Fold;
use dbso_sdae::networks::{Guard, Networks};
use dbso_sdae::rows::runs;

use super::modes::{deal, lone_modes};
use super::upsets::{upsets, without};
use super::{TrainError, Trainer};

impl Trainer<'_> {
    /// The model that learns from `rows`, which are in order.
    pub fn plant_model(&self, rows: &[u32]) -> Result<Model, TrainError> {
        let autoencoder = self.bare_guard(rows)?;
        let cross_fit = |folds: &[Vec<u32>], learnt: &[u32]| {
            let fit = |fold: usize| self.with_density(&autoencoder, &without(learnt, &folds[fold]));
            self.threads.map(folds.len(), fit).into_iter().collect::<Result<Vec<_>, _>>()
        };
        let held_out_novelties = |folds: &[Vec<u32>], guards: &[Networks]| {
            self.threads.map(folds.len(), |fold| self.novelties(&guards[fold], &folds[fold]))
        };
        let mut folds = deal(rows, &[]);
        let mut guards = cross_fit(&folds, rows)?;
        let mut novelties = held_out_novelties(&folds, &guards);
        let history = self.settings.history();
        let find_upsets = |folds: &[Vec<u32>], novelties: &[Vec<f32>]| {
            let found =
                folds.iter().zip(novelties).flat_map(|(rows, it)| upsets(rows, it, history));
            Vec::from_iter(BTreeSet::from_iter(found))
        };
        let mut modes = lone_modes(rows, &novelties, &self.data.file_starts, history);
        let upset = without(&find_upsets(&folds, &novelties), &modes);
        let change = self.lasting_change(&upset, rows);
        let stops = self.stops(&without(&upset, change), rows);
        modes.extend(change.iter().chain(&stops));
        modes.sort_unstable();
        if !modes.is_empty() {
            let spans =
                runs(&modes).map(|run| format!("{} to {}", run[0] + 1, run[run.len() - 1] + 1));
            tracing::warn!(
                "rows {} are unlike the others, but are learnt as a further mode; if they are a fault, \
                 leave them out with --where",
                Vec::from_iter(spans).join(", ")
            );
            folds = deal(rows, &modes);
            guards = cross_fit(&folds, rows)?;
            novelties = held_out_novelties(&folds, &guards);
        }

        let upset = without(&find_upsets(&folds, &novelties), &modes);
        let learnt = without(rows, &upset);
        if !upset.is_empty() {
            let count = upset.len();
            tracing::info!(
                "{count} rows are in or just after lasting upsets, and are not learnt as normal"
            );
            guards = cross_fit(&folds, &learnt)?;
        }

        let limits = self.limits(&upset);
        guards.iter_mut().for_each(|networks| networks.limits.clone_from(&limits));
        // A stop's start and end would use up the budget.
        let held_out = folds.iter().map(|rows| without(&without(rows, &upset), &stops));
        let held_out = Vec::from_iter(held_out);
        let folds =
            guards.iter().zip(&held_out).map(|(networks, normal)| Fold { networks, normal });
        let folds = Vec::from_iter(folds.filter(|fold| !fold.normal.is_empty()));
        let (networks, thresholds) = self.threads.join(
            || self.with_density(&autoencoder, &learnt),
            || self.thresholds(&folds, &learnt, true),
        );
        self.model(Networks { limits, ..networks? }, thresholds)
    }

    /// The `autoencoder` with a density of `rows`.
    fn with_density(&self, autoencoder: &Guard, rows: &[u32]) -> Result<Networks, TrainError> {
        let guard =
            Guard { density: Some(self.density(autoencoder, rows)?), ..autoencoder.clone() };
        Ok(Networks { guard: Some(guard), ..Networks::new(self.bounded(rows)) })
    }

    /// The values of the density, which is the first term without attacks.
    pub(super) fn novelties(&self, networks: &Networks, rows: &[u32]) -> Vec<f32> {
        self.scorer(networks)
            .clean(&self.data.cells, rows)
            .iter()
            .map(|row| row.values[0])
            .collect()
    }
}
