//! Synthetic faults, which stand in for attacks when the training data has none.

use dbso_common::random::{Stream, stream};
use dbso_network::{Cells, FieldKind, Layout};
use rand::RngExt;
use rand::seq::IndexedRandom;

/// A fault lasts for this many windows, and for at least `LEAST_ROWS`.
const WINDOWS: usize = 4;
const LEAST_ROWS: usize = 8;
/// A shifted sensor is off by this much of its training range.
const SHIFT: std::ops::Range<f32> = 0.1..0.5;

#[derive(Clone, Copy)]
enum SensorFault {
    /// A column holds one value that it has at another time.
    Stuck = 1,
    Shifted,
    /// Two columns show each other's scaled values.
    Swapped,
}

/// The scaled `rows` with class 0, followed by a faulty copy of each, with a class for each kind
/// of fault. Neighbouring rows share a fault, so that a window can see it.
pub fn with_faults(
    cells: &Cells,
    layout: &Layout,
    rows: &[u32],
    window: usize,
    seed: u64,
) -> (Cells, Vec<u16>) {
    let width = cells.width();
    let normal: Vec<f32> = rows.iter().flat_map(|&row| cells.row(row as usize)).copied().collect();
    let is_number = |column: &usize| layout.fields()[*column].0.kind == FieldKind::Number;
    let numbers: Vec<_> = (0..width).filter(is_number).collect();
    let kinds = [SensorFault::Stuck, SensorFault::Shifted, SensorFault::Swapped];
    let kinds = kinds[..=numbers.len().min(2)].iter().cycle();

    let (mut faulty, mut classes) = (normal.clone(), vec![0; rows.len()]);
    let mut random = stream(seed, "sensor faults", &[]);
    let length = (WINDOWS * window).max(LEAST_ROWS) * width;
    for (stretch, &kind) in faulty.chunks_mut(length).zip(kinds) {
        let change = draw(kind, &normal, width, &numbers, &mut random);
        stretch.chunks_mut(width).for_each(change);
        classes.resize(classes.len() + stretch.len() / width, kind as u16);
    }
    (Cells::new(width, [normal, faulty].concat()), classes)
}

fn draw(
    kind: SensorFault,
    normal: &[f32],
    width: usize,
    numbers: &[usize],
    random: &mut Stream,
) -> impl Fn(&mut [f32]) + use<> {
    let cell = random.random_range(0..normal.len() as u64) as usize;
    let (stuck, value) = (cell % width, normal[cell]);
    let shift = random.random_range(SHIFT) * if random.random() { 1.0 } else { -1.0 };
    let sensors: Vec<_> = numbers.sample(random, 2).copied().collect();
    move |row| match kind {
        SensorFault::Stuck => row[stuck] = value,
        SensorFault::Shifted => row[sensors[0]] += shift,
        SensorFault::Swapped => row.swap(sensors[0], sensors[1]),
    }
}

#[cfg(test)]
mod tests {
    use dbso_network::Field;

    use super::*;

    #[test]
    fn each_kind_of_fault_changes_its_columns_for_a_stretch_of_rows() {
        let layout = Layout::new([Field { kind: FieldKind::Number, unset_input: false }; 4]);
        let cells = Cells::new(4, (0..96).map(|cell| cell as f32 / 96.0).collect());
        let (both, classes) = with_faults(&cells, &layout, &Vec::from_iter(0..24), 1, 7);
        assert_eq!(classes, [vec![0; 24], vec![1; 8], vec![2; 8], vec![3; 8]].concat());
        assert_eq!(&both.values()[..96], cells.values());
        let changed = |rows: std::ops::Range<usize>| {
            let differs = |column: &usize| {
                rows.clone().any(|row| both.row(24 + row)[*column] != cells.row(row)[*column])
            };
            (0..4).filter(differs).count()
        };
        assert_eq!([changed(0..8), changed(8..16), changed(16..24)], [1, 1, 2]);
    }
}
