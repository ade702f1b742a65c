//! All figures of a model on one file.

use dbso_data::{LabelledRows, UNLABELLED};
use serde::{Deserialize, Serialize};

use crate::faults::{Bench, EvaluationError, Fault};
use crate::incidents::IncidentFigures;
use crate::intervals::{Interval, Intervals, Stretches};
use crate::metrics::{AlertCounts, Confusion, Count, Rates};
use crate::pictures::Pictures;
use crate::ranking::{OperatingPoint, Ranking};
use crate::scored::Scored;
use crate::types::TypeConfusion;
use dbso_sdae::Model;
use dbso_sdae::evidence::Weights;

/// The faults that [`evaluate`] tries, and their levels.
const SWEEP: [(Fault, &[f64]); 3] = [
    (Fault::Gaussian, &[0.001, 0.01, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7]),
    (Fault::Missing, &[0.1, 0.3]),
    (Fault::Jitter, &[0.01, 0.1]),
];

/// A model's figures on one file. Rates are fractions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evaluation {
    /// The labelled rows, which are all that count.
    pub rows: u64,
    pub unlabelled: u64,
    #[serde(flatten)]
    pub rates: Rates,
    pub f1: Option<f64>,
    pub precision: Option<f64>,
    pub roc_auc: Option<f64>,
    pub average_precision: Option<f64>,
    /// At 0.1% and at 1% false alarms.
    #[serde(default)]
    pub detection_at: Vec<OperatingPoint>,
    #[serde(default)]
    pub intervals: Intervals,
    /// On attack types that training lacked; `None` if there are none, or no types.
    pub unseen_detection_rate: Option<f64>,
    pub confusion: Confusion,
    /// The budget that set the threshold.
    pub false_alarms: Option<f64>,
    pub threshold: f32,
    pub window: usize,
    /// With the rows taken in order. Run folders from before there were incidents have zeros.
    #[serde(default)]
    pub incidents: IncidentFigures,
    /// Most rows first.
    pub attack_types: Vec<TypeFigures>,
    pub type_confusion: Option<TypeConfusion>,
    /// Over the attack types that both training and this file had.
    pub macro_f1: Option<f64>,
    pub faults: Vec<FaultFigures>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TypeFigures {
    pub name: String,
    pub rows: u64,
    pub detection_rate: f64,
    pub interval: Interval,
    /// The training data had attack types, but not this one.
    pub unseen: bool,
}

/// The mean over the draws of one fault: 10, or fewer on large files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FaultFigures {
    pub fault: Fault,
    pub level: f64,
    #[serde(flatten)]
    pub rates: Rates,
    /// `D = |AC_0 − AC_Q| / AC_0`
    pub deviation: f64,
}

impl Evaluation {
    /// The false-alarm rate and the budget, if the rate is over twice that and chance cannot explain it.
    pub fn exceeded_budget(&self) -> Option<(f64, f64)> {
        let (rate, budget) = (self.rates.false_alarm_rate?, self.false_alarms?);
        let normal = self.confusion.false_positives + self.confusion.true_negatives;
        let error = (budget * self.window as f64 / normal as f64).sqrt();
        (rate > budget + budget.max(3.0 * error)).then_some((rate, budget))
    }
}

/// Scores `rows`, which the model's encoder has read, on all cores.
pub fn evaluate(model: &Model, rows: &LabelledRows) -> Result<Evaluation, EvaluationError> {
    Ok(Bench::new(model, rows)?.evaluate(&SWEEP))
}

/// The same, with what a report draws.
pub fn evaluate_with_pictures(
    model: &Model,
    rows: &LabelledRows,
) -> Result<(Evaluation, Pictures), EvaluationError> {
    let bench = Bench::new(model, rows)?;
    let evaluation = bench.evaluate(&SWEEP);
    let scored = Scored {
        rows: &bench.rows,
        shifted: bench.shifted(),
        scores: &bench.clean_scores(),
        changes: bench.followed.as_ref().map_or(&[], |followed| &followed.changes),
        number: &|index| bench.order.as_ref().map_or(index, |order| order[index]) as u64 + 1,
        in_time_order: is_in_time_order(model, &evaluation.incidents),
    };
    Ok((evaluation, Pictures::of(bench.set, model, &scored)))
}

fn is_in_time_order(model: &Model, incidents: &IncidentFigures) -> bool {
    model.history() > 0 || model.window() > 1 || !incidents.looks_shuffled()
}

impl Bench<'_> {
    pub fn evaluate(&self, sweep: &[(Fault, &[f64])]) -> Evaluation {
        let (model, rows, scores) = (self.model, &*self.rows, self.clean_scores());
        let tally = AlertCounts::of(&rows.classes, &scores, model.threshold());
        let confusion = tally.confusion();
        let rates = confusion.rates();
        let incidents =
            IncidentFigures::of(&rows.classes, &scores, model.threshold(), &Weights::of(model));
        let in_time_order = is_in_time_order(model, &incidents);
        let stretches = Stretches::of(&rows.classes, &scores, model.threshold(), in_time_order);
        let ranking = Ranking::of(&rows.classes, &scores);
        let type_confusion = TypeConfusion::of(self);

        let known = model.attack_types();
        let is_unseen = |name: &String| !known.is_empty() && !known.contains(name);
        let named = if rows.has_attack_types() { &rows.attack_types[..] } else { &[] };
        let types = || named.iter().zip(tally.attacks.iter().copied());
        let unseen: Count =
            types().filter(|(name, _)| is_unseen(name)).map(|(_, count)| count).sum();
        let mut attack_types: Vec<_> = types()
            .enumerate()
            .filter_map(|(index, (name, count))| {
                let (rows, detection_rate) = (count.rows, count.rate()?);
                Some(TypeFigures {
                    name: name.clone(),
                    rows,
                    detection_rate,
                    interval: stretches.of_type(index),
                    unseen: is_unseen(name),
                })
            })
            .collect();
        attack_types.sort_by(|a, b| b.rows.cmp(&a.rows).then_with(|| a.name.cmp(&b.name)));

        let levels = sweep
            .iter()
            .flat_map(|&(fault, levels)| levels.iter().map(move |&level| (fault, level)));
        let faults = levels.map(|(fault, level)| {
            let under = self.under(fault, level);
            let change = (rates.accuracy - under.accuracy).abs();
            let deviation = if rates.accuracy > 0.0 { change / rates.accuracy } else { change };
            FaultFigures { fault, level, rates: under, deviation }
        });
        Evaluation {
            rows: confusion.rows(),
            unlabelled: rows.classes.iter().filter(|&&class| class == UNLABELLED).count() as u64,
            rates,
            f1: confusion.f1(),
            precision: confusion.precision(),
            roc_auc: ranking.roc_auc(),
            average_precision: ranking.average_precision(),
            detection_at: [1000, 100].map(|one_in| ranking.operating_point(one_in)).into(),
            intervals: stretches.intervals(),
            unseen_detection_rate: unseen.rate(),
            confusion,
            false_alarms: model.false_alarms(),
            threshold: model.threshold(),
            window: model.window(),
            incidents,
            attack_types,
            macro_f1: type_confusion.as_ref().and_then(TypeConfusion::macro_f1),
            type_confusion,
            faults: faults.collect(),
        }
    }
}
