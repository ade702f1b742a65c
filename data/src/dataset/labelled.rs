//! Reads a file with a fitted encoder, for testing a model or setting its thresholds.

use std::path::Path;
use std::sync::Arc;

use foldhash::HashSet;

use super::flags;
use super::label_columns::LabelColumns;
use super::survey::Survey;
use crate::derive::Flow;
use crate::encoder::Decoder;
use crate::intake::{Batch, Stream, for_each_wave};
use crate::known::{KNOWN, PublicLayout, column_key};
use crate::series::{Place, by_machine};
use crate::table::limits::{MOST_COLUMNS, too_many_columns};
use crate::table::{Format, Header, Input, Missing, Rows};
use crate::{Column, ContextColumns, ContextNames, DataError, Encoder, RowTimes, Selection};
use dbso_common::Settings;
use dbso_common::settings::DataSettings;
use dbso_network::Cells;

/// The rows of a file, all of them and in order.
#[derive(Clone, Debug)]
pub struct LabelledRows {
    /// Raw: numbers unscaled, and categories as indices.
    pub cells: Cells,
    /// 0 for normal, `k` for `attack_types[k - 1]`, or [`UNLABELLED`](super::UNLABELLED).
    pub classes: Vec<u16>,
    pub attack_types: Vec<String>,
    pub places: Vec<Place>,
    pub times: RowTimes,
    /// For each row, if the model has keys.
    pub(super) flows: Vec<Flow>,
}

impl LabelledRows {
    /// For a series with several histories, its rows machine by machine and where each was in the file.
    pub fn by_machine(&self) -> Option<(Self, Vec<usize>)> {
        let (order, starts) = by_machine(&self.places);
        if starts.is_empty() {
            return None;
        }
        let mut times = RowTimes::default();
        order.iter().for_each(|&row| times.push(self.times.get(row)));
        let rows = Self {
            cells: self.cells.select(order.iter().copied()).with_starts(starts),
            classes: order.iter().map(|&row| self.classes[row]).collect(),
            attack_types: self.attack_types.clone(),
            places: order.iter().map(|&row| self.places[row]).collect(),
            times,
            flows: Vec::new(),
        };
        Some((rows, order))
    }

    /// Rows with these raw `cells` and no labels.
    pub fn unlabelled(cells: Cells, places: Vec<Place>, times: RowTimes) -> Self {
        let classes = vec![super::UNLABELLED; cells.rows()];
        Self { cells, classes, attack_types: Vec::new(), places, times, flows: Vec::new() }
    }

    pub fn has_attack_types(&self) -> bool {
        super::names_types(&self.attack_types)
    }
}

/// Reads the test rows of a run.
pub fn read_test(
    input: Input,
    encoder: &Encoder,
    settings: &Settings,
) -> Result<LabelledRows, DataError> {
    read(input, encoder, &for_test(settings), Purpose::Testing)
}

/// The encoder has the label rule of training, and a test figure never rests on assumed labels.
fn for_test(settings: &Settings) -> DataSettings {
    DataSettings::defaults(settings.recipe)
}

/// Opens the test file for its header, so that a wrong path or a missing column fails early.
pub(super) fn check_test_header(settings: &Settings, encoder: &Encoder) -> Result<(), DataError> {
    // What is read from a pipe now would be lost to the test.
    let is_pipe =
        |path: &Path| path == Path::new("-") || path.exists() && !path.is_file() && !path.is_dir();
    let Some(path) = settings.files.test.as_ref().filter(|path| !is_pipe(path)) else {
        return Ok(());
    };
    let decoder = Decoder::new(encoder);
    let reader = decoder.open(Input::open(path)?)?;
    let (header, usual) = (decoder.selection().header(reader.header()), &KNOWN.names);
    let trained = encoder.conventions.label.as_ref().and_then(|rule| header.find(&rule.column));
    let is_label = |name: &String| usual.label.has(name) || usual.attack_type.has(name);
    if header.format() != Format::Json && trained.is_none() && !header.names().iter().any(is_label)
    {
        tracing::warn!("{} seems to have no label column, which test figures need", header.file);
    }
    Ok(())
}

/// Reads `input` with the label column and normal values of training, unless `settings` give others.
pub fn read_labelled(
    input: Input,
    encoder: &Encoder,
    settings: &DataSettings,
) -> Result<LabelledRows, DataError> {
    read(input, encoder, settings, Purpose::Other)
}

