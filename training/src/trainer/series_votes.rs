//! The votes of a labelled series, and how far they are trusted beside its guard.
//!
//! Neighbouring rows are near copies, so only a stretch that a classifier has not seen shows whether it
//! has learnt attacks or just their dates.

use dbso_sdae::calibration::{Fold, Tail, surprise};
use dbso_sdae::networks::Networks;
use dbso_sdae::score::Signals;
use dbso_sdae::terms::density::DensityTerm;

use super::upsets::without;
use super::{TrainError, Trainer};

/// Rounds of expectation-maximisation for the votes' share.
const ROUNDS: usize = 32;
/// Neither the votes nor the guard get less than this share, since later attacks may be of either sort.
const LEAST_SHARE: f64 = 0.2;

impl Trainer<'_> {
    /// Gives the `whole` networks, which learn from `rows`, their classifier. Gives each of the `guards`
    /// the same, but with a leading vote that has not seen its one of the `folds`. Returns the attacks
    /// that each has not seen.
    pub(super) fn add_votes(
        &self,
        whole: &mut Networks,
        guards: &mut [Networks],
        folds: &[Vec<u32>],
        rows: &[u32],
    ) -> Result<Vec<Vec<u32>>, TrainError> {
        if !self.has_attacks() {
            return Ok(vec![Vec::new(); folds.len()]);
        }
        let attacks = self.attacks(rows);
        // An attack goes with the normal row before it, and so stays whole.
        let fold_of = |row: u32| {
            (0..folds.len()).max_by_key(|&fold| {
                folds[fold][..folds[fold].partition_point(|&it| it < row)].last()
            })
        };
        let unseen = Vec::from_iter((0..folds.len()).map(|fold| {
            let own =
                Vec::from_iter(attacks.iter().copied().filter(|&row| fold_of(row) == Some(fold)));
            if own.len() < attacks.len() { own } else { Vec::new() }
        }));
        let others = |fold: usize| without(&without(rows, &folds[fold]), &unseen[fold]);
        let fold_votes = |fold: usize| match &whole.ensemble {
            Some(ensemble) => {
                let mut ensemble = ensemble.clone();
                ensemble.members =
                    vec![self.member(&ensemble.positions, &others(fold), fold, &|_| ())?];
                Ok((Some(ensemble), None))
            }
            None => Ok((None, Some(self.classifier(&others(fold))?))),
        };
        let (classifier, votes) = self
            .threads
            .join(|| self.classifier(rows), || self.threads.map(folds.len(), fold_votes));
        whole.classifier = Some(classifier?);
        if !whole.fits(&self.data.encoder) {
            return Err(TrainError::Failed("the members do not fit the other networks".to_owned()));
        }
        for (networks, votes) in guards.iter_mut().zip(votes) {
            let (ensemble, classifier) = votes.map_err(|error: TrainError| error)?;
            let (classifier, guard) =
                (classifier.or_else(|| whole.classifier.clone()), networks.guard.take());
            *networks = Networks { ensemble, classifier, guard, ..whole.clone() };
        }
        Ok(unseen)
    }

    /// The natural logarithm of the weight of the votes' surprise beside the guard's, given the `attacks`
    /// that each of the `folds` has not seen.
    ///
    /// Each attack is taken to show in one of the two, where its tail probability has a density in
    /// proportion to `p^−½`. The odds between them are fitted, and squared since surprises count whole.
    pub(super) fn log_odds_of_votes(&self, folds: &[Fold], attacks: &[Vec<u32>]) -> f32 {
        if attacks.iter().all(Vec::is_empty) {
            return 0.0;
        }
        let (mut normal_rows, mut attack_rows) = (Vec::new(), Vec::new());
        for (fold, attacks) in folds.iter().zip(attacks) {
            let mut scorer = self.scorer(fold.networks);
            normal_rows.extend(scorer.clean(&self.data.cells, fold.normal));
            attack_rows.extend(scorer.clean(&self.data.cells, attacks));
        }
        let names = self.scorer(folds[0].networks).names();
        let density = names
            .iter()
            .position(|&name| name == DensityTerm::NAME)
            .expect("a series has a density");
        let likelihoods =
            [(0, Tail::Exponential), (density, Tail::Pareto(0.0))].map(|(term, tail)| {
                let value = |row: &Signals| row.values[term];
                let table = surprise(normal_rows.iter().map(value), tail);
                Vec::from_iter(
                    attack_rows
                        .iter()
                        .map(|row| libm::exp10(0.5 * f64::from(table.at(value(row))))),
                )
            });
        let mut share = 0.5;
        for _ in 0..ROUNDS {
            let pairs = likelihoods[0].iter().zip(&likelihoods[1]);
            let total: f64 = pairs
                .map(|(votes, guard)| share * votes / (share * votes + (1.0 - share) * guard))
                .sum();
            share = total / attack_rows.len() as f64;
        }
        let share = share.clamp(LEAST_SHARE, 1.0 - LEAST_SHARE);
        2.0 * libm::log(share / (1.0 - share)) as f32
    }
}
