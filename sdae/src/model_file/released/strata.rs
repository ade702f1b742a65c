//! Tabulates the strata in which formats 1 and 2 store their score. The constants here are those of
//! the formats.
//!
//! A stratum gives the classifier and the guard a part each, of which the larger is the score. A row
//! gets a blend of the two strata around its noise level or its share of blanks.

use std::f32::consts::LOG10_2;

use serde::Deserialize;

use crate::score::{Band, Merger, Score, State, Table, Weights};
use crate::terms::Kind;
use crate::terms::density::DensityTerm;
use crate::terms::reconstruction::ReconstructionTerm;
use crate::terms::votes::classifier::ClassifierTerm;
use crate::terms::votes::ensemble::EnsembleTerm;

/// The bands into which the way from one stratum to the next is cut.
const BANDS_PER_STRATUM: usize = 8;

#[derive(Deserialize)]
pub struct Strata {
    classifier_share: f32,
    clean: Stratum,
    noisy: Vec<Stratum>,
    blank: Vec<Stratum>,
}

#[derive(Deserialize)]
struct Stratum {
    at: f32,
    /// The signals that a half, a quarter and so on of the normal rows reach.
    classifier: [f32; 10],
    guard: [f32; 10],
    offsets: [f32; 2],
    #[serde(default)]
    orders_tails: bool,
    #[serde(default)]
    shift: f32,
}

/// What comes off the score for each blank column.
#[derive(Default, Deserialize)]
pub struct Allowances {
    with_others: Vec<f32>,
    alone: Vec<f32>,
}

/// What the strata are tabulated for.
pub struct Conversion {
    pub names: Vec<&'static str>,
    pub kinds: Vec<Kind>,
    pub columns: usize,
    /// The residuals of the noise gauge.
    pub gauged: usize,
    pub breach_score: f32,
    pub allowances: Allowances,
}

/// A stratum, or a blend of two.
struct Parts {
    /// The classifier's and the guard's.
    tables: [Table; 2],
    shift: f32,
    weaker_share: f32,
}

impl Strata {
    pub fn quiet(&self) -> f32 {
        self.clean.at
    }
}

impl Stratum {
    fn parts(&self) -> Parts {
        let classifier = surprise(&self.classifier).map(|[odds, surprise]| {
            let part = surprise + self.offsets[0];
            let lifted = part.max((2.3 + 0.26 * odds).min(part + 1.0));
            [odds, if self.orders_tails { lifted } else { part }]
        });
        let guard = surprise(&self.guard).map(|[novelty, surprise]| {
            let part = surprise + self.offsets[1];
            let levelled = part.min(2.8) + 0.15 * libm::log1pf((part - 2.8).max(0.0) / 0.15);
            [novelty, if self.orders_tails { levelled } else { part }]
        });
        let tables = [Table::through(classifier), Table::through(guard)];
        Parts { tables, shift: self.shift, weaker_share: if self.orders_tails { 0.2 } else { 0.0 } }
    }
}

/// Points on the line through the `knots`, and on its tail, which bends like a square root.
fn surprise(knots: &[f32; 10]) -> impl Iterator<Item = [f32; 2]> {
    let within = (0..9 * 8).map(|eighth| {
        let (knot, share) = (eighth / 8, (eighth % 8) as f32 / 8.0);
        [knots[knot] + share * (knots[knot + 1] - knots[knot]), eighth as f32 / 8.0]
    });
    let rises = (0..=24_u8).map(|point| f32::from(point) / 4.62).map(|root| root * root * root);
    let step = (knots[9] - knots[6]) / 3.0;
    let beyond = rises.map(move |rise| [knots[9] + step * (rise + rise * rise / 2.0), 9.0 + rise]);
    within.chain(beyond).map(|[signal, halvings]| [signal, halvings * LOG10_2])
}

/// The parts at a `level` among the `strata`, each of which comes with its own level.
fn blend(strata: &[(f32, &Stratum)], level: f32) -> Parts {
    let next = strata.partition_point(|&(at, _)| at <= level);
    let [(from, lower), (to, upper)] =
        [next.saturating_sub(1), next.min(strata.len() - 1)].map(|at| strata[at]);
    let share = if to > from { (level - from) / (to - from) } else { 0.0 };
    let (lower, upper) = (lower.parts(), upper.parts());
    let between = |lower: f32, upper: f32| lower + share * (upper - lower);
    let tables = [0, 1].map(|part| {
        let (lower, upper) = (&lower.tables[part], &upper.tables[part]);
        let mut xs = Vec::from_iter(lower.knots().iter().chain(upper.knots()).map(|knot| knot[0]));
        xs.sort_by(f32::total_cmp);
        Table::through(xs.into_iter().map(|x| [x, between(lower.at(x), upper.at(x))]))
    });
    Parts { tables, shift: between(lower.shift, upper.shift), ..lower }
}

