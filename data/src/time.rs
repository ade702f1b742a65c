//! Times as logs write them.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

/// No Unix time in seconds is this large before the year 2128, so a larger one has a finer unit.
const MOST_SECONDS: f64 = 5e9;
/// A smaller number is no Unix time. It may be seconds from any start, or a spreadsheet's days.
pub(crate) const LEAST_UNIX_TIME: f64 = 1e8;
/// Logs seldom step far back, so such a step counts this many times over.
const BACKWARD: f64 = 2.0;
/// These numbers are a date and a time of day in fourteen digits.
pub(crate) const COMPACT_DATES: std::ops::Range<f64> = 1.97e13..2.1e13;
const DATES: [&str; 6] = ["%d-%m-%Y", "%d-%b-%y", "%d-%b-%Y", "%d-%B-%Y", "%b-%d-%Y", "%B-%d-%Y"];
const CLOCKS: [&str; 4] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p"];

/// A time in seconds, in both ways in which it can be meant. Mostly they are the same. They differ in
/// the hour that the end of daylight saving repeats, and where a day could be the month.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Moment([f64; 2]);

impl Moment {
    pub const UNKNOWN: Self = Self([f64::NAN; 2]);

    pub fn is_known(self) -> bool {
        !self.0[0].is_nan()
    }

    /// Its seconds, if it is known and at most daylight saving leaves them in doubt.
    pub fn seconds(self) -> Option<f64> {
        ((self.0[0] - self.0[1]).abs() <= 3600.0).then_some(self.0[0])
    }

    /// One of the ways in which it can be meant. Rows of one day keep their order and their steps.
    pub fn roughly(self) -> f64 {
        self.0[0]
    }

    /// A Unix time in any unit, or seconds from any start.
    pub fn of_number(number: f64) -> Self {
        let mut units = std::iter::successors(Some(1.0), |unit| Some(10.0 * unit)).take(12);
        let unit = units.find(|unit| (number / unit).abs() < MOST_SECONDS);
        unit.map_or(Self::UNKNOWN, |unit| Self([number / unit; 2]))
    }

    /// A Unix time, or else a date.
    pub fn of_cell(text: &str, zone: &TimeZone) -> Option<Self> {
        match text.parse() {
            Ok(number) if !COMPACT_DATES.contains(&number) => Some(Self::of_number(number)),
            _ => Self::of_text(text, zone),
        }
    }

    /// A date with a time of day, which is in this `zone` unless it has an offset.
    pub fn of_text(text: &str, zone: &TimeZone) -> Option<Self> {
        let seconds = |stamp: Timestamp| stamp.as_duration().as_secs_f64();
        let text = text.replace('/', "-");
        let zoned =
            text.replace(" UTC", "Z").replace(" GMT", "Z").replace(" +", "+").replace(" -", "-");
        let of_apache =
            || Timestamp::strptime("%d-%b-%Y:%H:%M:%S %z", text.trim_matches(['[', ']']));
        if let Ok(stamp) = zoned.parse().or_else(|_| of_apache()) {
            return Some(Self([seconds(stamp); 2]));
        }
        let clock = text[..text.find(':').unwrap_or(0)].rfind(' ').unwrap_or(0);
        let date = text[..clock].split(['-', '.', ',', ' ', '@']).filter(|part| !part.is_empty());
        let dashed = Vec::from_iter(date).join("-") + &text[clock..];
        let read = |date: &str| {
            let read = |clock| DateTime::strptime(format!("{date} {clock}"), &dashed).ok();
            CLOCKS.into_iter().find_map(read)
        };
        let (first, other) =
            match text.parse().or_else(|_| DateTime::strptime("%Y%m%d%H%M%S", &text)) {
                Ok(time) => (time, None),
                Err(_) => {
                    let year_first = || read("%Y-%m-%d").filter(|time| time.year() >= 1000);
                    let day_first = year_first().or_else(|| DATES.into_iter().find_map(read));
                    let month_first = read("%m-%d-%Y");
                    (day_first.or(month_first)?, month_first)
                }
            };
        let [first, other] =
            [first, other.unwrap_or(first)].map(|it| zone.to_ambiguous_timestamp(it));
        Some(Self([seconds(first.earlier().ok()?), seconds(other.later().ok()?)]))
    }
}

/// The time of a stream, in seconds. It takes the shortest step between the readings of one row and those
/// of the next, so it is right but for a constant even where each of those is in doubt.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Clock {
    pub now: f64,
    latest: [f64; 2],
}

impl Clock {
    /// Moves on to the next row, unless its time is unknown. Returns the step.
    pub fn reach(&mut self, Moment(next): Moment) -> f64 {
        if next[0].is_nan() {
            return 0.0;
        }
        let before = std::mem::replace(&mut self.latest, next);
        let distance = |&(from, to): &(f64, f64)| (to - from).max(BACKWARD * (from - to));
        let steps = before.into_iter().flat_map(|from| next.map(|to| (from, to)));
        let (from, to) =
            steps.min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or_default();
        if (next[0] - next[1]).abs() <= 3600.0 {
            // The repeated hour is settled by this step, or each step back in it would add an hour.
            self.latest = [to; 2];
        }
        self.now = to + (self.now - from);
        to - from
    }
}

