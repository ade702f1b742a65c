//! `detect` left running: stops, kills, restarts, rotations and a slow reader.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;

use dbso::demo::Part;
use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};

use super::fixtures::*;
use crate::support::eventually;

/// The flows from number `first` to before `end`, as lines.
fn flows(first: usize, end: usize) -> String {
    FLOWS.lines().take(end).skip(first).map(|line| format!("{line}\n")).collect()
}

/// CSV records without their header and their ids.
fn without_ids(out: &str) -> Vec<&str> {
    out.lines().skip(1).map(|record| record.rsplit_once(',').unwrap().0).collect()
}

#[test]
fn restarts_after_stops_kills_and_rotations_give_the_records_of_one_run() {
    let folder = demo();
    folder.write("m", model_of(&Part::Train.csv(), "--window 5"));
    let whole = folder.run("detect m flows.csv").succeeded().out;
    let mut random = ChaCha8Rng::seed_from_u64(7);
    let mut by_id = BTreeMap::new();
    let mut may_repeat = false;
    folder.write("a.log", flows(0, 1));
    folder.run("detect m a.log --state s").succeeded();
    for round in 0..10 {
        let mut process = None;
        let start_at = random.random_range(0..3);
        for part in 0..3 {
            if part == start_at {
                process = Some(folder.start("detect m a.log --follow --state s"));
            }
            let first = 1 + 300 * round + 100 * part;
            folder.append("a.log", &flows(first, first + 100));
            if random.random_bool(0.5) {
                let rotated = format!("a.log-2030{round:02}{part:02}");
                fs::rename(folder.path("a.log"), folder.path(&rotated)).unwrap();
                // Only some writers repeat the header.
                folder.write("a.log", flows(0, random.random_range(0..2)));
            }
        }
        let mut process = process.unwrap();
        process.prints(&format!("\n{},", 300 * (round + 1)));
        let kills = random.random_bool(0.4);
        let out = if kills {
            process.kill();
            process.out()
        } else {
            process.signal("TERM");
            process.succeeds().out
        };
        for (record, id) in out.lines().skip(1).map(|line| line.rsplit_once(',').unwrap()) {
            let earlier = by_id.insert(id.to_owned(), record.to_owned());
            assert!(earlier.is_none_or(|earlier| may_repeat && earlier == record), "{record}");
        }
        may_repeat = kills;
    }
    let mut records: Vec<_> = by_id.values().map(String::as_str).collect();
    records.sort_by_key(|record| record.split(',').next().unwrap().parse::<u32>().unwrap());
    assert_eq!(records, whole.lines().skip(1).collect::<Vec<_>>());
}

/// So many flows that they outlast all that `detect` and a pipe hold.
fn flood() -> (String, usize) {
    (flows(0, 1) + &flows(1, 3001).repeat(60), 180_000)
}

#[test]
fn behind_a_slow_reader_no_rotated_file_is_missed_and_a_truncation_is_reported() {
    let folder = demo();
    let (text, rows) = flood();
    folder.write("a.log", text);
    let (process, mut pipe) = folder.start_piped("detect m a.log --follow");
    pipe.read_exact(&mut [0; 100]).unwrap();
    for number in 1..=4 {
        fs::rename(folder.path("a.log"), folder.path(&format!("a.log.2030-01-0{number}"))).unwrap();
        folder.write("a.log", flows(0, 101));
    }
    let mut out = Vec::new();
    let last = format!("\n{},", rows + 400);
    while !String::from_utf8_lossy(&out[out.len().saturating_sub(1 << 17)..]).contains(&last) {
        let mut more = [0; 1 << 16];
        let count = pipe.read(&mut more).unwrap();
        assert!(count > 0, "{}", process.log());
        out.extend(&more[..count]);
    }
    folder.append("a.log", &flood().0);
    pipe.read_exact(&mut [0; 1 << 16]).unwrap();
    folder.write("a.log", "");
    process.logs("unread bytes are lost");
    process.signal("TERM");
    pipe.read_to_end(&mut out).unwrap();
    let ended = process.wait();
    assert!(ended.code == Some(4) && ended.log.contains("bytes lost"), "{}", ended.log);
}

#[test]
fn a_stop_ends_on_a_whole_record_and_counts_only_what_was_written() {
    let folder = demo();
    let (text, rows) = flood();
    folder.write("a.csv", text);
    let (process, mut pipe) = folder.start_piped("detect m flows.csv a.csv --state s");
    let mut out = vec![0; 300_000];
    pipe.read_exact(&mut out).unwrap();
    process.signal("TERM");
    process.logs("stopping");
    pipe.read_to_end(&mut out).unwrap();
    let out = String::from_utf8(out).unwrap();
    let written = out.lines().count() - 1;
    let ended = process.wait();
    assert!(out.ends_with('\n') && written < rows && ended.code == Some(130), "{}", ended.log);
    ended.logged(&format!(" {written} rows: "));

    let rest = folder.run("detect m flows.csv a.csv --state s").succeeded().out;
    let whole = folder.run("detect m flows.csv a.csv").succeeded().out;
    assert!([without_ids(&out), without_ids(&rest)].concat().into_iter().eq(whole.lines().skip(1)));
}

#[test]
fn a_run_with_a_state_takes_only_the_whole_rows_that_are_new() {
    let folder = demo();
    let whole = folder.run("detect m flows.csv").out;
    let text = flows(0, 31);
    let cut = text.len() - 40;
    let mut out = Vec::new();
    for part in [&text[..cut], "", &text[cut..]] {
        folder.append("a.csv", part);
        let ended = folder.run("detect m a.csv --state s").succeeded();
        out.extend(without_ids(&ended.out).into_iter().map(String::from));
    }
    assert_eq!(out, whole.lines().skip(1).take(30).collect::<Vec<_>>());
    folder.run("detect m a.csv --state flows.csv").failed_naming(&["flows.csv", "something else"]);
    assert_eq!(folder.read("flows.csv"), *FLOWS);
}

#[test]
fn it_waits_for_a_log_to_appear_and_can_start_at_the_end() {
    let folder = demo();
    let waiting = folder.start("detect m a.log --follow --from-end");
    waiting.logs("waiting for a.log");
    folder.write("new", flows(0, 11));
    fs::rename(folder.path("new"), folder.path("a.log")).unwrap();
    waiting.prints("\n10,");

    let late = folder.start("detect m a.log --follow --from-end --state s");
    late.logs("after 10 rows");
    eventually(
        || "the state".into(),
        || (folder.json("s")["position"]["rows"] == 10).then_some(()),
    );
    drop(late);
    folder.append("a.log", &flows(11, 13));
    let again = folder.start("detect m a.log --follow --from-end --state s");
    again.prints("\n12,");
    assert_eq!(again.out().lines().count(), 3);
}
