//! Merges the classifier's and the guard's signals into one score.
//!
//! Each signal becomes its surprise, less what its share of the budget costs, and the larger wins.
//! A threshold from clean rows is wrong for noisy ones, so the surprise is measured among normal
//! rows in a like state: two series of strata lead away from the clean state, one along the row's own noise
//! level and one along its share of blanks.

use dbso_network::Cells;
use serde::{Deserialize, Serialize};

use super::Surprise;
use crate::signals::{Scorer, Signals};
use dbso_network::kernels::{Noise, Strip};
use dbso_network::loader::Corruption;

/// Faulty copies of normal rows that set each stratum.
const ROWS_PER_STRATUM: usize = 3072;
const NOISE_STRATA: usize = 6;
const BLANK_STRATA: usize = 3;
/// The noisy strata span standard deviations from 1 down to this, evenly in their logarithm.
const LEAST_DEVIATION: f32 = 0.01;
const MOST_BLANK: f32 = 0.6;
/// All but this share of clean normal rows stand on the clean stratum.
const OFF_CLEAN_STRATUM: f64 = 0.002;
/// The classifier's possible shares of the budget on clean rows. The guard always keeps enough to
/// catch a blatant new attack.
const SHARES: [f32; 2] = [0.5, 0.75];
const BLIND_GUARD_SHARE: f32 = 0.95;
/// From this noise level or share of blanks on, the classifier has `BLIND_GUARD_SHARE`.
const BLINDING_LEVEL: f32 = 0.3;
/// The share of known attacks that may be given up to leave the guard more of the budget.
const TOLERANCE: f64 = 0.005;

/// What each network makes of a row. The larger is its score.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Parts {
    pub classifier: f32,
    pub guard: f32,
}

impl Parts {
    pub fn score(self) -> f32 {
        self.classifier.max(self.guard)
    }

    fn towards(self, other: Self, share: f32) -> Self {
        Self {
            classifier: self.classifier + share * (other.classifier - self.classifier),
            guard: self.guard + share * (other.guard - self.guard),
        }
    }
}

/// The signals of normal rows in one state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stratum {
    /// The noise level or share of blanks at which this stratum alone applies.
    pub at: f32,
    pub classifier: Surprise,
    pub guard: Surprise,
    /// `log10` of the classifier's and the guard's shares of the budget.
    pub offsets: [f32; 2],
}

impl Stratum {
    fn fit(at: f32, normal: &[Signals], classifier_share: f32) -> Self {
        Self {
            at,
            classifier: Surprise::fit(normal.iter().map(|row| row.classifier)),
            guard: Surprise::fit(normal.iter().map(|row| row.guard)),
            offsets: offsets(classifier_share),
        }
    }

    fn parts(&self, row: &Signals) -> Parts {
        Parts {
            classifier: self.classifier.of(row.classifier) + self.offsets[0],
            guard: self.guard.of(row.guard) + self.offsets[1],
        }
    }
}

