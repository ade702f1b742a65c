use super::*;
use crate::derive::TimeColumn;
use crate::derive::address::Address;
use crate::table::number::Decimal;
use crate::time::Moment;

const DAY: f64 = 86_400.0;

fn flow(seconds: f64, host: &str, peer: &str) -> Flow {
    let [host, peer] = [host, peer].map(|text| Address::of(text.as_bytes(), Decimal::Point));
    Flow::new(Moment::of_number(1.7e9 + seconds), host, peer, 443)
}

/// It knows two desks, each of which talks to one server at uneven times.
fn behaviour() -> Behaviour {
    let desk = |row: u32| ["10.0.0.1", "10.0.0.2"][row as usize % 2];
    let flows = (0..200).map(|row| flow(f64::from(row * row) - DAY, desk(row), "192.0.2.1"));
    let flows = Vec::from_iter(flows);
    let keys = Keys {
        time: TimeColumn { name: String::new(), day: None, counts_seconds: false },
        host: String::new(),
        peer: None,
        port: None,
        sent: None,
        received: None,
        failure: None,
    };
    let mut behaviour = Behaviour::new(keys, false, &flows);
    behaviour.learn(&flows, |_| true, |_| false, &mut Cells::default());
    behaviour
}

#[test]
fn ten_million_one_off_keys_take_bounded_memory_and_hide_no_slow_beacon() {
    let (behaviour, mut watch) = (behaviour(), Watch::default());
    let (scanner, mut beats, mut most) = (flow(0.0, "10.0.0.2", "192.0.2.1"), Vec::new(), 0);
    // Half of the flood has made-up hosts, and half is from a known one. Each flow has three new keys or more.
    for row in 0..3_000_000_u64 {
        let seconds = row as f64 / 500.0;
        let host = if row % 2 == 0 { scanner.host } else { !row };
        let time = Moment::of_number(1.7e9 + seconds);
        behaviour.follow(&mut watch, &Flow { time, host, peer: row, network: row, ..scanner });
        if row % 200_000 == 0 {
            beats.push(behaviour.follow(&mut watch, &flow(seconds, "10.0.0.1", "198.51.100.7")));
        }
        most = most.max(watch.keys());
    }
    assert!(most <= 400_010 && watch.lost_keys() > 9_000_000, "{most}, {}", watch.lost_keys());
    assert_eq!(beats.iter().position(|beat| beat.finding.is_some()), Some(10));
}

#[test]
fn a_new_pair_becomes_known_after_three_harmless_days_but_not_while_it_alerts() {
    let behaviour = behaviour();
    for (harmless_days, alerts) in [(2, true), (4, false)] {
        let mut watch = Watch::default();
        let mut follow = |at| behaviour.follow(&mut watch, &flow(at, "10.0.0.1", "198.51.100.7"));
        (0..=harmless_days).for_each(|day| assert!(follow(f64::from(day) * DAY).finding.is_none()));
        let start = f64::from(harmless_days) * DAY;
        let beats = (1..7 * 24).map(|hour| follow(start + 3600.0 * f64::from(hour)).finding);
        assert!(beats.skip(12).all(|finding| finding.is_some() == alerts), "{harmless_days}");
    }
}

#[test]
fn a_beacon_is_found_despite_a_missed_beat_a_late_flow_and_a_wild_time() {
    let (behaviour, mut watch) = (behaviour(), Watch::default());
    let mut found = Vec::new();
    for beat in (0..30).filter(|&beat| beat != 5) {
        let at = 60.0 * f64::from(beat);
        behaviour.follow(&mut watch, &flow(at + 1e9, "10.0.0.2", "192.0.2.1"));
        behaviour.follow(&mut watch, &flow(at - 900.0, "10.0.0.1", "192.0.2.1"));
        found.extend(behaviour.follow(&mut watch, &flow(at, "10.0.0.1", "198.51.100.7")).finding);
    }
    assert!(found.len() > 12);
    assert_eq!(found[0].to_string(), "11 flows to a new peer, every 60 s; usually at most 7");
}