/// As [`read_labelled`], but fails if features give the labels away, which would flatter a model.
pub fn read_for_testing(
    input: Input,
    encoder: &Encoder,
    settings: &DataSettings,
) -> Result<LabelledRows, DataError> {
    read(input, encoder, settings, Purpose::Testing)
}

#[derive(PartialEq)]
enum Purpose {
    Testing,
    Other,
}

/// For each feature, whether neither the user, the layout nor training has shown it to be no leak.
fn suspects(encoder: &Encoder, keep: &[String], layout: Option<&PublicLayout>) -> Vec<bool> {
    let is_suspect = |column: &Column| {
        let mut kept = keep.iter().chain(&encoder.conventions.kept);
        let was_checked = encoder.attack_share() > 0.0 && !flags::was_constant(column);
        !(was_checked
            || kept.any(|name| column_key(name) == column_key(&column.name))
            || layout.is_some_and(|layout| layout.vouches_for(&column.name)))
    };
    let derived = vec![false; encoder.derivation().width()];
    encoder.table_columns().iter().map(is_suspect).chain(derived).collect()
}

fn read(
    input: Input,
    encoder: &Encoder,
    settings: &DataSettings,
    purpose: Purpose,
) -> Result<LabelledRows, DataError> {
    let decoder = Decoder::selecting(encoder, Selection::new(&settings.r#where, &settings.rename)?);
    let mut reader = decoder.open(input)?;
    let file = reader.header().file.clone();
    let mut labels = LabelColumns::new(settings, encoder.conventions.label.as_ref());
    let mut others = OtherColumns::new(encoder);
    let (mut values, mut all_flows, mut all_places) = (Vec::new(), Vec::new(), Vec::new());
    let (names, mut times) = (ContextNames::of(encoder), RowTimes::default());
    for_each_wave(
        &mut reader,
        decoder.selection(),
        |rows| decoder.raw_cells(rows),
        &mut Stream::new(encoder),
        |wave| {
            for Batch { rows, cells, flows, places, .. } in wave {
                let context = ContextColumns::of(rows.header(), &names);
                (0..rows.len()).for_each(|row| times.push(context.time(&rows, row).as_deref()));
                all_places.extend(places);
                all_flows.extend(flows);
                values.extend_from_slice(cells.values());
                others.offer(&rows, &mut labels)?;
                labels.read(&rows);
            }
            Ok(())
        },
    )?;
    if values.is_empty() {
        return Err(DataError::in_file(&file, "there are no rows below the header"));
    }
    let suspect = suspects(encoder, &settings.keep, labels.layout);
    let labels = labels.resolve(&others.names).map_err(|cause| DataError::in_file(&file, cause))?;
    let cells = Cells::new(encoder.columns().len(), values);
    if purpose == Purpose::Testing {
        flags::check(encoder.columns(), &suspect, &cells, &labels.classes)
            .map_err(|cause| DataError::in_file(&file, cause))?;
    }
    Ok(LabelledRows {
        cells,
        classes: labels.classes,
        attack_types: labels.attack_types,
        places: all_places,
        times,
        flows: all_flows,
    })
}

/// The columns that are not the model's features, among which the label must be.
struct OtherColumns {
    seen: HashSet<String>,
    names: Vec<String>,
    header: Option<Arc<Header>>,
}

impl OtherColumns {
    fn new(encoder: &Encoder) -> Self {
        let seen = encoder.columns().iter().map(|column| column_key(&column.name)).collect();
        Self { seen, names: Vec::new(), header: None }
    }

    /// Offers `labels` the columns of `rows` that are new.
    fn offer(&mut self, rows: &Rows, labels: &mut LabelColumns<'_>) -> Result<(), DataError> {
        let header = rows.header();
        if self.header.replace(header.clone()).is_some_and(|last| Arc::ptr_eq(&last, header)) {
            return Ok(());
        }
        let layout = KNOWN.layout(|name| header.find(name).is_some());
        for (column, name) in header.names().iter().enumerate() {
            if self.seen.insert(column_key(name)) {
                labels.consider(
                    rows,
                    column,
                    &Survey::of(std::slice::from_ref(rows), column, &Missing::default()),
                    layout,
                );
                self.names.push(name.clone());
            }
        }
        if self.names.len() > MOST_COLUMNS {
            return Err(DataError::in_file(&header.file, too_many_columns()));
        }
        Ok(())
    }
}
