//! A row's verdict as a record.

use dbso_common::text::{push_csv_cell, push_json_string};
use dbso_data::ContextColumns;

use super::append::{add_csv_text, push, push_field};
use super::ecs::Event;
use super::layout::{Records, carried_cell};
use crate::Reading;
use crate::live::options::Format;
use crate::live::verdicts::{Verdict, Verdicts};

impl Records {
    /// Appends a record for each verdict in `block`.
    pub fn write(&self, out: &mut Vec<u8>, block: &Verdicts) {
        let Verdicts { rows, numbers, verdicts, .. } = block;
        let carried: Vec<_> =
            self.carried.iter().map(|name| rows.header().find_asked(name)).collect();
        let context =
            (self.format == Format::Ecs).then(|| ContextColumns::of(rows.header(), &self.context));
        let mut derived = block.derived.chunks(self.derived.len().max(1));
        for (row, (verdict, &number)) in verdicts.iter().zip(numbers).enumerate() {
            let derived = if matches!(verdict, Verdict::Error(_)) { None } else { derived.next() };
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
                Format::JsonLines | Format::Ecs => {
                    self.json(out, number, verdict, block);
                    block.change_at(row).inspect(|change| self.push_json_change(out, change));
                    derived.into_iter().for_each(|cells| self.push_json_derived(out, cells));
                }
            }
            self.finish(out, id.as_deref(), |index, out| {
                carried_cell(rows, row, carried[index], |cell| self.format.push_text(out, cell));
            });
            if self.readings {
                add_csv_readings(out, verdict);
            }
            if self.behaviour {
                add_csv_text(out, verdict.alert().and_then(|alert| alert.behaviour));
            }
            if self.format == Format::Csv && !self.derived.is_empty() {
                add_csv_numbers(
                    out,
                    (0..self.derived.len()).map(|at| derived.map(|cells| cells[at])),
                );
            }
        }
    }

    fn push_json_derived(&self, out: &mut Vec<u8>, cells: &[f32]) {
        for (index, (name, cell)) in self.derived.iter().zip(cells).enumerate() {
            let start: &[u8] = if index == 0 { br#","derived":{"# } else { b"," };
            push(out, [start, name, b":", zmij::Buffer::new().format(*cell).as_bytes()]);
        }
        out.push(b'}');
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
                push_field(out, "behaviour", alert.behaviour.map(|it| it.to_string()).as_deref());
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

/// Adds the cells of the columns for readings to the line at the end of `out`.
fn add_csv_readings(out: &mut Vec<u8>, verdict: &Verdict) {
    let readings = verdict.alert().map_or([None; 3], |alert| alert.readings);
    let cells =
        |reading: Option<Reading>| [reading.map(|it| it.read), reading.map(|it| it.expected)];
    add_csv_numbers(out, readings.into_iter().flat_map(cells));
}

fn add_csv_numbers(out: &mut Vec<u8>, values: impl Iterator<Item = Option<f32>>) {
    let line_end = out.pop();
    for value in values {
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
