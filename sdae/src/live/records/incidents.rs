//! An incident's opening or closing, or a new baseline, as a record.

use dbso_common::text::{push_csv_cell, push_json_string};
use dbso_data::table::UNSET;

use super::append::{add_csv_text, push, push_field};
use super::ecs::Event;
use super::layout::Records;
use crate::live::incidents::{Incident, Status};
use crate::live::options::Format;

impl Records {
    pub fn write_incident(&self, out: &mut Vec<u8>, status: Status, incident: &Incident) {
        let status = match status {
            Status::Open => "open",
            Status::Closed => "closed",
            Status::Baseline => "baseline",
        };
        let id =
            self.stream.as_ref().map(|stream| format!("{stream}-{}-{status}", incident.first_row));
        if self.format == Format::Ecs {
            let event = Event {
                kind: "alert",
                dataset: "incident",
                id: id.as_deref(),
                row: incident.first_row,
                score: Some(incident.peak_score),
                context: &incident.context,
                end: incident.last_time.as_deref(),
                attack_type: incident.attack_type(),
                error: None,
            };
            event.open(out, &self.model_sha256);
        }
        match self.format {
            Format::Csv => csv(out, status, incident),
            Format::JsonLines | Format::Ecs => {
                json(out, status, incident);
                incident.change.iter().for_each(|change| self.push_json_change(out, change));
            }
        }
        self.finish(out, id.as_deref(), |index, out| {
            let cell = incident.carried.get(&self.carried[index]);
            self.format.push_text(out, cell.map_or(UNSET, String::as_str));
        });
        if self.behaviour {
            add_csv_text(out, incident.behaviour);
        }
        if self.baseline {
            add_csv_text(out, incident.change.as_ref().map(|it| it.describe(&self.names.columns)));
        }
    }
}

fn csv(out: &mut Vec<u8>, status: &str, incident: &Incident) {
    let Incident { first_row, last_row, alerts, peak_score, .. } = incident;
    out.extend(format!("{status},{first_row},{last_row},").as_bytes());
    for time in [&incident.context.time, &incident.last_time] {
        push_csv_cell(out, time.as_deref().unwrap_or_default());
        out.push(b',');
    }
    out.extend(format!("{alerts},{peak_score:?},{}", incident.source.name()).as_bytes());
    let mut columns = incident.columns();
    for name in [incident.attack_type(), columns.next(), columns.next(), columns.next()] {
        out.push(b',');
        push_csv_cell(out, name.unwrap_or_default());
    }
}

fn json(out: &mut Vec<u8>, status: &str, incident: &Incident) {
    let Incident { first_row, last_row, alerts, peak_score, .. } = incident;
    out.extend(
        format!(r#"{{"status":"{status}","first_row":{first_row},"last_row":{last_row}"#)
            .as_bytes(),
    );
    push_field(out, "first_time", incident.context.time.as_deref());
    push_field(out, "last_time", incident.last_time.as_deref());
    out.extend(format!(r#","alerts":{alerts},"peak_score":{peak_score:?}"#).as_bytes());
    push_field(out, "source", Some(incident.source.name()));
    push_field(out, "attack_type", incident.attack_type());
    out.extend(br#","columns":["#);
    for (index, column) in incident.columns().enumerate() {
        push(out, [if index == 0 { b"" } else { b"," }]);
        push_json_string(out, column);
    }
    out.push(b']');
    push_field(out, "behaviour", incident.behaviour.map(|it| it.to_string()).as_deref());
}
