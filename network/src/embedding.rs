//! Piecewise-linear embeddings of numbers (Gorishniy, Rubachev and Babenko, 2022).
//!
//! With one input for each number, a network learns only slowly that a narrow range of it matters.
//! An embedding gives the first layer a row of weights for each edge of the number's bins.

use crate::kernels::{InstructionSet, Lookup, Lookups, PiecewiseLinear, Span, Strip, Tensor};

/// The most bins of one number.
pub const MOST_BINS: usize = 128;
/// The bins of all numbers together, which bounds the cost of a step on wide tables.
const TOTAL_BINS: usize = 8192;

/// A number is sparse if this share of its values are the least one, as the zeros of a count are.
const SPARSE_SHARE: f64 = 1.0 / 3.0;

/// Where one input's value lies among its training values.
#[derive(Clone, Debug, PartialEq)]
pub struct Position {
    pub input: usize,
    /// Its knots lie at 0, 1, 2 and so on.
    pub line: PiecewiseLinear,
    /// Many values are at the first knot. Tables are zero there, which spares their look-ups.
    pub is_sparse: bool,
}

impl Position {
    /// `None` unless `edges` rise, and there are 2 to `MOST_BINS + 1` of them.
    pub fn new(input: usize, edges: Vec<f32>, is_sparse: bool) -> Option<Self> {
        let steps = (0..edges.len()).map(|step| step as f32).collect();
        let fits = (2..=MOST_BINS + 1).contains(&edges.len());
        Some(Self { input, line: PiecewiseLinear::new(edges, steps).filter(|_| fits)?, is_sparse })
    }

    /// Edges with equally many `values` between them, except that a much-repeated value takes up
    /// only one. `None` if the values are all the same.
    pub fn fit(input: usize, mut values: Vec<f32>) -> Option<Self> {
        values.retain(|value| !value.is_nan());
        crate::cells::sort(&mut values);
        let runs: Vec<_> = values.chunk_by(|a, b| a == b).collect();
        let total = |cap: usize| runs.iter().map(|run| run.len().min(cap)).sum::<usize>();
        let mut share = values.len().div_ceil(MOST_BINS);
        while total(share).div_ceil(MOST_BINS) < share {
            share = total(share).div_ceil(MOST_BINS);
        }
        let (mut edges, mut waiting) = (vec![*values.first()?], 0);
        for run in &runs[1..] {
            waiting += run.len().min(share);
            if waiting >= share {
                edges.push(run[0]);
                waiting -= share;
            }
        }
        edges.truncate(MOST_BINS);
        edges.extend(values.last());
        edges.dedup();
        Self::new(input, edges, runs[0].len() as f64 >= SPARSE_SHARE * values.len() as f64)
    }

    fn steps(&self) -> usize {
        self.line.xs().len() - 1
    }
}

/// Writes each number's position among `inputs` to `out`.
pub fn find_positions(
    set: InstructionSet,
    positions: &[Position],
    inputs: &[Strip],
    out: &mut [Strip],
) {
    for (position, out) in positions.iter().zip(out) {
        *out = inputs[position.input];
        set.interpolate(out, &position.line);
    }
}

/// A table with a row of a first layer's width for each edge of each number's bins.
#[derive(Clone, Debug, PartialEq)]
pub struct Embedding {
    /// The most bins that a number has.
    pub bins: usize,
    pub spans: Vec<Span>,
    pub table: Tensor,
}

impl Embedding {
    /// Zeros, for a layer whose `width` is a multiple of [`LANES`](crate::kernels::LANES).
    pub fn new(positions: &[Position], bins: usize, width: usize) -> Self {
        let bins = bins.min(TOTAL_BINS / positions.len().max(1)).clamp(1, MOST_BINS);
        let mut rows = 0;
        let spans = positions.iter().map(|position| {
            let bins = bins.min(position.steps());
            rows += bins + 1;
            let scale = bins as f32 / position.steps() as f32;
            Span { first_row: rows - bins - 1, bins, scale, is_sparse: position.is_sparse }
        });
        Self { bins, spans: spans.collect(), table: Tensor::zeros(rows * width) }
    }

    /// Room for `InstructionSet::locate`.
    pub fn lookups(&self) -> Lookups {
        Lookups::new(self.spans.len())
    }

    /// What each number adds to the first layer for the first row of `lookups`, with a row for each number.
    pub fn blends(&self, lookups: &Lookups, width: usize) -> Vec<f32> {
        let mut blends = vec![0.0; self.spans.len() * width];
        let first = lookups.all().iter().filter(|lookup| lookup.lane == 0);
        for &Lookup { number, row, fraction, .. } in first {
            let (lower, upper) = self.table[row as usize * width..].split_at(width);
            let blend = blends[number as usize * width..].iter_mut().zip(lower.iter().zip(upper));
            blend.for_each(|(blend, (lower, upper))| *blend = lower + fraction * (upper - lower));
        }
        blends
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_much_repeated_value_leaves_the_bins_to_the_others() {
        let values = (0..10_000).map(|row| (row - 9000).max(0) as f32).collect();
        let edges = Position::fit(0, values).unwrap().line.xs().to_vec();
        assert!(edges.len() > 120 && edges[0] == 0.0 && edges.last() == Some(&999.0), "{edges:?}");
        assert_eq!(Position::fit(0, vec![2.0, 1.0, 2.0, 5.0]).unwrap().line.xs(), [1.0, 2.0, 5.0]);
        assert_eq!(Position::fit(0, vec![3.0, f32::NAN, 3.0]), None);
    }
}
