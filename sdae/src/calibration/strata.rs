//! Fits the strata of a [`Merger`] to corrupted copies of normal rows.

use dbso_network::Cells;
use dbso_network::kernels::{Noise, ROWS, Strip};
use dbso_network::loader::Corruption;

use super::{Calibration, Merger, Quantiles, Stratum};
use crate::guard::heaviest_noise;
use crate::scorer::{Scorer, Signals};

const ROWS_PER_STRATUM: usize = 3072;
const NOISE_STRATA: usize = 7;
const BLANK_STRATA: usize = 3;
/// The standard deviations of the noisy copies start here, and lie closer together at this end.
const LEAST_DEVIATION: f32 = 0.005;
/// They end this many of the gauge's standard errors beyond the heaviest noise, since a row whose
/// noise is underrated must not meet a threshold that only lighter noise has set.
const GAUGE_ERRORS: f32 = 2.0;
const MOST_BLANK: f32 = 0.6;
/// All but this share of clean normal rows count as without noise.
const NOISY_SHARE: f64 = 0.002;
/// Shares of that level, at which the gauge misses most and then some of the noisy rows.
const SLIGHT_NOISE: [f32; 2] = [0.5, 0.8];
/// Faults blind the guard long before the classifier, whose share of the budget rises to this
/// at the noise level or share of blanks `BLINDING_LEVEL`.
const BLIND_GUARD_SHARE: f32 = 0.95;
const BLINDING_LEVEL: f32 = 0.3;

/// The noise level up to which a row counts as clean.
fn quiet_level(clean: &[Signals]) -> f32 {
    Quantiles::of_sample(clean.iter().map(|row| row.noise).collect(), NOISY_SHARE)
}

impl Calibration<'_> {
    /// Raises the `clean` signals to what they become under noise that the gauge misses, since the
    /// ensemble and the density notice it all the same.
    pub(super) fn allow_for_slight_noise(&self, scorer: &mut Scorer, clean: &mut [Signals]) {
        let quiet = quiet_level(clean);
        let mut noise = Noise::new(0, "slight noise", &[]);
        for share in SLIGHT_NOISE.into_iter().filter(|_| quiet > 0.0) {
            let corruption =
                Corruption { deviation: Some(Strip([share * quiet; ROWS])), blank: None };
            let copies = scorer.corrupted(self.cells, self.normal, &mut noise, &corruption);
            for (row, copy) in clean.iter_mut().zip(copies).filter(|(_, copy)| copy.noise <= quiet)
            {
                row.clean.odds = row.clean.odds.max(copy.clean.odds);
                row.clean.novelty = row.clean.novelty.max(copy.clean.novelty);
            }
        }
    }

    /// Fits the normal rows, whose signals are `clean`.
    pub(super) fn merger(&self, scorer: &mut Scorer, clean: &[Signals]) -> Merger {
        let Self { cells, normal, classifier_share, .. } = *self;
        let quiet = quiet_level(clean);
        let guard = scorer.networks.guard.as_ref();
        let gauged = guard.map_or(0, |guard| guard.gauge.size(scorer.layout.inputs()));
        let noise_strata = if gauged > 0 { NOISE_STRATA } else { 0 };
        let heaviest = heaviest_noise(gauged, GAUGE_ERRORS);
        let noisy = copies(scorer, cells, normal, noise_strata, |draws| Corruption {
            deviation: Some(draws.map(|draw| LEAST_DEVIATION + heaviest * draw * draw)),
            blank: None,
        });
        let blank = copies(scorer, cells, normal, BLANK_STRATA, |draws| Corruption {
            blank: Some(draws.map(|draw| draw * MOST_BLANK)),
            deviation: None,
        });
        let most =
            if classifier_share > 0.0 { BLIND_GUARD_SHARE.max(classifier_share) } else { 0.0 };
        let share = |level: f32| {
            classifier_share + (most - classifier_share) * (level / BLINDING_LEVEL).min(1.0)
        };
        let budget = self.false_alarms.expect("a guard has a budget");
        // A stratum, and the score that the budget's share of its rows reach.
        let fit = |at: f32, rows: &[Signals], share: f32, is_noisy: bool| {
            let rows =
                Vec::from_iter(rows.iter().map(|row| if is_noisy { row.noisy } else { row.clean }));
            let orders_tails = !is_noisy && 0.0 < classifier_share && classifier_share < 1.0;
            let stratum = Stratum { orders_tails, ..Stratum::fit(at, &rows, share) };
            let scores = rows.into_iter().map(|row| stratum.parts(row).score());
            let reached = Quantiles::of_sample(scores.collect(), budget);
            (stratum, reached)
        };
        let (clean, threshold) = fit(quiet, clean, classifier_share, false);
        let shifted = |(stratum, reached): (Stratum, f32)| {
            // A window's mean depends on the low scores too, which a shift upwards would inflate.
            let most = if self.window > 1 { 0.0 } else { f32::MAX };
            Stratum { shift: (threshold - reached).min(most), ..stratum }
        };
        Merger {
            classifier_share,
            clean,
            noisy: stratify(
                noisy,
                |row| row.noise,
                quiet,
                |at, rows| shifted(fit(at, rows, share(at), true)),
            ),
            blank: stratify(
                blank,
                |row| row.blank,
                0.0,
                |at, rows| shifted(fit(at, rows, share(at), false)),
            ),
        }
    }
}

/// The signals of enough copies for this many `strata`, each corrupted to a uniformly drawn degree.
fn copies(
    scorer: &mut Scorer,
    cells: &Cells,
    normal: &[u32],
    strata: usize,
    corruption: impl Fn(Strip) -> Corruption,
) -> Vec<Signals> {
    let (set, is_series) = (scorer.set, scorer.networks.history() > 0);
    let panels = strata * ROWS_PER_STRATUM / ROWS;
    let mut noise = Noise::new(0, "calibration", &[strata as u64]);
    let copy = |panel: usize| {
        let rows = Vec::from_iter(
            normal.iter().cycle().skip(panel * normal.len() / panels).take(ROWS).copied(),
        );
        // A row's past is in the same state as the row.
        let draws = if is_series {
            Strip([(panel * 37 % panels) as f32 / panels as f32; ROWS])
        } else {
            set.uniform(&mut noise)
        };
        scorer.corrupted(cells, &rows, &mut noise, &corruption(draws))
    };
    (0..panels).flat_map(copy).collect()
}

/// Sorts the `rows` whose `level` lies above `start` into strata of equal size.
///
/// Each stands at its median level, but the first at its lowest: what holds for clean rows would be
/// far too strict for it, and must not be blended in.
fn stratify(
    mut rows: Vec<Signals>,
    level: fn(&Signals) -> f32,
    start: f32,
    fit: impl Fn(f32, &[Signals]) -> Stratum,
) -> Vec<Stratum> {
    rows.retain(|row| level(row) > start);
    rows.sort_by(|a, b| level(a).total_cmp(&level(b)));
    let count = (rows.len() + ROWS_PER_STRATUM / 2) / ROWS_PER_STRATUM;
    let stratum = |index: usize| {
        let rows = &rows[index * rows.len() / count..(index + 1) * rows.len() / count];
        fit(level(&rows[if index == 0 { 0 } else { rows.len() / 2 }]), rows)
    };
    let mut strata = Vec::from_iter((0..count).map(stratum));
    strata.dedup_by_key(|stratum| stratum.at);
    strata
}