fn offsets(classifier_share: f32) -> [f32; 2] {
    [classifier_share, 1.0 - classifier_share].map(|share| libm::log10f(share.max(1e-6)))
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Merger {
    /// The classifier's share of the budget on clean rows.
    pub classifier_share: f32,
    /// Applies up to the noise level `clean.at`, and at no blanks.
    pub clean: Stratum,
    pub noisy: Vec<Stratum>,
    pub blank: Vec<Stratum>,
}

impl Merger {
    /// The least share of the budget with which the classifier finds nearly all the known `attacks`
    /// that it would find with most of it. The rest is the guard's, for attacks that nobody knows.
    pub fn choose_share(normal: &[Signals], attacks: &[Signals], budget: f64) -> f32 {
        let threshold = -libm::log10(budget) as f32;
        let stratum = Stratum::fit(0.0, normal, 0.5);
        let found = SHARES.map(|share| {
            let stratum = Stratum { offsets: offsets(share), ..stratum.clone() };
            attacks.iter().filter(|row| stratum.parts(row).score() >= threshold).count()
        });
        let best = found.into_iter().max().unwrap_or(0) as f64;
        let enough = |count: usize| count as f64 >= best - TOLERANCE * attacks.len() as f64;
        SHARES[found.into_iter().position(enough).unwrap_or(0)]
    }

    /// Fits the `normal` rows of `cells`, whose signals are `clean`.
    pub fn fit(
        scorer: &mut Scorer,
        cells: &Cells,
        normal: &[u32],
        clean: &[Signals],
        classifier_share: f32,
    ) -> Self {
        let mut levels: Vec<_> = clean.iter().map(|row| row.noise).collect();
        let off = (OFF_CLEAN_STRATUM * levels.len() as f64) as usize;
        let (_, &mut quiet, _) = levels.select_nth_unstable_by(off, |a, b| b.total_cmp(a));

        let (set, mut noise) = (scorer.set, Noise::new(0, "calibration", &[]));
        let mut copies = |strata: usize, fault: fn(Strip) -> Corruption| {
            let count = strata * ROWS_PER_STRATUM;
            let rows: Vec<_> = (0..count).map(|copy| normal[copy * normal.len() / count]).collect();
            scorer.read_all(cells, &rows, &mut noise, |noise| fault(set.uniform(noise)))
        };
        let noisy = copies(NOISE_STRATA, |draws| Corruption {
            deviation: Some(Strip(draws.0.map(|draw| libm::powf(LEAST_DEVIATION, draw)))),
            blank: None,
        });
        let blank = copies(BLANK_STRATA, |draws| Corruption {
            blank: Some(Strip(draws.0.map(|draw| draw * MOST_BLANK))),
            deviation: None,
        });
        // Faults blind the guard long before the classifier.
        let most = if classifier_share > 0.0 { BLIND_GUARD_SHARE } else { 0.0 };
        let share = |level: f32| {
            classifier_share + (most - classifier_share) * (level / BLINDING_LEVEL).min(1.0)
        };
        Self {
            classifier_share,
            clean: Stratum::fit(quiet, clean, classifier_share),
            noisy: stratify(noisy, |row| row.noise, quiet, share),
            blank: stratify(blank, |row| row.blank, 0.0, share),
        }
    }

    /// What the guard's part would gain on clean rows if it had its largest share of the budget.
    pub fn guard_handicap(&self) -> f32 {
        (offsets(SHARES[0])[1] - self.clean.offsets[1]).max(0.0)
    }

    pub fn is_sound(&self) -> bool {
        let rises = |start: f32, strata: &[Stratum]| {
            [start]
                .into_iter()
                .chain(strata.iter().map(|stratum| stratum.at))
                .is_sorted_by(|a, b| a < b)
        };
        let mut strata = [&self.clean].into_iter().chain(&self.noisy).chain(&self.blank);
        (0.0..1.0).contains(&self.classifier_share)
            && rises(self.clean.at, &self.noisy)
            && rises(0.0, &self.blank)
            && strata.all(|stratum| stratum.classifier.is_sound() && stratum.guard.is_sound())
    }

    pub fn parts(&self, row: &Signals) -> Parts {
        let quiet = || interpolate(&self.blank, row, row.blank, 0.0, || self.clean.parts(row));
        interpolate(&self.noisy, row, row.noise, self.clean.at, quiet)
    }
}

/// Sorts the `rows` whose `level` lies above `foot` into strata of equal size.
fn stratify(
    mut rows: Vec<Signals>,
    level: fn(&Signals) -> f32,
    foot: f32,
    share: impl Fn(f32) -> f32,
) -> Vec<Stratum> {
    rows.retain(|row| level(row) > foot);
    rows.sort_by(|a, b| level(a).total_cmp(&level(b)));
    let count = (rows.len() + ROWS_PER_STRATUM / 2) / ROWS_PER_STRATUM;
    let mut strata: Vec<_> = (0..count)
        .map(|stratum| &rows[stratum * rows.len() / count..(stratum + 1) * rows.len() / count])
        .map(|rows| (level(&rows[rows.len() / 2]), rows))
        .map(|(at, rows)| Stratum::fit(at, rows, share(at)))
        .collect();
    strata.dedup_by_key(|stratum| stratum.at);
    strata
}

/// Blends the two strata around `level`. At `foot` and below, `ground` applies.
fn interpolate(
    strata: &[Stratum],
    row: &Signals,
    level: f32,
    foot: f32,
    ground: impl Fn() -> Parts,
) -> Parts {
    if level <= foot {
        return ground();
    }
    let (below, above) = strata.split_at(strata.partition_point(|stratum| stratum.at <= level));
    let (from, lower) =
        below.last().map_or_else(|| (foot, ground()), |stratum| (stratum.at, stratum.parts(row)));
    above.first().map_or(lower, |stratum| {
        lower.towards(stratum.parts(row), (level - from) / (stratum.at - from))
    })
}
