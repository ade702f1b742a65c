//! Where a table says when a row happened and between whom.

use serde::{Deserialize, Serialize};

use crate::derive::Keys;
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

impl ContextColumns {
    /// A model's `keys` come before the usual names.
    pub fn of(header: &Header, keys: Option<&Keys>) -> Self {
        let usual = &KNOWN.names;
        let layout = KNOWN.layout(|name| header.find(name).is_some());
        let own = layout.and_then(|layout| layout.endpoints.as_ref());
        let find = |names: &Names, own: Option<&String>| -> Vec<usize> {
            let own = own.and_then(|name| header.find(name));
            own.into_iter().chain(Self::ranked(header, names)).collect()
        };
        let time = find(&usual.row_time, keys.map(|keys| &keys.time.name));
        let apart = header.find("date").zip(header.find("time"));
        let (host, peer) = (keys.map(|it| &it.host), keys.and_then(|it| it.peer.as_ref()));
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
        let text = |&column: &usize| {
            let cell = rows.cell(row, column);
            let cell = cell.trim_ascii();
            let is_set = (1..=LONGEST).contains(&cell.len()) && cell != UNSET.as_bytes();
            is_set.then(|| String::from_utf8_lossy(cell).into_owned())
        };
        let first = |columns: &[usize]| columns.iter().find_map(text);
        let endpoint = |columns: &Endpoint<Vec<usize>>| Endpoint {
            address: first(&columns.address),
            port: first(&columns.port),
        };
        let joined =
            self.day_and_time.and_then(|(day, time)| Some(text(&day)? + " " + &text(&time)?));
        Context {
            time: joined.or_else(|| first(&self.time)),
            source: endpoint(&self.source),
            destination: endpoint(&self.destination),
        }
    }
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
