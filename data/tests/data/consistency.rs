//! A cell means the same wherever it stands: in any format, block, column order or thread.

use std::io::Cursor;
use std::sync::Arc;

use arrow_array::types::Float64Type;
use arrow_array::*;
use dbso_data::intake::{Batch, Stream};
use dbso_data::table::{Input, Pace, TableReader};
use dbso_data::{DataError, Decoder, Encoder, prepare_from};
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::json;

use crate::support::*;

/// All that a model is made from, as bytes, or why there is none.
fn training_bytes(input: Input, threads: usize) -> Result<Vec<u8>, DataError> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    let prepared = pool.install(|| prepare_from(vec![input], &settings(&[], "")))?;
    Ok(prepared.data.byte_parts().concat())
}

/// What `detect` would score for each row, or why it cannot.
fn detected(input: Input, pace: Pace, encoder: &Encoder) -> Vec<Result<Vec<u32>, String>> {
    let decoder = Decoder::new(encoder);
    let mut reader = TableReader::open(input, decoder.expected(), pace).unwrap();
    let (mut stream, mut all) = (Stream::default(), Vec::new());
    while let Some(block) = reader.next_block().unwrap() {
        let Batch { rows, cells, bad_rows, .. } = stream.advance(decoder.decode(block, 0));
        let first = all.len();
        all.extend((0..cells.rows()).map(|row| Ok(bits(cells.row(row)))));
        bad_rows.iter().for_each(|bad| all.insert(first + bad.row, Err(rows.describe(bad))));
    }
    all
}

fn in_steps(text: &str, step: usize) -> Input {
    Input::stream("stream", Trickle(Cursor::new(text.into()), step))
}

/// Stretches of rows whose `rate` is written in one style each.
fn mixed_marks() -> impl Strategy<Value = String> {
    let style = select(&["7", "1.234", "1,234", "2.5", "2,5", "1.234,5"][..]);
    let stretch = (style, select(&[1, 30, 1100, 4200][..]));
    (select(&["\t", ";"][..]), vec(stretch, 1..4)).prop_map(|(separator, stretches)| {
        let rates = stretches.into_iter().flat_map(|(style, rows)| vec![style; rows]);
        let rates: Vec<_> = rates.chain(["7"; ROWS]).collect();
        let line = |row| format!("tcp|{}|{}|{}", noise(row, 0) % 900, rates[row], label(row));
        table("proto|bytes|rate|label", rates.len(), line).replace('|', separator)
    })
}

/// One row of a log, with each kind of value that formats spell differently.
#[derive(Clone, Debug)]
struct Record {
    duration: Option<f64>,
    port: Option<i64>,
    local: Option<bool>,
    note: Option<&'static str>,
    lifetimes: Option<Vec<f64>>,
}

fn records() -> impl Strategy<Value = Vec<Record>> {
    let notes = ["http", "ShAD", "shad", "C:\\x41", "a\tb", "é, \"ü\"", "80", "bell\\x07"];
    let fields = (
        option::of((0..9_000_000).prop_map(|micros| f64::from(micros) / 1e6)),
        option::of(select(&[53, 443][..])),
        option::of(any::<bool>()),
        option::of(select(notes.to_vec())),
        option::of(vec(select(&[30.0, 0.25, 1e-6][..]), 1..3)),
    );
    let record = |(duration, port, local, note, lifetimes)| Record {
        duration,
        port,
        local,
        note,
        lifetimes,
    };
    vec(fields.prop_map(record), ROWS)
}

const NAMES: [&str; 6] = ["duration", "dst_port", "local", "note", "lifetimes", "label"];

/// The cells of a record, with `None` for a null.
fn cells(
    record: &Record,
    number: fn(&f64) -> String,
    flags: [&str; 2],
    text: fn(&str) -> String,
) -> [Option<String>; 5] {
    let list = |items: &Vec<f64>| text(&items.iter().map(number).collect::<Vec<_>>().join(","));
    [
        record.duration.as_ref().map(number),
        record.port.map(|port| port.to_string()),
        record.local.map(|local| flags[usize::from(local)].to_owned()),
        record.note.map(text),
        record.lifetimes.as_ref().map(list),
    ]
}

