//! Reads training files into one matrix in a single pass, deciding what each column is on the way.

use std::sync::Arc;

use foldhash::HashMap;
use rayon::prelude::*;

use super::derived::Ingredients;
use super::dictionary::Dictionary;
use super::finding_keys::Finder;
use super::label_columns::LabelColumns;
use super::matrix::Matrix;
use super::roles::{self, Kind, SECOND_LABEL, asked};
use super::survey::{self, Survey};
use super::unreadable::Unreadable;
use crate::intake::{Raw, Stream, for_each_wave};
use crate::known::{KNOWN, PublicLayout, column_key};
use crate::table::limits::{MOST_COLUMNS, too_many_columns};
use crate::table::number::Reading;
use crate::table::{BadCell, Expected, Format, Header, Input, Missing, Pace, Rows, TableReader};
use crate::{DataError, Selection};
use dbso_common::settings::DataSettings;
use dbso_common::text::quoted;
use dbso_network::cells::BLANK;

/// A column of the training files.
pub(super) struct FileColumn {
    pub name: String,
    pub kind: Kind,
    /// Its place in the matrix, if it was ever taken for a feature.
    pub place: Option<usize>,
    pub dictionary: Option<Dictionary>,
    /// The user vouches for it with `--keep`.
    pub kept: bool,
    /// Its first values could be those of a label.
    pub has_few_codes: bool,
}

pub(super) struct Loader<'a> {
    settings: &'a DataSettings,
    pub sources: Vec<FileColumn>,
    by_key: HashMap<String, Vec<usize>>,
    pub matrix: Matrix,
    pub labels: LabelColumns<'a>,
    pub layout: Option<&'static PublicLayout>,
    /// The header that each file starts with.
    pub headers: Vec<Arc<Header>>,
    /// The row at which each file starts.
    pub file_starts: Vec<usize>,
    /// The latest header, and the source of each of its columns.
    bound: Option<(Arc<Header>, Arc<[usize]>)>,
    /// The exports that the table was joined from.
    pub parts: usize,
    pub unreadable: Unreadable,
    pub selection: Selection,
    pub missing: Missing,
    /// The rows that are not in the selection.
    pub skipped: usize,
    /// Without them, no column is derived.
    pub ingredients: Option<Ingredients>,
}

impl<'a> Loader<'a> {
    pub fn new(settings: &'a DataSettings, selection: Selection, missing: Missing) -> Self {
        Self {
            settings,
            sources: Vec::new(),
            by_key: HashMap::default(),
            matrix: Matrix::default(),
            labels: LabelColumns::new(settings, None),
            layout: None,
            headers: Vec::new(),
            file_starts: Vec::new(),
            bound: None,
            parts: 0,
            unreadable: Unreadable::default(),
            selection,
            missing,
            skipped: 0,
            ingredients: None,
        }
    }

    /// Adds the rows of `input`, which come next in `stream`.
    pub fn add_file(&mut self, input: Input, stream: &mut Stream) -> Result<(), DataError> {
        let mut reader = TableReader::open(input, &Expected::default(), Pace::Whole)?;
        let (header, rows_before) = (self.selection.header(reader.header()), self.matrix.rows);
        self.selection.check(&header)?;
        self.selection.settle_kind(&mut reader)?;
        self.headers.push(header.clone());
        self.file_starts.push(rows_before);
        let selection = self.selection.clone();
        let mut waiting = Vec::new();
        self.skipped += for_each_wave(
            &mut reader,
            &selection,
            // What a column holds shows only in the rows ahead, so its cells are decoded below.
            |rows| Raw { bad_rows: rows.bad_rows().to_vec(), ..Raw::default() },
            stream,
            |wave| {
                waiting.extend(wave.into_iter().map(|batch| batch.rows));
                let ready = survey::ready(&waiting);
                self.add_blocks(&waiting, ready)?;
                waiting.drain(..ready);
                Ok(())
            },
        )?;
        self.add_blocks(&waiting, waiting.len())?;
        self.parts += reader.parts();
        if self.matrix.rows == rows_before {
            return Err(DataError::in_file(&header.file, "there are no rows below the header"));
        }
        Ok(())
    }

