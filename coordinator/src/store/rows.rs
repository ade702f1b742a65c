//! The store's tables, and how a result becomes a row.

use dbso_common::{Genome, Individual, Masking, Outcome, Scores};
use rusqlite::{Connection, Row, params};
use sha2::{Digest, Sha256};

use crate::task::{Record, TrialId};

/// Marks the file as a run store: "DBSO".
pub const APPLICATION_ID: i32 = 0x4442_534f;

/// Step `i` takes a store from format `i` to format `i + 1`. A released step never changes.
pub const MIGRATIONS: &[&str] = &[
    "
    CREATE TABLE notes (
        name     TEXT PRIMARY KEY,
        content  BLOB NOT NULL,
        checksum INTEGER NOT NULL
    ) STRICT;
    CREATE TABLE trials (
        trial    INTEGER PRIMARY KEY,
        layers   INTEGER NOT NULL,
        nodes    INTEGER NOT NULL,
        masking  REAL NOT NULL,
        ac_clean REAL,
        ac_noise REAL,
        fitness  REAL, -- null unless the trial finished
        failure  TEXT, -- null unless it failed; with neither, it was stopped
        worker   TEXT NOT NULL,
        seconds  REAL NOT NULL,
        checksum INTEGER NOT NULL
    ) STRICT;
",
    "
    ALTER TABLE trials ADD genes TEXT NOT NULL DEFAULT ''; -- a JSON object, or empty
    ALTER TABLE trials ADD pilot REAL; -- the pilot's fitness; null without a pilot
",
];

/// SQLite checks its own structure but not the values, where a flipped bit would change the search.
pub fn checksum(bytes: &[u8]) -> i64 {
    i64::from_le_bytes(Sha256::digest(bytes)[..8].try_into().expect("a hash has eight bytes"))
}

fn record_checksum(record: &Record) -> i64 {
    let individual = record.genome.individual;
    let whole = [record.trial.0, individual.layers(), individual.nodes()].map(|n| n as f64);
    let mut numbers = [&whole[..], &[individual.masking().ratio(), record.seconds]].concat();
    let mut bytes = record.worker.as_bytes().to_vec();
    match &record.outcome {
        Outcome::Finished(scores) => {
            numbers.extend([scores.ac_clean, scores.ac_noise, scores.fitness])
        }
        Outcome::Stopped => {}
        Outcome::Failed(reason) => bytes.extend([0].iter().chain(reason.as_bytes())),
    }
    // A row of format 1 has neither, and so keeps its checksum.
    bytes.extend(record.genome.genes_json().as_bytes());
    numbers.extend(record.pilot);
    // Adding zero turns -0 into 0, as SQLite does.
    bytes.extend(numbers.iter().flat_map(|number| (number + 0.0).to_le_bytes()));
    checksum(&bytes)
}

pub fn insert(connection: &Connection, record: &Record) -> rusqlite::Result<()> {
    let individual = record.genome.individual;
    let scores = record.outcome.scores();
    let failure = if let Outcome::Failed(reason) = &record.outcome { Some(reason) } else { None };
    let sql = "INSERT INTO trials VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
    connection.prepare_cached(sql)?.execute(params![
        record.trial.0 as u32,
        individual.layers() as u32,
        individual.nodes() as u32,
        individual.masking().ratio(),
        scores.map(|scores| scores.ac_clean),
        scores.map(|scores| scores.ac_noise),
        scores.map(|scores| scores.fitness),
        failure,
        &*record.worker,
        record.seconds,
        record_checksum(record),
        record.genome.genes_json(),
        record.pilot,
    ])?;
    Ok(())
}

/// The record in a row of `trials`, or None if the row is not as it was written.
pub fn read(row: &Row) -> Option<Record> {
    let whole = |name| row.get::<_, u32>(name).ok().map(|number| number as usize);
    let real = |name| row.get::<_, f64>(name).ok();
    let outcome = match (real("fitness"), row.get("failure").ok()?) {
        (Some(fitness), _) => {
            let ac_clean = real("ac_clean")?;
            let ac_noise = real("ac_noise")?;
            Outcome::Finished(Scores { ac_clean, ac_noise, fitness })
        }
        (None, Some(reason)) => Outcome::Failed(reason),
        (None, None) => Outcome::Stopped,
    };
    let masking = Masking::try_from(real("masking")?).ok()?;
    let individual = Individual::new(whole("layers")?, whole("nodes")?, masking).ok()?;
    let record = Record {
        trial: TrialId(whole("trial")?),
        genome: Genome::from_json(individual, &row.get::<_, String>("genes").ok()?).ok()?,
        outcome,
        pilot: row.get("pilot").ok()?,
        worker: row.get::<_, String>("worker").ok()?.into(),
        seconds: real("seconds")?,
    };
    (row.get("checksum") == Ok(record_checksum(&record))).then_some(record)
}
