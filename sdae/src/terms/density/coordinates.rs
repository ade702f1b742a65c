//! The space in which the guard measures distances.
//!
//! A rank hides how far out a value lies. So each number goes back to its reading, or to the
//! logarithm of that, in units of its standard deviation on normal rows.

use std::ops::Range;

use dbso_network::kernels::{InstructionSet, PiecewiseLinear, Strip};
use serde::{Deserialize, Serialize};

use crate::graph::Value;
use crate::observation::Bounds;

/// One axis of the space.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Coordinate {
    pub column: usize,
    pub measure: Measure,
}

/// How a coordinate follows from the inputs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Measure {
    Number {
        input: usize,
        line: PiecewiseLinear,
    },
    /// `gain` if the row has this category.
    Category {
        input: usize,
        gain: f32,
    },
    /// `gain` if it has none of these.
    Other {
        inputs: Range<usize>,
        gain: f32,
    },
}

impl Coordinate {
    /// `all` of them side by side.
    pub(crate) fn graph<'g>(all: &[Self], inputs: Value<'g>) -> Value<'g> {
        Value::side_by_side(&Vec::from_iter(all.iter().map(|at| at.measure.graph(inputs))))
    }
}

impl Measure {
    pub fn inputs(&self) -> Range<usize> {
        match self {
            Self::Number { input, .. } | Self::Category { input, .. } => *input..input + 1,
            Self::Other { inputs, .. } => inputs.clone(),
        }
    }

    /// The coordinate of each row, which is blank where its cell is.
    pub fn of(&self, set: InstructionSet, inputs: &[Strip]) -> Strip {
        match self {
            Self::Number { input, line } => {
                let mut values = inputs[*input];
                set.interpolate(&mut values, line);
                values
            }
            Self::Category { input, gain } => inputs[*input].map(|value| value * gain),
            Self::Other { inputs: known, gain } => {
                let rest = |rest: Strip, known| rest.zip(known, |rest, known| rest - known);
                inputs[known.clone()].iter().fold(Strip::ONE, rest).map(|rest| rest * gain)
            }
        }
    }

    /// The same with a number kept within its `bounds`, or `None` if that changes nothing.
    pub(crate) fn within(
        &self,
        set: InstructionSet,
        inputs: &[Strip],
        bounds: &Bounds,
    ) -> Option<Strip> {
        let Self::Number { input, line } = self else { return None };
        let mut values = bounds.clamp(*input, &inputs[*input])?;
        set.interpolate(&mut values, line);
        Some(values)
    }

    fn graph<'g>(&self, inputs: Value<'g>) -> Value<'g> {
        let own = inputs.pick(self.inputs());
        match self {
            Self::Number { line, .. } => own.interpolate(line),
            Self::Category { gain, .. } => own * *gain,
            Self::Other { gain, .. } => (own.reduce("ReduceSum") - 1.0) * -gain,
        }
    }
}
