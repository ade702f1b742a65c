//! What the unit tests share.

use dbso_common::random::Stream;
use rand::RngExt;

use crate::kernels::{Panel, Strip};

/// A panel of uniform values in `range`.
pub fn random_panel(units: usize, range: std::ops::Range<f32>, random: &mut Stream) -> Panel {
    let mut panel = Panel::new(units);
    panel.fill_with(|| Strip::from_fn(|_| random.random_range(range.clone())));
    panel
}

#[track_caller]
pub fn assert_close(actual: f32, expected: f64, tolerance: f64) {
    let allowed = tolerance * expected.abs().max(1.0);
    assert!((f64::from(actual) - expected).abs() <= allowed, "{actual} is not {expected}");
}
