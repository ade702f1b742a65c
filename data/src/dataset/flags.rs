//! Finds columns that rest on every normal row and, alone or a few together, mark every attack.

use std::collections::BTreeSet;

use super::UNLABELLED;
use super::survey::LEAST_VALUES;
use crate::{Column, Values};
use dbso_common::text::listed;
use dbso_network::Cells;

/// A test bed has a flag for each of its stages, and few have more stages than this.
const MOST_FLAGS: usize = 8;
/// A column with more values than this is a reading.
const FEW_VALUES: usize = 64;

/// A column with one value on all normal rows.
struct Resting {
    column: usize,
    /// For each attack row, whether it has another value.
    marks: Vec<bool>,
    /// How many other values it has, counted until there are too many for a label.
    values: usize,
}

impl Resting {
    fn is_reading(&self) -> bool {
        self.values > FEW_VALUES || self.values > 1 && 2 * self.values > count(&self.marks)
    }
}

fn count(marks: &[bool]) -> usize {
    marks.iter().filter(|&&mark| mark).count()
}

/// Whether the column had one value in all training rows.
pub(super) fn was_constant(column: &Column) -> bool {
    match &column.values {
        Values::Category(names) => names.len() == 1,
        Values::Number(scale) => {
            scale.line().ys().iter().filter(|knot| (0.0..=1.0).contains(*knot)).count() == 1
        }
    }
}

/// Fails if a few of the `columns` that are `suspect` give the label of every row away.
pub(super) fn check(
    columns: &[Column],
    suspect: &[bool],
    cells: &Cells,
    classes: &[u16],
) -> Result<(), String> {
    let resting = resting_columns(suspect, cells, classes);
    let (readings, flags): (Vec<_>, Vec<_>) = resting.iter().partition(|c| c.is_reading());
    // A pump's switch tells nothing that its flow does not.
    if covering(readings).is_some() {
        return Ok(());
    }
    let alone = flags.iter().copied().find(|flag| flag.marks.iter().all(|&mark| mark));
    let two_valued = flags.iter().copied().filter(|flag| flag.values == 1).collect();
    let Some(leaks) = alone.map(|flag| vec![flag.column]).or_else(|| covering(two_valued)) else {
        return Ok(());
    };
    let mut names: Vec<_> = leaks.into_iter().map(|column| &columns[column].name).collect();
    names.sort();
    Err(format!(
        "columns that never move on a normal row, and between them mark every attack, are \
         probably made from the label: {}. Train without them by --ignore COLUMN, or pass \
         --keep COLUMN for a real signal",
        listed(names)
    ))
}

fn resting_columns(suspect: &[bool], cells: &Cells, classes: &[u16]) -> Vec<Resting> {
    let rows = |is_wanted: fn(u16) -> bool| {
        (0..classes.len()).filter(move |&row| is_wanted(classes[row])).map(|row| cells.row(row))
    };
    let normal = || rows(|class| class == 0);
    let attacks = || rows(|class| class != 0 && class != UNLABELLED);
    let (Some(rest), Some(_)) = (normal().nth(LEAST_VALUES), attacks().nth(LEAST_VALUES)) else {
        return Vec::new();
    };
    let rests = |row: &[f32], column: usize| row[column].to_bits() == rest[column].to_bits();
    let mut columns: Vec<_> = (0..suspect.len()).filter(|&column| suspect[column]).collect();
    normal().for_each(|row| columns.retain(|&column| rests(row, column)));
    let describe = |column: usize| {
        let mut values = BTreeSet::new();
        let marks = attacks().map(|row| {
            if !rests(row, column) && values.len() <= FEW_VALUES {
                values.insert(row[column].to_bits());
            }
            !rests(row, column)
        });
        Resting { column, marks: marks.collect(), values: values.len() }
    };
    columns.into_iter().map(describe).collect()
}

/// A few of the `candidates` that between them mark every attack row, if a greedy choice finds them.
fn covering(candidates: Vec<&Resting>) -> Option<Vec<usize>> {
    let mut unmarked: Vec<usize> = (0..candidates.first()?.marks.len()).collect();
    let mut chosen = Vec::new();
    while !unmarked.is_empty() {
        let gain = |flag: &&&Resting| unmarked.iter().filter(|&&row| flag.marks[row]).count();
        let best = candidates.iter().max_by_key(gain)?;
        if gain(&best) == 0 || chosen.len() == MOST_FLAGS {
            return None;
        }
        unmarked.retain(|&row| !best.marks[row]);
        chosen.push(best.column);
    }
    chosen.sort_unstable();
    Some(chosen)
}
