//! The main job on NSL-KDD.

use std::fs;

use super::{alerts, json, number};
use crate::support::Folder;

const TRAIN: &str = "--recipe paper --train @nsl-kdd/KDDTrain+.txt.gz";
const TEST: &str = "@nsl-kdd/KDDTest+.txt.gz";

#[test]
#[ignore = "needs the public data"]
fn the_papers_winner_validates_at_99_percent() {
    let figures = json(&Folder::new(), &format!("train {TRAIN} --individual 1,17,0.52"));
    assert!(number(&figures["ac_clean"]) >= 0.99, "{figures}");
}

#[test]
#[ignore = "needs the public data"]
fn a_search_leaves_a_model_that_evaluate_and_detect_load() {
    let folder = Folder::new();
    folder
        .run(&format!("search {TRAIN} --test {TEST} --out run --population 4 --generations 1"))
        .succeeded();
    let figures = json(&folder, &format!("evaluate run/model.safetensors {TEST}"));
    let summary: serde_json::Value =
        serde_json::from_slice(&fs::read(folder.path("run/summary.json")).unwrap()).unwrap();
    assert_eq!(
        (&figures["rows"], &summary["test"]["faults"]),
        (&22_544.into(), &figures["faults"])
    );
    assert_eq!(alerts(&folder, &format!("run/model.safetensors {TEST}")).len(), 22_544);
}
