//! Campaigns that are made of ordinary flows, and free text.

use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};
use serde_json::Value;

use crate::support::Folder;

const HEADER: &str = "ts,id.orig_h,id.resp_h,id.resp_p,orig_bytes,resp_bytes,conn_state\n";
const QUICK: &str = "--individual 1,16,0.1 --out m";
const START: f64 = 1_900_000_000.0;
const HOURS: f64 = 12.0;

/// A flow's time, and its other cells.
type Flow = (f64, String);

fn web(random: &mut ChaCha8Rng, host: &str, peer: &str, port: u32) -> String {
    let [sent, received] = [random.random_range(300..3000), random.random_range(3000..90_000)];
    format!("{host},{peer},{port},{sent},{received},SF")
}

/// Five desks browse, mostly the same sites. A sixth polls another time server each few hours.
fn office(day: u64) -> Vec<Flow> {
    let mut random = ChaCha8Rng::seed_from_u64(day);
    let start = START + 86_400.0 * day as f64;
    let mut flows = Vec::from_iter((0..3000).map(|_| {
        let site = if random.random_bool(0.9) { 0 } else { 1 + day };
        let peer = format!("198.{site}.{}.1", random.random_range(0..60));
        let host = format!("10.0.0.{}", random.random_range(1..=5));
        (start + 3600.0 * HOURS * random.random::<f64>(), web(&mut random, &host, &peer, 443))
    }));
    let poll = |poll: u32| format!("10.0.0.6,203.{day}.{}.1,123,48,48,SF", poll / 100);
    flows.extend((0..400).map(|at| (start + 100.0 * f64::from(at), poll(at))));
    flows
}

/// So many flows of a desk on the second day, about `gap` seconds apart, each to a peer and port.
fn campaign(count: u32, gap: f64, target: impl Fn(u32) -> (String, u32)) -> Vec<Flow> {
    let (mut random, mut time) = (ChaCha8Rng::seed_from_u64(9), START + 90_000.0);
    let flow = |index| {
        time += gap * random.random_range(0.8..1.2);
        let (peer, port) = target(index);
        (time, web(&mut random, "10.0.0.3", &peer, port))
    };
    (0..count).map(flow).collect()
}

fn beacon() -> Vec<Flow> {
    campaign(50, 600.0, |_| ("192.0.2.9".into(), 443))
}

fn lines(mut flows: Vec<Flow>) -> Vec<String> {
    flows.sort_by(|a, b| a.0.total_cmp(&b.0));
    flows.iter().map(|(time, cells)| format!("{time:.3},{cells}\n")).collect()
}

fn log(flows: Vec<Flow>) -> String {
    HEADER.to_owned() + &lines(flows).concat()
}

/// With a model `m` of the first day, and a beacon on the second in `later.csv`.
fn site() -> Folder {
    let folder = Folder::new();
    folder.write("quiet.csv", log(office(0)));
    folder.write("later.csv", log([office(1), beacon()].concat()));
    let trained = folder.run(&format!("train --train quiet.csv --assume-normal {QUICK}"));
    trained.succeeded().logged("hosts are followed by `id.orig_h`, `id.resp_h`, `id.resp_p`");
    folder
}

/// For each incident that opens, the behaviour that its records name.
fn openings(folder: &Folder, rest: &str) -> Vec<String> {
    let records =
        folder.run(&format!("detect m {rest} --incidents --format jsonl")).succeeded().json();
    let opened = records.iter().filter(|record| record["status"] == "open");
    let told = |opened: &Value| {
        let own = records.iter().filter(|record| record["first_row"] == opened["first_row"]);
        String::from_iter(own.filter_map(|record| record["behaviour"].as_str()))
    };
    opened.map(told).collect()
}

