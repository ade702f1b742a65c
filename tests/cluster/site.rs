//! A quick search: how its processes are started, and how its results are compared.

use std::fs;
use std::sync::LazyLock;

use crate::support::{Folder, Process};

/// A search of 18 short trials.
const QUICK: &str = "
    files.out = 'run'
    search = { population = 6, generations = 2, candidates = 4, finalists = 2, reruns = 2 }
    training = { pretrain_epochs = 1, finetune_epochs = 4, guard_epochs = 2, member_epochs = 2 }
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
    let site = Folder::for_search();
    site.search("--demo --slots 1").succeeds();
    site.results("run")
});

impl Folder {
    /// A folder with the quick search's settings, in which the run folder is `run`.
    pub fn for_search() -> Self {
        let folder = Self::new();
        folder.write("quick.toml", QUICK);
        folder
    }

    pub fn search(&self, options: &str) -> Process {
        self.start(&format!("search --config quick.toml {options}"))
    }

    /// A coordinator that is listening.
    pub fn coordinator(&self, options: &str) -> Process {
        let coordinator = self.start(&format!("coordinator --config quick.toml {options}"));
        coordinator.logs("live page");
        coordinator
    }

    pub fn worker(&self, name: &str) -> Process {
        self.spawn(self.command("worker --join run/join.toml --slots 1 --name").arg(name))
    }

    /// The rows of a run's `trials.csv`, split at commas.
    pub fn trials(&self, run: &str) -> Vec<Vec<String>> {
        let table = self.read(&format!("{run}/trials.csv"));
        table.lines().skip(1).map(|line| line.split(',').map(String::from).collect()).collect()
    }

    pub fn results(&self, run: &str) -> Results {
        let trials =
            self.trials(run).into_iter().map(|row| [&row[..9], &row[11..]].concat()).collect();
        Results { trials, model: fs::read(self.path(run).join("model.safetensors")).unwrap() }
    }

    #[track_caller]
    pub fn assert_results(&self, expected: &Results) {
        let found = self.results("run");
        assert_eq!(found.trials, expected.trials);
        assert!(found.model == expected.model, "the models differ");
    }
}
