//! Odd cells, and how the encoder takes them.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float32Array, Int32Array, RecordBatch};
use dbso_data::table::Input;
use dbso_data::{Encoder, TrainingData, read_labelled};
use dbso_network::FieldKind;
use dbso_network::cells::{BLANK, UNKNOWN_CATEGORY};

use crate::support::*;

fn kinds<const N: usize>(data: &TrainingData, names: [&str; N]) -> [FieldKind; N] {
    names.map(|name| data.encoder.columns()[place(&data.encoder, name)].field().kind)
}

fn cell(data: &TrainingData, row: usize, name: &str) -> f32 {
    data.cells.row(row)[place(&data.encoder, name)]
}

#[test]
fn odd_numbers_leave_a_column_a_number_and_its_cells_finite() {
    const ODD: [&str; 12] =
        ["Infinity", "-inf", "NaN", "", "?", "-", "1e300", "-6.8e37", "5e-41", "#N/A", "1", "2"];
    for recipe in ["robust", "paper"] {
        let text = flows_with("odd,constant", |row| format!("{},7", ODD[row % 12]));
        let data = try_train(text, &format!("recipe = '{recipe}'")).unwrap();
        assert_eq!(kinds(&data, ["odd", "constant"]), [FieldKind::Number; 2]);
        let column: Vec<f32> = (0..12).map(|row| cell(&data, row, "odd")).collect();
        let blanks: Vec<_> = (0..12).filter(|&row| column[row].is_nan()).collect();
        assert_eq!(blanks, [2, 3, 4, 5, 9]);
        assert!(column[0] == column[6] && column[0] >= column[11] && column[1] <= column[7]);
        assert!(!data.cells.values().iter().any(|cell| cell.is_infinite()));
        let unset_input = |name| data.encoder.columns()[place(&data.encoder, name)].unset_input;
        assert!(unset_input("odd") && !unset_input("constant"));
    }
}

#[test]
fn a_dash_in_a_text_column_is_a_category_if_training_had_it() {
    let data = train(flows_with("service", |row| ["-", "-", "dns"][row % 3].to_owned()));
    let rows = try_read("proto,bytes,rate,service\n-,1,1,-\nsctp,1,1,?\n", &data.encoder).unwrap();
    let cells = |row| bits(&row_of(&rows.cells, row, &data.encoder, ["proto", "service"]));
    assert_eq!([cells(0), cells(1)], [bits(&[BLANK, 0.0]), bits(&[UNKNOWN_CATEGORY, BLANK])]);
}

#[test]
fn a_column_that_is_blank_for_long_is_decided_by_its_first_values() {
    let line = |row| {
        let late = if row < 9000 { "-,-".to_owned() } else { format!("{},ssh", noise(row, 5)) };
        format!("{},{late},,{}", flow(row), label(row))
    };
    let data = train(table("proto,bytes,rate,number,text,never,label", 10_000, line));
    assert_eq!(
        kinds(&data, ["number", "text", "never"]),
        [FieldKind::Number, FieldKind::Category(2), FieldKind::Category(1)]
    );
    assert!(cell(&data, 0, "number").is_nan() && cell(&data, 9000, "number").is_finite());
}

#[test]
fn a_number_that_is_declared_missing_is_blank_in_any_spelling_and_format() {
    let spellings = ["-99999", "-99999.0", "-9.9999e4", "-9999.9", "-99998", "5"];
    let text = flows_with("level,dead", |row| format!("{},-99999", spellings[row % 6]));
    let expected = bits(&[BLANK, BLANK, BLANK, BLANK, -99998.0, 5.0]);
    for marks in ["[-99999, -9999.9]", "['-99999', 'stuck', '-9999,9']"] {
        let data = try_train(&text, &format!("data.missing = {marks}")).unwrap();
        assert_eq!(kinds(&data, ["level", "dead"]), [FieldKind::Number; 2]);
        assert!((0..ROWS).all(|row| cell(&data, row, "level").is_nan() == (row % 6 < 4)));

        let stored = serde_json::to_string(&data.encoder).unwrap();
        let encoder: Encoder = serde_json::from_str(&stored).unwrap();
        assert_eq!(encoder.missing_numbers(), [-99999.0, -9999.9]);
        let json = spellings.map(|level| format!("{{\"level\":{level},\"label\":\"normal\"}}\n"));
        let levels = (0..ROWS).map(|row| spellings[row % 6].parse().unwrap());
        let flows = flows_batch();
        let flows = ["proto", "bytes", "rate", "label"].map(|name| (name, flows[name].clone()));
        let frame = RecordBatch::try_from_iter(flows.into_iter().chain([
            ("level", Arc::new(Float32Array::from_iter_values(levels)) as ArrayRef),
            ("dead", Arc::new(Int32Array::from_value(-99999, ROWS))),
        ]));
        let frame = frame.unwrap();
        let parquet = file(parquet_of(&frame));
        for input in [
            input(&text),
            input(text.replace(',', ";").replace('.', ",")),
            input(json.concat()),
            in_batches(&frame, 100),
            Input::open(parquet.path()).unwrap(),
        ] {
            let cells = read_labelled(input, &encoder, &settings(&[], "").data).unwrap().cells;
            let read =
                |name| Vec::from_iter((0..6).map(|row| cells.row(row)[place(&encoder, name)]));
            assert_eq!(bits(&read("level")), expected);
            assert_eq!(bits(&read("dead")), bits(&[BLANK; 6]));
        }
    }
    assert_names(try_train(&text, "data.missing = ['-99,999']"), &["`-99,999`", "ambiguous"]);
}

