//! Parquet reads like the same rows as text.

use std::sync::Arc;

use dbso_data::table::{Expected, Input, Pace, TableReader};
use parquet::basic::{Compression, ZstdLevel};
use parquet::data_type::{BoolType, ByteArrayType, DataType, DoubleType, Int32Type, Int64Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::parser::parse_message_type;

use crate::support::*;

const SCHEMA: &str = "message flows {
    required int64 seen (TIMESTAMP(MICROS, true));
    required int64 flow_id;
    optional double rate;
    required int32 cost (DECIMAL(9, 2));
    required group peer { required boolean local; }
    required group tags (LIST) { repeated group list { required binary element (STRING); } }
    required binary label (STRING);
}";

fn rate(row: usize) -> Option<f64> {
    (!row.is_multiple_of(7)).then(|| noise(row, 0) as f64 / 1000.0)
}

fn id(row: usize) -> i64 {
    (1 << 60) + row as i64
}

fn write<T: DataType>(
    group: &mut SerializedRowGroupWriter<'_, &mut Vec<u8>>,
    values: impl Iterator<Item = T::T>,
    levels: [Option<&[i16]>; 2],
) {
    let mut column = group.next_column().unwrap().unwrap();
    column.typed::<T>().write_batch(&values.collect::<Vec<_>>(), levels[0], levels[1]).unwrap();
    column.close().unwrap();
}

fn parquet(compression: Compression) -> Vec<u8> {
    let schema = Arc::new(parse_message_type(SCHEMA).unwrap());
    let properties = Arc::new(WriterProperties::builder().set_compression(compression).build());
    let mut bytes = Vec::new();
    let mut writer = SerializedFileWriter::new(&mut bytes, schema, properties).unwrap();
    for rows in [0..150, 150..ROWS] {
        let mut open_group = writer.next_row_group().unwrap();
        let (rows, group) = (|| rows.clone(), &mut open_group);
        write::<Int64Type>(group, rows().map(|row| noise(row, 1) as i64), [None; 2]);
        write::<Int64Type>(group, rows().map(id), [None; 2]);
        let set: Vec<_> = rows().map(|row| i16::from(rate(row).is_some())).collect();
        write::<DoubleType>(group, rows().filter_map(rate), [Some(&set), None]);
        write::<Int32Type>(group, rows().map(|row| noise(row, 2) as i32 % 900 - 100), [None; 2]);
        write::<BoolType>(group, rows().map(|row| row % 2 == 0), [None; 2]);
        let items = || {
            rows().flat_map(|row| (0..(row % 3).max(1)).map(move |item| (row % 3 > 0, item as i16)))
        };
        let (set, repeated): (Vec<_>, Vec<_>) =
            items().map(|(set, item)| (i16::from(set), item)).unzip();
        write::<ByteArrayType>(
            group,
            items().filter(|item| item.0).map(|_| "a".into()),
            [Some(&set), Some(&repeated)],
        );
        write::<ByteArrayType>(group, rows().map(|row| label(row).into()), [None; 2]);
        open_group.close().unwrap();
    }
    writer.close().unwrap();
    bytes
}

fn csv() -> String {
    table("rate,cost,peer.local,tags,label", ROWS, |row| {
        let rate = rate(row).map(|rate| rate.to_string()).unwrap_or_default();
        let cost = f64::from(noise(row, 2) as i32 % 900 - 100) / 100.0;
        let tags = ["", "a", "\"a,a\""][row % 3];
        format!("{rate},{cost},{},{tags},{}", row % 2 == 0, label(row))
    })
}

#[test]
fn parquet_trains_and_reads_like_the_same_rows_as_csv() {
    let data = train(csv());
    for compression in
        [Compression::SNAPPY, Compression::ZSTD(ZstdLevel::default()), Compression::LZ4_RAW]
    {
        let bytes = parquet(compression);
        assert!(essence(&train(&bytes)) == essence(&data), "{compression}");
        assert!(read(&bytes, &data.encoder) == read(csv(), &data.encoder), "{compression}");
    }
}

#[test]
fn large_ids_keep_all_their_digits() {
    let file = file(parquet(Compression::UNCOMPRESSED));
    let mut reader =
        TableReader::open(Input::open(file.path()).unwrap(), &Expected::default(), Pace::Whole)
            .unwrap();
    let rows = reader.next_block().unwrap().unwrap().split();
    assert_eq!(*rows.cell(3, 1), *id(3).to_string().as_bytes());
}

#[test]
fn damage_gives_a_table_or_an_error_that_names_the_file() {
    let bytes = parquet(Compression::UNCOMPRESSED);
    assert_names(try_train(&bytes[..bytes.len() - 9], ""), &["Parquet"]);
    let mut errors = 0;
    for case in 0..300 {
        let mut damaged = bytes.clone();
        // The footer describes everything else, so half of the damage goes there.
        let reach = if case % 2 == 0 { bytes.len() } else { 1500 };
        damaged[bytes.len() - 1 - noise(case, 0) % reach] = noise(case, 1) as u8;
        let file = file(damaged);
        if let Err(error) = dbso_data::inspect(&settings(&[file.path()], "")) {
            assert!(error.0.starts_with(file.path().to_str().unwrap()), "{error}");
            errors += 1;
        }
    }
    assert!(errors > 20);
}
