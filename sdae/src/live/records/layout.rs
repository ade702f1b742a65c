//! What all records of a stream share: their format, their header, and how each of them ends.

use std::collections::BTreeMap;

use dbso_common::text::{push_csv_cell, push_json_string};
use dbso_data::ContextNames;
use dbso_data::table::{Rows, UNSET};

use super::append::{push, push_field};
use crate::Model;
use crate::live::names::Names;
use crate::live::options::{Format, Options};
use crate::series::Change;

const VERDICT_COLUMNS: [&str; 9] = [
    "row",
    "verdict",
    "score",
    "source",
    "attack_type",
    "column_1",
    "column_2",
    "column_3",
    "error",
];

const INCIDENT_COLUMNS: [&str; 12] = [
    "status",
    "first_row",
    "last_row",
    "first_time",
    "last_time",
    "alerts",
    "peak_score",
    "source",
    "attack_type",
    "column_1",
    "column_2",
    "column_3",
];

/// They come last, so that carried columns are in the same places for every model.
const CSV_READINGS: &str = ",reading_1,expected_1,reading_2,expected_2,reading_3,expected_3";

pub(in crate::live) struct Records {
    pub(super) format: Format,
    /// Given if records have ids.
    pub(super) stream: Option<String>,
    pub(super) model_sha256: String,
    pub(super) carried: Vec<String>,
    pub(super) alerts_only: bool,
    /// CSV records have the columns for readings.
    pub(super) readings: bool,
    /// After those they have these two: for what a host does, and for what a baseline has become.
    pub(super) behaviour: bool,
    pub(super) baseline: bool,
    pub(super) context: ContextNames,
    /// The names of the derived columns that come last, as the format writes them.
    pub(super) derived: Vec<Vec<u8>>,
    own_columns: Vec<&'static str>,
    pub(super) names: Names<String>,
    /// Names as the format writes them.
    pub(super) written: Names<Vec<u8>>,
    written_carried: Vec<Vec<u8>>,
}

impl Format {
    pub(super) fn push_text(self, out: &mut Vec<u8>, text: &str) {
        match self {
            Self::Csv => push_csv_cell(out, text),
            Self::JsonLines | Self::Ecs => push_json_string(out, text),
        }
    }

    fn text(self, text: &str) -> Vec<u8> {
        let mut out = Vec::new();
        self.push_text(&mut out, text);
        out
    }
}

/// Shows `take` a cell as records carry it. A JSON key that is absent has no column.
pub(in crate::live) fn carried_cell(
    rows: &Rows,
    row: usize,
    column: Option<usize>,
    take: impl FnOnce(&str),
) {
    let cell = column.map_or(UNSET.as_bytes().into(), |column| rows.cell(row, column));
    take(&String::from_utf8_lossy(cell.trim_ascii()));
}

impl Records {
    pub fn new(model: &Model, options: &Options, model_sha256: &str, stream: Option<&str>) -> Self {
        let format = options.format;
        let own = if options.incidents { &INCIDENT_COLUMNS[..] } else { &VERDICT_COLUMNS };
        let own_columns: Vec<_> = own.iter().copied().chain(stream.map(|_| "id")).collect();
        let carried_name = |name: &String| match format {
            Format::Csv if own_columns.contains(&name.as_str()) => {
                format.text(&format!("input.{name}"))
            }
            _ => format.text(name),
        };
        let carried = options.carried();
        let derived = model.encoder().derivation().names();
        let derived = derived.iter().filter(|_| options.derived && !options.incidents);
        Self {
            format,
            stream: stream.map(str::to_owned),
            model_sha256: model_sha256.to_owned(),
            alerts_only: options.alerts_only,
            readings: format == Format::Csv && model.history() > 0 && !options.incidents,
            behaviour: format == Format::Csv && model.encoder().keys().is_some(),
            baseline: format == Format::Csv && model.follows_baseline() && options.incidents,
            context: ContextNames::of(model.encoder()),
            derived: derived.map(|name| format.text(name)).collect(),
            names: Names::new(model, str::to_owned),
            written: Names::new(model, |name| format.text(name)),
            written_carried: carried.iter().map(carried_name).collect(),
            carried,
            own_columns,
        }
    }

    pub fn header(&self) -> Vec<u8> {
        if self.format != Format::Csv {
            return Vec::new();
        }
        let own = self.own_columns.iter().map(|name| name.as_bytes());
        let names: Vec<_> = own.chain(self.written_carried.iter().map(Vec::as_slice)).collect();
        let readings = if self.readings { CSV_READINGS } else { "" };
        let behaviour = if self.behaviour { ",behaviour" } else { "" };
        let baseline = if self.baseline { ",baseline" } else { "" };
        let mut header = names.join(&b',');
        push(&mut header, [readings, behaviour, baseline].map(str::as_bytes));
        self.derived.iter().for_each(|name| push(&mut header, [b",", name]));
        header.push(b'\n');
        header
    }

    /// Appends the fields of a JSON record that tell of a `change`.
    pub(super) fn push_json_change(&self, out: &mut Vec<u8>, change: &Change) {
        push_field(out, "baseline", Some(&change.describe(&self.names.columns)));
        let offsets = change
            .offsets
            .iter()
            .map(|&(column, offset)| (&self.names.columns[column as usize], offset));
        out.extend(br#","offsets":"#);
        serde_json::to_writer(&mut *out, &BTreeMap::from_iter(offsets))
            .expect("offsets fit in JSON");
    }

    /// Ends a record with its `id` and the carried cells, each of which `push_cell` appends.
    #[inline(always)]
    pub(super) fn finish(
        &self,
        out: &mut Vec<u8>,
        id: Option<&str>,
        push_cell: impl Fn(usize, &mut Vec<u8>),
    ) {
        if self.format == Format::Csv {
            id.into_iter().for_each(|id| push(out, [b",", id.as_bytes()]));
            for index in 0..self.carried.len() {
                out.push(b',');
                push_cell(index, out);
            }
            return out.push(b'\n');
        }
        push_field(out, "id", id);
        for (index, name) in self.written_carried.iter().enumerate() {
            push(out, [if index == 0 { br#","input":{"# } else { b"," }, name, b":"]);
            push_cell(index, out);
        }
        let depth =
            1 + usize::from(!self.carried.is_empty()) + usize::from(self.format == Format::Ecs);
        push(out, [&b"}}}"[..depth], b"\n"]);
    }
}
