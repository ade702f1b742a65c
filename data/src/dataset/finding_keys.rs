//! Finds the columns that say when a row happened and between whom: those that the user names, or
//! else by the layout, their names or their values.

use dbso_common::settings::DataSettings;
use dbso_common::text::{listed, quoted};

use super::load::FileColumn;
use super::roles::{ADDRESS, ASKED, Kind, TIME_STAMP};
use crate::context::ContextColumns;
use crate::derive::Keys;
use crate::known::{KNOWN, Names};
use crate::table::{Rows, no_such_column};

/// Whether `--key none` turns keys off.
pub(super) fn has_no_keys(settings: &DataSettings) -> bool {
    settings.key.iter().any(|key| key.eq_ignore_ascii_case("none"))
}

/// The keys of a table with these first `rows`, whose columns are among the `sources`.
pub(super) fn find_keys(
    rows: &Rows,
    sources: &[FileColumn],
    settings: &DataSettings,
) -> Result<Option<Keys>, String> {
    let (header, usual) = (rows.header(), &KNOWN.names);
    let names = header.names();
    let asked = |option, name: &String| {
        header.find_asked(name).ok_or_else(|| no_such_column(option, name, names))
    };
    let time = settings.time.as_ref().map(|name| asked("--time", name)).transpose()?;
    if has_no_keys(settings) {
        return Ok(None);
    }
    let given: Vec<_> =
        settings.key.iter().map(|key| asked("--key", key)).collect::<Result<_, _>>()?;
    if given.len() > 3 {
        return Err("--key takes at most three columns: the host, its peer and the port".into());
    }

    let is = |column: usize, reason| {
        sources.iter().any(|it| it.name == names[column] && it.kind == Kind::Ignored(reason))
    };
    // A later table may lack a column that is to be ignored.
    let usable = |columns: &[usize]| columns.iter().copied().find(|&column| !is(column, ASKED));
    let with_values = |reason| (0..names.len()).filter(move |&column| is(column, reason));
    let named = |usual: &Names| usable(&ContextColumns::ranked(header, usual));
    let context = ContextColumns::of(header, None);
    let mut addresses = with_values(ADDRESS).filter(|&at| !usual.is_address(&names[at]));
    let [host, peer] = [(0, &context.source), (1, &context.destination)].map(|(place, end)| {
        let by_values = || addresses.next().filter(|_| given.is_empty() && end.address.is_empty());
        given.get(place).copied().or_else(|| usable(&end.address)).or_else(by_values)
    });
    let peer = peer.filter(|&peer| Some(peer) != host);
    let Some(host) = host.filter(|_| peer.is_some() || !given.is_empty()) else {
        return match time {
            Some(_) => Err("--time needs keys too: name the host's column with --key".into()),
            None => Ok(None),
        };
    };

    let name = |column: usize| names[column].clone();
    let failure = KNOWN.failure.iter().find_map(|failure| {
        Some((name(usable(header.find(&failure.column).as_slice())?), failure.values.clone()))
    });
    let keys = |time: Vec<usize>| Keys {
        time: time.into_iter().map(name).collect(),
        counts_seconds: settings.time.is_some(),
        host: name(host),
        peer: peer.map(name),
        port: given.get(2).copied().or_else(|| usable(&context.destination.port)).map(name),
        sent: named(&usual.sent_bytes).map(name),
        received: named(&usual.received_bytes).map(name),
        failure: failure.clone(),
    };
    let is_readable = |keys: &Keys| 2 * keys.read(rows).1.len() < rows.len();
    if let Some(time) = time {
        let apart = context.day_and_time.filter(|&(day, clock)| [day, clock].contains(&time));
        let keys = keys(apart.map_or(vec![time], |(day, clock)| vec![day, clock]));
        return match keys.read(rows).1.first().filter(|_| !is_readable(&keys)) {
            Some(bad) => Err(rows.describe(bad)),
            None => Ok(Some(keys)),
        };
    }
    let apart = context.day_and_time.map(|(day, clock)| vec![day, clock]);
    let alone =
        context.time.iter().copied().chain(with_values(TIME_STAMP)).map(|column| vec![column]);
    let times = apart.into_iter().chain(alone).filter(|time| time.iter().all(|&at| !is(at, ASKED)));
    let candidates = Vec::from_iter(times.map(keys));
    match candidates.iter().find(|keys| is_readable(keys)) {
        None if !given.is_empty() => Err(format!(
            "--key {} needs the time of each row: name its column with --time, among {}",
            quoted(&names[host]),
            listed(names)
        )),
        None => {
            if let Some(bad) =
                candidates.first().and_then(|keys| keys.read(rows).1.into_iter().next())
            {
                tracing::warn!(
                    "hosts are not followed over time ({}); if a column has each row's time or its \
                     seconds from any start, name it with --time",
                    rows.describe(&bad)
                );
            }
            Ok(None)
        }
        keys => Ok(keys.cloned()),
    }
}
