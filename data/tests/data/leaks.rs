//! Columns that give the label away are no features.

use dbso_data::prepare;
use dbso_network::FieldKind;

use crate::support::*;

type Cell = fn(usize) -> String;

#[test]
fn ids_addresses_and_times_are_known_by_their_shape_under_any_name() {
    let shapes: [(&str, Cell); 11] = [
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
    let last = encoder.columns().last().unwrap();
    assert_eq!((encoder.columns().len(), last.field().kind), (4, FieldKind::Category(2)));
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
