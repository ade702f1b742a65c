//! The range of values that the networks learnt from.
//!
//! A network may make anything of a value beyond it. So each sees such a value at the edge, and only
//! the distance from there counts further: going further out then never lowers the score.

use dbso_network::kernels::Strip;
use dbso_network::{Cells, FieldKind, Layout};
use serde::{Deserialize, Serialize};

use crate::graph::Value;

const NONE: [f32; 2] = [f32::MIN, f32::MAX];

/// The least and the greatest scaled value of each input.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bounds(pub Vec<[f32; 2]>);

impl Bounds {
    pub fn none(layout: &Layout) -> Self {
        Self(vec![NONE; layout.inputs()])
    }

    /// Those of the numbers in these `rows`.
    pub fn fit(layout: &Layout, cells: &Cells, rows: &[u32]) -> Self {
        let mut ends = vec![[f32::MAX, f32::MIN]; cells.width()];
        for &row in rows {
            for ([low, high], &cell) in ends.iter_mut().zip(cells.row(row as usize)) {
                (*low, *high) = (low.min(cell), high.max(cell));
            }
        }
        let mut bounds = Self::none(layout);
        for ((field, inputs), [low, high]) in layout.fields().iter().zip(ends) {
            if field.kind == FieldKind::Number && low <= high {
                bounds.0[inputs.start] = [low, high];
            }
        }
        bounds
    }

    pub fn suit(&self, layout: &Layout) -> bool {
        self.0.len() == layout.inputs() && self.0.iter().all(|[low, high]| low <= high)
    }

    /// The inputs that clipping to [0, 1] leaves too high, and their greatest values.
    pub fn ceilings(&self) -> Vec<(usize, f32)> {
        let highs = self.0.iter().map(|[_, high]| high.max(0.0)).enumerate();
        highs.filter(|&(_, high)| high < 1.0).collect()
    }

    /// The `values` of an `input` within its bounds, or `None` if they are so already.
    pub fn clamp(&self, input: usize, values: &Strip) -> Option<Strip> {
        let [low, high] = self.0[input];
        is_outside(values, [low, high]).then(|| values.map(|value| value.clamp(low, high)))
    }

    /// Replaces the residual of each value that was `seen` beyond its bounds by the share of such
    /// values in its row. That is about the size of noise that would put so many there, and it stays
    /// the same however far out they are, so that going further cannot make a row pass for noise.
    pub(super) fn level_residuals(&self, residuals: &mut [Strip], seen: &[Strip]) {
        let side = |input: usize| {
            let [low, high] = self.0[input];
            seen[input].map(|seen| f32::from(seen < low) - f32::from(seen > high))
        };
        let beyond = Vec::from_iter(
            (0..seen.len()).filter(|&input| is_outside(&seen[input], self.0[input])),
        );
        let add = |count: Strip, &input: &usize| {
            count.zip(&side(input), |count, side| count + side.abs())
        };
        let share = beyond.iter().fold(Strip::ZERO, add).map(|count| count / seen.len() as f32);
        for input in beyond {
            let levelled = side(input).zip(&share, |side, share| side * share);
            residuals[input] = residuals[input]
                .zip(&levelled, |own, levelled| if levelled == 0.0 { own } else { levelled });
        }
    }

    /// The same as a graph. `seen` is 0 where it `is_blank`.
    pub(super) fn level_residuals_graph<'g>(
        &self,
        residuals: Value<'g>,
        seen: Value<'g>,
        is_blank: Value<'g>,
    ) -> Value<'g> {
        let side = (seen.within(&self.0) - seen).op("Sign", &[]).unless(is_blank, 0.0);
        residuals.or_where(side * side, side * (side * side).reduce("ReduceMean"))
    }
}

/// Whether any of the `values` is below or above these ends.
pub fn is_outside(values: &Strip, [low, high]: [f32; 2]) -> bool {
    values.0.iter().fold(false, |any, &value| any | (value < low) | (value > high))
}