    /// Adds the first `count` of the `waiting` blocks. Surveys may also look at the others.
    fn add_blocks(&mut self, waiting: &[Rows], count: usize) -> Result<(), DataError> {
        let mut blocks = Vec::new();
        for (index, rows) in waiting[..count].iter().enumerate() {
            let is_first = self.matrix.rows == 0 && blocks.is_empty();
            let sources = self.bind(&waiting[index..], is_first);
            let failed = |cause| DataError::in_file(&rows.header().file, cause);
            blocks.push((rows, sources.map_err(failed)?));
            if let Some(ingredients) = &mut self.ingredients {
                if is_first {
                    let finder = Finder { rows, sources: &self.sources, settings: self.settings };
                    ingredients.found = finder.find().map_err(failed)?;
                }
                ingredients.read(rows).map_err(failed)?;
            }
            self.labels.read(rows);
        }
        let count: usize = blocks.iter().map(|(rows, _)| rows.len()).sum();
        if u32::try_from(self.matrix.rows + count).is_err() {
            return Err(DataError(format!("more than {} rows, which is the limit", u32::MAX)));
        }
        let Matrix { stride, rows, .. } = self.matrix;
        let mut rest = self.matrix.add_rows(count).map_err(|_| {
            DataError(format!("out of memory after {rows} rows of {stride} features; use fewer"))
        })?;
        if stride == 0 {
            return Ok(());
        }
        let mut blocks: Vec<_> = (blocks.into_iter())
            .map(|(rows, sources)| {
                let cells = rest.split_off_mut(..rows.len() * stride).expect("the rows were added");
                (rows, sources, cells)
            })
            .collect();
        let bad_cells = blocks.par_iter_mut().map(|(rows, sources, cells)| {
            read_numbers(&self.sources, rows, sources, &self.missing, cells, stride)
        });
        let bad_cells: Vec<_> = bad_cells.collect();
        for ((rows, sources, cells), bad_cells) in blocks.into_iter().zip(bad_cells) {
            for cell in bad_cells {
                self.unreadable.add(sources[cell.column], rows, cell);
            }
            for (column, &source) in sources.iter().enumerate() {
                if let FileColumn { place: Some(place), dictionary: Some(dictionary), .. } =
                    &mut self.sources[source]
                {
                    let values = dictionary.read(rows, column);
                    for (cells, value) in cells.chunks_exact_mut(stride).zip(values) {
                        cells[*place] = value;
                    }
                }
            }
        }
        Ok(())
    }

    /// The source of each column of the first of these `blocks`. Adds new sources, and decides
    /// those that it can.
    fn bind(&mut self, blocks: &[Rows], is_first: bool) -> Result<Arc<[usize]>, String> {
        let rows = &blocks[0];
        let header = rows.header();
        let sources = match &self.bound {
            Some((bound, sources)) if Arc::ptr_eq(bound, header) => sources.clone(),
            _ => self.bind_new_header(blocks, is_first)?,
        };
        self.bound = Some((header.clone(), sources.clone()));
        for (column, &source) in sources.iter().enumerate() {
            let missing = &self.missing;
            let is_filled = |row| rows.reading(row, column, missing.words()) != Reading::Blank;
            if self.sources[source].kind == Kind::Undecided && (0..rows.len()).any(is_filled) {
                self.decide(source, header, column, &Survey::of(blocks, column, missing));
            }
        }
        Ok(sources)
    }

