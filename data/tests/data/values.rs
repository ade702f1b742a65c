//! Odd cells, and how the encoder takes them.

use dbso_data::{Encoder, TrainingData, Values};
use dbso_network::FieldKind;
use dbso_network::cells::{BLANK, UNKNOWN_CATEGORY};

use crate::support::*;

fn kinds(data: &TrainingData) -> Vec<FieldKind> {
    data.encoder.columns().iter().map(|column| column.field().kind).collect()
}

#[test]
fn odd_numbers_leave_a_column_a_number_and_its_cells_finite() {
    const ODD: [&str; 12] =
        ["Infinity", "-inf", "NaN", "", "?", "-", "1e300", "-6.8e37", "5e-41", "#N/A", "1", "2"];
    for recipe in ["robust", "paper"] {
        let text = flows_with("odd,constant", |row| format!("{},7", ODD[row % 12]));
        let data = try_train(text, &format!("recipe = '{recipe}'")).unwrap();
        assert_eq!(kinds(&data)[3..], [FieldKind::Number; 2]);
        let column: Vec<f32> = (0..12).map(|row| data.cells.row(row)[3]).collect();
        let blanks: Vec<_> = (0..12).filter(|&row| column[row].is_nan()).collect();
        assert_eq!(blanks, [2, 3, 4, 5, 9]);
        assert!(column[0] == column[6] && column[0] >= column[11] && column[1] <= column[7]);
        assert!(!data.cells.values().iter().any(|cell| cell.is_infinite()));
        assert!(data.encoder.columns()[3].unset_input && !data.encoder.columns()[4].unset_input);
    }
}

#[test]
fn a_dash_in_a_text_column_is_a_category_if_training_had_it() {
    let data = train(flows_with("service", |row| ["-", "-", "dns"][row % 3].to_owned()));
    let rows = try_read("proto,bytes,rate,service\n-,1,1,-\nsctp,1,1,?\n", &data.encoder).unwrap();
    assert_eq!(
        bits(rows.cells.values()),
        bits(&[BLANK, 1.0, 1.0, 0.0, UNKNOWN_CATEGORY, 1.0, 1.0, BLANK])
    );
}

#[test]
fn a_column_that_is_blank_for_long_is_decided_by_its_first_values() {
    let line = |row| {
        let late = if row < 9000 { "-,-".to_owned() } else { format!("{},ssh", noise(row, 5)) };
        format!("{},{late},,{}", flow(row), label(row))
    };
    let data = train(table("proto,bytes,rate,number,text,never,label", 10_000, line));
    assert_eq!(
        kinds(&data)[3..],
        [FieldKind::Number, FieldKind::Category(2), FieldKind::Category(1)]
    );
    assert!(data.cells.row(0)[3].is_nan() && data.cells.row(9000)[3].is_finite());
}

#[test]
fn words_among_readings_are_an_error_until_they_are_declared_missing() {
    for bad_rows in [3, 5000] {
        let reading =
            |row| if row < bad_rows { "Bad".to_owned() } else { noise(row, 5).to_string() };
        let text = table("proto,bytes,rate,level,label", 9000, |row| {
            format!("{},{},{}", flow(row), reading(row), label(row))
        });
        assert_names(try_train(&text, ""), &["`level`", "data.missing"]);
        let data = try_train(&text, "data.missing = ['bad']").unwrap();
        assert_eq!(kinds(&data)[3], FieldKind::Number);
        assert!(try_read(&text, &data.encoder).unwrap().cells.row(0)[3].is_nan());
    }
}

#[test]
fn of_100_000_values_the_frequent_ones_are_kept_even_if_they_come_late() {
    let host =
        |row: usize| if row < 100_000 { format!("h{row}") } else { format!("common{}", row % 3) };
    let line = |row| format!("{},{},{}", noise(row, 0), host(row), label(row));
    let data = train(table("bytes,host,label", 110_000, line));
    let Values::Category(mut kept) = data.encoder.columns()[1].values.clone() else { panic!() };
    kept.sort();
    assert_eq!(kept, ["common0", "common1", "common2"]);
    assert_eq!(data.cells.row(5)[1], UNKNOWN_CATEGORY);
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
