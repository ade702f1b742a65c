//! A table of Arrow record batches reads like the same rows as text.

use std::sync::Arc;

use arrow_array::types::Int32Type;
use arrow_array::*;
use arrow_buffer::{NullBuffer, i256};
use arrow_schema::{ArrowError, DataType, Field};
use dbso_data::intake::{Batch, Stream};
use dbso_data::table::{Block, Expected, Input, Pace, TableReader};
use dbso_data::{Decoder, prepare_from, read_labelled};

use crate::support::*;

#[test]
fn batches_train_and_test_like_the_same_rows_as_csv() {
    let settings = settings(&[], "");
    let from_text = train(flows());
    let from_memory = prepare_from(vec![in_batches(&flows_batch(), 150)], &settings).unwrap().data;
    assert!(essence(&from_memory) == essence(&from_text));
    assert_eq!(from_memory.encoder, from_text.encoder);
    let input = in_batches(&flows_batch(), 7);
    let rows = read_labelled(input, &from_text.encoder, &settings.data).unwrap();
    assert!((bits(rows.cells.values()), rows.classes) == read(flows(), &from_text.encoder));
}

#[test]
fn a_stream_that_fails_or_changes_its_columns_is_an_error() {
    let batch = flows_batch();
    let failure = Err(ArrowError::ComputeError("the query failed".into()));
    for (second, cause) in [(failure, "the query failed"), (batch.project(&[0]), "other columns")] {
        let batches = RecordBatchIterator::new([Ok(batch.clone()), second], batch.schema());
        let inputs = vec![Input::batches("the frame", batches)];
        assert_names(prepare_from(inputs, &settings(&[], "")), &["the frame", cause]);
    }
}

fn first_block(input: Input) -> Block {
    let mut reader = TableReader::open(input, &Expected::default(), Pace::Whole).unwrap();
    reader.next_block().unwrap().unwrap()
}

#[test]
fn every_type_keeps_its_value_in_memory_and_in_parquet() {
    let wide = i256::from_i128(-534).wrapping_mul(i256::from_i128(10).wrapping_pow(38));
    let wide = Decimal256Array::from(vec![wide]).with_precision_and_scale(76, 38).unwrap();
    let cents = Decimal128Array::from(vec![-885]).with_precision_and_scale(9, 2).unwrap();
    let noon = TimestampMillisecondArray::from(vec![1_709_294_400_250]);
    let list = ListArray::from_iter_primitive::<Int32Type, _, _>([Some([Some(3), None])]);
    let member = Field::new("x", DataType::Int32, false);
    let members = vec![Arc::new(Int32Array::from(vec![5])) as ArrayRef];
    let absent = StructArray::new(vec![member].into(), members, Some(NullBuffer::new_null(1)));
    let zeros = format!("-534.{}", "0".repeat(38));
    let cases: [(ArrayRef, &str, Option<f32>); 14] = [
        (Arc::new(wide), &zeros, Some(-534.0)),
        (Arc::new(cents), "-8.85", Some(-8.85)),
        (
            Arc::new(UInt64Array::from(vec![u64::MAX - 1])),
            "18446744073709551614",
            Some(u64::MAX as f32),
        ),
        (Arc::new(UInt32Array::from(vec![u32::MAX])), "4294967295", Some(u32::MAX as f32)),
        (Arc::new(Float32Array::from(vec![0.1])), "0.1", Some(0.1)),
        (Arc::new(DurationMicrosecondArray::from(vec![1_500_000])), "1.5", Some(1.5)),
        (Arc::new(DurationNanosecondArray::from(vec![1_500_000_000])), "1.5", Some(1.5)),
        (Arc::new(noon.clone()), "2024-03-01T12:00:00.250", Some(1_709_294_400.25_f64 as f32)),
        (Arc::new(noon.with_timezone("+02:00")), "2024-03-01T12:00:00.250Z", None),
        (Arc::new(Date32Array::from(vec![19_783])), "2024-03-01", None),
        (Arc::new(Time32MillisecondArray::from(vec![61_000])), "00:01:01", Some(61.0)),
        (Arc::new(list), "3,-", None),
        (Arc::new(absent), "-", None),
        (Arc::new(StringArray::from(vec![None::<&str>])), "-", None),
    ];
    let line = |row| format!("{},{}", noise(row, 0), label(row));
    let encoder = train(table("value,label", ROWS, line)).encoder;
    for (array, text, number) in cases {
        let batch = RecordBatch::try_from_iter([("value", array)]).unwrap();
        let parquet = file(parquet_of(&batch));
        for input in [in_batches(&batch, 1), Input::open(parquet.path()).unwrap()] {
            let decoded = Decoder::new(&encoder).decode(first_block(input), 0);
            let Batch { rows, cells, .. } = Stream::default().advance(decoded);
            assert_eq!(String::from_utf8_lossy(&rows.cell(0, 0)), text);
            if let Some(number) = number {
                assert_eq!(cells.values(), [number]);
            }
        }
    }
}
