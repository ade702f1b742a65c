//! Running totals, such as an energy meter's. Their level only tells the date, so they are used as rates.

use dbso_network::cells::BLANK;
use serde::{Deserialize, Serialize};

/// A total rises this many times at least, and this many times for each time that it starts again.
const LEAST_RISES: usize = 50;
const RISES_PER_RESET: usize = 8;

/// One that has started again this often has shown how high it gets, give or take this factor.
const LEAST_CYCLES: usize = 3;
const CEILING_MARGIN: f32 = 1.45;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Total {
    pub column: String,
    /// Above this it stands for its level, which is then an alert. It may be a tank that is no longer emptied.
    ceiling: Option<f32>,
}

/// A total that starts again or wraps round loses most of its value. A smaller fall is worth an alert.
fn is_reset(before: f64, now: f64) -> bool {
    now < before && now < before / 2.0
}

impl Total {
    /// If the `column` is one, given each of its cells beside the one before.
    pub(crate) fn of(column: &str, pairs: impl Iterator<Item = [f32; 2]>) -> Option<Self> {
        let (mut rises, mut resets, mut falls) = (0, 0, 0);
        let (mut last_rise, mut even_rises, mut highest) = (0.0, 0, 0.0_f32);
        for [before, now] in pairs {
            highest = highest.max(before);
            if now > before {
                rises += 1;
                even_rises +=
                    usize::from(std::mem::replace(&mut last_rise, now - before) == now - before);
            } else if is_reset(before.into(), now.into()) {
                resets += 1;
            } else if now < before {
                falls += 1;
                if falls > LEAST_RISES + rises / 100 {
                    return None;
                }
            }
        }
        // The hour of the day comes round in even steps, and its level is what matters.
        let is_cycle = resets > 1 && 10 * even_rises > 9 * rises;
        // Meters are corrected now and then.
        let is_total =
            !is_cycle && rises >= LEAST_RISES.max(RISES_PER_RESET * resets).max(200 * falls);
        let ceiling =
            Some(CEILING_MARGIN * highest).filter(|it| resets >= LEAST_CYCLES && it.is_finite());
        is_total.then(|| Self { column: column.to_owned(), ceiling })
    }

    /// Its cell `now`: the rise in each of the `steps` since the reading `before`, if that can be known.
    pub(super) fn cell(&self, before: Option<f64>, now: f64, steps: Option<f32>) -> f32 {
        match before.zip(steps) {
            _ if self.ceiling.is_some_and(|ceiling| now as f32 > ceiling) => now as f32,
            Some((before, steps)) if !is_reset(before, now) => (now - before) as f32 / steps,
            _ => BLANK,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_total(value: impl Fn(usize) -> f32) -> bool {
        Total::of("", (1..2000).map(|row| [value(row - 1), value(row)])).is_some()
    }

    #[test]
    fn a_total_may_pause_wrap_and_start_again_but_a_level_that_comes_and_goes_is_none() {
        assert!(is_total(|row| (row / 3) as f32 * 1.7));
        assert!(is_total(|row| (row * 37 % 65_536) as f32));
        assert!(is_total(|row| ((row % 24) as f32).powf(1.2)));
        assert!(!is_total(|row| (row / 4 % 24) as f32));
        assert!(!is_total(|row| (row as f32 / 50.0).sin() + 2.0));
        assert!(!is_total(|row| (row % 2) as f32));
        assert!(!is_total(|_| 4.0));
    }

    #[test]
    fn a_reset_has_no_rate_but_a_small_fall_has() {
        let total = Total { column: String::new(), ceiling: Some(500.0) };
        let cell = |before, now, steps| total.cell(Some(before), now, Some(steps));
        assert_eq!([cell(10.0, 16.0, 2.0), cell(10.0, 9.0, 1.0)], [3.0, -1.0]);
        assert!(cell(400.0, 2.0, 1.0).is_nan());
        assert_eq!(cell(600.0, 601.0, 1.0), 601.0, "beyond its ceiling");
    }
}
