//! From the networks' signals to the score, as a graph.

use std::f32::consts::LOG10_2;

use dbso_network::kernels::PiecewiseLinear;

use super::classifiers::{log_odds, mean_log_odds};
use super::columns::Expanded;
use super::graph::Value;
use super::guard::{Findings, findings};
use super::limits::breaches;
use crate::Model;
use crate::calibration::{Allowances, Stratum, Surprise, tails};
use crate::scorer::{ENSEMBLE_DEAF, ENSEMBLE_SAY};

pub fn score<'a>(model: &Model, rows: &Expanded<'a>) -> Value<'a> {
    let Model { networks, layout, .. } = model;
    let (graph, thresholds) = (rows.inputs.graph, &model.description.thresholds);
    let classifier = networks.classifier.as_ref().map(|net| &net.layers);
    let noisy_odds = classifier
        .map(|layers| log_odds(rows.inputs_of(&layers[0], layout).through(&layers[0]), layers));
    let (Some(guard), Some(merger)) = (&networks.guard, &thresholds.merger) else {
        return noisy_odds.expect("a model without a guard has a classifier");
    };
    let ensemble = networks.ensemble.as_ref();
    let clean_odds = ensemble.map(|ensemble| {
        mean_log_odds(ensemble, rows.inputs_of(&ensemble.members[0].layers[0], layout))
    });
    let Findings { novelty, residual, noise, lopsided } = findings(guard, rows, layout);
    let fields = layout.fields();
    let shares =
        fields.iter().map(|(field, _)| f32::from(!field.unset_input) / fields.len() as f32);
    let over_blanks = |amounts: &[f32]| (rows.flags * graph.list(amounts)).reduce("ReduceSum");
    let mut blank = over_blanks(&Vec::from_iter(shares));
    let mut allowance = graph.number(0.0);
    if !thresholds.allowances.is_empty() {
        let Allowances { with_others, alone } = &thresholds.allowances;
        let count = rows.flags.reduce("ReduceSum").at_least(1.0);
        let has_others = (count - 1.0).clip(0.0, 1.0);
        let alone = over_blanks(alone);
        allowance = alone + has_others * (over_blanks(with_others) / count - alone);
        blank = blank * has_others;
    }

    let clean_odds = clean_odds.or(noisy_odds);
    let say = (noise / -ENSEMBLE_DEAF + 1.0).at_least(0.0) * ENSEMBLE_SAY;
    let noisy_odds = noisy_odds.zip(clean_odds).map(|(noisy, clean)| noisy + say * (clean - noisy));
    let clean = |stratum: &Stratum| parts(stratum, clean_odds, novelty);
    let noisy = |stratum: &Stratum| parts(stratum, noisy_odds, residual);
    let quiet = interpolate(&merger.blank, blank, 0.0, clean(&merger.clean), &clean);
    let score = interpolate(&merger.noisy, noise, merger.clean.at, quiet, &noisy)
        .reduce("ReduceMax")
        - allowance;

    let [if_lopsided, at_most] = model.noise_bounds.map(|bound| noise.exceeds(graph.number(bound)));
    let beyond =
        thresholds.limits.iter().fold(if_lopsided * lopsided + at_most, |count, limits| {
            count + breaches(limits, rows, layout)
        });
    let is_beyond = beyond.op("Greater", &[graph.number(0.5)]);
    is_beyond.op("Where", &[score.at_least(thresholds.breach_score()), score])
}

/// The parts of the score, side by side.
fn parts<'a>(stratum: &Stratum, log_odds: Option<Value<'a>>, novelty: Value<'a>) -> Value<'a> {
    let guard = surprise(&stratum.guard, novelty) + stratum.offsets[1];
    let Some(log_odds) = log_odds else { return guard + stratum.shift };
    let classifier = surprise(&stratum.classifier, log_odds) + stratum.offsets[0];
    if !stratum.orders_tails {
        return Value::side_by_side(&[classifier, guard]) + stratum.shift;
    }
    let lifted = log_odds * tails::PER_LOG_ODDS + tails::EVEN_ODDS;
    let classifier = classifier.op("Max", &[lifted.op("Min", &[classifier + tails::MOST_LIFT])]);
    let above = (guard - tails::GUARD_CEILING).at_least(0.0);
    let guard = guard - above + (above / tails::SOFTNESS + 1.0).op("Log", &[]) * tails::SOFTNESS;
    let both = Value::side_by_side(&[classifier, guard]);
    both + both.reduce("ReduceMin") * tails::AGREEMENT + stratum.shift
}

fn surprise<'a>(surprise: &Surprise, signal: Value<'a>) -> Value<'a> {
    let steps = (0..Surprise::KNOTS).map(|knot| knot as f32).collect();
    let line = PiecewiseLinear::new(surprise.0.to_vec(), steps).expect("the knots rise");
    let beyond = (signal - surprise.0[Surprise::KNOTS - 1]) / surprise.tail_step();
    let bent = (beyond.clip(0.0, Surprise::MOST_BEYOND) * 2.0 + 1.0).op("Sqrt", &[]) - 1.0;
    (signal.interpolate(&line) + bent) * LOG10_2
}

fn interpolate<'a>(
    strata: &[Stratum],
    level: Value<'a>,
    start: f32,
    base: Value<'a>,
    part: &dyn Fn(&Stratum) -> Value<'a>,
) -> Value<'a> {
    let step = |(from, lower): (f32, Value<'a>), stratum: &Stratum| {
        let share = ((level - from) / (stratum.at - from)).clip(0.0, 1.0);
        (stratum.at, lower + share * (part(stratum) - lower))
    };
    strata.iter().fold((start, base), step).1
}
