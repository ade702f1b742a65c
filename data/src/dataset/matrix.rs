//! Row-major cells that can gain and lose columns and rows in place, without a second copy.

use std::collections::TryReserveError;

use dbso_network::Cells;

#[derive(Default)]
pub(super) struct Matrix {
    pub values: Vec<f32>,
    /// The cells in a row, of which the first `columns` are in use.
    pub stride: usize,
    pub columns: usize,
    pub rows: usize,
}

impl Matrix {
    /// Adds a column that holds `value` in all rows so far, and returns its place.
    pub fn add_column(&mut self, value: f32) -> usize {
        if self.columns == self.stride {
            // Room for more keeps JSON with many late keys from moving all rows for each.
            let stride = self.stride + 1 + if self.rows == 0 { 0 } else { self.stride / 8 };
            self.values.resize(self.rows * stride, 0.0);
            for row in (1..self.rows).rev() {
                self.values.copy_within(row * self.stride..(row + 1) * self.stride, row * stride);
            }
            self.stride = stride;
        }
        self.columns += 1;
        self.fill_column(self.columns - 1, value);
        self.columns - 1
    }

    pub fn fill_column(&mut self, place: usize, value: f32) {
        self.values.chunks_exact_mut(self.stride).for_each(|row| row[place] = value);
    }

    pub fn column(&self, place: usize) -> impl ExactSizeIterator<Item = f32> + Clone {
        self.values.chunks_exact(self.stride).map(move |row| row[place])
    }

    /// Adds `count` rows, and returns their cells.
    pub fn add_rows(&mut self, count: usize) -> Result<&mut [f32], TryReserveError> {
        let start = self.values.len();
        let more = count * self.stride;
        // Doubling would ask for up to twice the memory that the table needs.
        if self.values.capacity() - start < more {
            self.values.try_reserve_exact(more.max(start / 8).max(1 << 18))?;
        }
        self.rows += count;
        self.values.resize(start + more, 0.0);
        Ok(&mut self.values[start..])
    }

    /// The cells at the rising `places` of the rows that are `kept`.
    pub fn into_cells(mut self, places: &[usize], kept: impl Fn(usize) -> bool) -> Cells {
        let runs: Vec<_> = places.chunk_by(|a, b| a + 1 == *b).collect();
        let mut end = 0;
        for start in (0..self.rows).filter(|&row| kept(row)).map(|row| row * self.stride) {
            for run in &runs {
                if start + run[0] != end {
                    self.values.copy_within(start + run[0]..start + run[0] + run.len(), end);
                }
                end += run.len();
            }
        }
        self.values.truncate(end);
        self.values.shrink_to_fit();
        Cells::new(places.len(), self.values)
    }
}
