//! Recognises an export with one reading in each row: a time, a tag and a value.
//!
//! A detector would take its `value` for one sensor, and could relate no tag to another.

use super::load::FileColumn;
use super::matrix::Matrix;
use super::roles::{Kind, TIME_STAMP};
use crate::known::KNOWN;
use dbso_common::text::{quoted, shell_word};

/// Fails if the `columns` are those of such an export.
pub(super) fn check(columns: &[FileColumn], matrix: &Matrix) -> Result<(), String> {
    let features = || columns.iter().filter(|column| !matches!(column.kind, Kind::Ignored(_)));
    let by_name = || {
        let tag = features().find(|column| KNOWN.names.tag.has(&column.name))?;
        let value = features().find(|column| KNOWN.names.tag_value.has(&column.name))?;
        let is_reading =
            |column: &&FileColumn| column.kind == Kind::Number && column.name != tag.name;
        // Beside the value there may be a code for its quality, but no further readings.
        let mut others = features().filter(is_reading).filter(|column| column.name != value.name);
        others.all(|column| column.has_few_codes).then_some((tag, value))
    };
    let by_shape = || match columns {
        [_, tag, value] if tag.dictionary.is_some() && value.kind == Kind::Number => {
            let tags = matrix.column(tag.place?);
            let changes = tags.clone().zip(tags.skip(1)).filter(|(a, b)| a != b).count();
            // Tags take turns, where a state would last.
            (10 * changes > 9 * matrix.rows).then_some((tag, value))
        }
        _ => None,
    };
    let has_time = columns.iter().any(|column| column.kind == Kind::Ignored(TIME_STAMP));
    match by_name().or_else(by_shape).filter(|(tag, _)| has_time && !tag.kept) {
        Some((tag, value)) if has_several_values(tag, matrix) => Err(format!(
            "this is a long export, with one reading in each row: its tag is in {tag} and its \
             value in {value}. Give each tag a column and each time a row, as `pivot` does in \
             pandas or a pivot table in a spreadsheet. If the rows are records of their own, \
             say so with --keep {word}",
            word = shell_word(&tag.name),
            tag = quoted(&tag.name),
            value = quoted(&value.name),
        )),
        _ => Ok(()),
    }
}

fn has_several_values(column: &FileColumn, matrix: &Matrix) -> bool {
    let mut cells = column.place.into_iter().flat_map(|place| matrix.column(place));
    let first = cells.next().map(f32::to_bits);
    cells.any(|cell| Some(cell.to_bits()) != first)
}