#[test]
fn each_campaign_is_one_incident_that_names_it_and_a_quiet_day_is_none() {
    let folder = site();
    let upload = vec![(START + 90_000.0, "10.0.0.3,192.0.2.9,443,500000000000,9000,SF".to_owned())];
    for (flows, expected) in [
        (Vec::new(), None),
        (beacon(), Some("11 flows to a new peer, every ")),
        (
            campaign(99, 200.0, |at| (format!("192.0.2.{at}"), 443)),
            Some("new addresses in one network"),
        ),
        (campaign(99, 200.0, |at| ("10.0.0.9".into(), at + 1)), Some("new ports of one peer")),
        (campaign(9, 1500.0, |at| (format!("10.{at}.0.9"), 443)), Some("4 new inside peers")),
        (campaign(99, 200.0, |at| (format!("198.0.7.{}", at + 2), 443)), Some("new addresses")),
        (upload, Some("500.0 GB more sent to a new peer than received; usually at most 10 MB")),
    ] {
        folder.write("day.csv", log([office(1), flows].concat()));
        let opened = openings(&folder, "day.csv");
        assert_eq!(opened.len(), expected.iter().len(), "{opened:?}");
        assert!(expected.is_none_or(|text| opened[0].contains(text)), "{opened:?}");
    }
}

#[test]
fn verdicts_depend_on_neither_threads_nor_restarts_nor_later_rows() {
    let folder = site();
    let verdicts = |rest: &str| {
        let mut records =
            folder.run(&format!("detect m {rest} --format jsonl --derived")).succeeded().json();
        records.iter_mut().for_each(|record| drop(record.as_object_mut().unwrap().remove("id")));
        records
    };
    let rows = lines([office(1), beacon(), office(2), office(3)].concat());
    folder.write("all.csv", HEADER.to_owned() + &rows.concat());
    let whole = verdicts("all.csv --threads 1");
    assert!(whole.iter().any(|record| record["derived"]["dbso.behaviour"].as_f64() > Some(1.0)));
    assert!(whole == verdicts("all.csv --threads 4"));
    folder.write("growing.csv", HEADER);
    let parts = rows.chunks(777).flat_map(|part| {
        folder.append("growing.csv", &part.concat());
        verdicts("growing.csv --state s")
    });
    assert!(whole == Vec::from_iter(parts));
}

#[test]
fn a_campaigns_incident_outlasts_a_restart_from_a_state_of_version_1() {
    let folder = site();
    let rows = lines([office(1), beacon()].concat());
    folder.write("conn.csv", HEADER.to_owned() + &rows[..100].concat());
    assert_eq!(openings(&folder, "conn.csv --state s").len(), 0);
    let mut state = folder.json("s");
    state["dbso_state"] = 1.into();
    state.as_object_mut().unwrap().remove("watch").unwrap();
    state["incidents"].as_object_mut().unwrap().retain(|key, _| key.starts_with("by_"));
    folder.write("s", state.to_string());
    let counts = rows[100..].chunks(1200).map(|part| {
        folder.append("conn.csv", &part.concat());
        openings(&folder, "conn.csv --state s").len()
    });
    assert_eq!(Vec::from_iter(counts), [1, 0, 0]);
}

#[test]
fn keys_are_found_by_their_values_or_given_and_times_come_in_any_spelling() {
    let folder = Folder::new();
    type Spell = fn(f64) -> String;
    let in_words: Spell = |time| {
        let seconds = (time - START) as u64;
        let [day, hour, minute] = [seconds / 86_400, seconds / 3600 % 24, seconds / 60 % 60];
        format!("{}/03/2030 {hour}:{minute:02}:{:02}", 13 + day, seconds % 60)
    };
    let spellings: [(Spell, &str, &str); 2] = [
        (|time| format!("{:.0}", time * 1e6), "", ""),
        (in_words, "host-", "--time when --key from,to"),
    ];
    for (spell, prefix, options) in spellings {
        let table = |mut flows: Vec<Flow>| {
            flows.sort_by(|a, b| a.0.total_cmp(&b.0));
            let line = |(time, cells): &Flow| format!("{},{prefix}{cells}\n", spell(*time));
            "when,from,to,dst_port,up,down,state\n".to_owned()
                + &String::from_iter(flows.iter().map(line))
        };
        folder.write("quiet.csv", table(office(0)));
        folder.write("later.csv", table([office(1), beacon()].concat()));
        folder
            .run(&format!("train --train quiet.csv --assume-normal {options} {QUICK}"))
            .succeeded();
        let opened = openings(&folder, "later.csv");
        assert!(opened.len() == 1 && opened[0].contains("every"), "{opened:?} with {options}");
    }
}

