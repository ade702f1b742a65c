//! The run store: one SQLite file that holds every result before it counts.

mod identity;
mod rows;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::time::Duration;

use dbso_common::Outcome;
use dbso_common::atomic_file::folder_of;
use dbso_common::job::{Job, Product};
use rusqlite::{Connection, ErrorCode, OptionalExtension, params};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use self::identity::Identity;
use self::rows::{APPLICATION_ID, MIGRATIONS};
use crate::Error;
use crate::run::Cut;
use crate::task::Record;

/// How long a commit waits for another program, such as a backup, to finish reading the store.
const READER_PATIENCE: Duration = Duration::from_secs(60);

/// The ports of the last start, which the next one tries to keep.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Ports {
    pub workers: u16,
    pub dashboard: u16,
}

/// Where a time limit of this many seconds ended the search.
#[derive(Serialize, Deserialize)]
struct LimitedRun {
    time_limit: f64,
    cut: Cut,
}

pub struct Store {
    path: PathBuf,
    connection: Connection,
}

impl Store {
    /// Opens or creates a store and checks it. Until [`Self::adopt`], the file stays as it is.
    pub fn open(path: &Path) -> Result<Self, Error> {
        // With `./` in front, a folder named `file:…` is not taken for a URI.
        let connection = Connection::open(Path::new(".").join(path));
        let connection = connection.map_err(|error| Error::Store(path.into(), error))?;
        let store = Self { path: path.into(), connection };
        store.check(store.connection.busy_timeout(READER_PATIENCE))?;
        // A rollback journal, unlike a write-ahead log, works on NFS and leaves all in one file.
        store.run("PRAGMA journal_mode = PERSIST; PRAGMA synchronous = FULL; BEGIN")?;
        let verdict: String = store.value("PRAGMA integrity_check(1)")?;
        if verdict != "ok" {
            return Err(store.damaged(verdict.replace('\n', " ")));
        }
        let format = store.value::<u32>("PRAGMA user_version")? as usize;
        let empty = store.value::<u32>("SELECT count(*) FROM sqlite_schema")? == 0;
        if !empty && store.value::<i32>("PRAGMA application_id")? != APPLICATION_ID {
            return Err(store.damaged("it is not a run store"));
        }
        let newer =
            || Error::OtherVersion(folder_of(path).into(), format!("store format {format}"));
        for (step, reached) in MIGRATIONS.get(format..).ok_or_else(newer)?.iter().zip(format + 1..)
        {
            store.run(&format!(
                "{step}; PRAGMA user_version = {reached}; PRAGMA application_id = {APPLICATION_ID}"
            ))?;
        }
        if !empty && store.identity()?.is_none() {
            return Err(store.damaged("its settings are missing"));
        }
        Ok(store)
    }

    /// None for a new store.
    pub fn identity(&self) -> Result<Option<Identity>, Error> {
        self.json_note("identity")
    }

    pub fn ports(&self) -> Result<Ports, Error> {
        Ok(self.json_note("ports")?.unwrap_or_default())
    }

    /// Every result, in trial order.
    pub fn records(&self) -> Result<Vec<Record>, Error> {
        let read = || -> rusqlite::Result<Option<Vec<Record>>> {
            let mut query = self.connection.prepare("SELECT * FROM trials ORDER BY trial")?;
            query.query_map([], |row| Ok(rows::read(row)))?.collect()
        };
        self.check(read())?.ok_or_else(|| self.damaged("a trial does not match its checksum"))
    }

    /// The answer to a `job` after the search, if one is stored under `key`.
    pub fn product(&self, key: &str, job: &Job) -> Result<Option<Product>, Error> {
        let outcome: Option<Outcome> = self.json_note(&format!("outcome of {key}"))?;
        Ok(match (job, outcome, self.note(key)?.map(Into::into)) {
            (_, Some(failure @ Outcome::Failed(_)), _) => Some(failure.into()),
            (Job::Rerun { .. }, Some(Outcome::Finished(scores)), Some(predictions)) => {
                Some(Product::Validated { scores, predictions })
            }
            (Job::Member { .. }, _, bytes) => bytes.map(Product::Member),
            (Job::Model { .. }, _, bytes) => bytes.map(Product::Model),
            _ => None,
        })
    }

