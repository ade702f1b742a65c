//! `T = α·AC_noise + η·AC_0`, on the validation rows.

use dbso_common::Scores;
use dbso_common::settings::TrialSettings;
use dbso_data::TrainingData;
use dbso_network::kernels::{InstructionSet, Noise, ROWS, Strip};
use dbso_network::loader::Corruption;

use crate::sensor_faults::with_faults;
use dbso_evaluation::{AlertCounts, Count};
use dbso_sdae::Model;
use dbso_sdae::calibration::Quantiles;
use dbso_sdae::score::Signals;
use dbso_sdae::terms::density::DensityTerm;

/// Attack types with fewer validation rows are pooled.
const LEAST_TYPE_ROWS: u64 = 20;
/// Detection is measured at these shares of the budget, since users often lower it.
const BUDGET_SHARES: [f64; 3] = [0.1, 1.0 / 3.0, 1.0];
/// For flows without attacks, at these multiples too. A few odd validation rows decide the lowest
/// thresholds, and a search would otherwise fit the guard to those rows.
const LOOSE_BUDGETS: [f64; 2] = [3.0, 10.0];
/// The parts of a weighted `AC_0`: detection over all attack rows, over attack types, and over types
/// by the guard alone. The guard never sees an attack, so it is the best sign of how unknown ones
/// fare. The last two rest on the few rows of rare types, and so weigh less.
const ROWS_WEIGHT: f64 = 0.6;
const TYPES_WEIGHT: f64 = 0.2;
const GUARD_WEIGHT: f64 = 0.2;
/// The budget of a model that has none.
const USUAL_BUDGET: f64 = 0.03;
/// Without attacks or in a series, the noise has this share of `Q` as its variance. All of it would bury any
/// fault, and leave every individual at chance.
const SENSOR_NOISE_SHARE: f64 = 0.001;

pub fn score(
    set: InstructionSet,
    model: &Model,
    data: &TrainingData,
    settings: &TrialSettings,
) -> Scores {
    let (validation, fitness) = (&data.split.validation, &settings.fitness);
    let (mut scorer, judge) = (model.scorer(set), model.scorer(set));
    let density = scorer.names().iter().position(|&name| name == DensityTerm::NAME);
    let scores = |rows: &[Signals]| model.smoother().all(rows.iter().map(|row| judge.score(row)));
    let novelties = |rows: &[Signals]| {
        model.smoother().all(rows.iter().map(|row| density.map_or(0.0, |term| row.values[term])))
    };
    let mut signals = |cells, rows: &[u32], variance: f64| {
        let corruption =
            Corruption { deviation: Some(Strip([variance.sqrt() as f32; ROWS])), blank: None };
        let mut noise = Noise::new(settings.seed, "fitness", &[]);
        [scorer.clean(cells, rows), scorer.corrupted(cells, rows, &mut noise, &corruption)]
    };

    if data.attack_types.is_empty() {
        let loose = if model.looks_back() { &[][..] } else { &LOOSE_BUDGETS };
        let budgets = budgets(settings, &[&BUDGET_SHARES, loose].concat());
        let passed = 1.0 - budgets.iter().sum::<f64>() / budgets.len() as f64;
        let (faulty, classes) = with_faults(&data.cells, model, validation, settings.seed);
        let both =
            signals(&faulty.cells, &faulty.rows, SENSOR_NOISE_SHARE * fitness.noise_variance);
        let [clean, noisy] = both
            .map(|rows| 0.5 * passed + 0.5 * mean_detection(&classes, &novelties(&rows), &budgets));
        return Scores::new(clean, noisy, fitness.alpha);
    }

    let classes = Vec::from_iter(validation.iter().map(|&row| data.classes[row as usize]));
    let share = if model.history() > 0 { SENSOR_NOISE_SHARE } else { 1.0 };
    let [clean, noisy] = signals(&data.cells, validation, share * fitness.noise_variance);
    let accuracy = |rows: &[Signals]| {
        AlertCounts::of(&classes, &scores(rows), model.threshold()).confusion().rates().accuracy
    };
    let ac_clean = if fitness.weighted {
        let (whole, guard) = (scores(&clean), novelties(&clean));
        let detection = |classes, scores| detection_at_budgets(classes, scores, settings);
        let is_attack = Vec::from_iter(classes.iter().map(|&class| class.min(1)));
        ROWS_WEIGHT * detection(&is_attack, &whole)
            + TYPES_WEIGHT * detection(&classes, &whole)
            + GUARD_WEIGHT * detection(&classes, &guard)
    } else {
        accuracy(&clean)
    };
    Scores::new(ac_clean, accuracy(&noisy), fitness.alpha)
}

/// These `shares` of the run's budget, each at most one half.
fn budgets(settings: &TrialSettings, shares: &[f64]) -> Vec<f64> {
    let budget = settings.training.false_alarms.unwrap_or(USUAL_BUDGET);
    shares.iter().map(|share| (share * budget).min(0.5)).collect()
}

/// The mean detection rate at the run's budget and below it.
pub fn detection_at_budgets(classes: &[u16], scores: &[f32], settings: &TrialSettings) -> f64 {
    mean_detection(classes, scores, &budgets(settings, &BUDGET_SHARES))
}

/// The mean detection rate at thresholds that the normal ones among these rows set themselves, so
/// that no model gains by the luck of its calibration.
fn mean_detection(classes: &[u16], scores: &[f32], budgets: &[f64]) -> f64 {
    let normal = Vec::from_iter(
        scores.iter().zip(classes).filter(|(_, class)| **class == 0).map(|(&score, _)| score),
    );
    let detection = |budget| {
        by_type(&AlertCounts::of(
            classes,
            scores,
            Quantiles::of_sample(normal.clone(), budget).next_up(),
        ))
    };
    budgets.iter().copied().map(detection).sum::<f64>() / budgets.len() as f64
}

/// The detection rate with attack types weighted equally.
fn by_type(counts: &AlertCounts) -> f64 {
    let (common, rare): (Vec<Count>, Vec<Count>) =
        counts.attacks.iter().partition(|count| count.rows >= LEAST_TYPE_ROWS);
    let pooled = common.into_iter().chain([rare.into_iter().sum()]);
    let rates: Vec<_> = pooled.filter_map(Count::rate).collect();
    rates.iter().sum::<f64>() / rates.len().max(1) as f64
}

#[cfg(test)]
mod tests {
    use dbso_common::Settings;
    use dbso_common::settings::Recipe;

    use super::*;

    #[test]
    fn detection_counts_low_budgets_and_pools_rare_types() {
        let settings = Settings::defaults(Recipe::Robust).resolve(1000).for_trials();
        // The thresholds lie just above 996, 989 and 969.
        let rows = [(1, 980.0, 500), (2, 999.0, 15), (3, 0.0, 5)];
        let attacks =
            rows.into_iter().flat_map(|(class, score, count)| vec![(class, score); count]);
        let (classes, scores): (Vec<u16>, Vec<f32>) =
            (0..1000).map(|row| (0, row as f32)).chain(attacks).unzip();
        let expected = (1.0 / 3.0 + 0.75) / 2.0;
        assert!((detection_at_budgets(&classes, &scores, &settings) - expected).abs() < 1e-12);
    }
}
