//! Where a table says when a row happened and between whom.

use serde::{Deserialize, Serialize};

use crate::Encoder;
use crate::known::{Endpoint, KNOWN, Names};
use crate::table::{Header, Rows, UNSET};

/// A longer cell is no time, address or port.
const LONGEST: usize = 64;

/// The time and the endpoints of a row, as its table writes them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Context {
    pub time: Option<String>,
    pub source: Endpoint<Option<String>>,
    pub destination: Endpoint<Option<String>>,
}

/// The columns that may hold each part of a [`Context`], best first. JSON has a key for each IP
/// version, of which a row sets one.
pub struct ContextColumns {
    pub(crate) time: Vec<usize>,
    /// A date and a time of day, if they stand apart and nothing better does.
    pub(crate) day_and_time: Option<(usize, usize)>,
    pub(crate) source: Endpoint<Vec<usize>>,
    pub(crate) destination: Endpoint<Vec<usize>>,
}

/// The columns that a model was trained with, as far as it knows them.
#[derive(Clone, Default)]
pub struct ContextNames {
    time: Option<String>,
    host: Option<String>,
    peer: Option<String>,
}

impl ContextNames {
    pub fn of(encoder: &Encoder) -> Self {
        let (keys, pace) = (encoder.keys(), encoder.series().pace.as_ref());
        let time = keys.map(|keys| &keys.time).or(pace.map(|pace| &pace.time));
        Self {
            time: time.map(|time| time.name.clone()),
            host: keys.map(|keys| keys.host.clone()),
            peer: keys.and_then(|keys| keys.peer.clone()),
        }
    }
}

/// The time of each row as its table writes it, in one piece of memory.
#[derive(Clone, Debug, Default)]
pub struct RowTimes {
    text: String,
    ends: Vec<usize>,
}

impl RowTimes {
    pub fn push(&mut self, time: Option<&str>) {
        self.text.push_str(time.unwrap_or_default());
        self.ends.push(self.text.len());
    }

    pub fn get(&self, row: usize) -> Option<&str> {
        let end = *self.ends.get(row)?;
        let start = row.checked_sub(1).map_or(0, |above| self.ends[above]);
        Some(&self.text[start..end]).filter(|time| !time.is_empty())
    }
}

impl ContextColumns {
    /// A model's `names` come before the usual ones.
    pub fn of(header: &Header, names: &ContextNames) -> Self {
        let usual = &KNOWN.names;
        let layout = KNOWN.layout(|name| header.find(name).is_some());
        let own = layout.and_then(|layout| layout.endpoints.as_ref());
        let find = |names: &Names, own: Option<&String>| -> Vec<usize> {
            let own = own.and_then(|name| header.find(name));
            own.into_iter().chain(Self::ranked(header, names)).collect()
        };
        let time = find(&usual.row_time, names.time.as_ref());
        let apart = header.find("date").zip(header.find("time"));
        let (host, peer) = (names.host.as_ref(), names.peer.as_ref());
        Self {
            day_and_time: apart.filter(|(_, clock)| time.first() == Some(clock)),
            time,
            source: Endpoint {
                address: find(&usual.source_address, host.or(own.map(|[end, _]| &end.address))),
                port: find(&usual.source_port, own.map(|[end, _]| &end.port)),
            },
            destination: Endpoint {
                address: find(
                    &usual.destination_address,
                    peer.or(own.map(|[_, end]| &end.address)),
                ),
                port: find(&usual.destination_port, own.map(|[_, end]| &end.port)),
            },
        }
    }

    /// The columns with one of these `names`, in the order of those.
    pub(crate) fn ranked(header: &Header, names: &Names) -> Vec<usize> {
        let ranked = header.names().iter().enumerate();
        let mut ranked: Vec<_> =
            ranked.filter_map(|(column, name)| Some((names.position(name)?, column))).collect();
        ranked.sort_unstable();
        ranked.into_iter().map(|(_, column)| column).collect()
    }

    pub fn read(&self, rows: &Rows, row: usize) -> Context {
        let endpoint = |columns: &Endpoint<Vec<usize>>| Endpoint {
            address: first_set(rows, row, &columns.address),
            port: first_set(rows, row, &columns.port),
        };
        Context {
            time: self.time(rows, row),
            source: endpoint(&self.source),
            destination: endpoint(&self.destination),
        }
    }

    pub fn time(&self, rows: &Rows, row: usize) -> Option<String> {
        let joined = self.day_and_time.and_then(|(day, time)| {
            Some(first_set(rows, row, &[day])? + " " + &first_set(rows, row, &[time])?)
        });
        joined.or_else(|| first_set(rows, row, &self.time))
    }
}

/// The text of the first of the `columns` that is set in a `row`.
fn first_set(rows: &Rows, row: usize, columns: &[usize]) -> Option<String> {
    columns.iter().find_map(|&column| {
        let cell = rows.cell(row, column);
        let cell = cell.trim_ascii();
        let is_set = (1..=LONGEST).contains(&cell.len()) && cell != UNSET.as_bytes();
        is_set.then(|| String::from_utf8_lossy(cell).into_owned())
    })
}

impl Context {
    /// Forgets the addresses and ports that `other` does not share.
    pub fn keep_shared(&mut self, other: &Self) {
        for (ours, theirs) in
            [(&mut self.source, &other.source), (&mut self.destination, &other.destination)]
        {
            ours.address.take_if(|address| Some(&*address) != theirs.address.as_ref());
            ours.port.take_if(|port| Some(&*port) != theirs.port.as_ref());
        }
    }
}
