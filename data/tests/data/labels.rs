//! Which column is the label, and what its values mean.

use dbso_data::{UNLABELLED, inspect};

use crate::support::*;

fn labelled(name: &str, values: &'static [&'static str]) -> String {
    let line = |row| format!("{},{}", flow(row), values[row % values.len()]);
    table(&format!("proto,bytes,rate,{name}"), ROWS, line)
}

#[test]
fn usual_names_and_values_need_no_options() {
    for (name, values) in [
        (" Label", &["BENIGN", "DDoS"]),
        ("class", &["normal.", "smurf."]),
        ("ATT_FLAG", &["0.00", "1.00"]),
        ("is_attack", &["False", "True"]),
        ("Normal/Attack", &["Normal", "Attack"]),
        ("attack_type", &["normal", "scan"]),
        ("anything", &["normal", "scan"]),
    ] {
        let found = inspected(labelled(name, values), "");
        assert_eq!((found.normal, found.attacks), (ROWS / 2, ROWS / 2), "{name}");
        assert_eq!((found.label.unwrap().as_str(), found.features.len()), (name.trim(), 3));
    }
}

#[test]
fn an_unclear_label_or_normal_value_lists_the_candidates() {
    assert_names(try_train(labelled("verdict", &["ok", "bad"]), ""), &["--label", "`verdict`"]);
    assert_names(try_train(labelled("label", &["ok", "bad"]), ""), &["--normal", "`bad`, `ok`"]);
    assert_names(try_train(labelled("label", &["-1", "1"]), ""), &["--normal", "`-1`, `1`"]);
    assert_names(
        try_train(labelled("is_normal", &["0", "1"]), "data.label = 'is_normal'"),
        &["--normal"],
    );
    let rivals = flows_with("class", |row| (noise(row, 7) % 2).to_string());
    assert_names(try_train(&rivals, ""), &["--label", "`label`, `class`"]);
    assert!(try_train(&rivals, "data.label = 'label'").is_ok());
}

#[test]
fn options_that_match_nothing_are_errors() {
    for option in [
        "label = 'nope'",
        "attack_type = 'nope'",
        "ignore = ['nope']",
        "keep = ['nope']",
        "normal = ['nope']",
    ] {
        let file = file(flows());
        assert_names(inspect(&settings(&[file.path()], &format!("data.{option}"))), &["`nope`"]);
    }
}

#[test]
fn a_model_remembers_the_label_and_its_normal_value() {
    let options = "data.label = 'verdict'\ndata.normal = ['1']";
    let encoder = try_train(labelled("verdict", &["1", "0"]), options).unwrap().encoder;
    assert_eq!(read(labelled("verdict", &["0", "1"]), &encoder).1[..2], [1, 0]);
    assert_eq!(read(labelled("verdict", &["0"]), &encoder).1, [1; ROWS]);
    assert_eq!(read(labelled("label", &["benign", "x"]), &encoder).1[..2], [0, 1]);
    assert_eq!(read(table("proto,bytes,rate", 3, flow), &encoder).1, [UNLABELLED; 3]);
    assert_names(try_read(labelled("verdict", &["fine", "poor"]), &encoder), &["--normal"]);
}

#[test]
fn rows_without_a_label_are_counted_and_are_never_attacks() {
    let text = labelled("label", &["0", "0", "0", "1", "-999", "", "?", "Unknown"]);
    let found = inspected(&text, "");
    assert_eq!((found.normal, found.attacks, found.unlabelled), (150, 50, 200));
    assert_eq!(try_train(&text, "recipe = 'paper'").unwrap().classes.len(), 200);
    let assumed = inspected(&text, "data.assume_normal = true");
    assert_eq!((assumed.normal, assumed.attacks), (350, 50));
}

#[test]
fn data_without_labels_trains_only_if_it_is_declared_normal() {
    let text = table("proto,bytes,rate", ROWS, flow);
    assert_names(try_train(&text, ""), &["--assume-normal"]);
    let data = try_train(&text, "data.assume_normal = true").unwrap();
    assert_eq!((data.classes, data.attack_types.len()), (vec![0; ROWS], 0));
}

