//! The public data sets load with no options. `DBSO_DATA` names their folder.

use serde_json::{Value, json};

use crate::support::Folder;

fn inspect(file: &str) -> Value {
    Folder::new().run(&format!("inspect --json @{file}")).succeeded().json().remove(0)
}

#[test]
#[ignore = "needs the public data sets"]
fn every_file_has_its_published_counts_and_no_leak() {
    // Normal, attacks, unlabelled, features.
    for (file, expected) in [
        ("nsl-kdd/KDDTrain+.txt.gz", [67_343, 58_630, 0, 41]),
        ("nsl-kdd/KDDTest+.txt.gz", [9711, 12_833, 0, 41]),
        ("nsl-kdd/KDDTrain+_20Percent.arff.gz", [13_449, 11_743, 0, 41]),
        ("nsl-kdd/KDDTest+.arff.gz", [9711, 12_833, 0, 41]),
        ("kddcup99/kddcup.data_10_percent.gz", [97_278, 396_743, 0, 41]),
        ("unsw-nb15/UNSW_NB15_testing-set.csv.gz", [37_000, 45_332, 0, 42]),
        ("cicids2017/cicids_sample_webattacks.csv.gz", [8000, 2180, 0, 77]),
        ("cicids2017/friday_ddos_head_85col.csv", [299, 0, 0, 78]),
        ("zeek/iot23_conn.log.labeled.gz", [1923, 21_222, 0, 15]),
        ("zeek/slips_test9_conn.log", [0, 0, 576, 15]),
        ("batadal/BATADAL_dataset03.csv.gz", [8761, 0, 0, 43]),
        ("batadal/BATADAL_dataset04.csv.gz", [0, 219, 3958, 43]),
        ("batadal/dataset04_labelled.csv.gz", [3685, 492, 0, 43]),
        ("batadal/BATADAL_test_dataset.csv.gz", [0, 0, 2089, 43]),
        ("batadal/test_dataset_labelled.csv.gz", [1682, 407, 0, 43]),
        ("cicids2017-corrected/Botnet_736.csv.gz", [0, 736, 0, 83]),
        ("ehms/wustl-ehms-2020.csv.gz", [14_272, 2046, 0, 37]),
        ("skab/valve1-0.csv.gz", [746, 401, 0, 8]),
        ("suricata/eve.json.gz", [0, 0, 3512, 22]),
        ("ton-iot/Train_Test_IoT_Modbus.csv.gz", [35_000, 16_106, 0, 4]),
        ("msu/gas_pipeline_dataset.arff.gz", [6672, 3947, 0, 26]),
    ] {
        let found = inspect(file);
        let features = found["features"].as_array().unwrap().len();
        let counts = json!([found["normal"], found["attacks"], found["unlabelled"], features]);
        assert_eq!(counts, json!(expected), "{file}");
        assert_eq!(found["problem"].is_null(), expected[0] > 0, "{file}: {}", found["problem"]);
    }
}

#[test]
#[ignore = "needs the public data sets"]
fn the_known_leaks_are_ignored() {
    for (file, ignored) in [
        ("nsl-kdd/KDDTrain+.txt.gz", json!(["difficulty"])),
        ("unsw-nb15/UNSW_NB15_testing-set.csv.gz", json!(["id", "attack_cat"])),
        (
            "cicids2017/friday_ddos_head_85col.csv",
            json!([
                "Flow ID",
                "Source IP",
                "Source Port",
                "Destination IP",
                "Timestamp",
                "Fwd Header Length.1"
            ]),
        ),
        ("batadal/BATADAL_dataset03.csv.gz", json!(["DATETIME"])),
    ] {
        assert_eq!(inspect(file)["ignored"], ignored);
    }
}

#[test]
#[ignore = "needs the public data sets"]
fn a_renamed_attack_cat_stops_training() {
    let unpack = std::process::Command::new("gzip")
        .arg("-dc")
        .arg(crate::support::public_file("unsw-nb15/UNSW_NB15_testing-set.csv.gz"))
        .output();
    let folder = Folder::new();
    folder.write(
        "a.csv",
        String::from_utf8(unpack.unwrap().stdout).unwrap().replacen("attack_cat", "kind", 1),
    );
    folder
        .run("train --train a.csv --individual 1,4,0")
        .failed_naming(&["`kind`", "--ignore", "--keep"]);
}

#[test]
#[ignore = "needs the public data sets"]
fn a_model_reads_its_data_in_the_other_format_too() {
    let folder = Folder::new();
    let train = |file| {
        folder.run(&format!("train --train @{file} --individual 1,8,0.3 --out m")).succeeded()
    };
    let detect = |file| folder.run(&format!("detect m @{file}")).succeeded().out;
    train("nsl-kdd/KDDTrain+.txt.gz");
    let verdicts = detect("nsl-kdd/KDDTest+.txt.gz");
    assert!(verdicts.lines().count() == 22_545 && verdicts == detect("nsl-kdd/KDDTest+.arff.gz"));
    train("zeek/iot23_conn.log.labeled.gz");
    assert_eq!(detect("zeek/slips_test9_conn.log").lines().count(), 577);
}
