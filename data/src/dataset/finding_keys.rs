//! Finds the columns that say when a row happened and between whom: those that the user names, or
//! else by the layout, their names or their values.

use dbso_common::settings::DataSettings;

use super::load::FileColumn;
use super::roles::{ADDRESS, ASKED, Kind, TIME_STAMP};
use crate::context::{ContextColumns, ContextNames};
use crate::derive::{Keys, TimeColumn};
use crate::known::{KNOWN, Names};
use crate::table::{Rows, no_such_column};

/// Whether `--key none` turns keys off.
pub(super) fn has_no_keys(settings: &DataSettings) -> bool {
    settings.key.iter().any(|key| key.eq_ignore_ascii_case("none"))
}

pub(super) fn key_needs_time(cause: &str) -> String {
    format!("--key needs the time of each row ({cause}): name its column with --time")
}

#[derive(Default)]
pub(super) struct Found {
    /// That of a table that may be a series.
    pub time: Option<TimeColumn>,
    pub keys: Option<Keys>,
    /// A host without a peer, which may be a machine.
    pub lone_key: Option<String>,
}

/// The first rows of a table, and what training makes of its columns.
pub(super) struct Finder<'a> {
    pub rows: &'a Rows,
    pub sources: &'a [FileColumn],
    pub settings: &'a DataSettings,
}

impl Finder<'_> {
    fn name(&self, column: usize) -> String {
        self.rows.header().names()[column].clone()
    }

    fn asked(&self, option: &str, name: &str) -> Result<usize, String> {
        let header = self.rows.header();
        header.find_asked(name).ok_or_else(|| no_such_column(option, name, header.names()))
    }

    /// The columns that are no features for this `reason`.
    fn ignored_as(&self, reason: &'static str) -> impl Iterator<Item = usize> {
        let sources =
            self.sources.iter().filter(move |source| source.kind == Kind::Ignored(reason));
        sources.filter_map(|source| self.rows.header().find(&source.name))
    }

    /// The first of the `columns` that is not to be ignored, since a later table may lack those.
    fn usable(&self, columns: &[usize]) -> Option<usize> {
        columns.iter().copied().find(|&column| self.ignored_as(ASKED).all(|it| it != column))
    }

    /// The time and the keys, as far as the table has them. Keys need a time.
    pub fn find(&self) -> Result<Found, String> {
        let context = ContextColumns::of(self.rows.header(), &ContextNames::default());
        let (time, ends) = (self.time(&context)?, self.ends(&context)?);
        let lone_key = match ends {
            [Some(host), None, _] if self.settings.key.len() <= 1 => Some(self.name(host)),
            _ => None,
        };
        let ends = Some(ends).filter(|[host, peer, _]| {
            host.is_some() && (peer.is_some() || !self.settings.key.is_empty())
        });
        let (time, [host, peer, port]) = match (time, ends) {
            (Ok(time), Some(ends)) => (time, ends),
            (Err(cause), Some(_)) if !self.settings.key.is_empty() && lone_key.is_none() => {
                return Err(key_needs_time(&cause));
            }
            (Err(cause), Some(_)) if !context.time.is_empty() && lone_key.is_none() => {
                tracing::warn!(
                    "hosts are not followed over time ({cause}); if a column has each row's time or \
                     its seconds from any start, name it with --time"
                );
                return Ok(Found::default());
            }
            (time, _) => return Ok(Found { time: time.ok(), keys: None, lone_key }),
        };
        let (header, usual) = (self.rows.header(), &KNOWN.names);
        let named = |names: &Names| self.usable(&ContextColumns::ranked(header, names));
        let failure = KNOWN.failure.iter().find_map(|failure| {
            let column = self.usable(header.find(&failure.column).as_slice())?;
            Some((self.name(column), failure.values.clone()))
        });
        let [host, peer, port, sent, received] =
            [host, peer, port, named(&usual.sent_bytes), named(&usual.received_bytes)]
                .map(|column| column.map(|column| self.name(column)));
        Ok(Found {
            time: lone_key.is_some().then(|| time.clone()),
            keys: host.map(|host| Keys { time, host, peer, port, sent, received, failure }),
            lone_key,
        })
    }

    /// The first column most of whose times can be read, or why there is none. That is an error if
    /// the user has named it.
    fn time(&self, context: &ContextColumns) -> Result<Result<TimeColumn, String>, String> {
        let asked =
            self.settings.time.as_ref().map(|name| self.asked("--time", name)).transpose()?;
        let apart = context.day_and_time.map(|(day, clock)| (Some(day), clock));
        let alone = context.time.iter().copied().chain(self.ignored_as(TIME_STAMP)).chain(asked);
        let is_wanted = |&(day, column): &(Option<usize>, usize)| match asked {
            Some(asked) => asked == column || Some(asked) == day,
            None => day.into_iter().chain([column]).all(|column| self.usable(&[column]).is_some()),
        };
        let mut cause = None;
        for (day, column) in apart.into_iter().chain(alone.map(|it| (None, it))).filter(is_wanted) {
            let (name, day) = (self.name(column), day.map(|day| self.name(day)));
            let counts_seconds = asked.is_some() || KNOWN.names.seconds.has(&name);
            let time = TimeColumn { name, day, counts_seconds };
            let causes = Vec::from_iter(time.read(self.rows).filter_map(Result::err));
            if 2 * causes.len() < self.rows.len() {
                return Ok(Ok(time));
            }
            cause = cause.or(causes.into_iter().next());
        }
        let cause = cause.unwrap_or_else(|| "no column looks like one".to_owned());
        if asked.is_some() { Err(cause) } else { Ok(Err(cause)) }
    }

    /// The host, its peer and the port.
    fn ends(&self, context: &ContextColumns) -> Result<[Option<usize>; 3], String> {
        if has_no_keys(self.settings) {
            return Ok([None; 3]);
        }
        let given = self.settings.key.iter().map(|key| self.asked("--key", key));
        let given: Vec<_> = given.collect::<Result<_, _>>()?;
        if given.len() > 3 {
            return Err("--key takes at most three columns: the host, its peer and the port".into());
        }
        let mut addresses =
            self.ignored_as(ADDRESS).filter(|&at| !KNOWN.names.is_address(&self.name(at)));
        let [host, peer] = [(0, &context.source), (1, &context.destination)].map(|(place, end)| {
            let by_values =
                || addresses.next().filter(|_| given.is_empty() && end.address.is_empty());
            given.get(place).copied().or_else(|| self.usable(&end.address)).or_else(by_values)
        });
        let peer = peer.filter(|&peer| Some(peer) != host);
        let port = given.get(2).copied().or_else(|| self.usable(&context.destination.port));
        Ok([host, peer, port])
    }
}
