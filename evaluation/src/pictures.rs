//! What a report draws of a model at work, in a size that does not grow with the rows.

use std::ops::RangeInclusive;

use dbso_common::Individual;
use dbso_data::UNLABELLED;
use dbso_network::kernels::InstructionSet;
use serde::Serialize;

use crate::incident_table::IncidentTable;
use crate::ranking::{CurvePoint, Ranking};
use crate::scored::Scored;
use crate::timeline::Timeline;
use dbso_sdae::Model;

const BINS: usize = 60;
/// The axis of scores reaches at most this many times as far above the threshold as below it, so
/// that a few wild rows do not flatten the rest.
const MOST_REACH: f32 = 3.0;

#[derive(Clone, Debug, Serialize)]
pub struct Pictures {
    model: ModelFacts,
    rows: usize,
    alerts: usize,
    /// Higher scores are drawn at this one.
    ceiling: f32,
    curve: Vec<CurvePoint>,
    histogram: Histogram,
    timeline: Option<Timeline>,
    /// For rows in time order.
    incidents: Option<IncidentTable>,
}

#[derive(Clone, Debug, Serialize)]
struct ModelFacts {
    #[serde(flatten)]
    individual: Individual,
    bytes: usize,
    columns: usize,
    threshold: f32,
    false_alarms: Option<f64>,
    window: usize,
    history: usize,
}

/// The rows of each kind in bins of one `width`. The threshold is the edge between two.
#[derive(Clone, Debug, Serialize)]
struct Histogram {
    start: f32,
    width: f32,
    normal: Vec<u64>,
    attack: Vec<u64>,
    unlabelled: Vec<u64>,
}

impl Pictures {
    pub(crate) fn of(set: InstructionSet, model: &Model, rows: &Scored) -> Self {
        let threshold = model.threshold();
        let axis = axis(rows.scores, threshold);
        Self {
            model: ModelFacts {
                individual: model.individual(),
                bytes: model.to_bytes().len(),
                columns: model.encoder().columns().len(),
                threshold,
                false_alarms: model.false_alarms(),
                window: model.window(),
                history: model.history(),
            },
            rows: rows.scores.len(),
            alerts: rows.scores.iter().filter(|&&score| score >= threshold).count(),
            ceiling: *axis.end(),
            curve: Ranking::of(&rows.rows.classes, rows.scores).curve(),
            histogram: Histogram::of(rows, &axis, threshold),
            timeline: (rows.in_time_order && !rows.scores.is_empty())
                .then(|| Timeline::of(set, model, rows)),
            incidents: rows.in_time_order.then(|| IncidentTable::of(set, model, rows)),
        }
    }
}

/// It reaches at least 1 to either side of the threshold.
fn axis(scores: &[f32], threshold: f32) -> RangeInclusive<f32> {
    let low = scores.iter().copied().fold(threshold - 1.0, f32::min);
    let high = scores.iter().copied().fold(threshold + 1.0, f32::max);
    low..=high.min(threshold + MOST_REACH * (threshold - low))
}

impl Histogram {
    fn of(rows: &Scored, axis: &RangeInclusive<f32>, threshold: f32) -> Self {
        let width = (axis.end() - axis.start()) / BINS as f32;
        let from_threshold = |score: f32| ((score - threshold) / width).floor() as i64;
        let first = from_threshold(*axis.start());
        let [mut normal, mut attack, mut unlabelled] = [(); 3].map(|()| vec![0; BINS + 1]);
        for (&score, &class) in rows.scores.iter().zip(&rows.rows.classes) {
            let counts = match class {
                0 => &mut normal,
                UNLABELLED => &mut unlabelled,
                _ => &mut attack,
            };
            counts[(from_threshold(score).saturating_sub(first) as usize).min(BINS)] += 1;
        }
        Self { start: threshold + first as f32 * width, width, normal, attack, unlabelled }
    }
}
