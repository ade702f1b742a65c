//! Times as logs write them, where they can mean only one thing.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

/// A Unix time in any usual unit, or a date that starts with its year. Without an offset from UTC
/// it is in this machine's time zone, in which nfdump and Argus print theirs.
pub(super) fn parse(text: &str) -> Option<Timestamp> {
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

    #[test]
    fn only_times_with_one_meaning_are_read() {
        let moment = "2024-05-01T10:00:00.25Z".parse().ok();
        for text in ["1714557600.25", "1714557600250", "2024-05-01T12:00:00.250000+0200"] {
            assert_eq!(parse(text), moment, "{text}");
        }
        assert!(parse("2024/05/01 10:00:00.25").is_some());
        for text in ["01/05/2024 10:00", "06/01/14 00", "1.25", "20240501", "noon"] {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
