//! The final model of a series, by cross-fitting.
//!
//! The rows are dealt to folds, and each is scored by networks of the others. Those scores show the
//! modes and the upsets and set the thresholds, and the model then learns from all folds. So every row both
//! teaches and calibrates, wherever it stands.

use std::collections::BTreeSet;

use dbso_sdae::Model;
use dbso_sdae::calibration::Fold;
use dbso_sdae::networks::{Guard, Networks};
use dbso_sdae::terms::density::DensityTerm;
use dbso_sdae::terms::votes::ensemble::Ensemble;

use super::modes::{deal, lone_modes};
use super::upsets::{upsets, without};
use super::{TrainError, Trainer};

/// The normal rows in folds, each with a guard that has not learnt it.
struct CrossFit {
    folds: Vec<Vec<u32>>,
    guards: Vec<Networks>,
    /// Rows that are not learnt, and further ones that set no threshold.
    upset: Vec<u32>,
    stops: Vec<u32>,
}

impl Trainer<'_> {
    /// The model that learns from `rows`, which are in order, beside an `ensemble`.
    pub fn series_model(
        &self,
        rows: &[u32],
        ensemble: impl FnOnce() -> Result<Option<Ensemble>, TrainError> + Send,
    ) -> Result<Model, TrainError> {
        let (autoencoder, normal) = (self.bare_guard(rows)?, self.normal(rows));
        let (fitted, ensemble) =
            self.threads.join(|| self.cross_fit(&autoencoder, &normal), ensemble);
        let CrossFit { folds, mut guards, upset, stops } = fitted?;
        let learnt = without(rows, &upset);
        let mut networks =
            Networks { ensemble: ensemble?, ..self.with_density(&autoencoder, &learnt)? };
        networks.limits = self.limits(&upset);
        guards.iter_mut().for_each(|guard| guard.limits.clone_from(&networks.limits));
        // A stop's start and end would use up the budget.
        let held_out =
            Vec::from_iter(folds.iter().map(|rows| without(&without(rows, &upset), &stops)));
        let unseen_attacks = self.add_votes(&mut networks, &mut guards, &folds, &learnt)?;

        let folds =
            guards.iter().zip(&held_out).map(|(networks, normal)| Fold { networks, normal });
        let (folds, unseen_attacks): (Vec<_>, Vec<_>) =
            folds.zip(unseen_attacks).filter(|(fold, _)| !fold.normal.is_empty()).unzip();
        let mut weighting = self.weighting(folds[0].networks, &learnt);
        weighting
            .iter_mut()
            .for_each(|it| it.clean.bias += self.log_odds_of_votes(&folds, &unseen_attacks));
        let thresholds = self.thresholds(&folds, weighting, true);
        if self.has_lasting_attack() {
            tracing::info!("attacks last long here, so no lasting change will become the baseline");
        }
        self.model(networks, thresholds)
    }

    fn cross_fit(&self, autoencoder: &Guard, rows: &[u32]) -> Result<CrossFit, TrainError> {
        let history = self.settings.history();
        let fit = |folds: &[Vec<u32>], learnt: &[u32]| {
            let fit = |fold: usize| self.with_density(autoencoder, &without(learnt, &folds[fold]));
            self.threads.map(folds.len(), fit).into_iter().collect::<Result<Vec<_>, _>>()
        };
        let held_out_novelties = |folds: &[Vec<u32>], guards: &[Networks]| {
            self.threads.map(folds.len(), |fold| self.novelties(&guards[fold], &folds[fold]))
        };
        let find_upsets = |folds: &[Vec<u32>], novelties: &[Vec<f32>]| {
            let found =
                folds.iter().zip(novelties).flat_map(|(rows, it)| upsets(rows, it, history));
            Vec::from_iter(BTreeSet::from_iter(found))
        };
        let mut folds = deal(rows, &[]);
        let mut guards = fit(&folds, rows)?;
        let novelties = held_out_novelties(&folds, &guards);
        let mut modes = lone_modes(rows, &novelties, &self.data.file_starts, history);
        let mut upset = without(&find_upsets(&folds, &novelties), &modes);
        let changes = self.lasting_changes(&upset, rows);
        let stops = self.stops(&without(&upset, &changes), rows);
        modes.extend(changes.iter().chain(&stops));
        modes.sort_unstable();
        if !modes.is_empty() {
            tracing::warn!(
                "these stretches are unlike the others, but are learnt as a further mode: {}; if they \
                 are a fault, leave them out with --where",
                self.data.describe(&modes)
            );
            folds = deal(rows, &modes);
            guards = fit(&folds, rows)?;
            upset = without(&find_upsets(&folds, &held_out_novelties(&folds, &guards)), &modes);
        }
        if !upset.is_empty() {
            tracing::info!(
                "{} rows are in or just after lasting upsets, and are not learnt as normal: {}",
                upset.len(),
                self.data.describe(&upset)
            );
            guards = fit(&folds, &without(rows, &upset))?;
        }
        Ok(CrossFit { folds, guards, upset, stops })
    }

    /// The `autoencoder` with a density of the normal ones among `rows`.
    fn with_density(&self, autoencoder: &Guard, rows: &[u32]) -> Result<Networks, TrainError> {
        let density = Some(self.density(autoencoder, &self.normal(rows))?);
        let guard = Guard { density, ..autoencoder.clone() };
        Ok(Networks { guard: Some(guard), ..Networks::new(self.bounded(rows)) })
    }

    /// The values of the density.
    pub(super) fn novelties(&self, networks: &Networks, rows: &[u32]) -> Vec<f32> {
        let mut scorer = self.scorer(networks);
        let term = scorer.names().iter().position(|&name| name == DensityTerm::NAME);
        let signals = scorer.clean(&self.data.cells, rows);
        signals.iter().map(|row| term.map_or(0.0, |term| row.values[term])).collect()
    }
}
