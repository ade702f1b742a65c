//! The same rows give the same cells in every format, and columns are matched by name.

use dbso_common::Settings;
use dbso_data::prepare;

use crate::support::*;

/// `uid,ts,id.orig_h,id.resp_p,service,duration,local_orig,tags,label` as Zeek spells them.
fn connection(row: usize) -> [String; 9] {
    let either = |column, set: String| {
        if noise(row, column).is_multiple_of(3) { "-".to_owned() } else { set }
    };
    [
        format!("C{}", noise(row, 0)),
        format!("{row}.5"),
        "192.0.2.1".to_owned(),
        [53, 80, 443][noise(row, 1) % 3].to_string(),
        either(2, "dns".to_owned()),
        either(3, format!("0.{}", noise(row, 4))),
        either(5, ["T", "F"][row % 2].to_owned()),
        ["(empty)", "a", "a,b"][noise(row, 6) % 3].to_owned(),
        label(row).to_owned(),
    ]
}

const FIELDS: [&str; 9] =
    ["uid", "ts", "id.orig_h", "id.resp_p", "service", "duration", "local_orig", "tags", "label"];

fn zeek_tsv(rows: usize) -> String {
    let types = "string\ttime\taddr\tport\tstring\tinterval\tbool\tset[string]\tstring";
    let header =
        format!("#separator \\x09\n#path\tconn\n#fields\t{}\n#types\t{types}", FIELDS.join("\t"));
    table(&header, rows, |row| connection(row).join("\t")) + "#close\t2024\n"
}

fn zeek_json(rows: usize) -> String {
    let pair = |(name, value): (&&str, String)| {
        let json = match (*name, value.as_str()) {
            (_, "-") => return None,
            ("ts" | "id.resp_p" | "duration", _) => value,
            ("local_orig", flag) => (flag == "T").to_string(),
            ("tags", "(empty)") => "[]".to_owned(),
            ("tags", tags) => format!("{:?}", tags.split(',').collect::<Vec<_>>()),
            _ => format!("{value:?}"),
        };
        Some(format!("{name:?}:{json}"))
    };
    let object = |row| FIELDS.iter().zip(connection(row)).filter_map(pair).collect::<Vec<_>>();
    (0..rows).map(|row| format!("{{{}}}\n", object(row).join(","))).collect()
}

#[test]
fn zeek_rows_read_the_same_as_tsv_and_as_json() {
    let (tsv, json) = (zeek_tsv(1500), zeek_json(1500));
    for training in [&tsv, &json] {
        let encoder = train(training).encoder;
        let mut names: Vec<_> = encoder.columns().iter().map(|column| &column.name).collect();
        names.sort();
        assert_eq!(names, ["duration", "id.resp_p", "local_orig", "service", "tags"]);
        assert!(read(&tsv, &encoder) == read(&json, &encoder));
    }
}

#[test]
fn zeek_labels_joined_by_spaces_are_columns() {
    let line = |row| {
        format!(
            "{}\t-   {}   {}",
            noise(row, 0),
            ["Benign", "Malicious"][row % 2],
            ["-", "C&C"][row % 2]
        )
    };
    let found = inspected(table("#fields\tbytes\ttunnel   label   detailed-label", ROWS, line), "");
    assert_eq!((found.normal, found.attack_types[0].name.as_str()), (ROWS / 2, "c&c"));
}

