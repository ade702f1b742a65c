//! How rows are divided.

use std::collections::HashMap;

use dbso_common::settings::SplitKind;
use dbso_data::{Split, TrainingData, prepare};

use crate::support::*;

fn many(rows: usize, label: impl Fn(usize) -> &'static str) -> String {
    table("proto,bytes,rate,label", rows, |row| format!("{},{}", flow(row), label(row)))
}

fn sides(split: &Split) -> [&Vec<u32>; 4] {
    [&split.train, &split.validation, &split.calibration, &split.spare]
}

fn count(data: &TrainingData, rows: &[u32], class: u16) -> usize {
    rows.iter().filter(|&&row| data.classes[row as usize] == class).count()
}

#[test]
fn a_random_split_is_stratified_and_follows_the_seed() {
    // No two rows are copies, since an attack's copy of a calibration row is left out.
    let class = |row| if row % 400 == 0 { "rare" } else { label(row) };
    let line = |row| format!("{},{}.5,{}", flow(row), row * 7919 % 20_011, class(row));
    let text = table("proto,bytes,rate,size,label", 20_000, line);
    let data = train(&text);
    let Split { validation, calibration, .. } = &data.split;
    assert_eq!(sides(&data.split).map(Vec::len).iter().sum::<usize>(), 20_000);
    for (class, rows) in [(0, 11_950), (1, 4000), (2, 50), (3, 4000)] {
        assert!(count(&data, validation, class).abs_diff(rows / 5) <= rows / 200 + 1, "{class}");
    }
    assert!(
        count(&data, calibration, 0) == calibration.len() && calibration.len().abs_diff(1195) < 12
    );
    assert_eq!(train(&text).split, data.split);
    assert_ne!(try_train(&text, "seed = 1").unwrap().split, data.split);
    assert!(try_train(&text, "recipe = 'paper'").unwrap().split.calibration.is_empty());
}

#[test]
fn copies_stay_on_one_side_but_a_frequent_row_also_sets_thresholds() {
    let original = |row: usize| if row < 3000 { 0 } else { row % 1000 };
    let line = |row| format!("{},{}", flow(original(row)), label(original(row)));
    let text = table("proto,bytes,rate,label", 6000, line);
    let [robust, paper] = ["", "recipe = 'paper'"].map(|recipe| {
        let data = try_train(&text, recipe).unwrap();
        let mut places = HashMap::<usize, Vec<usize>>::new();
        for (side, rows) in sides(&data.split).into_iter().enumerate() {
            rows.iter()
                .for_each(|&row| places.entry(original(row as usize)).or_default().push(side));
        }
        places
    });
    let is_on_one_side = |sides: &Vec<usize>| sides.iter().all(|side| *side == sides[0]);
    assert!(paper.values().all(is_on_one_side));
    assert_eq!((paper.len(), paper[&0].len(), paper[&1].len()), (1000, 8, 3));
    assert!(robust.iter().all(|(&row, sides)| row == 0 || is_on_one_side(sides)));
    // Training has one copy for every 50 distinct rows, and calibration its usual fifth of them.
    let [train, validation, calibration] =
        [0, 1, 2].map(|side| robust[&0].iter().filter(|&&at| at == side).count());
    assert!(
        (train, validation) == (20, 0) && calibration.abs_diff(600) < 5,
        "{train} {validation} {calibration}"
    );
}

#[test]
fn normal_only_data_holds_out_blocks_spread_over_the_file() {
    let text = file(many(12_800, |_| "normal"));
    let prepared = prepare(&settings(&[text.path()], "")).unwrap();
    let split = prepared.data.split;
    assert_eq!(prepared.settings.data.split, Some(SplitKind::Time));
    assert_eq!(sides(&split).map(Vec::len), [8960, 2560, 1280, 0]);
    for held in [&split.validation, &split.calibration] {
        assert!(held.chunk_by(|a, b| a + 1 == *b).all(|block| block.len() % 64 == 0));
        assert!((0..4).all(|quarter| held.iter().any(|row| row / 3200 == quarter)));
    }
}

#[test]
fn a_series_without_attacks_calibrates_on_its_end() {
    let split = try_train(many(10_000, |_| "normal"), "training.history = 5").unwrap().split;
    assert_eq!(sides(&split).map(Vec::len), [5600, 1400, 3000, 0]);
    assert_eq!(split.calibration, Vec::from_iter(7000..10_000));
    assert!(split.validation.chunk_by(|a, b| a + 1 == *b).all(|block| block.len() % 100 == 0));
}

