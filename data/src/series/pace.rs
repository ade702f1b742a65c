//! The step between the rows of a series, against which later rows are checked.

use dbso_common::text::quoted;
use serde::{Deserialize, Serialize};

use crate::derive::TimeColumn;
use crate::time::{Clock, Moment};

/// A stream's step is the median of its first so many.
const FIRST_STEPS: usize = 32;
/// It may be this many times that of training, or the inverse.
const TOLERANCE: f64 = 1.5;
/// A gap is this many times as long as nine steps in ten. A few lost rows leave the history of use.
const GAP: f64 = 5.0;

/// In seconds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pace {
    pub time: TimeColumn,
    step: f64,
    gap: f64,
}

/// The steps between those of these `times` that are known.
pub(crate) fn steps_between(times: impl Iterator<Item = Moment>) -> impl Iterator<Item = f64> {
    let mut clock = Clock::default();
    times.filter(|time| time.is_known()).map(move |time| clock.reach(time)).skip(1)
}

fn quantile(steps: &mut [f64], share: f64) -> f64 {
    let place = (share * steps.len() as f64) as usize;
    // Seconds since 1970 are exact to a microsecond.
    (*steps.select_nth_unstable_by(place, f64::total_cmp).1 * 1e5).round() / 1e5
}

impl Pace {
    /// From the steps of each of the `machines`, the slowest of which says what a gap is. `None` unless
    /// most go forward.
    pub fn of(time: TimeColumn, mut machines: Vec<Vec<f64>>) -> Option<Self> {
        machines.retain(|steps| !steps.is_empty());
        let long = machines.iter_mut().map(|steps| quantile(steps, 0.9)).reduce(f64::max)?;
        let step = quantile(&mut machines.concat(), 0.5);
        (step > 0.0).then_some(Self { time, step, gap: GAP * long })
    }

    /// How many of the usual steps these `seconds` are, or `None` if they are a gap.
    pub fn steps_in(&self, seconds: f64) -> Option<f32> {
        (seconds.abs() <= self.gap).then(|| (seconds / self.step).round().max(1.0) as f32)
    }

    /// Adds a step of these `seconds` to the `first` of a stream, and warns once those show another pace.
    pub fn check(&self, first: &mut Vec<f64>, seconds: f64) {
        if first.len() == FIRST_STEPS {
            return;
        }
        first.push(seconds);
        if first.len() < FIRST_STEPS {
            return;
        }
        let (name, usual, step) = (quoted(&self.time.name), self.step, quantile(first, 0.5));
        let shuffled = first.iter().filter(|&&step| step < 0.0).count() > FIRST_STEPS / 4;
        if step < 0.0 || shuffled {
            let order =
                if quantile(first, 0.9) < 0.0 { "run backwards" } else { "are out of order" };
            tracing::warn!(
                "the rows {order} in {name}, but each is judged with those before it, so the \
                 verdicts mean little: sort them oldest first"
            );
        } else if !(usual / TOLERANCE..=usual * TOLERANCE).contains(&step) {
            tracing::warn!(
                "the rows are {step} s apart in {name}, but those of training were {usual} s apart, \
                 so the verdicts mean little: train on rows at this pace"
            );
        }
    }
}