fn as_zeek(records: &[Record]) -> Vec<u8> {
    let types = "interval\tport\tbool\tstring\tvector[interval]\tstring";
    let escape = |text: &str| {
        let text = text.replace('\\', "\\\\").replace("\\\\x07", "\\x07");
        text.replace('\t', "\\x09").replace('é', "\\xc3\\xa9")
    };
    let line = |row: usize| {
        let cells = cells(&records[row], |value| format!("{value:.6}"), ["F", "T"], escape);
        format!("{}\t{}", cells.map(|cell| cell.unwrap_or("-".into())).join("\t"), label(row))
    };
    table(&format!("#fields\t{}\n#types\t{types}", NAMES.join("\t")), records.len(), line).into()
}

fn as_csv(records: &[Record]) -> Vec<u8> {
    let quote = |text: &str| format!("\"{}\"", text.replace('"', "\"\""));
    let line = |row: usize| {
        let cells = cells(
            &records[row],
            |value| value.to_string() + if value.fract() == 0.0 { ".0" } else { "" },
            ["False", "True"],
            quote,
        );
        format!("{},{}", cells.map(Option::unwrap_or_default).join(","), label(row))
    };
    table(&NAMES.join(","), records.len(), line).into()
}

fn as_json(records: &[Record]) -> Vec<u8> {
    let object = |row: usize| {
        let Record { duration, port, local, note, lifetimes } = &records[row];
        let values = [
            json!(duration),
            json!(port),
            json!(local),
            json!(note),
            json!(lifetimes),
            json!(label(row)),
        ];
        let is_written =
            |(name, value): &(&str, serde_json::Value)| !value.is_null() || *name == "local";
        let set = NAMES.into_iter().zip(values).filter(is_written);
        serde_json::Value::from_iter(set).to_string()
    };
    table("", records.len(), object).into()
}