/// A Unix time in any usual unit, or a date that starts with its year, since only those can mean just
/// one day. Without an offset from UTC it is in this machine's time zone, in which nfdump and Argus
/// print theirs.
pub fn timestamp(text: &str) -> Option<Timestamp> {
    if text.parse::<f64>().is_ok() {
        return unix(text);
    }
    let text = text.replace('/', "-");
    let local = || TimeZone::system().to_timestamp(text.parse::<DateTime>().ok()?).ok();
    text.parse().ok().or_else(local)
}

/// These `seconds` as a date and a time of day in this machine's time zone, unless they count from
/// some other start.
pub fn spelled(seconds: f64) -> String {
    match Timestamp::from_second(seconds as i64).ok().filter(|_| seconds >= LEAST_UNIX_TIME) {
        Some(stamp) => stamp.to_zoned_datetime(TimeZone::system()).strftime("%F %T").to_string(),
        None => seconds.to_string(),
    }
}

/// A time as its table writes it, but a Unix time as a date.
pub fn readable(text: &str) -> String {
    let stamp = text.parse::<f64>().ok().and_then(|_| unix(text));
    stamp.map_or_else(|| text.to_owned(), |stamp| spelled(stamp.as_duration().as_secs_f64()))
}

/// Reads the digits themselves, since a float has too few for microseconds.
fn unix(text: &str) -> Option<Timestamp> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    // Ten digits of seconds reach from 2001 to 2286.
    matches!(whole.len(), 10 | 13 | 16 | 19).then_some(())?;
    let nanoseconds = format!("{:0<19.19}", format!("{whole}{fraction}"));
    Timestamp::from_nanosecond(nanoseconds.parse::<u64>().ok()?.into()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The steps between these `times`, in a zone that leaves daylight saving on 27 October 2024.
    fn steps(times: &[&str]) -> Vec<f64> {
        let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        let mut clock = Clock::default();
        let step = |text: &&str| clock.reach(Moment::of_text(text, &zone).expect(text));
        times.iter().map(step).collect::<Vec<_>>().split_off(1)
    }

    #[test]
    fn the_repeated_hour_goes_on_from_the_row_before() {
        let times = ["01:59:00", "02:30:00", "02:59:59", "02:00:09", "02:30:09", "03:00:09"];
        let times = times.map(|time| format!("2024/10/27 {time}"));
        assert_eq!(
            steps(&times.each_ref().map(|it| &it[..])),
            [1860.0, 1799.0, 10.0, 1800.0, 1800.0]
        );
    }

    #[test]
    fn days_and_months_are_read_in_either_order() {
        assert_eq!(steps(&["12/07/2017 23:59", "13/07/2017 0:01"]), [120.0]);
        assert_eq!(steps(&["6/30/2017 11:59:30 PM", "7/1/2017 12:00:30 AM"]), [60.0]);
        assert_eq!(
            steps(&["03/05/2024 23:59", "03/06/2024 00:01", "03/06/2024 00:02"]),
            [120.0, 60.0]
        );
        assert_eq!(steps(&["5 Mar 2024 18:00:14", "March 5, 2024 6:01 PM"]), [46.0]);
        assert_eq!(steps(&["25-Apr-19 09:14:00", "25.04.2019 09:14:00.5"]), [0.5]);
    }

    #[test]
    fn the_spellings_of_common_tools_are_one_time() {
        let times = [
            "2023-11-14 22:13:20 UTC",
            "2023-11-14 17:13:20 -0500",
            "[14/Nov/2023:22:13:20 +0000]",
            "Nov 14, 2023 @ 23:13:20.000",
            "20231114231320",
        ];
        assert_eq!(steps(&times), [0.0; 4]);
    }

    #[test]
    fn unix_times_come_in_any_unit() {
        for unit in [1.0, 1e3, 1e5, 1e6, 1e9] {
            for seconds in [920_000_000.0, 1_714_557_600.0] {
                assert_eq!(Moment::of_number(seconds * unit), Moment([seconds; 2]));
            }
        }
    }

    #[test]
    fn only_times_with_one_meaning_are_timestamps() {
        let moment = "2024-05-01T10:00:00.25Z".parse().ok();
        for text in ["1714557600.25", "1714557600250", "2024-05-01T12:00:00.250000+0200"] {
            assert_eq!(timestamp(text), moment, "{text}");
        }
        assert!(timestamp("2024/05/01 10:00:00.25").is_some());
        for text in ["01/05/2024 10:00", "06/01/14 00", "1.25", "20240501", "noon"] {
            assert_eq!(timestamp(text), None, "{text}");
        }
    }
}
