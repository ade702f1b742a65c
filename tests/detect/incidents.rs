//! Incidents, mute rules and ECS records, for a model that judges each row by itself.

use std::sync::LazyLock;

use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::fixtures::model_of;
use crate::support::Folder;

const HEADER: &str = "ts,id.orig_h,id.orig_p,id.resp_h,id.resp_p,bytes,packets,label\n";
const START: usize = 1_900_000_000;

/// Connections of some desks. From row 1001 on, every fourth of 1016 rows is from a sweep.
fn log(seed: u64, sweeps: bool) -> Vec<String> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let line = |row: usize| {
        let (time, port) = (START + row, random.random_range(30_000..60_000));
        let packets = random.random_range(10..40);
        let bytes = packets * random.random_range(400..600);
        if sweeps && (1001..2017).contains(&row) && row % 4 == 1 {
            return format!("{time}.5,10.0.9.9,{port},10.0.1.{},23,40,1,scan\n", (row - 1000) / 4);
        }
        format!("{time}.5,10.0.0.{},{port},10.0.1.1,443,{bytes},{packets},normal\n", row % 7)
    };
    (1..=3000).map(line).collect()
}

fn site() -> Folder {
    static MODEL: LazyLock<Vec<u8>> = LazyLock::new(|| {
        model_of(&(HEADER.to_owned() + &log(1, false).concat()), "--keep id.resp_p --key none")
    });
    let folder = Folder::new();
    folder.write("m", &*MODEL);
    folder.write("conn.csv", HEADER.to_owned() + &log(2, true).concat());
    folder
}

fn fields(record: &Value, names: &str) -> Value {
    names.split(' ').map(|name| record.pointer(name).unwrap_or(&Value::Null).clone()).collect()
}

#[test]
fn a_sweep_is_one_incident_and_chance_alerts_are_none() {
    let folder = site();
    let ended = folder.run("detect m conn.csv --by id.orig_h --format jsonl").succeeded();
    let [open, closed] = &ended.json()[..] else { panic!("{}", ended.out) };
    assert_eq!(fields(open, "/status /first_row"), json!(["open", 1001]));
    assert_eq!(
        fields(
            closed,
            "/status /first_row /last_row /alerts /first_time /last_time /input/id.orig_h"
        ),
        json!(["closed", 1001, 2013, 254, "1900001001.5", "1900002013.5", "10.0.9.9"])
    );
    assert!(closed["peak_score"].as_f64() >= open["peak_score"].as_f64());
    ended.logged("1 incidents");

    let csv = folder.run("detect m conn.csv --incidents --threads 3").succeeded().out;
    let widths: Vec<_> = csv.lines().map(|line| line.split(',').count()).collect();
    assert!(widths == [12; 3] && csv.contains("\nclosed,"), "{csv}");
    folder.run("detect m conn.csv --by nope").failed_naming(&["--by", "`nope`"]);
}

#[test]
fn an_incident_stays_open_over_a_restart() {
    let folder = site();
    let run = "detect m conn.csv --incidents --format jsonl";
    let whole = folder.run(run).succeeded().json();
    let rows = log(2, true);
    folder.write("conn.csv", HEADER);
    let mut records = Vec::new();
    for part in rows.chunks(1500) {
        folder.append("conn.csv", &part.concat());
        records.extend(folder.run(&format!("{run} --state s")).succeeded().json());
    }
    records
        .iter_mut()
        .for_each(|record| drop(record.as_object_mut().unwrap().remove("id").unwrap()));
    assert_eq!(records, whole);
}

#[test]
fn evaluate_reports_attacks_found_false_incidents_and_the_delay() {
    let folder = site();
    let mut rows = log(3, false);
    let sweep: Vec<_> = log(2, true).into_iter().filter(|row| row.ends_with("scan\n")).collect();
    rows.splice(500..500, sweep[..30].to_vec());
    rows.splice(2000..2000, sweep[..30].iter().map(|row| row.replace("scan", "normal")));
    folder.write("test.csv", HEADER.to_owned() + &rows.concat());
    let figures = &folder.run("evaluate m test.csv --json").succeeded().json()[0]["incidents"];
    assert_eq!(fields(figures, "/attacks /found /incidents /false_incidents"), json!([1, 1, 2, 1]));
    assert!(figures["median_delay"].as_f64().unwrap() <= 5.0, "{figures}");
    assert!(folder.run("evaluate m test.csv").out.contains("1 of 1"));
}