/// The bands between the `strata` and one beyond, each with its start and its middle.
fn bands(strata: &[(f32, &Stratum)]) -> Vec<[f32; 2]> {
    let between = strata.windows(2).flat_map(|pair| {
        let width = (pair[1].0 - pair[0].0) / BANDS_PER_STRATUM as f32;
        (0..BANDS_PER_STRATUM)
            .map(move |band| [0.0, 0.5].map(|at| pair[0].0 + (band as f32 + at) * width))
    });
    between.chain(strata.last().map(|&(at, _)| [at; 2])).collect()
}

impl Conversion {
    /// `None` unless the `strata` are sound.
    pub fn score(&self, strata: &Strata) -> Option<Score> {
        let Strata { classifier_share, clean, noisy, blank } = strata;
        let series = |start: f32, strata| {
            let later = <[Stratum]>::iter(strata).map(|stratum| (stratum.at, stratum));
            Some(Vec::from_iter([(start, clean)].into_iter().chain(later)))
                .filter(|series| series.is_sorted_by(|a, b| a.0 < b.0))
        };
        let (noisy, blank) = (series(clean.at, noisy)?, series(0.0, blank)?);
        let has_guard = *classifier_share < 1.0;
        let state = |parts: Parts, noise: Option<f32>, allowance: f32| State {
            tail: shifted(parts.shift - allowance),
            merger: self.merger(parts, noise, *classifier_share),
        };

        // Format 2 judges noisy rows by other signals than clean ones, so those do not blend.
        let is_apart =
            [EnsembleTerm::NAME, DensityTerm::NAME].iter().any(|it| self.names.contains(it));
        let blended = if is_apart && noisy.len() > 1 { &noisy[1..] } else { &noisy[..] };
        let most_noise = match *classifier_share {
            0.0 => (2.0 * clean.at).clamp(0.05, 0.5),
            _ if has_guard => 0.85 * (1.0 + 3.0 * 1.17 / (self.gauged as f32).sqrt()),
            _ => f32::MAX,
        };
        let levels = bands(&noisy).into_iter().filter(|&[above, _]| above < most_noise);
        let mut noisy = Vec::from_iter(levels.map(|[above, level]| Band {
            above,
            state: state(blend(blended, level), Some(level), 0.0),
        }));
        if let Some(last) = noisy.last().filter(|_| has_guard) {
            let tail = Table::constant(self.breach_score);
            noisy.push(Band { above: most_noise, state: State { tail, ..last.state.clone() } });
        }
        noisy.retain(|_| self.gauged > 0);
        noisy.dedup_by(|later, earlier| later.above <= earlier.above);

        let Allowances { with_others, alone } = &self.allowances;
        let usual = with_others.iter().sum::<f32>() / with_others.len().max(1) as f32;
        let mut counts = Vec::from_iter(
            bands(&blank).into_iter().map(|[above, _]| (above * self.columns as f32).floor()),
        );
        counts.dedup();
        let blank = counts.iter().enumerate().map(|(index, &above)| {
            let most = counts.get(index + 1).copied().unwrap_or(above + 1.0);
            let share = (above + 1.0 + most) / 2.0 / self.columns as f32;
            Band { above, state: state(blend(&blank, share), None, usual) }
        });
        Some(Score {
            terms: self.names.iter().map(|&name| name.to_owned()).collect(),
            clean: state(clean.parts(), None, 0.0),
            noisy,
            blank: blank.collect(),
            lost: alone.iter().map(|&allowance| shifted(-allowance)).collect(),
        })
    }

    /// For rows with or without `noise`.
    fn merger(&self, parts: Parts, noise: Option<f32>, classifier_share: f32) -> Merger {
        let has_guard = classifier_share < 1.0;
        let Parts { tables: [known, novel], weaker_share, .. } = parts;
        let has = |name| self.names.contains(&name);
        let say = noise.map_or(1.0, |level| 0.5 * (1.0 - level / 0.25).max(0.0));
        let ensemble = if has(EnsembleTerm::NAME) { say } else { 0.0 };
        let by_density = has(DensityTerm::NAME) && noise.is_none();
        let guard = if by_density { DensityTerm::NAME } else { ReconstructionTerm::NAME };
        let breach = Table::through([[0.0, -4.0], [1e-6, self.breach_score]]);
        let term = |(&name, kind)| match (name, kind) {
            (EnsembleTerm::NAME, _) => (ensemble, None),
            (ClassifierTerm::NAME, _) => (1.0 - ensemble, None),
            (_, &Kind::Limit) => (1.0, Some(breach.clone())),
            _ if name == guard && has_guard => (0.5, Some(novel.clone())),
            _ => (0.0, None),
        };
        let (terms, tables) = self.names.iter().zip(&self.kinds).map(term).unzip();
        let known = has(ClassifierTerm::NAME).then_some(known);
        // Only a later calibration uses the bias.
        let share = classifier_share.clamp(0.01, 0.99);
        Merger {
            weights: Weights { terms, bias: libm::logf(share / (1.0 - share)) },
            known,
            tables,
            weaker_share: Some(weaker_share),
        }
    }
}

/// A threshold lies just above a score, which many rows may share. They stay below it despite rounding.
fn shifted(shift: f32) -> Table {
    Table::line(1.0, shift - 2e-5)
}
