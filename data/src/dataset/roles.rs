//! Decides what each column of a training file is: a number, a category, or no feature.

use super::survey::Survey;
use crate::known::{KNOWN, PublicLayout};
use crate::table::{Declared, Header};
use dbso_common::settings::DataSettings;

pub(super) const SECOND_LABEL: &str = "a second label column";
pub(super) const TIME_STAMP: &str = "a time stamp";
pub(super) const ADDRESS: &str = "an address";
pub(super) const ASKED: &str = "named by --ignore";
pub(super) const IDENTIFIER: &str = "an identifier";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Number,
    /// `certain` if more than its first values say so.
    Text {
        certain: bool,
    },
    /// Blank or unset in every row so far.
    Undecided,
    Ignored(&'static str),
}

/// Whether the user's `names` include this column.
pub(super) fn asked<'a>(
    names: impl IntoIterator<Item = &'a String>,
    header: &Header,
    column: usize,
) -> bool {
    names.into_iter().any(|name| header.find_asked(name) == Some(column))
}

pub(super) fn kind_of(
    header: &Header,
    column: usize,
    survey: &Survey,
    layout: Option<&'static PublicLayout>,
    settings: &DataSettings,
) -> Kind {
    let (name, declared) = (&header.names()[column], header.declared[column]);
    if asked(&settings.ignore, header, column) {
        return Kind::Ignored(ASKED);
    }
    if !asked(&settings.keep, header, column)
        && let Some(reason) = leak(header, column, survey, layout)
    {
        return Kind::Ignored(reason);
    }
    let holds_codes = asked(&settings.categories, header, column)
        || KNOWN.names.destination_port.has(name)
        || survey.holds_hex_codes(name)
        || layout.is_some_and(|layout| layout.categories.has(name));
    match declared {
        _ if holds_codes => Kind::Text { certain: true },
        Declared::Text => Kind::Text { certain: true },
        Declared::Number => Kind::Number,
        _ if survey.has_only_sentinels => Kind::Number,
        _ if survey.filled == 0 => Kind::Undecided,
        _ if survey.is_text() => Kind::Text { certain: false },
        _ => Kind::Number,
    }
}

/// Why a column tells which row this is, rather than what happened in it.
fn leak(
    header: &Header,
    column: usize,
    survey: &Survey,
    layout: Option<&'static PublicLayout>,
) -> Option<&'static str> {
    let (names, usual) = (header.names(), &KNOWN.names);
    let (name, declared) = (&names[column], header.declared[column]);
    let is_label = |name: &String| usual.label.has(name) || usual.possible_label.has(name);
    let after_label = column + 1 == names.len() && names[..column].last().is_some_and(is_label);
    let after_label = (after_label && survey.has_grades()).then_some(column + 1);
    let reasons = [
        (declared == Declared::Nameless, "a column without a name"),
        (usual.flow_id.has(name), "a flow id"),
        (usual.source_port.has(name), "a source port"),
        (declared == Declared::Address || usual.is_address(name), ADDRESS),
        (survey.holds_addresses(), ADDRESS),
        (declared == Declared::Time || usual.time_stamp.has(name), TIME_STAMP),
        (survey.holds_times(), TIME_STAMP),
        (usual.identifier.has(name) && survey.is_unique(), IDENTIFIER),
    ];
    let by_layout = layout.and_then(|layout| layout.leak(name, after_label));
    by_layout.or(reasons.into_iter().find_map(|(applies, reason)| applies.then_some(reason)))
}