#[test]
fn mute_rules_cover_only_their_own_alerts_until_they_expire() {
    let folder = site();
    let muted = |rules: &str| {
        folder.write("mute.toml", format!("[[mute]]\nreason = 'Inventory'\n{rules}"));
        let ended = folder.run("detect m conn.csv --mute mute.toml").succeeded();
        let count = ended.out.matches(",muted,").count();
        assert_eq!(
            ended.log.contains(&format!("`Inventory` muted {count} alerts")),
            !rules.contains("2001")
        );
        count
    };
    assert_eq!(muted("where = { id.orig_h = '10.0.9.0/24', 'id.resp_p' = [22, 23] }"), 254);
    assert_eq!(muted("where = { bytes = '..50', 'id.resp_h' = '10.0.1.0/26' }"), 64);
    assert_eq!(muted("where = { label = 'SC*' }\nexpires = 2999-01-01"), 254);
    assert_eq!(folder.run("detect m conn.csv --mute mute.toml --incidents").out.lines().count(), 1);
    assert_eq!(muted("where = { label = 'scan' }\nexpires = 2001-01-01T00:00:00Z"), 0);
    for (rules, cause) in [
        ("where = { nope = 1 }", "`nope`"),
        ("where = {}", "every alert"),
        ("where = { bytes = '10.0.0.0/99' }", "no network"),
        ("where = { bytes = 1 }\nexpires = 'soon'", "`soon`"),
    ] {
        folder.write("mute.toml", format!("[[mute]]\nreason = 'Inventory'\n{rules}"));
        folder.run("detect m conn.csv --mute mute.toml").failed_naming(&["`Inventory`", cause]);
    }
}

#[test]
fn a_changed_mute_file_is_read_again_and_a_broken_one_changes_nothing() {
    let folder = site();
    folder.write("mute.toml", "");
    folder.write("a.log", HEADER);
    let process = folder.start("detect m a.log --follow --mute mute.toml");
    let rule = "[[mute]]\nreason = 'Inventory'\nwhere.id.resp_p = 23";
    for (rules, record) in
        [("", "\n1,attack,"), (rule, "\n2,muted,"), ("[[mute", "\n3,muted,"), ("", "\n4,attack,")]
    {
        folder.write("mute.toml", rules);
        folder.append("a.log", &log(2, true)[1000]);
        process.prints(record);
    }
    process.logs("the earlier mute rules stay in force");
}

#[test]
fn ecs_records_have_the_rows_time_and_endpoints_and_the_models_hash() {
    let folder = site();
    folder.write(
        "a.csv",
        format!("{HEADER}{}1900000000,gateway,0x0303,::1,80,x,1,normal\n", log(2, true)[1000]),
    );
    let records = folder.run("detect m a.csv --format ecs --carry bytes").json();
    let hash = dbso_common::text::hex(&Sha256::digest(std::fs::read(folder.path("m")).unwrap()));
    let names = "/@timestamp /event/kind /source/ip /source/address /destination/ip /destination/port /dbso/verdict";
    assert_eq!(
        fields(&records[0], names),
        json!([
            "2030-03-17T18:03:21.5Z",
            "alert",
            "10.0.9.9",
            "10.0.9.9",
            "10.0.1.0",
            23,
            "attack"
        ])
    );
    assert_eq!(
        fields(&records[1], names),
        json!(["2030-03-17T17:46:40Z", "pipeline_error", null, "gateway", "::1", 80, "error"])
    );
    assert_eq!(fields(&records[0], "/rule/version /dbso/input/bytes"), json!([hash, "40"]));

    let records = folder.run("detect m conn.csv --format ecs --by id.orig_h").succeeded().json();
    assert_eq!(
        fields(&records[1], "/event/end /source/ip /destination/ip /destination/port /dbso/alerts"),
        json!(["2030-03-17T18:20:13.5Z", "10.0.9.9", null, 23, 254])
    );
}

#[test]
fn rows_that_are_not_selected_keep_their_numbers_and_are_counted() {
    let folder = site();
    folder.write("old.csv", folder.read("conn.csv").replacen("bytes", "octets", 1));
    let ended =
        folder.run("detect m old.csv --where id.resp_p=23 --rename octets=bytes").succeeded();
    assert!(ended.out.lines().count() == 255 && ended.out.contains("\n1005,attack,"));
    ended.logged("3000 rows: 0 normal, 254 attacks, 0 errors, 2746 skipped");
}

#[test]
#[ignore = "needs the public data"]
fn batadals_test_attacks_are_all_found_soon_and_in_few_incidents() {
    let folder = Folder::new();
    folder.run("train --train @batadal/BATADAL_dataset03.csv.gz --out m").succeeded();
    let evaluated = folder.run("evaluate m @batadal/test_dataset_labelled.csv.gz --json");
    let figures = &evaluated.succeeded().json()[0]["incidents"];
    assert_eq!(fields(figures, "/attacks /found"), json!([7, 7]));
    for (name, most) in [("incidents", 14.0), ("false_incidents", 3.0), ("median_delay", 6.0)] {
        assert!(figures[name].as_f64().unwrap() <= most, "{figures}");
    }
}
