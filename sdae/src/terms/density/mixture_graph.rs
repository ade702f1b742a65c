//! A mixture's cost as a graph.

use dbso_network::kernels::Costs;
use dbso_network::mixture::Mixture;

use crate::graph::Value;

/// The least cost over the components. `point` is 0 where `blanks` is 1.
pub fn least_cost<'g>(mixture: &Mixture, point: Value<'g>, blanks: Value<'g>) -> Value<'g> {
    let (count, rank, _) = mixture.components.loadings.dim();
    // Each entry of a component's vector or matrix, with a column for each component.
    let entries = |all: Value<'g>, size: usize| {
        Vec::from_iter(
            (0..size).map(|entry| all.pick((0..count).map(|component| component * size + entry))),
        )
    };
    let mut b =
        entries(Value::side_by_side(&[point, blanks]).through(&mixture.projection), rank + 1);
    let mut matrix = entries(blanks.through(&mixture.marginal), rank * (rank + 1) / 2);
    let mut cost = (point * point).through(&mixture.quadratic) + b.remove(0);
    let at = |row: usize, column: usize| row * (row + 1) / 2 + column;
    for step in 0..rank {
        let pivot = matrix[at(step, step)].at_least(Costs::LEAST_PIVOT);
        cost = cost - b[step] * b[step] / pivot + pivot.op("Log", &[]);
        for row in step + 1..rank {
            let factor = matrix[at(row, step)] / pivot;
            b[row] = b[row] - factor * b[step];
            for column in step + 1..=row {
                matrix[at(row, column)] =
                    matrix[at(row, column)] - factor * matrix[at(column, step)];
            }
        }
    }
    cost.reduce("ReduceMin").at_least(0.0)
}
