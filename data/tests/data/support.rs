//! Small tables of our own making, and ways to read them.

use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::{Arc, LazyLock};

use arrow_array::types::Int8Type;
use arrow_array::*;
use dbso_common::Settings;
use dbso_common::settings::Recipe;
use dbso_data::table::Input;
use dbso_data::{
    DataError, Encoder, Inspection, LabelledRows, TrainingData, Values, inspect, prepare,
    read_labelled,
};
use dbso_network::Cells;
use proptest::test_runner::{Config, RngSeed};
use tempfile::NamedTempFile;

pub const ROWS: usize = 400;

/// A number that looks random, for cell `column` of `row`.
pub fn noise(row: usize, column: u64) -> usize {
    let mixed = (row as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15 + 2 * column);
    ((mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 40) as usize
}

pub fn label(row: usize) -> &'static str {
    ["normal", "normal", "normal", "flood", "scan"][row % 5]
}

/// CSV with this `header` and `rows` lines.
pub fn table(header: &str, rows: usize, line: impl Fn(usize) -> String) -> String {
    let lines = std::iter::once(header.to_owned()).chain((0..rows).map(line));
    lines.map(|line| line + "\n").collect()
}

/// The features of a flow: `proto,bytes,rate`.
pub fn flow(row: usize) -> String {
    let proto = ["tcp", "udp", "icmp"][noise(row, 0) % 3];
    format!("{proto},{},{}.{:02}", noise(row, 1) % 900, noise(row, 2) % 50, noise(row, 3) % 100)
}

pub fn flows() -> String {
    table("proto,bytes,rate,label", ROWS, |row| format!("{},{}", flow(row), label(row)))
}

/// [`flows`] with more columns before the label.
pub fn flows_with(names: &str, cells: impl Fn(usize) -> String) -> String {
    let line = |row| format!("{},{},{}", flow(row), cells(row), label(row));
    table(&format!("proto,bytes,rate,{names},label"), ROWS, line)
}

pub fn file(bytes: impl AsRef<[u8]>) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(bytes.as_ref()).unwrap();
    file
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

/// [`flows`] as Arrow arrays.
pub fn flows_batch() -> RecordBatch {
    let cells =
        |column| (0..ROWS).map(move |row| flow(row).split(',').nth(column).unwrap().to_owned());
    let protocols: Vec<_> = cells(0).collect();
    let protocols: DictionaryArray<Int8Type> = protocols.iter().map(String::as_str).collect();
    let bytes = UInt16Array::from_iter_values(cells(1).map(|cell| cell.parse().unwrap()));
    let rates = Float64Array::from_iter_values(cells(2).map(|cell| cell.parse().unwrap()));
    RecordBatch::try_from_iter([
        ("proto", Arc::new(protocols) as ArrayRef),
        ("bytes", Arc::new(bytes)),
        ("rate", Arc::new(rates)),
        ("label", Arc::new(LargeStringArray::from_iter_values((0..ROWS).map(label)))),
    ])
    .unwrap()
}

/// The rows of `whole`, as a stream of batches of this `size`.
pub fn in_batches(whole: &RecordBatch, size: usize) -> Input {
    let part = |start| Ok(whole.slice(start, size.min(whole.num_rows() - start)));
    let parts: Vec<_> = (0..whole.num_rows()).step_by(size).map(part).collect();
    Input::batches("the frame", RecordBatchIterator::new(parts, whole.schema()))
}

pub fn parquet_of(batch: &RecordBatch) -> Vec<u8> {
    let mut writer =
        parquet::arrow::ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(batch).unwrap();
    writer.into_inner().unwrap()
}

/// The default settings for training on `paths`, under some lines of TOML.
pub fn settings(paths: &[&Path], toml: &str) -> Settings {
    let mut settings = Settings::from_layers([toml.parse().unwrap()]).unwrap();
    settings.files.train = paths.iter().map(|path| path.to_path_buf()).collect();
    settings
}

pub fn try_train(bytes: impl AsRef<[u8]>, toml: &str) -> Result<TrainingData, DataError> {
    prepare(&settings(&[file(bytes).path()], toml)).map(|prepared| prepared.data)
}

#[track_caller]
pub fn train(bytes: impl AsRef<[u8]>) -> TrainingData {
    try_train(bytes, "").unwrap()
}

#[track_caller]
pub fn inspected(bytes: impl AsRef<[u8]>, toml: &str) -> Inspection {
    inspect(&settings(&[file(bytes).path()], toml)).unwrap()
}

pub fn try_read(bytes: impl AsRef<[u8]>, encoder: &Encoder) -> Result<LabelledRows, DataError> {
    read_labelled(
        Input::open(file(bytes).path())?,
        encoder,
        &Settings::defaults(Recipe::Robust).data,
    )
}

/// The raw cells and the classes of a file, in a form that compares blanks as equal.
#[track_caller]
pub fn read(bytes: impl AsRef<[u8]>, encoder: &Encoder) -> (Vec<u32>, Vec<u16>) {
    let rows = try_read(bytes, encoder).unwrap();
    (bits(rows.cells.values()), rows.classes)
}

/// The place of the feature with this `name` among the cells.
#[track_caller]
pub fn place(encoder: &Encoder, name: &str) -> usize {
    encoder.columns().iter().position(|column| column.name == name).unwrap()
}

#[track_caller]
pub fn categories<'a>(encoder: &'a Encoder, name: &str) -> &'a [String] {
    match &encoder.columns()[place(encoder, name)].values {
        Values::Category(names) => names,
        Values::Number(_) => panic!("{name} is a number"),
    }
}

pub fn bits(cells: &[f32]) -> Vec<u32> {
    cells.iter().map(|cell| cell.to_bits()).collect()
}

/// All that a trial sees of the data.
pub fn essence(data: &TrainingData) -> impl PartialEq + std::fmt::Debug + use<> {
    (bits(data.cells.values()), data.classes.clone(), data.split.clone(), data.encoder.layout())
}

#[track_caller]
pub fn assert_names<T>(result: Result<T, DataError>, parts: &[&str]) {
    let Err(DataError(message)) = result else { panic!("no error that names {parts:?}") };
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}

pub fn input(bytes: impl AsRef<[u8]>) -> Input {
    Input::stream("stream", std::io::Cursor::new(bytes.as_ref().to_vec()))
}

/// Hands out its bytes a few at a time, as a slow pipe does.
pub struct Trickle(pub io::Cursor<Vec<u8>>, pub usize);

impl Read for Trickle {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = buffer.len().min(self.1);
        self.0.read(&mut buffer[..length])
    }
}

pub static FLOWS_ENCODER: LazyLock<Encoder> = LazyLock::new(|| train(flows()).encoder);

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// The cells of the features with these `names` in one `row`.
#[track_caller]
pub fn row_of<const N: usize>(
    cells: &Cells,
    row: usize,
    encoder: &Encoder,
    names: [&str; N],
) -> [f32; N] {
    names.map(|name| cells.row(row)[place(encoder, name)])
}
