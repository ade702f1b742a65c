//! Gives the features an order that does not depend on the order of a file's columns.

use rayon::prelude::*;

use super::raw::Labelled;
use crate::hash;

impl Labelled {
    /// Sorts the columns by a hash of their cells. Their names would not do, since the same rows
    /// without a header should give the same weights too.
    pub fn sort_columns(&mut self) {
        let width = self.columns.len();
        let mut hashes = vec![0; width];
        for row in self.cells.values().chunks_exact(width) {
            for (state, cell) in hashes.iter_mut().zip(row) {
                *state = hash::mix(*state, cell.to_bits().into());
            }
        }
        let mut order: Vec<_> = (0..width).collect();
        order.sort_by_key(|&index| (hashes[index], &self.columns[index].name));
        self.columns = order.iter().map(|&index| self.columns[index].clone()).collect();
        self.trusted = order.iter().map(|&index| self.trusted[index]).collect();
        self.conventions.kept.sort();
        self.cells.values_mut().par_chunks_exact_mut(width).for_each_init(Vec::new, |copy, row| {
            row.clone_into(copy);
            row.iter_mut().zip(&order).for_each(|(cell, &index)| *cell = copy[index]);
        });
    }
}
