//! Verdicts for whole files.

use dbso::demo::Part;
use dbso_sdae::{Detector, Model};
use serde_json::json;

use super::fixtures::*;

#[test]
fn each_row_gets_one_record_in_order_on_any_number_of_threads() {
    for window in [1, 5] {
        let folder = demo();
        folder.write("m", model_of(&Part::Train.csv(), &format!("--window {window}")));
        folder.write("many.csv", FLOWS.repeat(5));
        let one = folder.run("detect m many.csv --threads 1").succeeded();
        assert!(one.out == folder.run("detect m many.csv --threads 5").out);
        assert!(one.out.starts_with("row,verdict,score,") && one.log.contains("15000 rows"));
        let numbers =
            one.out.lines().skip(1).map(|record| record.split(',').next().unwrap().parse());
        assert!(numbers.eq((1..=15_000).map(Ok)));

        let records = folder.run("detect m flows.csv --format jsonl --carry label").json();
        let right = records
            .iter()
            .filter(|r| (r["verdict"] == "normal") == (r["input"]["label"] == "normal"));
        let evaluation = &folder.run("evaluate m flows.csv --json").succeeded().json()[0];
        assert_eq!(json!(right.count() as f64 / 3000.0), evaluation["accuracy"]);
    }
}

#[test]
fn a_row_gets_the_same_score_and_reasons_alone_as_among_others() {
    let model = Model::from_bytes(&std::fs::read(demo().path("m")).unwrap()).unwrap();
    let mut detector = Detector::new(&model).unwrap();
    let blanked = |number, cell: &str| if number % 9 == 0 { "" } else { cell }.to_owned();
    let table = with_cells("sent_bytes", blanked);
    let together = detector.assess_table(table.as_str()).unwrap();
    let mut alerts = 0;
    for (row, among_others) in table.lines().skip(1).zip(together).step_by(7) {
        let alone = detector.assess_table(format!("{}\n{row}\n", line(0))).unwrap();
        assert_eq!(alone, [among_others], "{row}");
        alerts += usize::from(among_others.columns[0].is_some());
    }
    assert!(alerts > 10, "{alerts}");
}

#[test]
fn a_malformed_row_gets_an_error_and_the_rest_their_verdicts() {
    let folder = demo();
    let clean = folder.run("detect m flows.csv").succeeded().out;
    let damaged = |number, cell: &str| match number {
        2 => "lots".to_owned(),
        4 => format!("{cell},1"),
        6 => format!("\"{cell}"),
        _ => cell.to_owned(),
    };
    folder.write("bad.csv", with_cells("sent_bytes", damaged));
    let ended = folder.run("detect m bad.csv");
    assert!(ended.code == Some(3) && ended.log.contains("3 errors"), "{}", ended.log);
    let changed: Vec<_> =
        ended.out.lines().zip(clean.lines()).filter(|(a, b)| a != b).map(|(a, _)| a).collect();
    assert_eq!((changed.len(), ended.out.lines().count()), (3, 3001));
    assert_eq!(
        changed[0],
        "2,error,,,,,,,\"line 3: in column `sent_bytes`, `lots` is not a number\""
    );
    assert!(changed[1].contains("19 cells") && changed[2].contains("quote"), "{changed:?}");
    let record = &folder.run("detect m bad.csv --format jsonl").json()[1];
    assert!(
        record["verdict"] == "error" && record["score"].is_null() && record["error"].is_string()
    );
}

#[test]
fn alerts_only_keeps_row_numbers_and_a_smaller_budget_gives_fewer() {
    let folder = demo();
    let all = folder.run("detect m flows.csv").out;
    let alerts = folder.run("detect m flows.csv --alerts-only").succeeded().out;
    assert!(alerts.lines().eq(all.lines().filter(|record| !verdict(record).starts_with("normal"))));
    let fewer = folder.run("detect m flows.csv --alerts-only --false-alarms 0.005").succeeded().out;
    assert!((100..alerts.lines().count()).contains(&fewer.lines().count()));
}

#[test]
fn carried_text_stays_text() {
    let folder = demo();
    folder.write("a.csv", format!("{},score\n{},\"=cmd|'/c x'!A1,\u{1b}[2J\"\n", line(0), line(1)));
    let csv = folder.run("detect m a.csv --carry score,SRC_IP").succeeded().out;
    let address = line(1).split(',').nth(1).unwrap();
    assert!(csv.lines().next().unwrap().ends_with(",error,input.score,SRC_IP"));
    assert!(csv.ends_with(&format!(",\"'=cmd|'/c x'!A1,\\u{{1b}}[2J\",{address}\n")), "{csv}");
    let jsonl = folder.run("detect m a.csv --carry score --format jsonl");
    assert_eq!(jsonl.json()[0]["input"], json!({"score": "=cmd|'/c x'!A1,\u{1b}[2J"}));
    folder.run("detect m a.csv --carry nope").failed_naming(&["--carry", "`nope`", "`src_ip`"]);
}

#[test]
fn rows_without_a_header_need_a_model_that_was_trained_without_one() {
    let folder = demo();
    let expected = folder.run("detect m flows.csv").out;
    let body = |table: &str| table.split_once('\n').unwrap().1.to_owned();
    folder.write("bare.csv", body(&FLOWS));
    folder.run("detect m bare.csv").failed_naming(&["no header", "tail -n +1"]);
    folder
        .write("m", model_of(&body(&Part::Train.csv()), "--ignore 3 --set data.categories=['4']"));
    let scores = |records: &str| {
        records.lines().map(|r| r.split(',').nth(2).unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert!(scores(&folder.run("detect m bare.csv").succeeded().out) == scores(&expected));
}

#[test]
fn a_missing_column_or_file_is_refused_before_any_output() {
    let folder = demo();
    folder.write("a.csv", FLOWS.replacen("ttl", "hops", 1));
    folder.run("detect m a.csv").failed_naming(&["a.csv", "`ttl`"]);
    folder.run("detect m flows.csv absent.csv").failed_naming(&["cannot open absent.csv"]);
}

#[test]
fn several_files_are_one_stream_whose_errors_name_their_file() {
    let folder = demo();
    folder.write("a.csv", format!("{}\n{}\ncut,short\n", line(0), line(1)));
    let out = folder.run("detect m flows.csv a.csv").out;
    let records: Vec<_> = out.lines().collect();
    assert_eq!((records.len(), verdict(records[3001])), (3003, verdict(records[1])));
    assert!(records[3002].starts_with("3002,error,") && records[3002].contains("a.csv, line 3"));
}
