//! Reads training files into one matrix in a single pass, deciding what each column is on the way.

use std::sync::Arc;

use foldhash::HashMap;
use rayon::prelude::*;

use super::dictionary::Dictionary;
use super::label_columns::LabelColumns;
use super::matrix::Matrix;
use super::roles::{self, Kind, SECOND_LABEL, asked};
use super::survey::Survey;
use super::waves::for_each_wave;
use crate::known::{KNOWN, PublicLayout, column_key};
use crate::table::limits::{MOST_COLUMNS, too_many_columns};
use crate::table::{BadRow, Expected, Format, Header, Input, Pace, Problem, Rows, TableReader};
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
    /// The latest header, and the source of each of its columns.
    bound: Option<(Arc<Header>, Arc<[usize]>)>,
    /// The exports that the table was joined from.
    pub parts: usize,
    pub selection: Selection,
    /// The rows that are not in the selection.
    pub skipped: usize,
}

impl<'a> Loader<'a> {
    pub fn new(settings: &'a DataSettings, selection: Selection) -> Self {
        Self {
            settings,
            sources: Vec::new(),
            by_key: HashMap::default(),
            matrix: Matrix::default(),
            labels: LabelColumns::new(settings, None),
            layout: None,
            headers: Vec::new(),
            bound: None,
            parts: 0,
            selection,
            skipped: 0,
        }
    }

    pub fn add_file(&mut self, input: Input) -> Result<(), DataError> {
        let mut reader = TableReader::open(input, &Expected::default(), Pace::Whole)?;
        let (header, rows_before) = (self.selection.header(reader.header()), self.matrix.rows);
        self.selection.check(&header)?;
        self.selection.settle_kind(&mut reader)?;
        self.headers.push(header.clone());
        let selection = self.selection.clone();
        self.skipped +=
            for_each_wave(&mut reader, &selection, |_| (), |wave| self.add_wave(&wave))?;
        self.parts += reader.parts();
        if self.matrix.rows == rows_before {
            return Err(DataError::in_file(&header.file, "there are no rows below the header"));
        }
        Ok(())
    }

    fn add_wave(&mut self, wave: &[(Rows, ())]) -> Result<(), DataError> {
        let mut blocks = Vec::new();
        for (rows, ()) in wave {
            if let Some(bad) = rows.bad_rows().first() {
                return Err(rows.error(bad));
            }
            let is_first = self.matrix.rows == 0 && blocks.is_empty();
            let sources = self.bind(rows, is_first);
            blocks.push((rows, sources.map_err(|e| DataError::in_file(&rows.header().file, e))?));
            self.labels.read(rows);
        }
        let count: usize = wave.iter().map(|(rows, ())| rows.len()).sum();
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
        let (all, missing) = (&self.sources, &self.settings.missing);
        let first_error = blocks.par_iter_mut().find_map_first(|(rows, sources, cells)| {
            let bad = read_numbers(all, rows, sources, missing, cells, stride)?;
            Some(rows.error(&bad))
        });
        for (rows, sources, cells) in blocks {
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
        first_error.map_or(Ok(()), Err)
    }

    /// The source of each column of `rows`. Adds new sources, and decides those that it can.
    fn bind(&mut self, rows: &Rows, is_first: bool) -> Result<Arc<[usize]>, String> {
        let header = rows.header();
        let sources = match &self.bound {
            Some((bound, sources)) if Arc::ptr_eq(bound, header) => sources.clone(),
            _ => self.bind_new_header(rows, is_first)?,
        };
        self.bound = Some((header.clone(), sources.clone()));
        for (column, &source) in sources.iter().enumerate() {
            if self.sources[source].kind == Kind::Undecided {
                let survey = Survey::of(rows, column, &self.settings.missing);
                if survey.filled > 0 {
                    self.decide(source, header, column, &survey);
                }
            }
        }
        Ok(sources)
    }

    fn bind_new_header(&mut self, rows: &Rows, is_first: bool) -> Result<Arc<[usize]>, String> {
        let header = rows.header();
        self.layout = self.layout.or_else(|| KNOWN.layout(|name| header.find(name).is_some()));
        let all_keys_optional = self.headers.iter().all(|header| header.format == Format::Json);
        let mut sources = Vec::new();
        for (column, name) in header.names().iter().enumerate() {
            let mut alike = self.by_key.get(&column_key(name)).into_iter().flatten().copied();
            let known =
                alike.find(|&source| header.find(&self.sources[source].name) == Some(column));
            let source = match known {
                Some(source) => source,
                None => self.add_source(rows, column)?,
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

    fn add_source(&mut self, rows: &Rows, column: usize) -> Result<usize, String> {
        let (header, index) = (rows.header(), self.sources.len());
        if index == MOST_COLUMNS {
            return Err(too_many_columns());
        }
        let name = header.names()[column].clone();
        let survey = Survey::of(rows, column, &self.settings.missing);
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
        match (source.kind, source.place) {
            (Kind::Ignored(_), _) => source.dictionary = None,
            (Kind::Number, None) => source.place = Some(self.matrix.add_column(BLANK)),
            (Kind::Number, Some(place)) => {
                source.dictionary = None;
                self.matrix.fill_column(place, BLANK);
            }
            (Kind::Text { .. } | Kind::Undecided, None) => {
                source.place = Some(self.matrix.add_column(Dictionary::UNSET));
                source.dictionary = Some(Dictionary::new());
            }
            (Kind::Text { .. } | Kind::Undecided, Some(_)) => {}
        }
    }
}

/// Fills the number columns of `cells`, which start out as unset text. Returns the first bad row.
fn read_numbers(
    all: &[FileColumn],
    rows: &Rows,
    sources: &[usize],
    missing: &[String],
    cells: &mut [f32],
    stride: usize,
) -> Option<BadRow> {
    let place_of = |source: &FileColumn| source.place.filter(|_| source.kind == Kind::Number);
    let places = sources.iter().enumerate();
    let places: Vec<_> = places.filter_map(|(c, &s)| Some((c, place_of(&all[s])?))).collect();
    let all_places = || all.iter().filter_map(place_of);
    if places.len() < all_places().count() {
        for row in cells.chunks_exact_mut(stride) {
            all_places().for_each(|place| row[place] = BLANK);
        }
    }
    let cell = *rows.read_numbers(&places, missing, cells, stride).first()?;
    let mut bad = rows.bad_row(cell);
    if cell.problem == Problem::Word {
        bad.cause += "; correct the row, or list the word in the setting data.missing, \
                        or the column in data.categories";
    }
    Some(bad)
}
