//! Reads the columns of a fitted encoder out of any table that has them, by name.

use std::sync::Arc;

use super::vocabulary::{Entry, Vocabulary};
use super::{Encoder, UNSET, Values};
use crate::known::KNOWN;
use crate::table::{BadRow, Expected, Format, Header, Rows};
use crate::{DataError, Selection};
use dbso_common::text::listed;
use dbso_network::Cells;
use dbso_network::cells::{BLANK, UNKNOWN_CATEGORY};

/// The cell for a `value` that is none of its column's categories.
pub(super) fn absent(value: &str) -> f32 {
    if value == UNSET { BLANK } else { UNKNOWN_CATEGORY }
}

/// Turns rows into raw cells: numbers unscaled, and categories as indices.
#[derive(Clone, Debug)]
pub struct Decoder {
    expected: Expected,
    /// For each text column, its categories.
    vocabularies: Vec<Option<Vocabulary>>,
    /// A row in which no column is set.
    unset: Vec<f32>,
    missing: Vec<String>,
    selection: Selection,
}

impl Decoder {
    pub fn new(encoder: &Encoder) -> Self {
        Self::selecting(encoder, Selection::default())
    }

    /// With a `selection` over the one that the encoder remembers.
    pub fn selecting(encoder: &Encoder, selection: Selection) -> Self {
        let categories = encoder.columns.iter().map(|column| match &column.values {
            Values::Number(_) => None,
            Values::Category(names) => Some(names),
        });
        let unset = categories.clone().map(|names| {
            let index = names.and_then(|names| names.iter().position(|name| name == UNSET));
            index.map_or(BLANK, |index| index as f32)
        });
        let names: Vec<_> = encoder.columns.iter().map(|column| column.name.clone()).collect();
        let mut selection = selection.over(&encoder.conventions.selection);
        selection.want_kind_of(&names);
        let former_names = selection.renames().iter().map(|(old, _)| old.clone()).collect();
        Self {
            expected: Expected {
                headerless: headerless_layouts(encoder, &names),
                names,
                former_names,
            },
            selection,
            unset: unset.collect(),
            vocabularies: categories
                .map(|names| names.map(|names| Vocabulary::of(names)))
                .collect(),
            missing: encoder.conventions.missing.clone(),
        }
    }

    /// What to open a table with.
    pub fn expected(&self) -> &Expected {
        &self.expected
    }

    /// What to apply to a table's header and rows before they are checked and decoded.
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
        if header.format == Format::Json || sources.iter().all(Option::is_some) {
            return Ok(sources);
        }
        let layout = KNOWN.layout(|name| header.find(name).is_some());
        let is_needed = |name: &&String| !layout.is_some_and(|layout| layout.optional.has(name));
        let lacking = names.iter().zip(&sources).filter(|(_, source)| source.is_none());
        let lacking: Vec<_> = lacking.map(|(name, _)| name).filter(is_needed).collect();
        if lacking.is_empty() {
            return Ok(sources);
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

    /// The raw cells of `rows`, and the rows that cannot be read, in order.
    pub fn decode(&self, rows: &Rows) -> (Cells, Vec<BadRow>) {
        let width = self.unset.len();
        let mut cells = self.unset.repeat(rows.len());
        let mut bad_rows = rows.bad_rows().to_vec();
        match self.sources(rows.header()) {
            Ok(sources) => self.fill(rows, &sources, &mut cells, &mut bad_rows),
            Err(cause) => {
                bad_rows.extend((0..rows.len()).map(|row| BadRow { row, cause: cause.clone() }))
            }
        }
        bad_rows.sort_by_key(|bad| bad.row);
        bad_rows.dedup_by_key(|bad| bad.row);
        (Cells::new(width, cells), bad_rows)
    }

    fn fill(
        &self,
        rows: &Rows,
        sources: &[Option<usize>],
        cells: &mut [f32],
        bad_rows: &mut Vec<BadRow>,
    ) {
        let width = sources.len();
        let mut numbers = Vec::new();
        for (place, (source, vocabulary)) in sources.iter().zip(&self.vocabularies).enumerate() {
            let Some(column) = *source else { continue };
            let Some(vocabulary) = vocabulary else {
                numbers.push((column, place));
                continue;
            };
            let (entries, of_row) = vocabulary.entries(rows, column);
            let cell_of = |entry: Entry| match entry {
                Entry::Known(id) => id as f32,
                Entry::Blank => BLANK,
                Entry::New(value) => absent(&value),
            };
            let values: Vec<_> = entries.into_iter().map(cell_of).collect();
            for (cells, entry) in cells.chunks_exact_mut(width).zip(of_row) {
                cells[place] = values[entry as usize];
            }
        }
        let bad_cells = rows.read_numbers(&numbers, &self.missing, cells, width);
        bad_rows.extend(bad_cells.chunk_by(|a, b| a.row == b.row).map(|row| rows.bad_row(row[0])));
        if rows.header().format == Format::Json {
            let is_set = |row, &column: &usize| *rows.cell(row, column) != *UNSET.as_bytes();
            let foreign =
                (0..rows.len()).filter(|&row| !sources.iter().flatten().any(|c| is_set(row, c)));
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
    let Some(last) = all.iter().rposition(|name| Some(name) == features.last()) else {
        return Vec::new();
    };
    let is_label = |name: &String| {
        let rule = encoder.conventions.label.as_ref();
        rule.is_some_and(|rule| rule.column == *name || rule.type_column.as_ref() == Some(name))
    };
    let mut layouts = vec![all.clone()];
    layouts.extend((last + 1..all.len()).take(4).map(|length| all[..length].to_vec()));
    layouts.push(all.iter().filter(|name| !is_label(name)).cloned().collect());
    layouts.push(features.to_vec());
    layouts
}
