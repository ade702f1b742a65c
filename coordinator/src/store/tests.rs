//! The store keeps what it is given, notices damage, and opens the stores of earlier releases.

use std::fs;

use dbso_common::settings::Recipe;
use dbso_common::{Outcome, Scores, Settings};
use tempfile::TempDir;

use super::*;
use crate::search::{SEARCH_VERSION, Search, Verdict};
use crate::task::TrialId;

fn identity(change: &str) -> Identity {
    let settings = Settings::from_layers([change.parse().unwrap()]).unwrap();
    Identity {
        release: "0.1.0".into(),
        search_version: 1,
        arithmetic: "1/abc".into(),
        data_sha256: "00".into(),
        settings: Identity::settings_of(&settings).unwrap(),
    }
}

fn records() -> Vec<Record> {
    let finished = [(0.1 + 0.2, 1.0 / 3.0), (-0.0, 1.0)].map(|(a, b)| Scores::new(a, b, 0.5));
    let others = [Outcome::Stopped, Outcome::Failed("it's NaN".into()), Outcome::Failed("".into())];
    let record = |(number, outcome)| Record {
        trial: TrialId(number),
        individual: Individual::PAPER,
        outcome,
        worker: "'); DROP TABLE trials; --".into(),
        seconds: 0.25,
    };
    finished.map(Outcome::Finished).into_iter().chain(others).enumerate().map(record).collect()
}

fn filled() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.sqlite");
    let store = Store::open(&path).unwrap();
    assert_eq!(store.identity().unwrap(), None);
    store.adopt(&identity(""), Ports::default()).unwrap();
    store.put_records(&records()).unwrap();
    store.put_model(Individual::PAPER, b"weights").unwrap();
    (folder, path)
}

type Contents = (Option<Identity>, Vec<Record>, Option<Vec<u8>>);

fn contents(path: &Path) -> Result<Contents, Error> {
    let store = Store::open(path)?;
    Ok((store.identity()?, store.records()?, store.model(Individual::PAPER)?))
}

#[test]
fn everything_reads_back_exactly_from_one_file() {
    let (folder, path) = filled();
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    assert_eq!(contents(&path).unwrap(), (Some(identity("")), records(), Some(b"weights".into())));
}

#[test]
fn a_flipped_bit_is_reported_or_harmless_and_the_file_stays_as_it_is() {
    let (_folder, path) = filled();
    let (sound, expected) = (fs::read(&path).unwrap(), contents(&path).unwrap());
    let mut reported = 0;
    for position in (0..sound.len()).filter(|&at| sound[at] != 0).step_by(3) {
        let mut bytes = sound.clone();
        bytes[position] ^= 1 << (position % 8);
        fs::write(&path, &bytes).unwrap();
        match contents(&path) {
            Ok(found) => assert_eq!(found, expected, "byte {position}"),
            Err(_) => reported += 1,
        }
        assert!(fs::read(&path).unwrap() == bytes, "byte {position}");
    }
    assert!(reported > 300, "{reported}");
}

#[test]
fn a_store_of_a_later_format_or_of_another_program_is_refused() {
    for (change, message) in
        [("user_version = 99", "store format 99"), ("application_id = 5", "not a run store")]
    {
        let (_folder, path) = filled();
        Connection::open(&path).unwrap().execute_batch(&format!("PRAGMA {change}")).unwrap();
        assert!(contents(&path).unwrap_err().to_string().contains(message));
    }
}

#[test]
fn only_the_same_run_or_a_longer_one_may_resume() {
    let admit = |now: &Identity| {
        identity("").admit(now, Some(TrialId(70)), Path::new("run")).map_err(|e| e.to_string())
    };
    for change in ["", "search.generations = 50", "search.generations = 3", "cluster.slots = 9"] {
        assert_eq!(admit(&identity(change)), Ok(()));
    }
    for (now, message) in [
        (identity("search.generations = 2"), "search.generations is 2, but the run has reached 3"),
        (identity("seed = 4\nsearch.overlap = 1"), "search.overlap was 0 and is now 1; seed was 0"),
        (identity("data.label = 'kind'"), "data.label was unset and is now \"kind\""),
        (Identity { data_sha256: "01".into(), ..identity("") }, "training data"),
        (Identity { arithmetic: "2/abc".into(), ..identity("") }, "reading only"),
        (Identity { search_version: 2, ..identity("") }, "reading only"),
    ] {
        let refusal = admit(&now).unwrap_err();
        assert!(refusal.contains(message), "{refusal}");
    }
}

#[test]
fn a_setting_that_an_older_store_lacks_counts_as_its_default() {
    let mut older = identity("");
    older.settings["search"].as_table_mut().unwrap().remove("overlap");
    assert!(older.admit(&identity(""), None, Path::new("run")).is_ok());
    assert!(older.admit(&identity("search.overlap = 1"), None, Path::new("run")).is_err());
}

/// If this fails because the search now breeds other children, raise `SEARCH_VERSION`.
#[test]
fn the_store_of_release_0_1_opens_and_replays() {
    // The encoded width of that run's data, on which the cost of a child depends.
    const INPUTS: usize = 32;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.sqlite");
    fs::write(&path, include_bytes!("../../tests/fixtures/run-0.1/run.sqlite")).unwrap();
    let store = Store::open(&path).unwrap();
    let (identity, records) = (store.identity().unwrap().unwrap(), store.records().unwrap());
    let status = include_str!("../../tests/fixtures/run-0.1/status.json");
    let best = serde_json::from_str::<crate::Status>(status).unwrap().best.unwrap();
    assert!(records.iter().any(|record| record.outcome == Outcome::Finished(best.scores)));
    assert!(store.model(best.individual).unwrap().is_some());

    assert_eq!(identity.search_version, SEARCH_VERSION, "add a fixture for the new version");
    let mut settings = identity.settings;
    settings.retain(|name, _| matches!(name, "seed" | "recipe" | "search"));
    let settings = Settings::from_layers([settings]).unwrap();
    assert_eq!(settings.recipe, Recipe::Robust);
    let mut search = Search::new(settings.seed, settings.search, INPUTS);
    records.into_iter().for_each(|record| search.tell(record).unwrap());
    assert_eq!(search.verdict(), Some(Verdict::Winner(best)));
}