#[test]
fn a_json_key_that_first_appears_late_is_unset_before() {
    let line = |row: usize| {
        let late = if row < 1200 {
            String::new()
        } else {
            format!(r#""n":{},"x":{{"t":"a"}},"#, noise(row, 1))
        };
        format!("{{{late}\"bytes\":{},\"label\":\"{}\"}}\n", noise(row, 0), label(row))
    };
    let found = inspected((0..2000).map(line).collect::<String>(), "");
    assert_eq!(found.features, ["bytes", "n", "x.t"]);
    let facts: Vec<_> = found.columns.iter().map(|c| (c.r#type, c.missing)).collect();
    assert_eq!(facts[2..], [(Some("number"), Some(1200)), (Some("category"), Some(0))]);
}

#[test]
fn json_as_python_writes_it_may_have_nan_and_infinity() {
    let encoder = train(flows()).encoder;
    let json = r#"{"proto": "t\u0063p", "note": "\" NaN", "bytes": NaN, "rate": -Infinity}"#;
    assert_eq!(read(json, &encoder), read("proto,bytes,rate\ntcp,,-inf", &encoder));
    assert_names(try_read(r#"{"other": 1}"#, &encoder), &["line 1", "none of the keys", "`proto`"]);
}

#[test]
fn arff_trains_like_the_same_rows_as_csv() {
    let header = "% made up\n@RELATION flows\n\n@attribute 'proto' {'tcp', udp, \"icmp\"}\n\
                  @ATTRIBUTE bytes NUMERIC\n@attribute\t\"rate\"\treal\n@attribute label string\n@data";
    let arff = table(header, ROWS, |row| format!("{}, '{}'\n% a remark", flow(row), label(row)));
    assert!(essence(&train(&arff)) == essence(&train(flows())));
    assert_names(try_train(format!("{header}\n{{0 tcp, 1 5}}\n"), ""), &["line 9", "sparse"]);
    assert_names(try_train("@relation r\n@attribute a real\n", ""), &["@data"]);
}

#[test]
fn kdd_rows_are_known_without_a_header_and_their_difficulty_is_no_feature() {
    let line = |row| {
        let numbers: Vec<_> = (0..37).map(|column| (noise(row, column) % 9).to_string()).collect();
        format!("0,tcp,http,SF,{},{},{}", numbers.join(","), label(row), noise(row, 40) % 22)
    };
    let text = table("", ROWS, line);
    let found = inspected(&text, "");
    assert_eq!((found.features.len(), found.ignored), (41, vec!["difficulty".to_owned()]));
    let header = format!("{},attack,last_flag", found.features.join(","));
    let named = table(&header, ROWS, line);
    assert_eq!(inspected(&named, "").ignored, ["last_flag"]);
    let encoder = train(&text).encoder;
    assert!(read(&named, &encoder) == read(&text, &encoder));
}

#[test]
fn rows_without_a_header_are_read_in_the_training_layout() {
    let line = |row| format!("{},{}", label(row), flow(row));
    let encoder = try_train(table("", ROWS, line), "data.label = '1'").unwrap().encoder;
    let (cells, classes) = read(table("", 5, line), &encoder);
    assert_eq!(classes, [0, 0, 0, 1, 2]);
    assert_eq!(read(table("", 5, flow), &encoder).0, cells);
    assert_names(try_read("1,2\n", &encoder), &["no header", "2 cells", "4"]);
    assert_names(try_read(table("", 5, flow), &train(flows()).encoder), &["tail -n +1"]);
}

#[test]
fn a_header_may_have_numbers_as_names_but_a_damaged_first_row_is_no_header() {
    let line = |row| format!("{},{}", flow(row), label(row));
    assert_eq!(
        inspected(table("proto,101,102,state", ROWS, line), "").features,
        ["proto", "101", "102"]
    );
    assert_names(try_train(table("tcp,Stuck,1.5,normal", ROWS, line), ""), &["line 1", "`Stuck`"]);
}

#[test]
fn a_test_file_may_order_and_spell_its_columns_otherwise_and_have_more() {
    let encoder = train(flows_with("src_bytes", |row| noise(row, 5).to_string())).encoder;
    let plain = read("proto,bytes,rate,src_bytes,label\ntcp,1,2,3,scan\n", &encoder);
    assert_eq!(
        read(" Label ,Src Bytes,extra,RATE,bytes,proto\nScan,3,x,2,1, TCP\n", &encoder),
        plain
    );
    assert_names(try_read("proto,bytes,src_bytes\ntcp,1,3\n", &encoder), &["lacks", "`rate`"]);
}

#[test]
fn columns_that_differ_only_in_case_or_not_at_all_stay_apart() {
    let cells =
        |row| (5..8).map(|column| noise(row, column).to_string()).collect::<Vec<_>>().join(",");
    let encoder = train(flows_with("T,t,rate", cells)).encoder;
    let read = try_read("t,T,rate.1,rate,bytes,proto\n2,1,3,0,0,tcp\n", &encoder).unwrap();
    assert_eq!(row_of(&read.cells, 0, &encoder, ["T", "t", "rate.1"]), [1.0, 2.0, 3.0]);
    assert_names(try_read("T,rate.1,rate,bytes,proto\n1,3,0,0,tcp\n", &encoder), &["`t`"]);
}

#[test]
fn several_files_are_one_table() {
    let whole = flows();
    let first =
        file(table("proto,bytes,rate,label", 150, |row| format!("{},{}", flow(row), label(row))));
    let rest = |row| format!("{},{}", label(row + 150), flow(row + 150));
    let second = file(gzip(table("Label,Proto,Bytes,Rate", ROWS - 150, rest)));
    let data = prepare(&settings(&[first.path(), second.path()], "")).unwrap().data;
    assert!(essence(&data) == essence(&train(whole)));
    let narrow = file("proto,bytes,label\ntcp,1,normal\n");
    for paths in [[first.path(), narrow.path()], [narrow.path(), first.path()]] {
        assert_names(
            prepare(&settings(&paths, "")),
            &["`rate`", "--ignore", paths[1].to_str().unwrap()],
        );
    }
}

#[test]
fn a_wrong_test_file_fails_before_any_training() {
    let (training, test) = (file(flows()), file("proto,rate,label\n"));
    let with_test = |path: &std::path::Path| {
        let mut settings: Settings = settings(&[training.path()], "");
        settings.files.test = Some(path.to_owned());
        prepare(&settings)
    };
    assert_names(with_test(test.path()), &["`bytes`"]);
    assert_names(with_test("no-such-file.csv".as_ref()), &["cannot open no-such-file.csv"]);
}

#[test]
fn a_row_that_cannot_be_read_stops_training_with_its_place() {
    for (row, parts) in [
        ("tcp,many,1.5,normal", ["`bytes`", "`many` is not a number"]),
        ("tcp,1", ["`rate`", "2 of 4 cells"]),
        ("tcp,1,2,normal,9", ["`label`", "5 cells"]),
        ("tcp,\"1,2,normal", ["`bytes`", "quote"]),
    ] {
        let text = file(format!("{}\n{row}\n{}", flows(), flows()));
        let place = format!("{}, line {}", text.path().display(), ROWS + 3);
        assert_names(prepare(&settings(&[text.path()], "")), &[&place, parts[0], parts[1]]);
    }
}

#[test]
fn a_truncated_gzip_is_an_error_wherever_it_is_cut() {
    let whole = gzip(flows());
    for length in [12, whole.len() / 2, whole.len() - 8, whole.len() - 1] {
        assert_names(try_train(&whole[..length], ""), &["gzip", "truncated"]);
    }
}
