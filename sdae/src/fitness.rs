//! `T = α·AC_noise + η·AC_0`, on the validation rows.

use dbso_common::Scores;
use dbso_common::settings::TrialSettings;
use dbso_data::TrainingData;

use crate::Model;
use crate::calibration::{Merger, Parts};
use crate::metrics::{AlertCounts, Count};
use crate::sensor_faults::with_faults;
use crate::signals::Scorer;
use dbso_network::kernels::{InstructionSet, Noise, ROWS, Strip};
use dbso_network::loader::Corruption;

/// Attack types with fewer validation rows are pooled.
const LEAST_TYPE_ROWS: u64 = 20;

pub fn score(
    set: InstructionSet,
    model: &Model,
    data: &TrainingData,
    settings: &TrialSettings,
) -> Scores {
    let (validation, synthetic) = (&data.split.validation, data.attack_types.is_empty());
    let faulty;
    let (cells, rows, classes) = if synthetic {
        faulty = with_faults(&data.cells, &model.layout, validation, model.window(), settings.seed);
        (&faulty.0, &Vec::from_iter(0..faulty.1.len() as u32), &faulty.1)
    } else {
        (
            &data.cells,
            validation,
            &validation.iter().map(|&row| data.classes[row as usize]).collect(),
        )
    };
    let tally = |signals: &[_], pick, threshold| {
        AlertCounts::of(classes, &model.scores(signals, pick), threshold)
    };
    let threshold = model.threshold();

    let mut scorer = Scorer::new(set, &model.networks, &model.layout);
    let clean = scorer.read_clean(cells, rows);
    let whole = tally(&clean, Parts::score, threshold);
    let ac_clean = if settings.fitness.weighted {
        // All guards are judged at the same budget, whatever share their classifier left them.
        let handicap =
            model.description.thresholds.merger.as_ref().map_or(0.0, Merger::guard_handicap);
        weighted_accuracy(&whole, &tally(&clean, |parts| parts.guard, threshold - handicap))
    } else {
        whole.confusion().rates().accuracy
    };

    let deviation = Strip([settings.fitness.noise_variance.sqrt() as f32; ROWS]);
    let faults = Corruption { deviation: Some(deviation), blank: None };
    let mut noise = Noise::new(settings.seed, "fitness", &[]);
    let noisy =
        tally(&scorer.read_all(cells, rows, &mut noise, |_| faults), Parts::score, threshold);
    Scores::new(ac_clean, noisy.confusion().rates().accuracy, settings.fitness.alpha)
}

/// ½ normal rows passed + ¼ detection + ¼ detection by the guard alone, which is the best sign of
/// how attacks that nobody knows will fare.
fn weighted_accuracy(whole: &AlertCounts, guard: &AlertCounts) -> f64 {
    0.5 * (1.0 - whole.normal.rate().unwrap_or(0.0)) + 0.25 * by_type(whole) + 0.25 * by_type(guard)
}

/// The detection rate with attack types weighted equally.
fn by_type(tally: &AlertCounts) -> f64 {
    let (common, rare): (Vec<Count>, Vec<Count>) =
        tally.attacks.iter().partition(|count| count.rows >= LEAST_TYPE_ROWS);
    let pooled = common.into_iter().chain([rare.into_iter().sum()]);
    let rates: Vec<_> = pooled.filter_map(Count::rate).collect();
    rates.iter().sum::<f64>() / rates.len().max(1) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weighted_accuracy_pools_rare_types_and_values_the_guard() {
        let tally = |attacks: &[(u64, u64)]| AlertCounts {
            normal: Count { rows: 100, alerts: 10 },
            attacks: attacks.iter().map(|&(rows, alerts)| Count { rows, alerts }).collect(),
        };
        let whole = tally(&[(980, 980), (15, 5), (5, 0)]);
        let guard = tally(&[(980, 0), (15, 3), (5, 5)]);
        let expected = 0.5 * 0.9 + 0.25 * (1.0 + 0.25) / 2.0 + 0.25 * 0.4 / 2.0;
        assert!((weighted_accuracy(&whole, &guard) - expected).abs() < 1e-12);
    }
}