    fn bind_new_header(&mut self, blocks: &[Rows], is_first: bool) -> Result<Arc<[usize]>, String> {
        let header = blocks[0].header();
        self.layout = self.layout.or_else(|| KNOWN.layout(|name| header.find(name).is_some()));
        let all_keys_optional = self.headers.iter().all(|header| header.format == Format::Json);
        let mut sources = Vec::new();
        for (column, name) in header.names().iter().enumerate() {
            let mut alike = self.by_key.get(&column_key(name)).into_iter().flatten().copied();
            let known =
                alike.find(|&source| header.find(&self.sources[source].name) == Some(column));
            let source = match known {
                Some(source) => source,
                None => self.add_source(blocks, column)?,
            };
            let is_late = known.is_none() && !is_first && self.sources[source].place.is_some();
            if is_late && !all_keys_optional && header.format != Format::Json {
                let name = quoted(name);
                return Err(format!("the rows before these have no column {name}; --ignore it"));
            }
            sources.push(source);
        }
        let mut lacking = self.sources.iter().filter(|source| {
            !matches!(source.kind, Kind::Ignored(_)) && header.find(&source.name).is_none()
        });
        match lacking.next().filter(|_| header.format != Format::Json) {
            Some(source) => Err(format!(
                "the column {} of the rows before these is missing; --ignore it",
                quoted(&source.name)
            )),
            None => Ok(sources.into()),
        }
    }

    fn add_source(&mut self, blocks: &[Rows], column: usize) -> Result<usize, String> {
        let rows = &blocks[0];
        let header = rows.header();
        let index = self.sources.len();
        if index == MOST_COLUMNS {
            return Err(too_many_columns());
        }
        let name = header.names()[column].clone();
        let survey = Survey::of(blocks, column, &self.missing);
        self.by_key.entry(column_key(&name)).or_default().push(index);
        self.sources.push(FileColumn {
            name,
            kind: Kind::Ignored(SECOND_LABEL),
            place: None,
            dictionary: None,
            kept: asked(&self.settings.keep, header, column),
            has_few_codes: survey.filled > 0 && survey.has_few_codes(),
        });
        if !self.labels.consider(rows, column, &survey, self.layout) {
            self.decide(index, header, column, &survey);
        }
        Ok(index)
    }

    fn decide(&mut self, index: usize, header: &Header, column: usize, survey: &Survey) {
        let source = &mut self.sources[index];
        source.kind = roles::kind_of(header, column, survey, self.layout, self.settings);
        let is_named = self.layout.is_some_and(|layout| layout.text.has(&source.name));
        if let (Kind::Text { .. }, Some(ingredients)) = (source.kind, &mut self.ingredients)
            && (is_named || survey.holds_free_text())
        {
            ingredients.add_text(&source.name);
        }
        if let (Kind::Text { .. }, Some(ingredients)) = (source.kind, &mut self.ingredients)
            && KNOWN.names.destination_port.has(&source.name)
        {
            ingredients.port.get_or_insert_with(|| (source.name.clone(), Vec::new()));
        }
        match (source.kind, source.place) {
            (Kind::Ignored(_), _) => source.dictionary = None,
            (Kind::Number, None) => source.place = Some(self.matrix.add_column(BLANK)),
            (Kind::Number, Some(place)) => {
                source.dictionary = None;
                self.matrix.fill_column(place, BLANK);
            }
            (Kind::Text { .. } | Kind::Undecided, None) => {
                source.place = Some(self.matrix.add_column(Dictionary::UNSET));
                source.dictionary = Some(Dictionary::keeping_case());
            }
            (Kind::Text { .. } | Kind::Undecided, Some(_)) => {}
        }
    }
}

/// Fills the number columns of `cells`, which start out as unset text. Returns the bad ones.
fn read_numbers(
    all: &[FileColumn],
    rows: &Rows,
    sources: &[usize],
    missing: &Missing,
    cells: &mut [f32],
    stride: usize,
) -> Vec<BadCell> {
    let place_of = |source: &FileColumn| source.place.filter(|_| source.kind == Kind::Number);
    let places = sources.iter().enumerate();
    let places: Vec<_> = places.filter_map(|(c, &s)| Some((c, place_of(&all[s])?))).collect();
    let all_places = || all.iter().filter_map(place_of);
    if places.len() < all_places().count() {
        for row in cells.chunks_exact_mut(stride) {
            all_places().for_each(|place| row[place] = BLANK);
        }
    }
    rows.read_numbers(&places, missing, cells, stride)
}