    /// Whether these bytes are a model that this run has made.
    pub fn made_model(&self, bytes: &[u8]) -> Result<bool, Error> {
        let sql = "SELECT count(*) > 0 FROM notes WHERE name LIKE 'model %' AND checksum = ?";
        self.check(self.connection.query_row(sql, [rows::checksum(bytes)], |row| row.get(0)))
    }

    /// Where this very `time_limit` ended the search, if it did.
    pub fn cut(&self, time_limit: Option<f64>) -> Result<Option<Cut>, Error> {
        let stored: Option<LimitedRun> = self.json_note("cut")?;
        Ok(stored.filter(|run| Some(run.time_limit) == time_limit).map(|run| run.cut))
    }

    /// Makes the store this run's, and keeps what [`Self::open`] migrated.
    pub fn adopt(&self, identity: &Identity, ports: Ports) -> Result<(), Error> {
        self.put_json("identity", identity)?;
        self.put_json("ports", &ports)?;
        self.run("COMMIT")
    }

    /// Returns once all `records` are on the disk. They share one commit.
    pub fn put_records(&self, records: &[Record]) -> Result<(), Error> {
        let transaction = self.check(self.connection.unchecked_transaction())?;
        self.check(records.iter().try_for_each(|record| rows::insert(&transaction, record)))?;
        self.check(transaction.commit())
    }

    /// Keeps the answer to a job after the search.
    pub fn put_product(&self, key: &str, product: &Product) -> Result<(), Error> {
        let (outcome, payload) = match product {
            Product::Outcome { outcome, .. } => (Some(outcome.clone()), None),
            Product::Validated { scores, predictions } => {
                (Some(Outcome::Finished(*scores)), Some(predictions))
            }
            Product::Member(bytes) | Product::Model(bytes) => (None, Some(bytes)),
        };
        let transaction = self.check(self.connection.unchecked_transaction())?;
        outcome.iter().try_for_each(|ended| self.put_json(&format!("outcome of {key}"), ended))?;
        payload.iter().try_for_each(|bytes| self.put_note(key, bytes))?;
        self.check(transaction.commit())
    }

    pub fn put_cut(&self, time_limit: f64, cut: Cut) -> Result<(), Error> {
        self.put_json("cut", &LimitedRun { time_limit, cut })
    }

    pub fn damaged(&self, why: impl ToString) -> Error {
        Error::Damaged(self.path.clone(), why.to_string())
    }

    fn note(&self, name: &str) -> Result<Option<Vec<u8>>, Error> {
        let sql = "SELECT content, checksum FROM notes WHERE name = ?";
        let found = self.connection.query_row(sql, [name], |row| <(Vec<u8>, i64)>::try_from(row));
        match self.check(found.optional())? {
            Some((content, checksum)) if rows::checksum(&content) != checksum => {
                Err(self.damaged(format!("its {name} does not match its checksum")))
            }
            found => Ok(found.map(|(content, _)| content)),
        }
    }

    fn json_note<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, Error> {
        let parsed = self.note(name)?.map(|content| serde_json::from_slice(&content));
        parsed.transpose().map_err(|error| self.damaged(error))
    }

    fn put_note(&self, name: &str, content: &[u8]) -> Result<(), Error> {
        let row = params![name, content, rows::checksum(content)];
        self.check(self.connection.execute("REPLACE INTO notes VALUES (?, ?, ?)", row)).map(drop)
    }

    fn put_json(&self, name: &str, content: &impl Serialize) -> Result<(), Error> {
        self.put_note(name, &serde_json::to_vec(content).expect("a note fits in JSON"))
    }

    fn run(&self, sql: &str) -> Result<(), Error> {
        self.check(self.connection.execute_batch(sql))
    }

    fn value<T: rusqlite::types::FromSql>(&self, sql: &str) -> Result<T, Error> {
        self.check(self.connection.query_row(sql, [], |row| row.get(0)))
    }

    fn check<T>(&self, result: rusqlite::Result<T>) -> Result<T, Error> {
        result.map_err(|error| match error.sqlite_error_code() {
            // The SQL is fixed, so when SQLite cannot make sense of it the tables are at fault.
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown)
            | None => self.damaged(error),
            Some(_) => Error::Store(self.path.clone(), error),
        })
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        // A store that was never adopted is still in the transaction that opened it.
        let _ = self.run("ROLLBACK");
        // This removes the spent journal. One that stays behind does no harm.
        let _ = self.run("PRAGMA journal_mode = DELETE");
    }
}