#[test]
fn a_second_label_column_supplies_the_types() {
    let line = |row| format!("{},{},{}", flow(row), label(row), u8::from(label(row) != "normal"));
    let text = table("proto,bytes,rate,attack_cat,label", ROWS, line);
    let data = train(&text);
    assert!(essence(&data) == essence(&train(flows())));
    assert!(data.has_attack_types() && data.attack_types == ["flood", "scan"]);
    assert_eq!(inspected(&text, "").ignored, ["attack_cat"]);
    assert!(!train(labelled("label", &["normal", "anomaly"])).has_attack_types());
}

#[test]
fn spellings_of_one_attack_type_are_one_type() {
    let spellings =
        &["benign", "Web – XSS", "benign", "web \u{fffd} xss.", "benign", "WEB ï¿½ XSS"];
    assert_eq!(train(labelled("label", spellings)).attack_types, ["web xss"]);
}

fn counts(text: impl AsRef<[u8]>, toml: &str) -> (usize, usize, usize) {
    let found = inspected(text, toml);
    (found.normal, found.attacks, found.unlabelled)
}

#[test]
fn placeholders_and_background_traffic_are_never_attacks() {
    let placeholders = &["BENIGN", "DoS", "No Label", "NeedManualLabel", "<none>"];
    assert_eq!(counts(labelled("label", placeholders), ""), (80, 80, 240));
    let captures = &[
        "flow=From-Normal-V1-Desk",
        "flow=From-Botnet-V1-TCP",
        "flow=Background-UDP",
        "flow=To-Background-DNS",
        "flow=To-Normal-V1",
    ];
    assert_eq!(counts(labelled("label", captures), ""), (80, 80, 240));
}

#[test]
fn label_values_take_stars_and_the_model_remembers_them() {
    let options = "data.normal = ['OK-*']\ndata.unlabelled = ['*pending', 'ok-?']";
    let text = labelled("label", &["ok-a", "ok-b", "bad", "ok-pending", "ok-?"]);
    assert_eq!(counts(&text, options), (160, 80, 160));
    let encoder = try_train(&text, &format!("recipe = 'paper'\n{options}")).unwrap().encoder;
    let later = labelled("label", &["ok-new", "bad", "still pending"]);
    assert_eq!(read(later, &encoder).1[..3], [0, 1, UNLABELLED]);
}

#[test]
fn an_unknown_word_beside_attack_is_asked_about() {
    let text = labelled("marker", &["Natural", "Attack", "NoEvents", "Natural"]);
    assert_names(try_train(&text, ""), &["`noevents`", "--normal", "--unlabelled"]);
    assert_eq!(counts(&text, "data.normal = ['natural', 'noevents']"), (300, 100, 0));
    assert_eq!(counts(&text, "data.unlabelled = ['noevents']"), (200, 100, 100));
    assert_eq!(counts(labelled("label", &["normal", "attack", "ddos", "0"]), ""), (200, 200, 0));
}

#[test]
fn a_remembered_normal_value_is_never_merged_with_the_usual_words() {
    for (trained, normal, later) in
        [(&["1", "-1"], "1", &["0", "1"]), (&["benign", "x"], "benign", &["normal", "x"])]
    {
        let options = format!("data.normal = ['{normal}']");
        let encoder = try_train(labelled("label", trained), &options).unwrap().encoder;
        let (normal, clash) = (format!("`{normal}`"), format!("`{}`", later[0]));
        assert_names(try_read(labelled("label", later), &encoder), &[&normal, &clash, "--normal"]);
    }
    let encoder = train(labelled("label", &["benign", "x"])).encoder;
    assert_eq!(read(labelled("label", &["normal", "x"]), &encoder).1[..2], [0, 1]);
}

#[test]
fn a_usual_label_name_is_trusted_whatever_its_number_of_values() {
    for (rows, types) in [(400, 200), (4000, 1)] {
        let value = |row| if row % 2 == 0 { "normal".to_owned() } else { format!("kind{row}") };
        let line = |row| format!("{},{}", value(row), flow(row));
        let found = inspected(table("label,proto,bytes,rate", rows, line), "");
        assert_eq!((found.attacks, found.attack_types.len()), (rows / 2, types));
    }
    let setpoint = flows_with("target", |row| (noise(row, 4) % 900).to_string());
    assert_eq!(inspected(setpoint, "").features.len(), 4);
}

#[test]
fn a_file_of_well_known_attacks_needs_no_normal_row_to_be_read() {
    let found = inspected(labelled("label", &["DDoS", "Web Attack - XSS"]), "");
    assert!(found.attacks == ROWS && found.problem.unwrap().contains("no row as normal"));
}
