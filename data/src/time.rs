//! Times as logs write them.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

/// No Unix time in seconds is this large before the year 2128, so a larger one has a finer unit.
const MOST_SECONDS: f64 = 5e9;
const DAY_FIRST: [&str; 3] = ["%d-%m-%Y", "%d-%b-%y", "%d-%b-%Y"];
const CLOCKS: [&str; 4] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p"];

/// A time in seconds, in both ways in which it can be meant. Mostly they are the same. They differ in
/// the hour that the end of daylight saving repeats, and where a day could be the month.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Moment([f64; 2]);

impl Moment {
    pub const UNKNOWN: Self = Self([f64::NAN; 2]);

    /// A Unix time in any unit, or seconds from any start.
    pub fn of_number(number: f64) -> Self {
        let mut units = std::iter::successors(Some(1.0), |unit| Some(10.0 * unit)).take(12);
        let unit = units.find(|unit| (number / unit).abs() < MOST_SECONDS);
        unit.map_or(Self::UNKNOWN, |unit| Self([number / unit; 2]))
    }

    /// A date with a time of day, which is in this `zone` unless it has an offset.
    pub fn of_text(text: &str, zone: &TimeZone) -> Option<Self> {
        let seconds = |stamp: Timestamp| stamp.as_duration().as_secs_f64();
        let text = text.replace('/', "-");
        if let Ok(stamp) = text.parse() {
            return Some(Self([seconds(stamp); 2]));
        }
        // The date of `01.02.2024 10:00:00.5` has two points.
        let (date, clock) = text.split_once(' ').unwrap_or((&text, ""));
        let dashed = format!("{} {}", date.replace('.', "-"), clock.trim());
        let read = |date: &str| {
            let read = |clock| DateTime::strptime(format!("{date} {clock}"), &dashed).ok();
            CLOCKS.into_iter().find_map(read)
        };
        let (first, other) = match text.parse::<DateTime>() {
            Ok(time) => (time, None),
            Err(_) => {
                let year_first = || read("%Y-%m-%d").filter(|time| time.year() >= 1000);
                let day_first = year_first().or_else(|| DAY_FIRST.into_iter().find_map(read));
                let month_first = read("%m-%d-%Y");
                (day_first.or(month_first)?, month_first)
            }
        };
        let [first, other] =
            [first, other.unwrap_or(first)].map(|it| zone.to_ambiguous_timestamp(it));
        Some(Self([seconds(first.earlier().ok()?), seconds(other.later().ok()?)]))
    }

    /// The reading that is nearer to the time of the row `before`, or that time if there is none. Logs
    /// seldom step far back, so such a step counts tenfold.
    pub fn after(self, before: f64) -> f64 {
        let distance = |time: f64| (time - before).max(10.0 * (before - time));
        match self.0 {
            [first, _] if first.is_nan() => before,
            [first, other] if before != 0.0 && distance(other) < distance(first) => other,
            [first, _] => first,
        }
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
        let mut now = 0.0;
        let step = |text: &&str| {
            let before = now;
            now = Moment::of_text(text, &zone).expect(text).after(before);
            now - before
        };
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
        assert_eq!(steps(&["25-Apr-19 09:14:00", "25.04.2019 09:14:00.5"]), [0.5]);
    }

    #[test]
    fn unix_times_come_in_any_unit() {
        for unit in [1.0, 1e3, 1e5, 1e6, 1e9] {
            for seconds in [920_000_000.0, 1_714_557_600.0] {
                assert_eq!(Moment::of_number(seconds * unit).after(0.0), seconds);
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
