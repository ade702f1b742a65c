//! Input past a limit is refused, even if it never ends.

use std::io::{self, Read};
use std::sync::Arc;

use arrow_array::{ArrayRef, DictionaryArray, Int8Array, RecordBatch, StringViewArray};
use dbso_data::DataError;
use dbso_data::table::limits::{DEEPEST_JSON, MOST_COLUMNS};
use dbso_data::table::{Expected, Input, Pace, TableReader};

use crate::support::*;

fn open(bytes: impl Read + Send + 'static) -> Result<TableReader, DataError> {
    TableReader::open(Input::stream("stream", bytes), &Expected::default(), Pace::Whole)
}

#[test]
fn an_endless_line_is_refused() {
    assert_names(open(io::repeat(b'a')), &["line 1", "4 MiB"]);
    assert_names(open(io::repeat(0)), &["not text"]);
    let mut reader = open(io::Cursor::new(flows()).chain(io::repeat(b'7'))).unwrap();
    let rows = reader.next_block().unwrap().unwrap().split();
    assert!(
        rows.describe(&rows.bad_rows()[0]).starts_with("line 402: the line is longer than 4 MiB")
    );
}

#[test]
fn rows_after_an_overlong_line_are_still_read() {
    let text = format!("{}{}\ntcp,1,2,normal\n", flows(), "x".repeat(9 << 20));
    let mut reader = open(io::Cursor::new(text)).unwrap();
    let blocks = std::iter::from_fn(|| reader.next_block().unwrap()).map(|block| block.split());
    let counts: Vec<_> = blocks.map(|rows| (rows.len(), rows.bad_rows().len())).collect();
    assert_eq!(counts, [(ROWS + 1, 1), (1, 0)]);
}

#[test]
fn too_many_columns_are_refused_in_every_format() {
    let names = |count| (0..count).map(|index| format!("c{index}")).collect::<Vec<_>>();
    let csv = |count| format!("{}\n{}\n", names(count).join(","), vec!["1"; count].join(","));
    assert_eq!(inspected(csv(MOST_COLUMNS), "").features.len(), MOST_COLUMNS);
    let names = names(MOST_COLUMNS + 1);
    for text in [
        csv(MOST_COLUMNS + 1),
        format!("#fields\t{}\n", names.join("\t")),
        names.iter().map(|name| format!("@attribute {name} real\n")).collect(),
        format!("{{\"{}\":1}}\n", names.join("\":1,\"")),
        names.iter().map(|name| format!("{{\"{name}\":1}}\n")).collect(),
    ] {
        assert_names(try_train(text, ""), &["4096 columns"]);
    }
}

#[test]
fn json_is_refused_past_its_depth() {
    for (open, close) in [("{\"a\":", "}"), ("[", "]")] {
        let nested = |depth: usize| {
            format!("{{\"a\":{}1{}}}\n", open.repeat(depth - 1), close.repeat(depth - 1))
        };
        assert_eq!(inspected(nested(DEEPEST_JSON), "").rows, 1);
        for depth in [DEEPEST_JSON + 1, 20_000] {
            assert_names(try_train(nested(depth), ""), &["line 1", "deeper than 32"]);
        }
    }
}

#[test]
fn one_long_value_that_every_row_shares_is_refused() {
    let value = StringViewArray::from_iter_values(["x".repeat(1 << 20)]);
    let cells = DictionaryArray::new(Int8Array::from(vec![0; 1000]), Arc::new(value));
    let batch = RecordBatch::try_from_iter([("note", Arc::new(cells) as ArrayRef)]).unwrap();
    let mut reader =
        TableReader::open(in_batches(&batch, 1000), &Expected::default(), Pace::Whole).unwrap();
    assert_names(reader.next_block(), &["64 MiB"]);
}
