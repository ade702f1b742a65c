//! Running totals, such as an energy meter's. Their level only tells the date, so they are used as rates.

use dbso_network::cells::BLANK;

/// A total rises this many times at least, and this many times for each time that it starts again.
const LEAST_RISES: usize = 50;
const RISES_PER_RESET: usize = 8;

/// A total that starts again or wraps round loses most of its value. A smaller fall is worth an alert.
fn is_reset(before: f32, now: f32) -> bool {
    now < before / 2.0
}

/// Whether a column is one, given each of its cells beside the one before.
pub(crate) fn is_running_total(pairs: impl Iterator<Item = [f32; 2]>) -> bool {
    let (mut rises, mut resets, mut falls) = (0, 0, 0);
    let (mut last_rise, mut even_rises) = (0.0, 0);
    for [before, now] in pairs {
        if now > before {
            even_rises +=
                usize::from(std::mem::replace(&mut last_rise, now - before) == now - before);
        }
        rises += usize::from(now > before);
        resets += usize::from(now < before && is_reset(before, now));
        falls += usize::from(now < before && !is_reset(before, now));
        if falls > LEAST_RISES + rises / 100 {
            return false;
        }
    }
    // The hour of the day comes round in even steps, and its level is what matters.
    let is_cycle = resets > 1 && 10 * even_rises > 9 * rises;
    // Meters are corrected now and then.
    !is_cycle && rises >= LEAST_RISES.max(RISES_PER_RESET * resets).max(200 * falls)
}

/// The rise in each of the `steps` from `before` to `now`, if that can be known.
pub(super) fn rate(before: f32, now: f32, steps: f32) -> f32 {
    if now < before && is_reset(before, now) { BLANK } else { (now - before) / steps }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_total(value: impl Fn(usize) -> f32) -> bool {
        is_running_total((1..2000).map(|row| [value(row - 1), value(row)]))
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
        assert_eq!([rate(10.0, 16.0, 2.0), rate(10.0, 9.0, 1.0)], [3.0, -1.0]);
        assert!(rate(400.0, 2.0, 1.0).is_nan());
    }
}
