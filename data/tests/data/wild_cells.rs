//! Sentinels among the training rows.

use dbso_data::{TrainingData, UNLABELLED};

use crate::support::*;

/// A smooth `level`, or a shuffled one, that is -99999 in the rows that are `down`.
fn plant(is_series: bool, down: impl Fn(usize) -> bool) -> String {
    table("level,label", 2000, |row| {
        let time = if is_series { row } else { noise(row, 0) } as f64;
        format!("{:.3},normal", if down(row) { -99999.0 } else { (time / 9.0).sin() })
    })
}

fn blanks(data: &TrainingData) -> usize {
    data.cells.values().iter().filter(|cell| cell.is_nan()).count()
}

#[test]
fn a_sentinel_is_learnt_as_if_it_were_listed_as_missing() {
    for text in [plant(true, |row| row == 700), plant(true, |row| row % 100 == 7)] {
        let listed = try_train(&text, "data.missing = [-99999]").unwrap();
        assert_eq!(essence(&train(&text)), essence(&listed));
        assert_eq!(blanks(&try_train(&text, "recipe = 'paper'").unwrap()), 0);
    }
}

#[test]
fn outside_a_series_only_a_few_cells_are_wild() {
    assert_eq!(blanks(&train(plant(false, |row| row % 1000 == 7))), 2);
    assert_eq!(blanks(&train(plant(false, |row| row % 100 == 7))), 0);
}

#[test]
fn a_wild_cell_is_blank_in_a_normal_row_and_clamped_in_an_attack() {
    let data = train(flows_with("size", |row| match row {
        0 => "5000".to_owned(),
        3 => "1e30".to_owned(),
        _ if label(row) == "scan" => (noise(row, 4) % 3 * 3000).to_string(),
        _ => (noise(row, 4) % 50).to_string(),
    }));
    let size = |row| data.cells.row(row)[place(&data.encoder, "size")];
    assert!(size(0).is_nan() && blanks(&data) == 1);
    assert_eq!(size(3), (4..ROWS).map(size).fold(0.0, f32::max));
}

#[test]
fn rows_that_set_thresholds_lose_their_wild_cells_too() {
    let encoder = train(plant(true, |_| false)).encoder;
    let rows = try_read(plant(true, |row| row % 100 == 7), &encoder).unwrap();
    for (class, is_series, blanks) in [(0, true, 20), (UNLABELLED, true, 20), (0, false, 0)] {
        let mut rows = rows.clone();
        rows.classes.fill(class);
        rows.blank_wild_cells(&encoder, is_series);
        assert_eq!(rows.cells.values().iter().filter(|cell| cell.is_nan()).count(), blanks);
    }
}
