//! A process that a test has started, and what it leaves.

use std::fs::{self, File};
use std::io::PipeWriter;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::Value;

/// Generous, since it only ends a test that has already failed.
pub const DEADLINE: Duration = Duration::from_secs(120);

/// Polls until `found` gives something.
#[track_caller]
pub fn eventually<T>(what: impl Fn() -> String, mut found: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(value) = found() {
            return value;
        }
        assert!(started.elapsed() < DEADLINE, "timed out waiting for {}", what());
        sleep(Duration::from_millis(5));
    }
}

/// A running `dbso`, which is killed when this is dropped.
pub struct Process {
    child: Child,
    stdout: PathBuf,
    stderr: PathBuf,
}

impl Process {
    pub(super) fn spawn(
        command: &mut Command,
        stdout: PathBuf,
        stderr: PathBuf,
        pipe: Option<PipeWriter>,
    ) -> Self {
        command.stdout(File::create(&stdout).unwrap()).stderr(File::create(&stderr).unwrap());
        if let Some(pipe) = pipe {
            command.stdout(pipe);
        }
        let child = command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        Self { child, stdout, stderr }
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.stderr).unwrap()).into()
    }

    pub fn out(&self) -> String {
        fs::read_to_string(&self.stdout).unwrap()
    }

    /// Waits until the output has `text`.
    #[track_caller]
    pub fn prints(&self, text: &str) {
        eventually(|| format!("{text:?}, after:\n{}", self.log()), || self.out().find(text));
    }

    /// Waits until the log has `text`.
    #[track_caller]
    pub fn logs(&self, text: &str) {
        self.logs_times(text, 1);
    }

    #[track_caller]
    pub fn logs_times(&self, text: &str, times: usize) {
        let found = || (self.log().matches(text).count() >= times).then_some(());
        eventually(|| format!("{text:?} in:\n{}", self.log()), found);
    }

    pub fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    pub fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }

    /// Whether it succeeded, if it has ended.
    pub fn ended(&mut self) -> Option<bool> {
        self.child.try_wait().unwrap().map(|status| status.success())
    }

    #[track_caller]
    pub fn succeeds(self) -> Ended {
        self.wait().succeeded()
    }

    /// Waits for it to fail with an error that contains `text`.
    #[track_caller]
    pub fn fails(self, text: &str) -> Ended {
        let ended = self.wait();
        let Ended { code, log, .. } = &ended;
        let error = log.rsplit_once("error: ").unwrap_or_default().1;
        assert!(
            *code == Some(1) && error.contains(text),
            "no {text:?} with exit {code:?} in:\n{log}"
        );
        ended
    }

    #[track_caller]
    pub fn wait(mut self) -> Ended {
        let log = || format!("the end of:\n{}", fs::read_to_string(&self.stderr).unwrap());
        let code = eventually(log, || self.child.try_wait().unwrap()).code();
        Ended { code, out: self.out(), log: self.log() }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

/// What a finished command left.
pub struct Ended {
    pub code: Option<i32>,
    pub out: String,
    pub log: String,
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

    #[track_caller]
    pub fn logged(&self, text: &str) {
        assert!(self.log.contains(text), "no {text:?} in:\n{}", self.log);
    }

    /// The JSON values on standard output.
    pub fn json(&self) -> Vec<Value> {
        serde_json::Deserializer::from_str(&self.out).into_iter().map(Result::unwrap).collect()
    }
}
