//! Columns that give the label away are no features.

use dbso_data::{DataError, Encoder, prepare, read_for_testing};
use dbso_network::FieldKind;

use crate::support::*;

type Cell = fn(usize) -> String;

#[test]
fn ids_addresses_and_times_are_known_by_their_shape_under_any_name() {
    let shapes: [(&str, Cell); 15] = [
        ("row number", |row| (row * 211 % 503).to_string()),
        ("row number", |row| (if row % 40 == 7 { row - 3 } else { row }).to_string()),
        ("row number", |row| (row + row / 2).to_string()),
        ("clock", |row| format!("{:.2}", row as f64 * 0.05)),
        ("row number", |row| (row + 1).to_string()),
        ("row number", |row| (row * 7 % ROWS).to_string()),
        ("clock", |row| (3 * (ROWS - row)).to_string()),
        ("clock", |row| format!("{}.5", row / 3)),
        ("address", |row| format!("192.0.2.{}", row % 9)),
        ("address", |row| format!("2001:db8::{}", row % 9)),
        ("address", |row| format!("192.0.2.1-192.0.2.2-{row}-80-6")),
        ("time stamp", |row| format!("7/7/2017 3:{:02}", row % 60)),
        ("time stamp", |row| (1_700_000_000 + noise(row, 9) % 90_000).to_string()),
        ("time stamp", |row| format!("17000{:08}", noise(row, 9))),
        ("identifier", |row| format!("C{row}x")),
    ];
    for (reason, cell) in shapes {
        let found = inspected(flows_with("x", cell), "");
        assert_eq!(found.ignored, ["x"], "{reason}");
        assert!(found.columns[3].reason.unwrap().contains(reason), "{:?}", found.columns[3]);
        assert_eq!(inspected(flows_with("x", cell), "data.keep = ['x']").features.len(), 4);
    }
}

#[test]
fn row_numbers_may_start_again_in_joined_exports() {
    let part = flows_with("n", |row| row.to_string());
    assert_eq!(inspected(part.repeat(3), "").ignored, ["n"]);
}

#[test]
fn part_of_a_name_decides_nothing() {
    let names = "time,command_address,id,src_port_rate,label_length,level";
    let cells = |row| {
        let tank = row % 150;
        format!(
            "1.{},{},{},0.{},{},{tank}",
            noise(row, 4),
            row % 3,
            row % 7,
            noise(row, 5),
            noise(row, 6)
        )
    };
    let found = inspected(flows_with(names, cells), "");
    assert_eq!((found.features.len(), found.ignored.len()), (9, 0));
}

#[test]
fn source_ports_are_left_out_and_destination_ports_are_categories() {
    let ports = |row| format!("{},{}", noise(row, 4) % 60_000, ["80", "443.0", "0x50"][row % 3]);
    let encoder = train(flows_with("Source Port,dst_port", ports)).encoder;
    let port = &encoder.columns()[place(&encoder, "dst_port")];
    assert_eq!((encoder.columns().len(), port.field().kind), (4, FieldKind::Category(2)));
}

#[test]
fn a_renamed_label_stops_the_run_as_text_and_as_codes() {
    let copies: [Cell; 2] = [|row| label(row).to_uppercase(), |row| label(row).len().to_string()];
    for copy in copies {
        let text = flows_with("group", copy);
        assert_names(try_train(&text, ""), &["`group`", "--ignore", "--keep"]);
        assert!(inspected(&text, "").problem.unwrap().contains("`group`"));
        assert_eq!(try_train(&text, "data.ignore = ['group']").unwrap().cells.width(), 3);
        let best =
            prepare(&settings(&[file(&text).path()], "data.keep = ['group']")).unwrap().best_column;
        assert_eq!(best.map(|best| (best.name, best.accuracy)), Some(("group".to_owned(), 1.0)));
    }
}

