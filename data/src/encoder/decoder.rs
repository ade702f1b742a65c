//! Reads the columns of a fitted encoder out of any table that has them, by name.

use std::sync::Arc;

use foldhash::HashSet;

use super::categories::Categories;
use super::{Encoder, UNSET};
use crate::derive::{Keys, TextModel, TextScorer, TimeColumn, port_numbers, text_of};
use crate::intake::{Decoded, Raw};
use crate::known::KNOWN;
use crate::table::number::Reading;
use crate::table::{
    BadRow, Block, Expected, Format, Header, Input, Missing, Pace, Rows, TableReader,
};
use crate::{DataError, Selection};
use dbso_common::text::listed;
use dbso_network::Cells;
use dbso_network::cells::BLANK;

/// A row without a header may keep up to this many of the columns after its last feature.
const MOST_LABELS: usize = 4;

/// Turns rows into raw cells: numbers unscaled, and categories as indices.
#[derive(Clone, Debug)]
pub struct Decoder {
    expected: Expected,
    /// For each text column, its categories.
    categories: Vec<Option<Categories>>,
    /// A row in which no column is set.
    unset: Vec<f32>,
    missing: Missing,
    selection: Selection,
    /// The columns of free text, whose features follow the table's own.
    texts: Vec<(String, TextScorer)>,
    /// The destination port, and the place of its number.
    port: Option<(String, usize)>,
    keys: Option<Keys>,
    /// That of a series. A table need not have it.
    time: Option<TimeColumn>,
    totals: Vec<String>,
}

impl Decoder {
    pub fn new(encoder: &Encoder) -> Self {
        Self::selecting(encoder, Selection::default())
    }

    /// With a `selection` over the one that the encoder remembers.
    pub fn selecting(encoder: &Encoder, selection: Selection) -> Self {
        let (columns, derivation) = (encoder.table_columns(), encoder.derivation());
        let categories: Vec<_> = columns.iter().map(Categories::of).collect();
        let unset = categories.iter().map(|text| text.as_ref().map_or(BLANK, |c| c.cell(UNSET)));
        let unset = unset.chain(vec![0.0; derivation.width()]);
        let names: Vec<_> = columns.iter().map(|column| column.name.clone()).collect();
        let texts = derivation.texts.iter().map(|model| (model.column.clone(), model.scorer()));
        let (texts, keys) = (Vec::from_iter(texts), encoder.keys().cloned());
        let others = texts.iter().map(|(name, _)| name).chain(keys.iter().flat_map(Keys::columns));
        let needed = Vec::from_iter(names.iter().chain(others).cloned());
        let mut selection = selection.over(&encoder.conventions.selection);
        selection.want_kind_of(&names);
        let former_names = selection.renames().iter().map(|(old, _)| old.clone()).collect();
        Self {
            expected: Expected {
                headerless: headerless_layouts(encoder, &needed),
                names,
                former_names,
            },
            selection,
            unset: unset.collect(),
            categories,
            texts,
            port: derivation.port.clone().zip(encoder.port_column()),
            keys,
            time: encoder.series().pace.as_ref().map(|pace| pace.time.clone()),
            totals: encoder.series().total_names().cloned().collect(),
            missing: encoder.conventions.missing.clone(),
        }
    }

    /// For a caller who expects a result for each row: columns are renamed, but no row is skipped.
    pub fn of_every_row(encoder: &Encoder) -> Self {
        let decoder = Self::new(encoder);
        Self { selection: decoder.selection.without_conditions(), ..decoder }
    }

    /// Opens a table that is to be read to its end, and [checks](Self::check) its header.
    pub fn open(&self, input: Input) -> Result<TableReader, DataError> {
        let reader = TableReader::open(input, &self.expected, Pace::Whole)?;
        self.check(reader.header())?;
        Ok(reader)
    }

    /// What to open a table with.
    pub fn expected(&self) -> &Expected {
        &self.expected
    }

    /// Which rows it reads, and what it calls their columns.
    pub fn selection(&self) -> &Selection {
        &self.selection
    }