#[test]
fn a_table_without_the_keys_is_refused_unless_the_model_has_none() {
    let folder = site();
    let inspected = &folder.run("inspect quiet.csv --assume-normal --json").succeeded().json()[0];
    assert_eq!(
        (&inspected["time"][0], &inspected["derived"]),
        (&"ts".into(), &["dbso.id.resp_p.number", "dbso.behaviour"].into())
    );
    let features = "id.resp_p,orig_bytes,resp_bytes,conn_state\n443,900,9000,SF\n";
    folder.write("bare.csv", features);
    folder.run("detect m bare.csv").failed_naming(&["follows hosts", "`ts`", "--key none"]);
    folder.write("bare.json", r#"{"id.resp_p": 443, "ts": 1900000000}"#);
    assert!(folder.run("detect m bare.json").out.contains("the object lacks `id.orig_h`"));
    folder.write("noon.csv", HEADER.to_owned() + "noon,10.0.0.1,198.0.0.1,443,900,9000,SF\n");
    assert!(folder.run("detect m noon.csv").out.contains("`noon` is not a time"));

    let train = format!("train --train quiet.csv --assume-normal {QUICK}");
    folder.run(&format!("{train} --key nope")).failed_naming(&["--key", "`nope`"]);
    folder.run(&format!("{train} --time conn_state")).failed_naming(&["`SF` is not a time"]);
    folder.run(&format!("{train} --key none")).succeeded();
    assert!(!folder.run("detect m bare.csv").succeeded().out.contains("behaviour"));
}

#[test]
fn shuffled_rows_are_judged_one_by_one() {
    let folder = Folder::new();
    let rows = office(0).into_iter().map(|(time, cells)| format!("{time},{cells}\n"));
    folder.write("shuffled.csv", HEADER.to_owned() + &String::from_iter(rows));
    let train = format!("train --train shuffled.csv --assume-normal {QUICK}");
    folder.run(&train).succeeded().logged("not in the order of `ts`");
    folder.run(&format!("{train} --key id.orig_h")).failed_naming(&["sort them"]);
}

#[test]
fn calibration_takes_a_sites_own_beacon_as_normal_and_still_finds_others() {
    let folder = site();
    folder.run("calibrate m later.csv --out m").succeeded();
    assert_eq!(openings(&folder, "later.csv").len(), 0);
    folder.write(
        "other.csv",
        log([office(1), campaign(15, 900.0, |_| ("192.0.3.9".into(), 443))].concat()),
    );
    assert_eq!(openings(&folder, "other.csv").len(), 1);
}

#[test]
fn neither_a_strict_budget_nor_a_window_nor_new_addresses_change_the_incidents() {
    let folder = site();
    assert_eq!(openings(&folder, "later.csv --false-alarms 0.002").len(), 1);
    folder.write("moved.csv", folder.read("later.csv").replace("10.0.0.", "10.0.1."));
    assert_eq!(openings(&folder, "moved.csv").len(), 1);
    folder.run("calibrate m quiet.csv --window 2 --out m").succeeded();
    assert_eq!(openings(&folder, "later.csv").iter().filter(|it| !it.is_empty()).count(), 1);
}

#[test]
fn a_campaign_is_not_cut_up_by_many_networks_late_flows_or_double_beats() {
    let folder = site();
    let wide = campaign(1000, 20.0, |at| (format!("192.1.{}.{}", at / 50, at % 50), 443));
    folder.write("day.csv", log([office(1), wide].concat()));
    assert_eq!(openings(&folder, "day.csv").len(), 2, "the first network, and all others");

    let beats = campaign(14, 1800.0, |_| ("192.0.2.9".into(), 443));
    let echoes = beats.iter().map(|(time, cells)| (time + 3.0, cells.clone())).collect();
    folder.write("day.csv", log([office(1), beats, echoes].concat()));
    assert!(matches!(&openings(&folder, "day.csv")[..], [only] if only.contains("every")));

    let mut rows = lines(office(1));
    for place in (1000..3000).step_by(200) {
        let start = rows[place - 900].split(',').next().unwrap();
        let upload = format!("{start},10.0.0.3,192.0.2.9,443,300000000,9000,SF\n");
        rows.splice(place..place, vec![upload; 3]);
    }
    folder.write("day.csv", HEADER.to_owned() + &rows.concat());
    assert_eq!(openings(&folder, "day.csv").len(), 1);
}

#[test]
fn a_labelled_model_learns_the_behaviour_and_not_the_attackers_name() {
    let folder = Folder::new();
    let labelled = |flows: Vec<Flow>, label: &str| {
        Vec::from_iter(flows.into_iter().map(|(time, cells)| (time, format!("{cells},{label}"))))
    };
    let sweep = |from: &str, to: &str| {
        let flows = campaign(200, 90.0, |at| (format!("{to}.{at}"), 443)).into_iter();
        Vec::from_iter(flows.map(|(time, cells)| (time, cells.replace("10.0.0.3", from))))
    };
    let flows = [labelled(office(1), "normal"), labelled(sweep("10.0.0.3", "192.0.2"), "sweep")];
    folder.write("train.csv", log(flows.concat()).replacen('\n', ",label\n", 1));
    folder.run(&format!("train --train train.csv --set training.members=1 {QUICK}")).succeeded();
    folder.write("later.csv", log([office(1), sweep("10.0.0.4", "192.0.77")].concat()));
    let alerts =
        folder.run("detect m later.csv --alerts-only --format jsonl --carry id.resp_h").json();
    let is_named = |record: &&Value| {
        record["attack_type"] == "sweep"
            && record["input"]["id.resp_h"].to_string().contains("192.0.77")
    };
    assert!(alerts.iter().filter(is_named).count() > 180);
}

#[test]
fn data_in_a_name_and_a_query_in_a_path_stand_out() {
    let (folder, mut random) = (Folder::new(), ChaCha8Rng::seed_from_u64(0));
    let words = ["news", "images", "static", "account", "search", "video", "help", "shop"];
    let mut paths = |count: usize| {
        let path = |_| {
            let parts = (0..random.random_range(2..6)).map(|_| words[random.random_range(0..8)]);
            format!("/{}/{}", Vec::from_iter(parts).join("/"), random.random_range(0..9999))
        };
        Vec::from_iter((0..count).map(path))
    };
    let table = |paths: Vec<String>| {
        let line = |(row, path): (usize, String)| format!("{},{path}\n", row * 37 % 500);
        "bytes,path\n".to_owned() + &String::from_iter(paths.into_iter().enumerate().map(line))
    };
    folder.write("quiet.csv", table(paths(2000)));
    let odd = ["/shop/1' OR '1'='1'--", "/aeinvgtscuwdohlpmrtaeinvgtscuwdohlpmrtaeinvgtscuwdohlpm"];
    folder.write("later.csv", table([odd.map(String::from).into(), paths(1000)].concat()));
    folder.run(&format!("train --train quiet.csv --assume-normal {QUICK}")).succeeded();
    let alerts = folder.run("detect m later.csv --alerts-only --format jsonl").succeeded().json();
    for (row, alert) in (1..=2).zip(&alerts) {
        assert!(
            alert["row"] == row && alert["columns"][0].to_string().contains("dbso.path."),
            "{alert}"
        );
    }
    assert!((10..60).contains(&alerts.len()), "{}", alerts.len());
}

#[test]
#[ignore = "needs Python with onnxruntime"]
fn onnxruntime_agrees_given_the_derived_columns() {
    let folder = site();
    let derived = folder.run("detect m later.csv --derived").succeeded().out;
    let last = |line: &str| Vec::from_iter(line.rsplit(',').take(2)).join(",");
    let rows = folder.read("later.csv");
    let joined =
        rows.lines().zip(derived.lines()).map(|(row, more)| format!("{row},{}\n", last(more)));
    folder.write("joined.csv", String::from_iter(joined));
    crate::model::exporting::assert_runtimes_agree(&folder, "joined.csv");
}
