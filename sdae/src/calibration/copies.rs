//! Corrupted copies of rows, which show each state other than the clean one.

use dbso_network::Cells;
use dbso_network::kernels::{Noise, ROWS, Strip};
use dbso_network::loader::Corruption;

use crate::score::{Condition, Scorer, Signals};

/// The standard deviation of the noise goes up to this, somewhat beyond the heaviest that
/// `evaluate` tries, since a gauge underrates some rows.
const MOST_DEVIATION: f32 = 1.1;
const MOST_BLANK: f32 = 0.8;

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Noise,
    Blanks,
}

impl Fault {
    /// How much of it a row shows.
    pub fn level(self, row: Condition) -> f32 {
        match self {
            Self::Noise => row.noise,
            Self::Blanks => row.blanks as f32,
        }
    }

    /// The fault for `draws` in [0, 1]. Slight ones are drawn most, since the terms change fastest there.
    fn corruption(self, draws: Strip) -> Corruption {
        let up_to = |most: f32| Some(draws.map(|draw| most * draw * draw));
        match self {
            Self::Noise => Corruption { deviation: up_to(MOST_DEVIATION), blank: None },
            Self::Blanks => Corruption { blank: up_to(MOST_BLANK), deviation: None },
        }
    }
}

/// About `count` copies of `rows`, each with a `fault` of a random size.
pub fn copies(
    scorer: &mut Scorer,
    cells: &Cells,
    rows: &[u32],
    count: usize,
    fault: Fault,
) -> Vec<Signals> {
    let (set, is_series) = (scorer.set, scorer.networks.history() > 0);
    let panels = count.div_ceil(ROWS);
    let mut noise = Noise::new(0, "calibration", &[fault as u64, count as u64]);
    let copy = |panel: usize| {
        let rows = rows.iter().cycle().skip(panel * rows.len() / panels);
        let rows = Vec::from_iter(rows.take(ROWS).copied());
        let draws = set.uniform(&mut noise);
        // A row's past is in the same state as the row.
        let draws = if is_series { Strip([draws.0[0]; ROWS]) } else { draws };
        scorer.corrupted(cells, &rows, &mut noise, &fault.corruption(draws))
    };
    (0..panels).flat_map(copy).collect()
}

/// The levels above which bands of at least `rows` of these positive `levels` start, from 0 on.
pub fn band_starts(levels: impl Iterator<Item = f32>, rows: usize) -> Vec<f32> {
    let mut levels = Vec::from_iter(levels.filter(|&level| level > 0.0));
    levels.sort_unstable_by(f32::total_cmp);
    let mut starts = Vec::from_iter((!levels.is_empty()).then_some(0.0));
    let mut rest = &levels[..];
    while let Some(&end) = rest.get(rows - 1) {
        rest = &rest[rest.partition_point(|&level| level <= end)..];
        // Halfway to the next level, so that rounding cannot carry a much-repeated one across.
        starts.extend((rest.len() >= rows).then(|| end.midpoint(rest[0])));
    }
    starts
}
