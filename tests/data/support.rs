//! Runs `dbso` in a folder of its own.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

pub struct Folder(TempDir);

/// What a finished command left.
pub struct Ended {
    pub code: Option<i32>,
    pub out: String,
    pub log: String,
}

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), content).unwrap();
    }

    /// `dbso` with `arguments`, split at spaces. One that starts with `@` names a public data file.
    pub fn command(&self, arguments: &str) -> Command {
        let word = |word: &str| word.strip_prefix('@').map_or(word.into(), public_file);
        let mut command = Command::new(env!("CARGO_BIN_EXE_dbso"));
        command.args(arguments.split(' ').map(word)).current_dir(&self.0);
        command
    }

    pub fn run(&self, arguments: &str) -> Ended {
        let output = self.command(arguments).output().unwrap();
        let [out, log] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ended { code: output.status.code(), out, log }
    }
}

impl Ended {
    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert_eq!(self.code, Some(0), "{}", self.log);
        self
    }

    #[track_caller]
    pub fn failed_naming(self, parts: &[&str]) {
        assert_eq!((self.code, self.out.as_str()), (Some(1), ""), "{}", self.log);
        assert!(parts.iter().all(|part| self.log.contains(part)), "{}", self.log);
    }

    /// The JSON values on standard output.
    pub fn json(&self) -> Vec<Value> {
        serde_json::Deserializer::from_str(&self.out).into_iter().map(Result::unwrap).collect()
    }
}

pub fn public_file(name: &str) -> PathBuf {
    let folder =
        std::env::var_os("DBSO_DATA").expect("DBSO_DATA must name the public data sets' folder");
    Path::new(&folder).join(name).canonicalize().unwrap_or_else(|error| panic!("{name}: {error}"))
}
