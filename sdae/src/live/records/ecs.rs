//! The Elastic Common Schema fields around a record, which itself goes under `dbso`.

use std::net::IpAddr;

use dbso_common::text::push_json_string;
use dbso_data::{Context, Endpoint, time};
use jiff::Timestamp;

use super::append::{push, push_field};

/// The release of the schema that the fields follow.
const VERSION: &[u8] = b"8.11.0";

/// What a record says, in the schema's terms.
pub(super) struct Event<'a> {
    /// `event`, `alert` or `pipeline_error`.
    pub kind: &'static str,
    /// `verdict` or `incident`.
    pub dataset: &'static str,
    pub id: Option<&'a str>,
    pub row: u64,
    pub score: Option<f32>,
    pub context: &'a Context,
    /// For an incident, the time of its latest alert.
    pub end: Option<&'a str>,
    pub attack_type: Option<&'a str>,
    pub error: Option<&'a str>,
}

impl Event<'_> {
    /// Appends the start of its JSON object, up to the value of `dbso`.
    pub fn open(&self, out: &mut Vec<u8>, model_sha256: &str) {
        let start = self.context.time.as_deref().and_then(time::timestamp);
        // The schema requires a time, and takes that of processing where the source has none.
        let stamp = start.unwrap_or_else(Timestamp::now).to_string();
        push(out, [br#"{"@timestamp":""#, stamp.as_bytes(), br#"","ecs":{"version":""#, VERSION]);
        push(out, [br#""},"event":{"kind":""#, self.kind.as_bytes()]);
        out.extend(br#"","category":["intrusion_detection"],"type":["info"],"module":"dbso""#);
        push(out, [br#","dataset":"dbso."#, self.dataset.as_bytes(), br#"","sequence":"#]);
        out.extend(itoa::Buffer::new().format(self.row).as_bytes());
        if let Some(score) = self.score {
            push(out, [br#","risk_score":"#, zmij::Buffer::new().format(score).as_bytes()]);
        }
        push_field(out, "id", self.id);
        if let Some((start, end)) = start.zip(self.end.and_then(time::timestamp)) {
            // Flows are logged when they end, so a later row may have an earlier time.
            push_field(out, "start", Some(&start.min(end).to_string()));
            push_field(out, "end", Some(&start.max(end).to_string()));
        }
        out.push(b'}');
        push_endpoint(out, "source", &self.context.source);
        push_endpoint(out, "destination", &self.context.destination);
        if let Some(message) = self.error {
            out.extend(br#","error":{"message":"#);
            push_json_string(out, message);
            out.push(b'}');
        }
        out.extend(br#","observer":{"type":"ids","product":"dbso"},"rule":{"ruleset":"dbso""#);
        push_field(out, "version", Some(model_sha256));
        push_field(out, "name", self.attack_type);
        out.extend(br#"},"dbso":"#);
    }
}

/// Only what has the schema's type goes into `ip` and `port`, or Elasticsearch refuses the record.
fn push_endpoint(out: &mut Vec<u8>, name: &str, endpoint: &Endpoint<Option<String>>) {
    let mut fields = Vec::new();
    let address = endpoint.address.as_deref();
    push_field(&mut fields, "address", address);
    push_field(&mut fields, "ip", address.filter(|text| text.parse::<IpAddr>().is_ok()));
    let port = endpoint.port.as_deref().map(|text| text.strip_suffix(".0").unwrap_or(text));
    if let Some(port) = port.and_then(|text| text.parse::<u16>().ok()) {
        push(&mut fields, [br#","port":"#, itoa::Buffer::new().format(port).as_bytes()]);
    }
    if let Some((_comma, fields)) = fields.split_first() {
        push(out, [b",\"", name.as_bytes(), b"\":{", fields, b"}"]);
    }
}
