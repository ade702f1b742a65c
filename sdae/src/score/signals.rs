//! What the terms say about one row, and the state that the row is in.

use dbso_network::Layout;
use dbso_network::kernels::{ROWS, Strip};

use crate::graph::Value;
use crate::observation::{Observation, ObservationGraph};

pub const MOST_TERMS: usize = 12;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Signals {
    /// In the order of the terms. Those that were not asked are 0.
    pub values: [f32; MOST_TERMS],
    pub condition: Condition,
}

/// The faults that a row shows. Blanks in a column that is often blank are none.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Condition {
    /// Its noise level, or 0 if that is no more than clean rows show.
    pub noise: f32,
    /// The number of its blank cells.
    pub blanks: u32,
    /// The one column that it lacks, if it lacks no other.
    pub lost: Option<u32>,
}

/// The same as columns of a graph. `lost` is −1 for none.
pub struct ConditionGraph<'g> {
    pub noise: Value<'g>,
    pub blanks: Value<'g>,
    pub lost: Value<'g>,
}

impl Condition {
    pub(super) fn of(rows: &Observation, layout: &Layout) -> [Self; ROWS] {
        // For columns that are seldom blank and for the others, the blanks and the last one's column.
        let mut counts = [[(0, 0); ROWS]; 2];
        let columns = (0..).zip(rows.loader.cells.iter().zip(layout.fields()));
        for (column, (cells, (field, _))) in
            columns.filter(|(_, (cells, _))| Strip::has_blanks(cells))
        {
            let counts = counts[usize::from(field.unset_input)].iter_mut().zip(cells.0);
            for ((count, last), _) in counts.filter(|(_, cell)| cell.is_nan()) {
                (*count, *last) = (*count + 1, column);
            }
        }
        std::array::from_fn(|lane| Self {
            noise: if rows.is_noisy(lane) { rows.noise.0[lane] } else { 0.0 },
            blanks: counts[0][lane].0,
            lost: match [counts[0][lane], counts[1][lane]] {
                [(1, column), _] | [(0, _), (1, column)] => Some(column),
                _ => None,
            },
        })
    }

    pub(super) fn graph<'g>(
        rows: &ObservationGraph<'g>,
        layout: &Layout,
        quiet: f32,
    ) -> ConditionGraph<'g> {
        let (graph, flags) = (rows.noise.graph, rows.seen.flags);
        let [seldom, often] = [false, true].map(|often| {
            let fields = layout.fields().iter();
            flags
                * graph.list(&Vec::from_iter(
                    fields.map(|(field, _)| f32::from(field.unset_input == often)),
                ))
        });
        let blanks = seldom.reduce("ReduceSum");
        let lacking = often.or_where(blanks, seldom);
        let is_alone = (lacking.reduce("ReduceSum") - 1.0).op("Abs", &[]).clip(0.0, 1.0).negated();
        let numbers = graph.list(&Vec::from_iter(1..=layout.fields().len() as u32));
        ConditionGraph {
            noise: rows.noise * rows.noise.exceeds(graph.number(quiet)),
            blanks,
            lost: (lacking * numbers).reduce("ReduceSum") * is_alone - 1.0,
        }
    }
}
