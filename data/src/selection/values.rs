//! Values that a user names to pick rows by.

use std::net::IpAddr;
use std::ops::RangeInclusive;
use std::sync::Once;

use ipnet::IpNet;
use jiff::tz::TimeZone;

use crate::encoder::spelling::spelling;
use crate::known::Patterns;
use crate::table::Rows;
use crate::table::number::{Decimal, Reading};
use crate::time::{Moment, timestamp};
use dbso_common::text::quoted;

/// Texts in any letter case and with `*` for anything, ranges such as `1024..2048` or `..5`, ranges of
/// dates, and networks such as `10.0.0.0/8`.
#[derive(Clone, Debug, Default)]
pub struct ValueSet {
    texts: Patterns,
    ranges: Vec<RangeInclusive<f64>>,
    /// In seconds.
    periods: Vec<RangeInclusive<f64>>,
    networks: Vec<IpNet>,
}

fn range(value: &str) -> Option<RangeInclusive<f64>> {
    let (low, high) = value.split_once("..").filter(|_| value.trim() != "..")?;
    let bound = |text: &str, open| if text.is_empty() { Some(open) } else { text.parse().ok() };
    Some(bound(low.trim(), f64::NEG_INFINITY)?..=bound(high.trim(), f64::INFINITY)?)
}

/// A range of dates, with or without times of day. A last date without one is included whole.
fn period(value: &str) -> Result<Option<RangeInclusive<f64>>, String> {
    let Some((first, last)) = value.split_once("..") else { return Ok(None) };
    let (first, last) = (first.trim(), last.trim().replace('/', "-"));
    let is_date = |text: &str| {
        text.starts_with(|c: char| c.is_ascii_digit()) && text.matches(['-', '/']).count() >= 2
    };
    if !is_date(first) && !is_date(&last) {
        return Ok(None);
    }
    let last = if last.is_empty() || last.contains(':') { last } else { last + "T23:59:59.999999" };
    let bound = |text: &str, open| {
        if text.is_empty() {
            Some(open)
        } else {
            Some(timestamp(text)?.as_duration().as_secs_f64())
        }
    };
    match (bound(first, f64::MIN), bound(&last, f64::MAX)) {
        (Some(first), Some(last)) if first <= last => Ok(Some(first..=last)),
        (Some(_), Some(_)) => Err(format!("the range {} ends before it starts", quoted(value))),
        _ => Err(format!("{} is no range of dates such as 2030-01-31..2030-02-28", quoted(value))),
    }
}

impl ValueSet {
    pub fn new(values: &[String]) -> Result<Self, String> {
        let mut set = Self::default();
        let mut texts = Vec::new();
        for value in values.iter().map(|value| value.trim()) {
            let address = value.split('/').next().and_then(|text| text.parse::<IpAddr>().ok());
            if let Some(range) = range(value) {
                if range.is_empty() {
                    return Err(format!("the range {} ends before it starts", quoted(value)));
                }
                set.ranges.push(range);
            } else if let Some(period) = period(value)? {
                set.periods.push(period);
            } else if let Some(address) = address {
                let network = if value.contains('/') { value.parse() } else { Ok(address.into()) };
                set.networks.push(network.map_err(|_| format!("{} is no network", quoted(value)))?);
            } else {
                texts.push(spelling(value.as_bytes(), Decimal::Plain).to_lowercase());
            }
        }
        Ok(Self { texts: texts.into(), ..set })
    }

    fn has_time(&self, text: &str) -> bool {
        static WARNING: Once = Once::new();
        let time = Moment::of_cell(text, &TimeZone::system()).and_then(Moment::seconds);
        if time.is_none() && text.starts_with(char::is_alphanumeric) {
            WARNING.call_once(|| {
                tracing::warn!(
                    "{} is in no range of dates, since it is no time, or its day could be its month",
                    quoted(text)
                );
            });
        }
        time.is_some_and(|time| self.periods.iter().any(|period| period.contains(&time)))
    }

    /// Whether it has the value of this cell.
    pub fn has(&self, rows: &Rows, row: usize, column: usize) -> bool {
        let cell = rows.cell(row, column);
        let in_range = || match rows.reading(row, column, &[]) {
            Reading::Number(value) => self.ranges.iter().any(|range| range.contains(&value)),
            _ => false,
        };
        let in_network = || {
            let address = str::from_utf8(cell.trim_ascii()).ok().and_then(|text| text.parse().ok());
            address.is_some_and(|address: IpAddr| {
                self.networks.iter().any(|network| network.contains(&address.to_canonical()))
            })
        };
        !self.ranges.is_empty() && in_range()
            || !self.periods.is_empty() && self.has_time(String::from_utf8_lossy(&cell).trim())
            || !self.networks.is_empty() && in_network()
            || !self.texts.is_empty()
                && self.texts.has(&spelling(&cell, rows.decimal).to_lowercase())
    }
}
