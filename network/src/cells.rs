//! Rows as the networks take them: one `f32` cell for each feature column.
//!
//! A category stays a single cell until a batch is loaded, which makes NSL-KDD a third the size of
//! its one-hot matrix and keeps it known which inputs belong to a blank cell.

use std::ops::Range;

use ndarray::{Array2, ArrayView2};

/// A cell without a value. Test for it with `is_nan`.
pub const BLANK: f32 = f32::NAN;
/// A category that has no input of its own: all of the column's inputs are 0.
pub const UNKNOWN_CATEGORY: f32 = -1.0;

/// A cell as an integer of the same order, with blanks last. Integers are quicker to sort.
#[inline]
pub fn ordered(cell: f32) -> i32 {
    let bits = cell.to_bits().cast_signed();
    bits ^ ((bits >> 31).cast_unsigned() >> 1).cast_signed()
}

/// Sorts cells into the order of [`ordered`].
pub fn sort(cells: &mut [f32]) {
    // The mapping is its own inverse.
    let flip = |cell: &mut f32| *cell = f32::from_bits(ordered(*cell).cast_unsigned());
    cells.iter_mut().for_each(flip);
    bytemuck::cast_slice_mut::<_, i32>(cells).sort_unstable();
    cells.iter_mut().for_each(flip);
}

/// A row-major table of cells.
///
/// A category's cell holds its index. A number's cell holds either the raw value or, once scaled,
/// a value that lies in [0, 1] within the training range and runs on beyond it outside. Networks
/// see it clipped, and a reconstruction is held against it as it is.
#[derive(Clone, Debug, Default)]
pub struct Cells {
    width: usize,
    values: Vec<f32>,
    /// The rows of a series that do not follow on from the row above, rising.
    starts: Vec<u32>,
}

impl Cells {
    /// # Panics
    /// If `values` does not hold whole rows of `width` cells.
    pub fn new(width: usize, values: Vec<f32>) -> Self {
        assert!(width > 0 && values.len().is_multiple_of(width), "cells must form whole rows");
        Self { width, values, starts: Vec::new() }
    }

    /// With a history that starts afresh at each of these rising rows.
    pub fn with_starts(self, starts: Vec<u32>) -> Self {
        Self { starts, ..self }
    }

    pub fn starts(&self) -> &[u32] {
        &self.starts
    }

    /// The rows in the `history` of a `row`.
    pub fn past(&self, row: u32, history: usize) -> Range<u32> {
        let start = self.starts[..self.starts.partition_point(|&start| start <= row)].last();
        row.saturating_sub(history as u32).max(start.copied().unwrap_or(0))..row
    }

    /// The stretches of `rows` in which each follows on from the one before.
    pub fn runs<'a>(&self, rows: &'a [u32]) -> impl Iterator<Item = &'a [u32]> {
        rows.chunk_by(|&row, &next| row + 1 == next && self.starts.binary_search(&next).is_err())
    }

    /// A copy of these `rows`, in their order.
    pub fn select(&self, rows: impl Iterator<Item = usize>) -> Self {
        Self::new(self.width, rows.flat_map(|row| self.row(row)).copied().collect())
    }

    /// Appends the columns of `more`, which has as many rows, without a second copy of these.
    pub fn widen(&mut self, more: &Self) {
        let (rows, old, width) = (self.rows(), self.width, self.width + more.width);
        self.values.reserve_exact(more.values.len());
        self.values.resize(rows * width, 0.0);
        for row in (0..rows).rev() {
            self.values.copy_within(row * old..(row + 1) * old, row * width);
            self.values[row * width + old..(row + 1) * width].copy_from_slice(more.row(row));
        }
        self.width = width;
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn rows(&self) -> usize {
        self.values.len().checked_div(self.width).unwrap_or(0)
    }

    #[inline]
    pub fn row(&self, row: usize) -> &[f32] {
        &self.values[row * self.width..][..self.width]
    }

    #[inline]
    pub fn row_mut(&mut self, row: usize) -> &mut [f32] {
        &mut self.values[row * self.width..][..self.width]
    }

    #[inline]
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    pub fn matrix(&self) -> ArrayView2<'_, f32> {
        ArrayView2::from_shape((self.rows(), self.width), &self.values).expect("rows are whole")
    }

    pub fn values_mut(&mut self) -> &mut [f32] {
        &mut self.values
    }
}

impl From<Array2<f32>> for Cells {
    /// # Panics
    /// If the matrix has no columns.
    fn from(matrix: Array2<f32>) -> Self {
        Self::new(matrix.ncols(), matrix.into_iter().collect())
    }
}

/// What a feature column holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldKind {
    Number,
    /// One of this many categories.
    Category(usize),
}

/// How one column becomes network inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    pub kind: FieldKind,
    /// The column is often blank in training, so being unset is an input itself, after the others.
    pub unset_input: bool,
}

impl Field {
    /// The inputs that carry the value.
    pub fn value_inputs(self) -> usize {
        match self.kind {
            FieldKind::Number => 1,
            FieldKind::Category(count) => count,
        }
    }
}

/// The fields of a row, in cell order, and the inputs that each takes up.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    fields: Vec<(Field, Range<usize>)>,
}

impl Layout {
    pub fn new(fields: impl IntoIterator<Item = Field>) -> Self {
        let mut end = 0;
        let placed = fields.into_iter().map(|field| {
            let start = end;
            end += field.value_inputs() + usize::from(field.unset_input);
            (field, start..end)
        });
        Self { fields: placed.collect() }
    }

    pub fn fields(&self) -> &[(Field, Range<usize>)] {
        &self.fields
    }

    pub fn inputs(&self) -> usize {
        self.fields.last().map_or(0, |(_, inputs)| inputs.end)
    }
}
