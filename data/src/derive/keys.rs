//! The columns that say when a row happened and between whom, and how they are read.

use serde::{Deserialize, Serialize};

use super::address::{Address, hash_of_name};
use super::flow::Flow;
use super::time_column::{TimeColumn, lacks};
use crate::encoder::spelling::spelling;
use crate::known::{KNOWN, Names};
use crate::table::number::Reading;
use crate::table::{BadRow, Format, Header, Rows};
use crate::time::Moment;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Keys {
    pub time: TimeColumn,
    /// Who acts, such as a source address.
    pub host: String,
    pub peer: Option<String>,
    pub port: Option<String>,
    /// The bytes each way.
    pub(crate) sent: Option<String>,
    pub(crate) received: Option<String>,
    /// A column, and its values that mean that a flow has failed.
    pub(crate) failure: Option<(String, Vec<String>)>,
}

impl Keys {
    /// The host, the peer and the port.
    pub fn names(&self) -> impl Iterator<Item = &String> {
        [&self.host].into_iter().chain(&self.peer).chain(&self.port)
    }

    /// All columns that it reads.
    pub(crate) fn columns(&self) -> impl Iterator<Item = &String> {
        let failure = self.failure.iter().map(|(column, _)| column);
        self.time.names().chain(self.names()).chain(&self.sent).chain(&self.received).chain(failure)
    }

    /// The flow of each of these `rows`, and those that have no time or no host that can be read.
    pub(crate) fn read(&self, rows: &Rows) -> (Vec<Flow>, Vec<BadRow>) {
        let (header, usual) = (rows.header(), &KNOWN.names);
        let find = |name: Option<&String>| name.and_then(|name| header.find(name));
        let hosts = alternatives(header, Some(&self.host), &usual.source_address);
        let peers = alternatives(header, self.peer.as_ref(), &usual.destination_address);
        let [host, peer] = [&hosts, &peers].map(|columns| addresses(rows, columns));
        let ports = each(rows, find(self.port.as_ref()), |cell| hash_of_name(cell, rows.decimal));
        let failures = each(rows, find(self.failure.as_ref().map(|it| &it.0)), |cell| {
            self.failure.iter().any(|(_, values)| values.contains(&spelling(cell, rows.decimal)))
        });
        let [sent, received] = [&self.sent, &self.received].map(|name| find(name.as_ref()));
        let bytes = |row, column: Option<usize>| match column.map(|at| rows.reading(row, at, &[])) {
            Some(Reading::Number(bytes)) => bytes.clamp(0.0, 1e18) as f32,
            _ => 0.0,
        };

        let mut bad_rows = Vec::new();
        let flow = |(row, time): (usize, Result<Moment, String>)| {
            let time = time.unwrap_or_else(|cause| {
                bad_rows.push(BadRow { row, cause });
                Moment::UNKNOWN
            });
            if !hosts.iter().any(|&column| rows.has_key(row, column)) {
                bad_rows.push(BadRow { row, cause: lacks(&self.host) });
            }
            Flow {
                // A log of one-way flows has each download as a flow that an outside server sends.
                sent: if peer[row].is_private && host[row].is_public {
                    0.0
                } else {
                    bytes(row, sent)
                },
                received: bytes(row, received),
                has_failed: failures[row] && !peer[row].is_group,
                ..Flow::new(time, host[row], peer[row], ports[row])
            }
        };
        (self.time.read(rows).enumerate().map(flow).collect(), bad_rows)
    }
}

/// The column with this `name`. JSON may have a key for each IP version, of which a row sets one.
fn alternatives(header: &Header, name: Option<&String>, usual: &Names) -> Vec<usize> {
    let Some(name) = name else { return Vec::new() };
    let has_others = header.format() == Format::Json && usual.has(name);
    let own = header.find(name);
    let is_other = |&column: &usize| Some(column) != own && usual.has(&header.names()[column]);
    own.into_iter()
        .chain((0..header.names().len()).filter(|it| has_others && is_other(it)))
        .collect()
}

fn addresses(rows: &Rows, columns: &[usize]) -> Vec<Address> {
    let mut all = vec![Address::default(); rows.len()];
    for &column in columns {
        let read = rows.map_cells(column, |cell| Address::of(cell, rows.decimal));
        all.iter_mut().zip(read).filter(|(own, _)| own.exact == 0).for_each(|(own, it)| *own = it);
    }
    all
}

/// For each row, what `read` makes of its cell in a `column`, if there is one.
fn each<T: Copy + Default>(
    rows: &Rows,
    column: Option<usize>,
    read: impl Fn(&[u8]) -> T,
) -> Vec<T> {
    column.map_or_else(|| vec![T::default(); rows.len()], |column| rows.map_cells(column, read))
}
