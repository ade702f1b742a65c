//! The store keeps what it is given, notices damage, and opens the stores of earlier releases.

use std::fs;

use dbso_common::{Genome, Individual, Scores, Settings};
use tempfile::TempDir;

use super::*;
use crate::task::TrialId;

fn identity(change: &str) -> Identity {
    let layers = ["search.generations = 5", change].map(|layer| layer.parse().unwrap());
    let settings = Settings::from_layers(layers).unwrap();
    Identity {
        release: "0.1.0".into(),
        search_version: 1,
        arithmetic: "1/abc".into(),
        data_sha256: "00".into(),
        settings: Identity::settings_of(&settings).unwrap(),
    }
}

const GENES: [&str; 2] = ["", r#"{"training.batch":64,"training.rate":0.003}"#];

/// Keys, jobs and their answers.
fn products() -> [(&'static str, Job, Product); 4] {
    let scores = Scores::new(0.1, 0.7, 0.5);
    [
        (
            "rerun 0",
            Job::Rerun { round: 0 },
            Product::Validated { scores, predictions: [1].into() },
        ),
        ("member 0", Job::Member { index: 0 }, Product::Member([2].into())),
        ("member 1", Job::Member { index: 1 }, Product::failed("NaN")),
        ("model x", Job::Model { members: vec![] }, Product::Model([3].into())),
    ]
}

fn records() -> Vec<Record> {
    let finished = [(0.1 + 0.2, 1.0 / 3.0), (-0.0, 1.0)].map(|(a, b)| Scores::new(a, b, 0.5));
    let others = [Outcome::Stopped, Outcome::Failed("it's NaN".into()), Outcome::Failed("".into())];
    let record = |(number, outcome)| Record {
        trial: TrialId(number),
        genome: Genome::from_json(Individual::PAPER, GENES[number % 2]).unwrap(),
        pilot: (number < 3).then_some(0.1),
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
    products().iter().for_each(|(key, _, product)| store.put_product(key, product).unwrap());
    (folder, path)
}

type Contents = (Option<Identity>, Vec<Record>, Vec<Option<Product>>);

fn contents(path: &Path) -> Result<Contents, Error> {
    let store = Store::open(path)?;
    let products = products().map(|(key, job, _)| store.product(key, &job));
    Ok((store.identity()?, store.records()?, products.into_iter().collect::<Result<_, _>>()?))
}

#[test]
fn everything_reads_back_exactly_from_one_file() {
    let (folder, path) = filled();
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    let products = products().map(|(_, _, product)| Some(product)).into();
    assert_eq!(contents(&path).unwrap(), (Some(identity("")), records(), products));
}

#[test]
fn a_flipped_bit_is_reported_or_harmless_and_the_file_stays_as_it_is() {
    let (_folder, path) = filled();
    let sound = fs::read(&path).unwrap();
    let expected = contents(&path).unwrap();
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
    for change in [
        "",
        "search.generations = 50",
        "search.generations = 3",
        "cluster.slots = 9",
        "search.time_limit = 9",
    ] {
        assert_eq!(admit(&identity(change)), Ok(()));
    }
    for (now, message) in [
        (identity("search.generations = 2"), "search.generations is 2, but the run has reached 3"),
        (identity("seed = 4\nsearch.overlap = 1"), "search.overlap was 0 and is now 1; seed was 0"),
        (identity("search.space.nodes = 8"), "search.space.nodes was"),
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

#[test]
fn the_store_of_release_0_1_migrates_whole_and_takes_new_rows() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.sqlite");
    let released = include_bytes!("../../tests/fixtures/run-0.1/run.sqlite");
    fs::write(&path, released).unwrap();
    let status = include_str!("../../tests/fixtures/run-0.1/status.json");
    let best = serde_json::from_str::<crate::Status>(status).unwrap().best.unwrap();
    let read = |store: &Store| {
        let job = Job::Model { members: Vec::new() };
        let model = store.product(&format!("model {}", best.genome), &job).unwrap();
        let Some(Product::Model(model)) = model else { panic!("the model is lost") };
        assert!(dbso_sdae::Model::from_bytes(&model).is_ok() && store.made_model(&model).unwrap());
        (store.identity().unwrap().unwrap(), store.records().unwrap())
    };
    let (identity, mut old) = read(&Store::open(&path).unwrap());
    assert!(fs::read(&path).unwrap() == released, "reading changed the file");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    let count = "SELECT count(*) FROM trials";
    let rows: u32 = Connection::open(&path).unwrap().query_row(count, [], |r| r.get(0)).unwrap();
    assert_eq!(old.len(), rows as usize);
    assert!(old.iter().any(|record| record.outcome == Outcome::Finished(best.scores)));

    let store = Store::open(&path).unwrap();
    store.adopt(&identity, Ports::default()).unwrap();
    old.push(Record { trial: TrialId(24), ..records().remove(1) });
    store.put_records(&old[old.len() - 1..]).unwrap();
    drop(store);
    assert_eq!(read(&Store::open(&path).unwrap()), (identity, old));
}
