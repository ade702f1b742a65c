//! Picks one kind of record from a stream that mixes several, as Suricata's and Zeek's do.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{Condition, Selection, Stored};
use crate::DataError;
use crate::known::{KNOWN, MixedStream};
use crate::table::{TableReader, UNSET};

/// Flows are logged when they end, so other records come first, but not more than about this many.
const MOST_ROWS_AHEAD: usize = 100_000;

impl Selection {
    fn want(&mut self, stream: &MixedStream, kind: &str) {
        let stored =
            Stored { column: stream.column.clone(), values: vec![kind.to_owned()], is_kind: true };
        if self.condition_on(&stream.column).is_none() {
            self.conditions.extend(Condition::try_from(stored));
        }
    }

    /// For a model with these `features`: if they are those of flows, other records do not count,
    /// even if it was trained on a log that held nothing else.
    pub(crate) fn want_kind_of(&mut self, features: &[String]) {
        for stream in &KNOWN.mixed_stream {
            if features.iter().any(|name| stream.usual_features.has(name)) {
                self.want(stream, &stream.usual);
            }
        }
    }

    /// For training: looks ahead in a mixed stream for its usual kind, or else its most frequent.
    pub(crate) fn settle_kind(&mut self, reader: &mut TableReader) -> Result<(), DataError> {
        let mut found: Option<&MixedStream> = None;
        let mut counts = BTreeMap::<String, usize>::new();
        let mut rows_seen = 0;
        reader.look_ahead(|rows| {
            let header = self.header(rows.header());
            found = found.or_else(|| KNOWN.mixed_stream.iter().find(|s| s.fits(header.names())));
            let Some(stream) = found.filter(|s| self.condition_on(&s.column).is_none()) else {
                return false;
            };
            if let Some(column) = header.find(&stream.column) {
                for row in 0..rows.len() {
                    let kind = String::from_utf8_lossy(&rows.cell(row, column)).into_owned();
                    *counts.entry(kind).or_default() += 1;
                }
            }
            rows_seen += rows.len();
            !counts.contains_key(&stream.usual) && rows_seen < MOST_ROWS_AHEAD
        })?;
        let Some(stream) = found else { return Ok(()) };
        counts.remove(UNSET);
        let best =
            counts.iter().min_by_key(|&(kind, &rows)| (*kind != stream.usual, Reverse(rows)));
        best.into_iter().for_each(|(kind, _)| self.want(stream, kind));
        Ok(())
    }
}