#[test]
fn words_among_readings_are_an_error_until_they_are_declared_missing() {
    for bad_rows in [3, 5000] {
        let reading =
            |row| if row < bad_rows { "Stuck".to_owned() } else { noise(row, 5).to_string() };
        let text = table("proto,bytes,rate,level,label", 9000, |row| {
            format!("{},{},{}", flow(row), reading(row), label(row))
        });
        assert_names(try_train(&text, ""), &["`level`", "data.missing"]);
        let data = try_train(&text, "data.missing = ['stuck']").unwrap();
        assert_eq!(kinds(&data, ["level"]), [FieldKind::Number]);
        assert!(
            try_read(&text, &data.encoder).unwrap().cells.row(0)[place(&data.encoder, "level")]
                .is_nan()
        );
    }
}

#[test]
fn of_100_000_values_the_frequent_ones_are_kept_even_if_they_come_late() {
    let host =
        |row: usize| if row < 100_000 { format!("h{row}") } else { format!("common{}", row % 3) };
    let line = |row| format!("{},{},{}", noise(row, 0), host(row), label(row));
    let data = train(table("bytes,host,label", 110_000, line));
    let mut kept = categories(&data.encoder, "host").to_vec();
    kept.sort();
    assert_eq!(kept, ["common0", "common1", "common2"]);
    assert_eq!(cell(&data, 5, "host"), UNKNOWN_CATEGORY);
}

#[test]
fn the_encoder_is_fitted_on_training_rows_only() {
    let options = "recipe = 'paper'\ndata.split = 'time'";
    let held_out = try_train(flows(), options).unwrap().split.validation[0] as usize;
    let features = |row| if row == held_out { "sctp,5000,1".to_owned() } else { flow(row) };
    let text =
        table("proto,bytes,rate,label", ROWS, |row| format!("{},{}", features(row), label(row)));
    let data = try_train(text, options).unwrap();
    assert_eq!(data.cells.row(held_out)[0], UNKNOWN_CATEGORY);
    assert!(data.cells.row(held_out)[1] > 2.0);
}

#[test]
fn reading_and_scaling_the_training_file_gives_the_training_cells() {
    let text = flows_with("service", |row| ["-", "", "dns", "DNS"][noise(row, 8) % 4].to_owned());
    let data = train(&text);
    let stored: Encoder =
        serde_json::from_str(&serde_json::to_string(&data.encoder).unwrap()).unwrap();
    let mut rows = try_read(&text, &stored).unwrap();
    stored.scale(&mut rows.cells);
    assert_eq!(
        (bits(rows.cells.values()), rows.classes),
        (bits(data.cells.values()), data.classes)
    );
}

#[test]
fn an_unsound_encoder_is_refused() {
    let mut json = serde_json::to_value(train(flows()).encoder).unwrap();
    json["columns"][0]["values"]["category"] = serde_json::json!([]);
    assert!(serde_json::from_value::<Encoder>(json.clone()).is_err());
    json["columns"] = serde_json::json!([]);
    assert!(serde_json::from_value::<Encoder>(json).is_err());
}

#[test]
fn training_data_comes_back_from_its_bytes_and_damage_is_an_error() {
    let data = train(flows());
    let bytes = data.byte_parts().concat();
    let back = TrainingData::read_from(&bytes[..]).unwrap();
    assert!(essence(&back) == essence(&data) && back.encoder == data.encoder);
    let mut far_row = bytes.clone();
    *far_row.last_mut().unwrap() = 0x7f;
    for damaged in [&bytes[..bytes.len() - 1], &bytes[1..], &[&bytes[..], b"x"].concat(), &far_row]
    {
        assert_names(TrainingData::read_from(damaged), &["damaged"]);
    }
}

#[test]
fn the_starts_of_files_count_labelled_rows_and_are_checked_on_the_wire() {
    let part = |labelled: usize| {
        let line = |row| format!("{},{}", flow(row), if row < labelled { label(row) } else { "?" });
        file(table("proto,bytes,rate,label", ROWS, line))
    };
    let files = [300, 0, ROWS, 0].map(part);
    let paths = files.each_ref().map(|file| file.path());
    let mut data = dbso_data::prepare(&settings(&paths, "")).unwrap().data;
    let sent = |data: &TrainingData| TrainingData::read_from(&data.byte_parts().concat()[..]);
    assert_eq!(sent(&data).unwrap().file_starts, [0, 300]);
    for starts in [vec![], vec![1], vec![0, 300, 300], vec![0, 700]] {
        data.file_starts = starts;
        assert_names(sent(&data), &["damaged"]);
    }
}

