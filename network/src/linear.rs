//! Second moments, and the linear systems that they make.

use ndarray::{Array2, s};

use crate::Cells;
use crate::kernels::{InstructionSet, Panel, ROWS, Strip, Tensor, Transposed};

/// The mean products of a constant 1 and the `columns` of `rows`, each with each.
pub fn moments(set: InstructionSet, rows: &Cells, columns: &[usize]) -> Array2<f64> {
    let size = columns.len() + 1;
    let (mut panel, mut room) = (Panel::new(size), Transposed::default());
    let mut sums = Tensor::zeros(size * size);
    for rows in rows.values().chunks(ROWS * rows.width()).map(|all| all.chunks(rows.width())) {
        panel.fill(Strip::ZERO);
        for (lane, row) in rows.enumerate() {
            panel[0].0[lane] = 1.0;
            panel[1..].iter_mut().zip(columns).for_each(|(strip, &at)| strip.0[lane] = row[at]);
        }
        set.add_outer_products(&mut sums, &panel, &panel, &mut room);
    }
    Array2::from_shape_fn((size, size), |(i, j)| f64::from(sums[i * size + j]) / rows.rows() as f64)
}

/// `A⁻¹ B` and `ln |A|` of the `system` `[A B]`, by Gauss-Jordan elimination. A positive definite `A` needs no
/// pivoting. ndarray's own products round differently on each processor; its row sums do not.
pub fn solve(mut system: Array2<f64>) -> (Array2<f64>, f64) {
    let size = system.nrows();
    let mut log_determinant = 0.0;
    for step in 0..size {
        log_determinant += libm::log(system[[step, step]]);
        let pivot_row = &system.slice(s![step, step..]) / system[[step, step]];
        for (index, mut row) in system.slice_mut(s![.., step..]).outer_iter_mut().enumerate() {
            match index == step {
                true => row.assign(&pivot_row),
                false => {
                    let factor = -row[0];
                    row.scaled_add(factor, &pivot_row);
                }
            }
        }
    }
    (system.slice_move(s![.., size..]), log_determinant)
}