    /// Checks that a table that was opened with this `header` has the encoder's columns.
    pub fn check(&self, header: &Arc<Header>) -> Result<(), DataError> {
        let header = self.selection.header(header);
        self.selection.check(&header)?;
        let sources =
            self.sources(&header).map_err(|cause| DataError::in_file(&header.file, cause))?;
        let lacking =
            self.expected.names.iter().zip(sources).filter(|(_, source)| source.is_none());
        let lacking: Vec<_> = lacking.map(|(name, _)| name).collect();
        if header.format != Format::Json && !lacking.is_empty() {
            let (file, lacking) = (&header.file, listed(lacking));
            tracing::warn!("{file} is from a version that lacks {lacking}, which count as blank");
        }
        Ok(())
    }

    /// For each of the encoder's columns, its place in `header`. Only JSON may lack any.
    fn sources(&self, header: &Header) -> Result<Vec<Option<usize>>, String> {
        let names = &self.expected.names;
        let mut sources: Vec<_> = names.iter().map(|name| header.find(name)).collect();
        // Columns such as `T` and `t` are different ones, so one cannot stand in for the other.
        let mut claimed = vec![false; header.names().len()];
        for (source, name) in sources.iter().zip(names) {
            source.iter().for_each(|&source| claimed[source] |= header.names()[source] == *name);
        }
        for (source, name) in sources.iter_mut().zip(names) {
            source.take_if(|source| claimed[*source] && header.names()[*source] != *name);
        }
        if header.format == Format::Json {
            return Ok(sources);
        }
        let is_absent = |name: &&String| header.find(name).is_none();
        let texts = self.texts.iter().map(|(name, _)| name).filter(|name| !names.contains(name));
        let texts = Vec::from_iter(texts.filter(is_absent));
        if sources.iter().all(Option::is_some) && texts.is_empty() {
            return self.check_keys(header).map(|()| sources);
        }
        let layout = KNOWN.layout(|name| header.find(name).is_some());
        let is_needed = |name: &&String| !layout.is_some_and(|layout| layout.optional.has(name));
        let lacking = names.iter().zip(&sources).filter(|(_, source)| source.is_none());
        let lacking: Vec<_> =
            lacking.map(|(name, _)| name).filter(is_needed).chain(texts).collect();
        if lacking.is_empty() {
            return self.check_keys(header).map(|()| sources);
        }
        if !header.named {
            return Err("the rows have no header, but the model finds its columns by name; \
                        send the header too, as `tail -n +1 -F FILE` does"
                .into());
        }
        Err(format!(
            "the header lacks columns that the model was trained on: {}; \
             if it has them under other names, use --rename OLD=NEW",
            listed(lacking)
        ))
    }

    fn check_keys(&self, header: &Header) -> Result<(), String> {
        let keys = self.keys.iter().flat_map(Keys::columns);
        match &Vec::from_iter(keys.filter(|name| header.find(name).is_none()))[..] {
            [] => Ok(()),
            lacking => Err(format!(
                "the model follows hosts over time, for which the header lacks {}; if it has them \
                 under other names, use --rename OLD=NEW, or else train with --key none",
                listed(lacking)
            )),
        }
    }

    /// Selects and decodes the rows of `block` after the first `done`.
    pub fn decode(&self, block: Block, done: usize) -> Decoded {
        Decoded::new(block, done, &self.selection, |rows| self.raw_cells(rows))
    }