#[test]
fn one_error_names_every_column_that_cannot_be_read() {
    let line = |row| {
        let cell = |column, bad: bool| {
            if bad { "Stuck".to_owned() } else { noise(row, column).to_string() }
        };
        format!(
            "{},{},{},{}",
            cell(0, row == 8999),
            cell(1, row == 4),
            cell(2, row < 300),
            label(row)
        )
    };
    let text = table("late,early,start,label", 9000, line);
    let parts =
        ["line 9001: in column `late`", "line 6: in column `early`", "`start` holds numbers"];
    assert_names(try_train(text, ""), &parts);
    assert_names(try_read("proto,bytes,rate\ntcp,x,y\n", &FLOWS_ENCODER), &["`bytes`", "`rate`"]);
}

#[test]
fn letter_case_counts_only_where_training_saw_both() {
    let history = |row: usize| ["ShAD", "ShAD", "ShAD", "shad", "shad", "Sr"][row % 6].to_owned();
    let encoder = train(flows_with("history", history)).encoder;
    assert_eq!(categories(&encoder, "history"), ["ShAD", "shad", "sr"]);
    let cell = |encoder: &Encoder, value: &str| {
        let rows = try_read(format!("proto,bytes,rate,history\ntcp,1,1,{value}\n"), encoder);
        rows.unwrap().cells.row(0)[place(encoder, "history")]
    };
    let cells = ["ShAD", "shad", "SHAD", "sR"].map(|value| cell(&encoder, value));
    assert_eq!(cells, [0.0, 1.0, UNKNOWN_CATEGORY, 2.0]);

    let one_kept = try_train(flows_with("history", history), "data.most_categories = 1").unwrap();
    assert_eq!(
        ["ShAD", "shad"].map(|value| cell(&one_kept.encoder, value)),
        [0.0, UNKNOWN_CATEGORY]
    );
}

#[test]
fn categories_of_format_1_match_what_they_did() {
    let mut json = serde_json::to_value(&*FLOWS_ENCODER).unwrap();
    let column = &mut json["columns"][place(&FLOWS_ENCODER, "proto")];
    column["values"]["category"] =
        serde_json::json!(["shad", r"c:\\a\x09b", "30.000000,0.500000", "-"]);
    let encoder: Encoder = serde_json::from_value(json).unwrap();
    let values = ["ShAD", r"C:\\a\x09b", "30.000000,0.500000", "-", "(empty)"];
    let log = table("#fields\tproto\tbytes\trate", 5, |row| format!("{}\t1\t1", values[row]));
    let cells = try_read(log, &encoder).unwrap().cells;
    let found: Vec<_> = (0..5).map(|row| cells.row(row)[place(&encoder, "proto")]).collect();
    assert_eq!(bits(&found), bits(&[0.0, 1.0, 2.0, 3.0, BLANK]));
}

#[test]
fn hexadecimal_codes_are_categories_but_readings_of_one_length_are_not() {
    let cells = |row: usize| {
        let code = if row.is_multiple_of(9) { ["1b", "c2"][row % 2] } else { "12" };
        format!("{},{code},{}", ["02", "12", "16"][row % 3], 10 + noise(row, 5) % 90)
    };
    let data = train(flows_with("tcp_flags,code,level", cells));
    let expected = [FieldKind::Category(3), FieldKind::Category(3), FieldKind::Number];
    assert_eq!(kinds(&data, ["tcp_flags", "code", "level"]), expected);
    let later =
        try_read("proto,bytes,rate,tcp_flags,code,level\ntcp,1,1,1b,12,10\n", &data.encoder);
    assert_eq!(row_of(&later.unwrap().cells, 0, &data.encoder, ["tcp_flags"]), [UNKNOWN_CATEGORY]);
}

#[test]
fn a_long_export_is_refused_with_its_cause() {
    let export = |header: &str, tag: fn(usize) -> usize, rest: &str| {
        let line = |row| {
            format!("2024-03-01 10:{:02}:00,FIT{},{}.5{rest}", row / 30, tag(row), noise(row, 0))
        };
        table(header, 1500, line)
    };
    let assume = "data.assume_normal = true";
    let in_turn = |row| row % 3;
    let by_tag = |row| row / 500;
    for text in [
        export("Timestamp,TagName,Value,Quality", by_tag, ",192"),
        export("when,what,pv", in_turn, ""),
    ] {
        assert_names(try_train(text, assume), &["long export", "pivot", "--keep"]);
    }
    assert!(try_train(export("when,state,level", by_tag, ""), assume).is_ok());
    let kept = format!("{assume}\ndata.keep = ['tag']");
    assert!(try_train(export("time,tag,value", in_turn, ""), &kept).is_ok());
}
