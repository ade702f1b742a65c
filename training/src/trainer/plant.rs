//! The final model of a series without attacks, by cross-fitting.
//!
//! The rows are cut into stretches, and each is scored by a density of the others. Those scores show
//! the upsets and set the thresholds, and the model then learns from all stretches. So every row both
//! teaches and calibrates, wherever it stands.

use dbso_sdae::Model;
use dbso_sdae::calibration::{Fold, Quantiles};
use dbso_sdae::networks::{Guard, Networks};

use super::upsets::{fence, upsets, without};
use super::{TrainError, Trainer};

/// Few and long, so that their scores show how far the plant drifts.
const FOLDS: usize = 3;

impl Trainer<'_> {
    /// The model that learns from `rows`, which are in order.
    pub fn plant_model(&self, rows: &[u32]) -> Result<Model, TrainError> {
        let stretches = Vec::from_iter(rows.chunks(rows.len().div_ceil(FOLDS)));
        let autoencoder = self.bare_guard(rows)?;
        let cross_fit = |learnt: &[u32]| {
            let fit =
                |fold: usize| self.with_density(&autoencoder, &without(learnt, stretches[fold]));
            self.threads.map(stretches.len(), fit).into_iter().collect::<Result<Vec<_>, _>>()
        };
        let mut guards = cross_fit(rows)?;
        let novelties =
            self.threads.map(guards.len(), |fold| self.novelties(&guards[fold], stretches[fold]));
        let modes = self.files_apart(rows, &novelties);
        let history = self.settings.history();
        let found = stretches
            .iter()
            .zip(&novelties)
            .flat_map(|(rows, novelties)| upsets(rows, novelties, history));
        let upset = without(&Vec::from_iter(found), &modes);
        let learnt = without(rows, &upset);
        if !upset.is_empty() {
            let count = upset.len();
            tracing::info!(
                "{count} rows are in or just after lasting upsets, and are not learnt as normal"
            );
            guards = cross_fit(&learnt)?;
        }

        let limits = self.limits(&upset);
        guards.iter_mut().for_each(|networks| networks.limits.clone_from(&limits));
        let held_out =
            Vec::from_iter(stretches.iter().map(|rows| without(&without(rows, &upset), &modes)));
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

    /// The `rows` of the training files that stand out as a whole, given each stretch's `novelties`.
    /// Such a file was added to teach a further mode, which only it can show. It is no upset, and
    /// its scores say nothing about a model that has learnt it.
    fn files_apart(&self, rows: &[u32], novelties: &[Vec<f32>]) -> Vec<u32> {
        let fence = Quantiles::of_sample(novelties.iter().map(|fold| fence(fold)).collect(), 0.5);
        let file = |row: u32| self.data.file_starts.partition_point(|&start| start <= row);
        let scored = Vec::from_iter(rows.iter().copied().zip(novelties.concat()));
        let is_apart = |file: &&[(u32, f32)]| {
            2 * file.iter().filter(|(_, novelty)| *novelty > fence).count() > file.len()
        };
        let files = scored.chunk_by(|a, b| file(a.0) == file(b.0));
        // The rows after it still have it in their history.
        let with_wake = |file: &[(u32, f32)]| {
            file[0].0..=file[file.len() - 1].0 + self.settings.history() as u32
        };
        let mut apart = Vec::from_iter(files.filter(is_apart).flat_map(with_wake));
        apart.sort_unstable();
        apart
    }
}
