//! Values that a user names to pick rows by.

use std::net::IpAddr;
use std::ops::RangeInclusive;

use ipnet::IpNet;

use crate::encoder::spelling::spelling;
use crate::known::Patterns;
use crate::table::Rows;
use crate::table::number::{Decimal, Reading};
use dbso_common::text::quoted;

/// Texts in any letter case and with `*` for anything, ranges such as `1024..2048` or `..5`, and
/// networks such as `10.0.0.0/8`.
#[derive(Clone, Debug, Default)]
pub struct ValueSet {
    texts: Patterns,
    ranges: Vec<RangeInclusive<f64>>,
    networks: Vec<IpNet>,
}

fn range(value: &str) -> Option<RangeInclusive<f64>> {
    let (low, high) = value.split_once("..").filter(|_| value.trim() != "..")?;
    let bound = |text: &str, open| if text.is_empty() { Some(open) } else { text.parse().ok() };
    Some(bound(low.trim(), f64::NEG_INFINITY)?..=bound(high.trim(), f64::INFINITY)?)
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
            } else if let Some(address) = address {
                let network = if value.contains('/') { value.parse() } else { Ok(address.into()) };
                set.networks.push(network.map_err(|_| format!("{} is no network", quoted(value)))?);
            } else {
                texts.push(spelling(value.as_bytes(), Decimal::Plain).to_lowercase());
            }
        }
        Ok(Self { texts: texts.into(), ..set })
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
            || !self.networks.is_empty() && in_network()
            || !self.texts.is_empty()
                && self.texts.has(&spelling(&cell, rows.decimal).to_lowercase())
    }
}