#[test]
fn a_small_file_is_on_every_side_wherever_it_stands() {
    let large = file(many(20_000, |_| "normal"));
    let small = file(many(1000, |_| "normal").replace("tcp", "sctp"));
    let (large, small) = (large.path(), small.path());
    for (paths, rows) in [([small, large], 0..1000), ([large, small], 20_000..21_000)] {
        for seed in 0..3 {
            let split = prepare(&settings(&paths, &format!("seed = {seed}"))).unwrap().data.split;
            let [train, validation, calibration, _] =
                sides(&split).map(|side| side.iter().filter(|row| rows.contains(*row)).count());
            assert!(train > 500 && validation > 0 && calibration > 0, "{rows:?} {seed}");
        }
    }
}

#[test]
fn a_plant_with_only_switches_has_rows_on_every_side() {
    let line = |row: usize| {
        let (motion, light) = (row * 7 % 11 < 4, row * 5 % 13 < 6);
        let label = if row.is_multiple_of(3) { "attack" } else { "normal" };
        format!("{},{},{label}", u8::from(motion), if light { "on" } else { "off" })
    };
    for options in ["", "data.split = 'time'"] {
        let data = try_train(table("motion,light,label", 20_000, line), options).unwrap();
        assert!(sides(&data.split)[..3].iter().all(|rows| rows.len() > 500), "{options}");
    }
}

#[test]
fn only_readings_in_time_order_get_a_history() {
    let history = |proto: fn(usize) -> &'static str, options: &str| {
        let line = |row: usize| {
            let time = row as f64;
            format!("{},{:.3},{:.3},normal", proto(row), (time / 9.0).sin(), (time / 31.0).cos())
        };
        let text = file(table("proto,level,flow,label", 2003, line));
        prepare(&settings(&[text.path()], options)).unwrap().settings.training.history()
    };
    let (steady, restless) = (|_| "modbus", |row| ["tcp", "udp"][row % 2]);
    assert_eq!(history(steady, ""), 36);
    assert_eq!(history(steady, "training.history = 0"), 0);
    assert_eq!(history(steady, "data.split = 'random'"), 0);
    assert_eq!(history(restless, ""), 0);
    assert_eq!(history(restless, "training.history = 5"), 5);
    let mut rows = Vec::from_iter(0..2003);
    rand::seq::SliceRandom::shuffle(
        &mut rows[..],
        &mut dbso_common::random::stream(0, "test", &[]),
    );
    let shuffled = file(table("level,label", 2003, |row| {
        format!("{},normal", (rows[row] as f64 / 9.0).sin())
    }));
    assert_eq!(prepare(&settings(&[shuffled.path()], "")).unwrap().settings.training.history(), 0);
}

#[test]
fn a_split_by_time_finds_attacks_that_come_in_a_few_episodes() {
    let text = many(10_000, |row| if row % 2000 < 70 { "attack" } else { "normal" });
    for seed in 0..5 {
        let data = try_train(&text, &format!("seed = {seed}\ntraining.window = 6")).unwrap();
        let attacks = sides(&data.split).map(|rows| count(&data, rows, 1));
        assert_eq!(attacks, [280, 70, 0, 0]);
    }
}

#[test]
fn a_large_table_is_sampled_and_keeps_its_rare_types() {
    // No two rows are copies, since an attack's copy of a calibration row is left out.
    let class = |row| if row % 400 == 0 { "rare" } else { label(row) };
    let line = |row| format!("{},{}.5,{}", flow(row), row * 7919 % 20_011, class(row));
    let text = table("proto,bytes,rate,size,label", 20_000, line);
    let data = try_train(&text, "data.sample = 5000").unwrap();
    let [train, validation, calibration, spare] = sides(&data.split).map(Vec::len);
    assert!((train + validation).abs_diff(4700) < 100 && calibration.abs_diff(1000) < 10);
    assert_eq!(train + validation + calibration + spare, 20_000);
    assert_eq!(count(&data, &data.split.spare, 2), 0);
}

#[test]
fn too_few_rows_are_a_clear_error() {
    assert_names(try_train(many(60, label), ""), &["too few rows", "60"]);
    assert_names(
        try_train(many(ROWS, |row| if row == 7 { "scan" } else { "normal" }), ""),
        &["attacks", "validation"],
    );
    assert_names(try_train(flows(), "training.false_alarms = 0.001"), &["calibrate", "1000"]);
    assert_names(try_train(many(ROWS, |_| "attack"), ""), &["no row as normal"]);
}
