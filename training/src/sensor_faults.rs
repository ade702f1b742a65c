//! Synthetic faults, which stand in for attacks when the training data has none.

use dbso_common::random::{Stream, stream};
use dbso_network::{Cells, FieldKind};
use rand::RngExt;
use rand::seq::IndexedRandom;

use dbso_sdae::Model;
use dbso_sdae::rows::{Excerpt, runs};

/// In a series, a fault lasts for this many windows, and for at least `LEAST_ROWS`.
const WINDOWS: usize = 4;
const LEAST_ROWS: usize = 16;
/// Few validation rows get several faulty copies, until there are this many faults.
const ENOUGH_FAULTS: usize = 400;
/// The size of a shift, a drift or a sensor's own noise, in scaled units.
const SIZE: std::ops::Range<f32> = 0.1..0.5;
/// The share of a crossed row's cells that come from other rows.
const CROSSED_SHARE: f64 = 0.1;

#[derive(Clone, Copy)]
enum SensorFault {
    /// A column shows the values that it has at another time.
    Replayed = 1,
    Shifted,
    /// A shift that grows from nothing.
    Drifting,
    Noisy,
    /// Two columns show each other's scaled values.
    Swapped,
    /// Some of a row's cells each come from another row. This is the only fault for rows that are
    /// judged alone: the others favour a sharp guard, which misses more real attacks on flows.
    Crossed,
}

/// The scaled `rows` with class 0, followed by faulty copies with a class for each kind of fault.
/// In a series neighbouring rows share a fault, which starts after a sound past.
pub fn with_faults(cells: &Cells, model: &Model, rows: &[u32], seed: u64) -> (Excerpt, Vec<u16>) {
    use SensorFault::*;
    let is_series = model.looks_back();
    let length = if is_series { (WINDOWS * model.window()).max(LEAST_ROWS) } else { 1 };
    let stretches = Vec::from_iter(runs(rows).flat_map(|run| run.chunks(length)));
    let stretches = stretches.repeat(ENOUGH_FAULTS.div_ceil(stretches.len()));
    let mut excerpt =
        Excerpt::new(cells, runs(rows).chain(stretches.iter().copied()), model.history());

    let is_number = |column: &usize| model.layout.fields()[*column].0.kind == FieldKind::Number;
    let numbers = Vec::from_iter((0..cells.width()).filter(is_number));
    let kinds = [Replayed, Shifted, Drifting, Noisy, Swapped];
    let kinds = if is_series { &kinds[..[1, 4, 5][numbers.len().min(2)]] } else { &[Crossed] };
    let mut random = stream(seed, "sensor faults", &[]);
    let mut classes = vec![0; rows.len()];
    for (stretch, &kind) in stretches.iter().zip(kinds.iter().cycle()) {
        let first = excerpt.rows[classes.len()] as usize * cells.width();
        let faulty = &mut excerpt.cells.values_mut()[first..][..stretch.len() * cells.width()];
        spoil(faulty, kind, cells, &numbers, &mut random);
        classes.resize(classes.len() + stretch.len(), kind as u16);
    }
    (excerpt, classes)
}

/// Gives a `stretch` of rows one fault. A replay comes from anywhere in `all` rows.
fn spoil(
    stretch: &mut [f32],
    kind: SensorFault,
    all: &Cells,
    numbers: &[usize],
    random: &mut Stream,
) {
    let width = all.width();
    let length = stretch.len() / width;
    let source = random.random_range(0..all.values().len() as u64) as usize;
    let size = random.random_range(SIZE) * if random.random() { 1.0 } else { -1.0 };
    let sensors = Vec::from_iter(numbers.sample(random, 2).copied());
    for (age, row) in stretch.chunks_mut(width).enumerate() {
        match kind {
            SensorFault::Replayed => {
                row[source % width] = all.values()[(source + age * width) % all.values().len()]
            }
            SensorFault::Shifted => row[sensors[0]] += size,
            SensorFault::Drifting => row[sensors[0]] += size * (age + 1) as f32 / length as f32,
            SensorFault::Noisy => row[sensors[0]] += size * random.random_range(-1.0..1.0),
            SensorFault::Swapped => row.swap(sensors[0], sensors[1]),
            SensorFault::Crossed => {
                let count = (CROSSED_SHARE * width as f64).ceil() as usize;
                for &column in Vec::from_iter(0..width).sample(random, count) {
                    let other = random.random_range(0..all.rows() as u64) as usize;
                    row[column] = all.row(other)[column];
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_fault_changes_its_columns_throughout_a_stretch() {
        use SensorFault::*;
        let all = Cells::new(4, (0..4000).map(|cell| cell as f32).collect());
        let changed = [Replayed, Shifted, Drifting, Noisy, Swapped].map(|kind| {
            let mut stretch = all.values()[..32].to_vec();
            spoil(&mut stretch, kind, &all, &[0, 1, 2], &mut stream(1, "test", &[]));
            let cells = (0..32).filter(|&cell| stretch[cell] != all.values()[cell]);
            (
                cells.clone().count(),
                std::collections::HashSet::<_>::from_iter(cells.map(|cell| cell % 4)).len(),
            )
        });
        assert_eq!(changed, [(8, 1), (8, 1), (8, 1), (8, 1), (16, 2)]);
    }

    #[test]
    fn a_crossed_row_has_a_tenth_of_its_cells_from_the_same_columns_of_other_rows() {
        let all = Cells::new(30, (0..3000).map(|cell| cell as f32).collect());
        let mut row = [-1.0; 30];
        spoil(&mut row, SensorFault::Crossed, &all, &[], &mut stream(1, "test", &[]));
        let changed = Vec::from_iter((0..30).filter(|&column| row[column] >= 0.0));
        assert_eq!(changed.len(), 3);
        assert!(changed.into_iter().all(|column| row[column] as usize % 30 == column));
    }
}
