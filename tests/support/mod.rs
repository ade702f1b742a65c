//! Runs `dbso` in a folder of its own.

mod process;

use std::io::{PipeReader, PipeWriter, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::Value;
use tempfile::TempDir;

pub use self::process::{DEADLINE, Ended, Process, eventually};

pub struct Folder(TempDir);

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

    pub fn append(&self, name: &str, text: &str) {
        let file = std::fs::File::options().append(true).create(true).open(self.path(name));
        file.unwrap().write_all(text.as_bytes()).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// `dbso` with `arguments`, split at spaces. One that starts with `@` names a public data file.
    pub fn command(&self, arguments: &str) -> Command {
        self.wrapped("", arguments)
    }

    /// The same, run by the program and arguments in `wrapper`.
    pub fn wrapped(&self, wrapper: &str, arguments: &str) -> Command {
        let program = [env!("CARGO_BIN_EXE_dbso")];
        let words = wrapper.split_whitespace().chain(program).chain(arguments.split_whitespace());
        let mut words = words.map(|word| word.strip_prefix('@').map_or(word.into(), public_file));
        let mut command = Command::new(words.next().unwrap());
        command.args(words).current_dir(&self.0);
        command
    }

    /// Starts any program here, with its output going to files.
    pub fn spawn(&self, command: &mut Command) -> Process {
        self.spawn_into(command, None)
    }

    fn spawn_into(&self, command: &mut Command, pipe: Option<PipeWriter>) -> Process {
        static STARTED: AtomicUsize = AtomicUsize::new(0);
        let number = STARTED.fetch_add(1, Ordering::Relaxed);
        let [stdout, stderr] = ["out", "log"].map(|kind| self.path(&format!("{number}.{kind}")));
        Process::spawn(command.current_dir(&self.0), stdout, stderr, pipe)
    }

    /// Starts `dbso`, and does not wait for it.
    pub fn start(&self, arguments: &str) -> Process {
        self.spawn(&mut self.command(arguments))
    }

    /// The same with its output going to a pipe, which fills up unless it is read.
    pub fn start_piped(&self, arguments: &str) -> (Process, PipeReader) {
        let (reader, writer) = std::io::pipe().unwrap();
        (self.spawn_into(&mut self.command(arguments), Some(writer)), reader)
    }

    pub fn run(&self, arguments: &str) -> Ended {
        let output = self.command(arguments).output().unwrap();
        let [out, log] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ended { code: output.status.code(), out, log }
    }
}

pub fn public_file(name: &str) -> PathBuf {
    let folder =
        std::env::var_os("DBSO_DATA").expect("DBSO_DATA must name the public data sets' folder");
    Path::new(&folder).join(name).canonicalize().unwrap_or_else(|error| panic!("{name}: {error}"))
}
