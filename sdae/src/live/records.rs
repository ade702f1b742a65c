//! Verdicts as CSV, JSON Lines or Elastic Common Schema records.

use dbso_common::text::{push_csv_cell, push_json_string};
use dbso_data::ContextColumns;
use dbso_data::table::{Rows, UNSET};

use super::ecs::{Event, push_field};
use super::verdicts::{Verdict, Verdicts};
use super::{Format, Options, incident_records};
use crate::{Assessment, Model};

const CSV_COLUMNS: [&str; 9] = [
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

/// They come last, so that carried columns are in the same places for every model.
const CSV_READINGS: &str = ",reading_1,expected_1,reading_2,expected_2,reading_3,expected_3";

/// A model's columns and attack types. The last type is `unknown`, if there are any.
pub struct Names<T> {
    pub columns: Vec<T>,
    pub attack_types: Vec<T>,
}

impl<T> Names<T> {
    pub fn new(model: &Model, spell: impl Fn(&str) -> T) -> Self {
        let types = model.attack_types();
        let types = types.iter().map(String::as_str).chain(types.first().map(|_| "unknown"));
        Self {
            columns: model.encoder().columns().iter().map(|column| spell(&column.name)).collect(),
            attack_types: types.map(spell).collect(),
        }
    }

    pub fn attack_type(&self, alert: &Assessment) -> Option<&T> {
        let likely = alert.attack_type.and_then(|index| self.attack_types.get(usize::from(index)));
        likely.or(self.attack_types.last())
    }

    pub fn columns(&self, alert: &Assessment) -> [Option<&T>; 3] {
        alert.columns.map(|column| self.columns.get(column? as usize))
    }
}

pub(super) struct Records {
    pub format: Format,
    /// Given if records have ids.
    pub stream: Option<String>,
    pub model_sha256: String,
    pub carried: Vec<String>,
    alerts_only: bool,
    /// CSV records have the columns for readings.
    readings: bool,
    own_columns: Vec<&'static str>,
    names: Names<String>,
    /// Names as the format writes them.
    written: Names<Vec<u8>>,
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
pub(super) fn carried_cell(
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
        let own = if options.incidents { &incident_records::CSV_COLUMNS[..] } else { &CSV_COLUMNS };
        let own_columns: Vec<_> = own.iter().copied().chain(stream.map(|_| "id")).collect();
        let carried_name = |name: &String| match format {
            Format::Csv if own_columns.contains(&name.as_str()) => {
                format.text(&format!("input.{name}"))
            }
            _ => format.text(name),
        };
        let carried = options.carried();
        Self {
            format,
            stream: stream.map(str::to_owned),
            model_sha256: model_sha256.to_owned(),
            alerts_only: options.alerts_only,
            readings: format == Format::Csv && model.history() > 0 && !options.incidents,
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
        [&names.join(&b',')[..], readings.as_bytes(), b"\n"].concat()
    }

    /// Appends a record for each verdict in `block`.
    pub fn write(&self, out: &mut Vec<u8>, block: &Verdicts) {
        let Verdicts { rows, numbers, verdicts, .. } = block;
        let carried: Vec<_> =
            self.carried.iter().map(|name| rows.header().find_asked(name)).collect();
        let context = (self.format == Format::Ecs).then(|| ContextColumns::of(rows.header()));
        for (row, (verdict, &number)) in verdicts.iter().zip(numbers).enumerate() {
            if self.alerts_only && matches!(verdict, Verdict::Normal(_) | Verdict::Muted(_)) {
                continue;
            }
            let id = self.stream.as_ref().map(|stream| format!("{stream}-{number}"));
            if let Some(context) = &context {
                self.open_event(out, block, row, context, id.as_deref());
            }
            let mut digits = itoa::Buffer::new();
            let number = digits.format(number).as_bytes();
            match self.format {
                Format::Csv => self.csv(out, number, verdict, block),
                Format::JsonLines | Format::Ecs => self.json(out, number, verdict, block),
            }
            self.finish(out, id.as_deref(), |index, out| {
                carried_cell(rows, row, carried[index], |cell| self.format.push_text(out, cell));
            });
            if self.readings {
                add_csv_readings(out, verdict);
            }
        }
    }

    /// Ends a record with its `id` and the carried cells, each of which `push_cell` appends.
    #[inline(always)]
    pub fn finish(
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

    fn open_event(
        &self,
        out: &mut Vec<u8>,
        block: &Verdicts,
        row: usize,
        context: &ContextColumns,
        id: Option<&str>,
    ) {
        let (kind, score, alert, error) = match &block.verdicts[row] {
            Verdict::Normal(score) => ("event", Some(*score), None, None),
            Verdict::Muted(alert) => ("event", Some(alert.score), Some(alert), None),
            Verdict::Attack(alert) => ("alert", Some(alert.score), Some(alert), None),
            Verdict::Error(index) => ("pipeline_error", None, None, Some(block.error(*index))),
        };
        let event = Event {
            kind,
            dataset: "verdict",
            id,
            row: block.numbers[row],
            score,
            context: &context.read(&block.rows, row),
            end: None,
            attack_type: alert.and_then(|alert| self.names.attack_type(alert)).map(String::as_str),
            error: error.as_deref(),
        };
        event.open(out, &self.model_sha256);
    }

    fn csv(&self, out: &mut Vec<u8>, number: &[u8], verdict: &Verdict, block: &Verdicts) {
        let mut digits = zmij::Buffer::new();
        match verdict {
            Verdict::Normal(score) => {
                push(out, [number, b",normal,", digits.format(*score).as_bytes(), b",,,,,,"]);
            }
            Verdict::Attack(alert) | Verdict::Muted(alert) => {
                let score = digits.format(alert.score).as_bytes();
                push(out, [number, b",", alert_name(verdict), b",", score, b","]);
                let attack_type = self.written.attack_type(alert).map_or(&[][..], Vec::as_slice);
                push(out, [alert.source.name().as_bytes(), b",", attack_type, b","]);
                for column in self.written.columns(alert) {
                    push(out, [column.map_or(&[], Vec::as_slice), b","]);
                }
            }
            Verdict::Error(index) => {
                push(out, [number, b",error,,,,,,,"]);
                push_csv_cell(out, &block.error(*index));
            }
        }
    }

    fn json(&self, out: &mut Vec<u8>, number: &[u8], verdict: &Verdict, block: &Verdicts) {
        let mut digits = zmij::Buffer::new();
        push(out, [br#"{"row":"#, number, br#","verdict":""#]);
        match verdict {
            Verdict::Normal(score) => {
                push(out, [br#"normal","score":"#, digits.format(*score).as_bytes()]);
            }
            Verdict::Attack(alert) | Verdict::Muted(alert) => {
                let score = digits.format(alert.score).as_bytes();
                push(out, [alert_name(verdict), br#"","score":"#, score]);
                push(
                    out,
                    [br#","source":""#, alert.source.name().as_bytes(), br#"","attack_type":"#],
                );
                let attack_type =
                    self.written.attack_type(alert).map_or(&b"null"[..], Vec::as_slice);
                push(out, [attack_type, br#","columns":["#]);
                for (index, column) in self.written.columns(alert).into_iter().flatten().enumerate()
                {
                    push(out, [if index == 0 { b"" } else { b"," }, column]);
                }
                out.push(b']');
                if alert.readings.iter().any(Option::is_some) {
                    out.extend(br#","readings":"#);
                    let readings = &alert.readings[..alert.columns.iter().flatten().count()];
                    serde_json::to_writer(out, readings).expect("a vector takes any bytes");
                }
            }
            Verdict::Error(index) => {
                out.extend(br#"error","score":null,"error":"#);
                push_json_string(out, &block.error(*index));
            }
        }
    }
}

/// Adds the cells of [`CSV_READINGS`] to the line at the end of `out`.
fn add_csv_readings(out: &mut Vec<u8>, verdict: &Verdict) {
    let readings = match verdict {
        Verdict::Attack(alert) | Verdict::Muted(alert) => alert.readings,
        Verdict::Normal(_) | Verdict::Error(_) => [None; 3],
    };
    let line_end = out.pop();
    for value in readings
        .iter()
        .flat_map(|reading| [reading.map(|it| it.read), reading.map(|it| it.expected)])
    {
        out.push(b',');
        value
            .into_iter()
            .for_each(|value| out.extend(zmij::Buffer::new().format(value).as_bytes()));
    }
    out.extend(line_end);
}

fn alert_name(verdict: &Verdict) -> &'static [u8] {
    if matches!(verdict, Verdict::Muted(_)) { b"muted" } else { b"attack" }
}

#[inline(always)]
pub(super) fn push<const N: usize>(out: &mut Vec<u8>, parts: [&[u8]; N]) {
    for part in parts {
        out.extend_from_slice(part);
    }
}