fn as_batch(records: &[Record]) -> RecordBatch {
    let all = || records.iter().cloned();
    let lists = all().map(|record| record.lifetimes.map(|items| items.into_iter().map(Some)));
    let arrays: [ArrayRef; 6] = [
        Arc::new(Float64Array::from_iter(all().map(|record| record.duration))),
        Arc::new(Int64Array::from_iter(all().map(|record| record.port))),
        Arc::new(BooleanArray::from_iter(all().map(|record| record.local))),
        Arc::new(StringArray::from_iter(all().map(|record| record.note))),
        Arc::new(ListArray::from_iter_primitive::<Float64Type, _, _>(lists)),
        Arc::new(StringArray::from_iter_values((0..records.len()).map(label))),
    ];
    RecordBatch::try_from_iter(NAMES.into_iter().zip(arrays)).unwrap()
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn the_decimal_mark_depends_on_neither_reads_nor_threads(text in mixed_marks(), step in 500..9000_usize, threads in 2..6_usize) {
        let whole = training_bytes(in_steps(&text, usize::MAX), 1);
        prop_assert!(training_bytes(in_steps(&text, step), threads) == whole);
        let stored = file(&text);
        let live = detected(Input::open(stored.path()).unwrap(), Pace::Live, &FLOWS_ENCODER);
        prop_assert!(live == detected(in_steps(&text, step), Pace::Whole, &FLOWS_ENCODER));
    }

    #[test]
    fn a_number_has_one_reading_in_a_file_or_a_stream(text in mixed_marks(), step in select(&[20, 700, usize::MAX][..])) {
        let rate = place(&FLOWS_ENCODER, "rate");
        let rows = detected(in_steps(&text, step), Pace::Live, &FLOWS_ENCODER);
        let read_as = |cell: &str, value: f32| {
            let is_cell = |line: &str| line.split(['\t', ';']).nth(2) == Some(cell);
            let mut pairs = text.lines().skip(1).zip(&rows);
            pairs.any(|(line, row)| is_cell(line) && row.as_ref().is_ok_and(|row| row[rate] == value.to_bits()))
        };
        let points = read_as("1.234", 1.234) || read_as("1,234", 1234.0) || read_as("2.5", 2.5);
        let commas = read_as("1.234", 1234.0) || read_as("1,234", 1.234) || read_as("2,5", 2.5);
        prop_assert!(!(points && commas));
    }

    #[test]
    fn training_depends_on_neither_block_size_nor_column_order(
        size in select(&[1, 7, 300][..]),
        order in Just(vec![0, 1, 2, 3, 4, 5]).prop_shuffle(),
        first_row in 0..ROWS / 2,
    ) {
        // Their first values alone would make one column a number and the other no time stamp.
        let late = |row: usize| match row.checked_sub(first_row) {
            None => None,
            Some(0) => Some("7".to_owned()),
            Some(_) => Some(format!("mode {}", noise(row, 5) % 4)),
        };
        let times = (0..ROWS).map(|row| 1.7e9 + noise(row, 6) as f64);
        let flows = flows_batch();
        let names = flows.schema_ref().fields().iter().map(|field| field.name().as_str());
        let more: [(&str, ArrayRef); 2] = [
            ("mode", Arc::new(StringArray::from_iter((0..ROWS).map(late)))),
            ("seen", Arc::new(Float64Array::from_iter_values(times))),
        ];
        let batch = RecordBatch::try_from_iter(names.zip(flows.columns().to_vec()).chain(more)).unwrap();
        let expected = training_bytes(in_batches(&batch, ROWS), 1).unwrap();
        prop_assert!(training_bytes(in_batches(&batch.project(&order).unwrap(), size), 3).unwrap() == expected);
    }

    #[test]
    fn every_format_gives_the_same_cells_whichever_was_trained_on(records in records(), trained in 0..4_usize) {
        let files = [as_zeek(&records), as_json(&records), parquet_of(&as_batch(&records)), as_csv(&records)];
        let encoder = train(&files[trained]).encoder;
        prop_assert_eq!(encoder.columns().len(), 5);
        let cells = files.each_ref().map(|bytes| read(bytes, &encoder));
        for format in 0..4 {
            prop_assert!(cells[format] == cells[trained], "format {}", format);
        }
        // CSV has no null, so there an unset value is a blank.
        if trained < 3 {
            prop_assert_eq!(encoder, train(&files[0]).encoder);
        }
    }
}

#[test]
fn a_decimal_comma_after_many_numbers_with_points_is_an_error() {
    let line = |row| {
        format!(
            "1.{:03}\t{}\t{}",
            noise(row, 0) % 1000,
            if row < 5000 { "7" } else { "7,1" },
            label(row)
        )
    };
    assert_names(
        try_train(table("a\tb\tlabel", 6000, line), ""),
        &["line 5002", "`7,1`", "ambiguous"],
    );
}

#[test]
fn a_null_is_a_blank_where_training_had_blanks_beside_dashes() {
    let service = |row: usize| [Some("-"), Some("dns"), None][row % 3];
    let line =
        |row| format!("{},{},{}", noise(row, 0), service(row).unwrap_or_default(), label(row));
    let csv = table("bytes,service,label", ROWS, line);
    let batch = RecordBatch::try_from_iter([
        (
            "bytes",
            Arc::new(Int64Array::from_iter_values((0..ROWS).map(|row| noise(row, 0) as i64)))
                as ArrayRef,
        ),
        ("service", Arc::new(StringArray::from_iter((0..ROWS).map(service)))),
    ]);
    let encoder = train(&csv).encoder;
    assert!(read(parquet_of(&batch.unwrap()), &encoder).0 == read(&csv, &encoder).0);
}