#[test]
fn a_strong_signal_with_many_values_is_reported_but_does_not_stop_the_run() {
    let load =
        |row| (noise(row, 4) % 1000 + if label(row) == "normal" { 0 } else { 5000 }).to_string();
    let best = inspected(flows_with("load", load), "").best_column.unwrap();
    assert!(best.name == "load" && best.accuracy > 0.95, "{best:?}");
}

#[test]
fn a_reading_that_only_rises_or_falls_is_a_signal_unless_it_is_named_as_a_clock() {
    let readings: [Cell; 4] = [
        |row| format!("{:.3}", 900.0 - 0.5 * row as f64 - (noise(row, 4) % 100) as f64 / 250.0),
        |row| format!("{:.2}", 90.0 - 0.05 * row as f64),
        |row| (5000 - 7 * row - noise(row, 4) % 6).to_string(),
        |row| (row * row / 40).to_string(),
    ];
    for cell in readings {
        assert_eq!(inspected(flows_with("level", cell), "").ignored, [""; 0]);
        assert_eq!(inspected(flows_with("elapsed_s", cell), "").ignored, ["elapsed_s"]);
    }
}

/// Flows with more columns, whose cells depend on the row and on its attack, if it has one.
fn plant(names: &str, attacks: bool, cells: impl Fn(usize, usize) -> String) -> String {
    table(&format!("proto,bytes,rate,{names},attack"), ROWS, |row| {
        let attack = if attacks { [0, 0, 0, 1, 2][row % 5] } else { 0 };
        format!("{},{},{}", flow(row), cells(row, attack), attack.min(1))
    })
}

fn stage_flags(_: usize, attack: usize) -> String {
    ["0,0", "1,0", "0,1"][attack].to_owned()
}

fn test_on(text: &str, encoder: &Encoder, toml: &str) -> Result<(), DataError> {
    read_for_testing(input(text), encoder, &settings(&[], toml).data).map(drop)
}

#[test]
fn second_labels_are_no_features_even_where_training_has_no_attack() {
    let kind = |_, attack: usize| ["Normal", "spoof", "replay"][attack].to_owned();
    for attacks in [false, true] {
        let stages = inspected(plant("attack_P1,attack_P2", attacks, stage_flags), "");
        assert_eq!(stages.ignored, ["attack_P1", "attack_P2"]);
        assert_eq!(inspected(plant("type", attacks, kind), "").ignored, ["type"]);
    }
    assert_eq!(inspected(plant("situation", false, kind), "").ignored, ["situation"]);
    let encoder = train(plant("type", false, kind)).encoder;
    let later = try_read(plant("type", true, kind), &encoder).unwrap();
    assert_eq!(later.attack_types, ["replay", "spoof"]);
}

#[test]
fn flags_that_together_give_the_label_away_stop_training_and_testing() {
    let (normal, mixed) = (plant("a,b", false, stage_flags), plant("a,b", true, stage_flags));
    assert_names(try_train(&mixed, ""), &["`a`, `b`", "--ignore", "--keep"]);
    let encoder = train(&normal).encoder;
    assert_names(test_on(&mixed, &encoder, ""), &["`a`, `b`", "--keep"]);
    assert_eq!(test_on(&mixed, &encoder, "data.keep = ['a']"), Ok(()));
    let vouched = try_train(&normal, "data.keep = ['b']").unwrap().encoder;
    assert_eq!(test_on(&mixed, &vouched, ""), Ok(()));
}

#[test]
fn a_pump_that_was_idle_in_training_stays_a_signal() {
    let pump = |row, attack| match attack {
        0 => "0,0".to_owned(),
        _ => format!("1,3{}.5", noise(row, 4) % 1000),
    };
    let encoder = train(plant("pump,pump_flow", false, pump)).encoder;
    assert_eq!(encoder.columns().len(), 5);
    assert_eq!(test_on(&plant("pump,pump_flow", true, pump), &encoder, ""), Ok(()));
    let in_one_attack = |_, attack| format!("{},0", u8::from(attack == 1));
    assert_eq!(test_on(&plant("pump,pump_flow", true, in_one_attack), &encoder, ""), Ok(()));
}
