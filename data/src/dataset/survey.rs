//! What the values of a column look like, judged on its first ones.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use foldhash::HashSet;

use crate::table::number::Reading;
use crate::table::{Missing, Rows};
use dbso_common::text::{name_key, trimmed};

/// The values of a column that are looked at.
const MOST_VALUES: usize = 256;
/// The rows in which a survey looks for a column's first value, and then for the others. No block
/// has more.
const MOST_ROWS: usize = 4096;
/// The memory for rows that wait to be surveyed. Only very long rows reach it.
const MOST_BYTES: usize = 64 << 20;
/// Fewer values than this prove no pattern.
pub(super) const LEAST_VALUES: usize = 20;
/// A label has at most this many different values in a survey.
const FEW: usize = 64;

/// How many of the first `blocks` have enough rows after them for a survey that starts in them.
pub(super) fn ready(blocks: &[Rows]) -> usize {
    let mut rows = 0;
    let mut bytes = 0;
    let waiting = blocks.iter().rev().take_while(|block| {
        let is_needed = rows < 2 * MOST_ROWS && bytes < MOST_BYTES;
        rows += block.len();
        bytes += block.bytes();
        is_needed
    });
    blocks.len() - waiting.count()
}

#[derive(Default)]
pub(super) struct Survey {
    numbers: Vec<f64>,
    words: usize,
    /// Cells that are neither blank nor unset.
    pub filled: usize,
    /// No cell is filled, but some have a number that `data.missing` lists.
    pub has_only_sentinels: bool,
    distinct: usize,
    addresses: usize,
    times: usize,
    lists: usize,
    /// The length of each distinct word.
    lengths: Vec<usize>,
    /// The length of every value, if all are hexadecimal digits of one length.
    hex_width: Option<usize>,
}

impl Survey {
    /// Of a `column` of the first of these `blocks`. The others let it look past that block's end.
    pub fn of(blocks: &[Rows], column: usize, missing: &Missing) -> Self {
        let name = &blocks[0].header().names()[column];
        let mut cells = blocks.iter().flat_map(|rows| {
            let column = rows.header().find(name);
            (0..rows.len()).map(move |row| {
                let reading = rows.reading(row, column?, missing.words());
                let is_filled = reading != Reading::Blank && !missing.is_sentinel(reading);
                is_filled.then_some((reading, rows.cell(row, column?)))
            })
        });
        let Some(first) = cells.by_ref().take(MOST_ROWS).flatten().next() else {
            let is_sentinel = |row| missing.is_sentinel(blocks[0].reading(row, column, &[]));
            return Self {
                has_only_sentinels: (0..blocks[0].len()).any(is_sentinel),
                ..Self::default()
            };
        };
        let mut survey = Self { hex_width: Some(first.1.trim_ascii().len()), ..Self::default() };
        let mut seen = HashSet::default();
        let others = cells.take(MOST_ROWS - 1).flatten();
        for (reading, cell) in std::iter::once(first).chain(others).take(MOST_VALUES) {
            survey.add(reading, cell.trim_ascii());
            let length = cell.trim_ascii().len();
            if seen.insert(cell) && reading == Reading::Word {
                survey.lengths.push(length);
            }
        }
        survey.distinct = seen.len();
        survey
    }

    fn add(&mut self, reading: Reading, cell: &[u8]) {
        match reading {
            Reading::Number(value) => self.numbers.push(value),
            Reading::Word => self.words += 1,
            Reading::Ambiguous | Reading::Blank => {}
        }
        if reading == Reading::Word || cell.len() >= "1.100.100.100".len() {
            let text = String::from_utf8_lossy(cell);
            self.addresses += usize::from(is_address(trimmed(&text)));
            let is_list = text.split(',').all(|item| item.parse::<f64>().is_ok());
            self.lists += usize::from(reading == Reading::Word && is_list);
            self.times += usize::from(reading == Reading::Word && is_time(trimmed(&text)));
        }
        self.hex_width
            .take_if(|width| *width != cell.len() || !cell.iter().all(u8::is_ascii_hexdigit));
        self.filled += 1;
    }

    /// Whether the column with this `name` holds bytes in hexadecimal, as `02` and `1b` are. Its
    /// name must say so if too few letters do: one `FFFF` among readings is a fault.
    pub fn holds_hex_codes(&self, name: &str) -> bool {
        matches!(self.hex_width, Some(2 | 4))
            && (self.lengths.len() >= 2 || name_key(name).contains("flags"))
    }

    fn most(&self, count: usize) -> bool {
        2 * count > self.filled
    }

    pub fn is_text(&self) -> bool {
        // A list of one number looks like a number.
        self.most(self.words) || self.lists >= 2
    }

    /// Many different, long texts. Identifiers are those too, but all of about one length.
    pub fn holds_free_text(&self) -> bool {
        self.lengths.len() > FEW
            && self.lengths.iter().sum::<usize>() >= 12 * self.lengths.len()
            && HashSet::from_iter(&self.lengths).len() >= 8
    }

    pub fn is_whole(&self) -> bool {
        self.numbers.iter().all(|number| number.fract() == 0.0)
    }

