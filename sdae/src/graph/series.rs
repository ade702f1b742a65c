//! Looks back along the rows of a call.

use super::Value;
use super::wire::{Attribute, DataType};

#[derive(Clone, Copy)]
pub struct Series<'a> {
    /// Each row's number, from 0.
    pub row: Value<'a>,
}

/// For each row, the sum of the rows before it.
pub fn sum_before(values: Value) -> Value {
    let axis = values.graph.number(0.0).cast(DataType::Int64);
    values.op_with("CumSum", &[axis], vec![Attribute::int("exclusive", 1)])
}

impl<'a> Series<'a> {
    /// `any` is a matrix of finite numbers.
    pub fn of(any: Value<'a>) -> Self {
        Self { row: sum_before(any.pick([0]) * 0.0 + 1.0) }
    }

    /// The row `lag` rows earlier, or the first.
    pub fn lagged(self, values: Value<'a>, lag: usize) -> Value<'a> {
        values.rows_at((self.row - lag as f32).at_least(0.0))
    }

    /// The sum of the `rows` before each row, as far as there are any.
    pub fn sum_of_previous(self, values: Value<'a>, rows: usize) -> Value<'a> {
        let sums = sum_before(values);
        sums - self.lagged(sums, rows)
    }
}