    /// All that `rows` give by themselves. The cells of trends and behaviour are left to a stream.
    pub(crate) fn raw_cells(&self, rows: &Rows) -> Raw {
        let width = self.unset.len();
        let mut cells = self.unset.repeat(rows.len());
        let mut bad_rows = rows.bad_rows().to_vec();
        match self.sources(rows.header()) {
            Ok(sources) => self.fill(rows, &sources, &mut cells, &mut bad_rows),
            Err(cause) => {
                bad_rows.extend((0..rows.len()).map(|row| BadRow { row, cause: cause.clone() }))
            }
        }
        self.fill_texts(rows, &mut cells);
        if let Some((name, place)) = &self.port {
            let rows = cells.chunks_exact_mut(width).zip(port_numbers(rows, name));
            rows.for_each(|(row, port)| row[*place] = port);
        }
        let (flows, keyless) = self.keys.as_ref().map(|keys| keys.read(rows)).unwrap_or_default();
        bad_rows.extend(keyless);
        bad_rows.sort_by_key(|bad| bad.row);
        bad_rows.dedup_by_key(|bad| bad.row);
        let times = self.time.as_ref().map(|time| time.moments(rows)).unwrap_or_default();
        Raw { cells: Cells::new(width, cells), flows, times, totals: self.totals(rows), bad_rows }
    }

    fn totals(&self, rows: &Rows) -> Vec<Vec<f64>> {
        let columns = Vec::from_iter(self.totals.iter().map(|name| rows.header().find(name)));
        let exact = |row, column: Option<usize>| match column.map(|at| rows.reading(row, at, &[])) {
            Some(Reading::Number(total)) => total,
            _ => f64::NAN,
        };
        let count = if columns.is_empty() { 0 } else { rows.len() };
        (0..count).map(|row| columns.iter().map(|&column| exact(row, column)).collect()).collect()
    }

    fn fill_texts(&self, rows: &Rows, cells: &mut [f32]) {
        let places = (self.categories.len()..).step_by(TextModel::FEATURES.len());
        for ((name, scorer), place) in self.texts.iter().zip(places) {
            let Some(column) = rows.header().find(name) else { continue };
            let features = rows.map_cells(column, |cell| scorer.features(text_of(cell)));
            for (row, features) in cells.chunks_exact_mut(self.unset.len()).zip(features) {
                row[place..][..features.len()].copy_from_slice(&features);
            }
        }
    }

    fn fill(
        &self,
        rows: &Rows,
        sources: &[Option<usize>],
        cells: &mut [f32],
        bad_rows: &mut Vec<BadRow>,
    ) {
        let width = self.unset.len();
        let mut numbers = Vec::new();
        for (place, (source, categories)) in sources.iter().zip(&self.categories).enumerate() {
            match (*source, categories) {
                (Some(column), Some(categories)) => {
                    let values = categories.read(rows, column);
                    cells.chunks_exact_mut(width).zip(values).for_each(|(row, v)| row[place] = v);
                }
                (Some(column), None) => numbers.push((column, place)),
                (None, _) => {}
            }
        }
        let bad_cells = rows.read_numbers(&numbers, &self.missing, cells, width);
        bad_rows.extend(bad_cells.chunk_by(|a, b| a.row == b.row).map(|row| rows.bad_row(row)));
        if rows.header().format == Format::Json {
            let foreign = (0..rows.len())
                .filter(|&row| !sources.iter().flatten().any(|&c| rows.has_key(row, c)));
            let cause =
                || format!("the object has none of the keys {}", listed(&self.expected.names));
            bad_rows.extend(foreign.map(|row| BadRow { row, cause: cause() }));
        }
    }
}

/// The training layout as it was, without its labels, with its `features` only, or cut short
/// after the last of them. There is none if training had a header.
fn headerless_layouts(encoder: &Encoder, features: &[String]) -> Vec<Vec<String>> {
    let all = &encoder.conventions.headerless;
    let features: HashSet<_> = features.iter().collect();
    let Some(last) = all.iter().rposition(|name| features.contains(name)) else {
        return Vec::new();
    };
    let is_label = |name: &String| {
        let rule = encoder.conventions.label.as_ref();
        rule.is_some_and(|rule| rule.column == *name || rule.type_column.as_ref() == Some(name))
    };
    let mut layouts = vec![all.clone()];
    layouts.extend((last + 1..all.len()).take(MOST_LABELS).map(|length| all[..length].to_vec()));
    layouts.push(all.iter().filter(|name| !is_label(name)).cloned().collect());
    layouts.push(all.iter().filter(|name| features.contains(name)).cloned().collect());
    layouts
}
