//! The step between the rows of a series, against which later streams are checked.

use serde::{Deserialize, Serialize};

use super::time_column::TimeColumn;
use crate::table::Rows;
use crate::time::{Clock, Moment};
use dbso_common::text::quoted;

/// A stream's step is the median of its first so many.
const STEPS: usize = 32;
/// It may be this many times that of training, or the inverse.
const TOLERANCE: f64 = 1.5;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pace {
    time: TimeColumn,
    seconds: f64,
}

/// The median step between those of these `times` that are known.
fn median_step(times: &[Moment]) -> Option<f64> {
    let mut clock = Clock::default();
    let known = times.iter().filter(|time| time.is_known());
    let mut steps = Vec::from_iter(known.map(|&time| clock.reach(time)).skip(1));
    steps.sort_unstable_by(f64::total_cmp);
    // Seconds since 1970 are exact to a microsecond.
    steps.get(steps.len() / 2).map(|step| (step * 1e5).round() / 1e5)
}

impl Pace {
    /// `None` unless these `times` go forward.
    pub fn of(time: TimeColumn, times: &[Moment]) -> Option<Self> {
        median_step(times).filter(|&step| step > 0.0).map(|seconds| Self { time, seconds })
    }

    /// As many times of these `rows` as a check can need. A later table need not have any.
    pub fn first_times(&self, rows: &Rows) -> Vec<Moment> {
        self.time.read(rows).take(STEPS + 1).map(|time| time.unwrap_or(Moment::UNKNOWN)).collect()
    }

    /// Adds `more` to the `first` times of a stream, and warns once those show another pace.
    pub fn check(&self, first: &mut Vec<Moment>, more: &[Moment]) {
        if first.len() > STEPS {
            return;
        }
        first.extend(more);
        let (name, usual) = (quoted(&self.time.name), self.seconds);
        match median_step(first).filter(|_| first.len() > STEPS) {
            Some(..0.0) => tracing::warn!(
                "the rows run backwards in {name}, but each is judged with those before it, so \
                 the verdicts mean little: sort them oldest first"
            ),
            Some(step) if !(usual / TOLERANCE..=usual * TOLERANCE).contains(&step) => {
                tracing::warn!(
                    "the rows are {step} s apart in {name}, but those of training were {usual} s apart, \
                 so the verdicts mean little: train on rows at this pace"
                )
            }
            _ => {}
        }
    }
}