    /// Whether it could be a label: a few words or whole numbers.
    pub fn has_few_codes(&self) -> bool {
        self.distinct <= FEW && self.is_whole()
    }

    /// Whether it could be a score: whole numbers, more varied than a flag.
    pub fn has_grades(&self) -> bool {
        self.words == 0 && self.distinct > 2 && self.has_few_codes()
    }

    pub fn is_unique(&self) -> bool {
        self.is_whole() && self.filled > 1 && 10 * self.distinct >= 9 * self.filled
    }

    pub fn holds_addresses(&self) -> bool {
        self.most(self.addresses)
    }

    /// Dates or times as text, or Unix times in any usual unit that lie within ten years.
    pub fn holds_times(&self) -> bool {
        let low = self.numbers.iter().copied().fold(f64::INFINITY, f64::min);
        let high = self.numbers.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        const YEARS_1998_TO_2039: std::ops::Range<f64> = 9e8..2.2e9;
        const TEN_YEARS: f64 = 3e8;
        let is_unix = |unit: &f64| {
            [low, high].iter().all(|time| YEARS_1998_TO_2039.contains(&(time / unit)))
                && (high - low) / unit < TEN_YEARS
        };
        self.most(self.times) || low < high && [1.0, 1e3, 1e6, 1e9].iter().any(is_unix)
    }
}

/// An IP or MAC address, alone, with a port or as part of a flow id.
fn is_address(text: &str) -> bool {
    let is_pair = |part: &str| part.len() == 2 && part.bytes().all(|byte| byte.is_ascii_hexdigit());
    text.parse::<IpAddr>().is_ok()
        || text.parse::<SocketAddr>().is_ok()
        || text
            .split(['-', ':', '_', '/', ',', '>'])
            .any(|part| part.trim().parse::<Ipv4Addr>().is_ok())
        || text.len() == 17 && text.split([':', '-']).all(is_pair)
}

/// A date or a time of day, in any order of its parts.
fn is_time(text: &str) -> bool {
    const MONTHS: &str = "jan feb mar apr may jun jul aug sep oct nov dec";
    const LONGEST: usize = "Wednesday, 30 September 2024 10:00:00.000 +02:00".len();
    if text.len() > LONGEST {
        return false;
    }
    // Runs of digits become `9` and month names `M`, which leaves the pattern.
    let mut pattern = String::new();
    let mut digits = Vec::new();
    let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_alphabetic());
    for run in text.as_bytes().chunk_by(|a, b| class(a) == class(b)) {
        let is_month =
            |month: &str| run.len() >= 3 && run[..3].eq_ignore_ascii_case(month.as_bytes());
        match class(&run[0]) {
            (true, _) => {
                digits.push(run.len());
                pattern.push('9');
            }
            (_, true) if MONTHS.split(' ').any(is_month) => pattern.push('M'),
            (_, true) => pattern.push(if run == b"T" { 'T' } else { 'a' }),
            _ => pattern.push(if run[0].is_ascii() { run[0].into() } else { '/' }),
        }
    }
    let starts = |forms: &[&str]| forms.iter().any(|form| pattern.starts_with(form));
    let dated = matches!(digits[..], [4, 1 | 2, 1 | 2, ..] | [1 | 2, 1 | 2, 2 | 4, ..]);
    let clocked = matches!(digits[..], [1 | 2, 2, ..]);
    dated && starts(&["9-9-9", "9/9/9"])
        || dated && starts(&["9.9.9"]) && digits[..3].iter().sum::<usize>() >= 6
        || clocked && starts(&["9:9"])
        || digits.len() >= 2
            && ["9 M 9", "9-M-9", "9.M 9", "9/M/9", "M 9,9", "M 9 9"]
                .iter()
                .any(|f| pattern.contains(f))
        || matches!(digits[..], [8, 4 | 6, ..]) && starts(&["9T9", "9 9", "9_9", "9-9"])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_told_from_other_text() {
        for time in [
            "2024-03-01T10:00:00Z",
            "06/01/14 00",
            "7/7/2017 3:30",
            " 28/12/2015 10:00:00 AM",
            "01.03.2024",
            "10:15:30.5",
            "1 Mar 2024",
            "March 1, 2024",
            "01-Mar-24",
            "Fri, 01 Mar 2024 10:00:00 GMT",
            "20240301T100000",
            "2024年3月1日",
        ] {
            assert!(is_time(time.trim()), "{time}");
        }
        for other in ["1.2.3", "1.2.10", "S0", "http_443", "Z39_50", "1-2", "marker 5", "HTTP/1.1"]
        {
            assert!(!is_time(other), "{other}");
        }
    }

    #[test]
    fn addresses_are_told_from_other_text() {
        for address in
            ["10.0.0.1", "fe80::1", "10.0.0.1:80", "10.0.0.1-10.0.0.2-5-80-6", "00:1a:2b:3c:4d:5e"]
        {
            assert!(is_address(address), "{address}");
        }
        for other in ["1.2.3", "tcp", "10:15:30", "Chrome 120.0.0.0 on Linux"] {
            assert!(!is_address(other), "{other}");
        }
    }
}
