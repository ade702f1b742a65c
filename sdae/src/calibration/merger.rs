//! Merges the classifier's and the guard's signals into one score.
//!
//! Each signal becomes its surprise, less what its share of the budget costs, and the larger wins.
//! A threshold from clean rows is wrong for noisy ones, so the surprise is measured among normal
//! rows in a like state. Two series of strata lead away from the clean state, one along the row's
//! own noise level and one along its share of blanks.

use serde::{Deserialize, Serialize};

use super::Surprise;
use crate::scorer::{Signal, Signals};

/// The offset of a signal without a share, which no surprise makes up for.
const SILENCED: f32 = -100.0;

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

    pub fn raised(self, by: f32) -> Self {
        Self { classifier: self.classifier + by, guard: self.guard + by }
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
    /// Whether the parts are adjusted as [`tails`] says.
    #[serde(default)]
    pub orders_tails: bool,
    /// Added to both parts, so that this stratum reaches the threshold as often as the clean one.
    #[serde(default)]
    pub shift: f32,
}

/// Orders the two parts where the calibration rows run out.
///
/// The rarest normal rows are very novel, but the classifier is seldom wrong when it is sure. So
/// the guard's part levels off, and the classifier's rises with its odds. Where known attacks are
/// hard to tell from normal rows, that also gives the classifier more of the budget.
pub mod tails {
    use super::Parts;

    /// The classifier's part is lifted to this, plus `PER_LOG_ODDS` times its log-odds.
    pub const EVEN_ODDS: f32 = 2.3;
    pub const PER_LOG_ODDS: f32 = 0.26;
    /// It is lifted by no more than this. A long training makes a classifier sure of its mistakes
    /// too, and those would push out every attack that only the guard sees.
    pub const MOST_LIFT: f32 = 1.0;
    /// Above this the guard's part grows only like a logarithm, on the scale `SOFTNESS`.
    pub const GUARD_CEILING: f32 = 2.8;
    pub const SOFTNESS: f32 = 0.15;
    /// Both parts gain this share of the smaller, so a row that both find odd comes first.
    pub const AGREEMENT: f32 = 0.2;

    pub(super) fn order(Parts { classifier, guard }: Parts, log_odds: f32) -> Parts {
        let classifier =
            classifier.max((EVEN_ODDS + PER_LOG_ODDS * log_odds).min(classifier + MOST_LIFT));
        let guard = match guard - GUARD_CEILING {
            above if above > 0.0 => GUARD_CEILING + SOFTNESS * libm::log1pf(above / SOFTNESS),
            _ => guard,
        };
        Parts { classifier, guard }.raised(AGREEMENT * classifier.min(guard))
    }
}

impl Stratum {
    pub fn fit(at: f32, normal: &[Signal], classifier_share: f32) -> Self {
        let offset = |share: f32| if share > 0.0 { libm::log10f(share) } else { SILENCED };
        Self {
            at,
            classifier: Surprise::fit(normal.iter().map(|row| row.odds)),
            guard: Surprise::fit(normal.iter().map(|row| row.novelty)),
            offsets: [classifier_share, 1.0 - classifier_share].map(offset),
            orders_tails: false,
            shift: 0.0,
        }
    }

    pub(super) fn parts(&self, Signal { odds, novelty }: Signal) -> Parts {
        let parts = Parts {
            classifier: self.classifier.of(odds) + self.offsets[0],
            guard: self.guard.of(novelty) + self.offsets[1],
        };
        if self.orders_tails { tails::order(parts, odds) } else { parts }.raised(self.shift)
    }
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
    pub fn is_sound(&self) -> bool {
        let rises = |start: f32, strata: &[Stratum]| {
            let levels = strata.iter().map(|stratum| stratum.at);
            [start].into_iter().chain(levels).is_sorted_by(|a, b| a < b)
        };
        let mut strata = [&self.clean].into_iter().chain(&self.noisy).chain(&self.blank);
        (0.0..=1.0).contains(&self.classifier_share)
            && rises(self.clean.at, &self.noisy)
            && rises(0.0, &self.blank)
            && strata.all(|stratum| stratum.classifier.is_sound() && stratum.guard.is_sound())
    }

    pub fn parts(&self, row: &Signals) -> Parts {
        let clean = |stratum: &Stratum| stratum.parts(row.clean);
        let noisy = |stratum: &Stratum| stratum.parts(row.noisy);
        let quiet = || interpolate(&self.blank, clean, row.blank, 0.0, || clean(&self.clean));
        interpolate(&self.noisy, noisy, row.noise, self.clean.at, quiet)
    }
}

/// Blends the `parts` in the two strata around `level`. Up to the level `start`, `base` applies.
fn interpolate(
    strata: &[Stratum],
    parts: impl Fn(&Stratum) -> Parts,
    level: f32,
    start: f32,
    base: impl Fn() -> Parts,
) -> Parts {
    if level <= start {
        return base();
    }
    let (below, above) = strata.split_at(strata.partition_point(|stratum| stratum.at <= level));
    let (from, lower) =
        below.last().map_or_else(|| (start, base()), |stratum| (stratum.at, parts(stratum)));
    above.first().map_or(lower, |stratum| {
        lower.towards(parts(stratum), (level - from) / (stratum.at - from))
    })
}
