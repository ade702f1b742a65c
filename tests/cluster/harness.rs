//! Starts `dbso` processes in a folder of their own, follows their logs and reads their results.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

/// Generous, since it only ends a test that has already failed.
pub const DEADLINE: Duration = Duration::from_secs(120);
/// A search of 18 short trials.
const QUICK: &str = "
    files.out = 'run'
    search = { population = 6, generations = 2, candidates = 4 }
    training = { pretrain_epochs = 1, finetune_epochs = 4 }
";
pub const TRIALS: usize = 18;

/// What must never depend on workers or faults.
#[derive(PartialEq)]
pub struct Results {
    /// The rows of `trials.csv` without their worker and seconds.
    trials: Vec<Vec<String>>,
    model: Vec<u8>,
}

/// The quick search on the demo data, on one slot and undisturbed.
pub static BASELINE: LazyLock<Results> = LazyLock::new(|| {
    let site = Site::new();
    site.search("--demo --slots 1").succeeds();
    site.results("run")
});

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

/// A working directory, in which the run folder is `run`.
pub struct Site {
    folder: TempDir,
    processes: AtomicUsize,
}

impl Site {
    pub fn new() -> Self {
        let site = Self { folder: tempfile::tempdir().unwrap(), processes: AtomicUsize::new(0) };
        site.write("quick.toml", QUICK);
        site
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// `dbso` with `arguments`, split at spaces, and run by the program and arguments in `wrapper`.
    pub fn command(&self, wrapper: &str, arguments: &str) -> Command {
        let program = [env!("CARGO_BIN_EXE_dbso")];
        let mut words =
            wrapper.split_whitespace().chain(program).chain(arguments.split_whitespace());
        let mut command = Command::new(words.next().unwrap());
        command.args(words);
        command
    }

    pub fn spawn(&self, command: &mut Command) -> Process {
        let number = self.processes.fetch_add(1, Ordering::Relaxed);
        let [stdout, stderr] = ["out", "log"].map(|kind| self.path(&format!("{number}.{kind}")));
        command.stdout(File::create(&stdout).unwrap()).stderr(File::create(&stderr).unwrap());
        let child = command.current_dir(&self.folder).spawn();
        Process {
            child: child.unwrap_or_else(|error| panic!("{command:?}: {error}")),
            stdout,
            stderr,
        }
    }

    pub fn dbso(&self, arguments: &str) -> Process {
        self.spawn(&mut self.command("", arguments))
    }

    pub fn search(&self, options: &str) -> Process {
        self.dbso(&format!("search --config quick.toml {options}"))
    }

    /// A coordinator that is listening.
    pub fn coordinator(&self, options: &str) -> Process {
        let coordinator = self.dbso(&format!("coordinator --config quick.toml {options}"));
        coordinator.logs("live page");
        coordinator
    }

    pub fn worker(&self, name: &str) -> Process {
        self.spawn(self.command("", "worker --join run/join.toml --slots 1 --name").arg(name))
    }

    /// The rows of a run's `trials.csv`, split at commas.
    pub fn trials(&self, run: &str) -> Vec<Vec<String>> {
        let table = self.read(&format!("{run}/trials.csv"));
        table.lines().skip(1).map(|line| line.split(',').map(String::from).collect()).collect()
    }

    pub fn results(&self, run: &str) -> Results {
        let trials = self.trials(run).into_iter().map(|row| row[..9].to_vec()).collect();
        Results { trials, model: fs::read(self.path(run).join("model.safetensors")).unwrap() }
    }

    #[track_caller]
    pub fn assert_results(&self, expected: &Results) {
        let found = self.results("run");
        assert_eq!(found.trials, expected.trials);
        assert!(found.model == expected.model, "the models differ");
    }
}

/// A running `dbso`, which is killed when this is dropped.
pub struct Process {
    child: Child,
    stdout: PathBuf,
    stderr: PathBuf,
}

impl Process {
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.stderr).unwrap()).into()
    }

    pub fn output(&self) -> String {
        fs::read_to_string(&self.stdout).unwrap()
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
    pub fn succeeds(mut self) -> Self {
        assert_eq!(self.code(), Some(0), "{}", self.log());
        self
    }

    /// Waits for it to fail with an error that contains `text`.
    #[track_caller]
    pub fn fails(mut self, text: &str) -> Self {
        let (code, log) = (self.code(), self.log());
        let error = log.rsplit_once("error: ").unwrap_or_default().1;
        assert!(
            code == Some(1) && error.contains(text),
            "no {text:?} with exit {code:?} in:\n{log}"
        );
        self
    }

    #[track_caller]
    fn code(&mut self) -> Option<i32> {
        let log = || format!("the end of:\n{}", fs::read_to_string(&self.stderr).unwrap());
        eventually(log, || self.child.try_wait().unwrap()).code()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}
