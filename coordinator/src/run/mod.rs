//! A whole run as ask and tell, without I/O: the search, the finals, the ensemble's members and
//! the final model.

mod finals;
mod forecast;
mod gain;

use dbso_common::job::{Job, Payload, Product};
use dbso_common::{Genome, Outcome};
use serde::{Deserialize, Serialize};

use self::finals::Finals;
pub use self::finals::Standings;
pub use self::forecast::{Capacity, Cut, makespan};
pub use self::gain::Gain;
use crate::search::{Domain, Search};
use crate::task::{Task, TaskId};

/// Each phase starts when all tasks of the one before have ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    #[default]
    Trials,
    Finals,
    Members,
    Model,
}

/// What a run ends with.
#[derive(Clone, Debug, PartialEq)]
pub struct Delivery {
    pub standings: Standings,
    pub members: Vec<Genome>,
    /// The size of the final model.
    pub weights: usize,
    pub model: Payload,
}

/// Why a run ends without a model.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum RunFailure {
    #[error("all {trials} trials failed, so the search stops. The first failed with: {reason}")]
    Trials { trials: usize, reason: String },
    #[error("the final training of {winner} failed: {reason}")]
    Model { winner: Genome, reason: String },
}

pub struct Run {
    pub search: Search,
    phase: Phase,
    finals: Option<Finals>,
    standings: Option<Standings>,
    /// Each member's genome, and its bytes once it is trained.
    members: Vec<(Genome, Option<Payload>)>,
    /// The tasks after the search that have not ended.
    open: usize,
    result: Option<Result<Delivery, RunFailure>>,
}

impl Run {
    pub fn new(search: Search) -> Self {
        let phase = Phase::Trials;
        Self {
            search,
            phase,
            finals: None,
            standings: None,
            members: vec![],
            open: 0,
            result: None,
        }
    }

    pub fn phase(&self) -> Phase {
        self.phase
    }

    /// Known once the finals are over.
    pub fn standings(&self) -> Option<&Standings> {
        self.standings.as_ref()
    }

    /// `None` while the run goes on.
    pub fn result(&self) -> Option<&Result<Delivery, RunFailure>> {
        self.result.as_ref()
    }

    /// The tasks that have become due since the last call.
    pub fn ask(&mut self) -> Vec<Task> {
        if !self.search.is_over() {
            return self.search.ask();
        }
        while self.open == 0 && self.result.is_none() {
            let tasks = self.next_phase();
            self.open = tasks.len();
            if !tasks.is_empty() {
                return tasks;
            }
        }
        Vec::new()
    }

    /// The same, but for those after the search whose answers are `stored` under their keys.
    pub fn unanswered<E>(
        &mut self,
        stored: impl Fn(&str, &Job) -> Result<Option<Product>, E>,
    ) -> Result<Vec<Task>, E> {
        let mut open = Vec::new();
        while open.is_empty() && self.result.is_none() {
            let tasks = self.ask();
            if self.phase == Phase::Trials || tasks.is_empty() {
                return Ok(tasks);
            }
            for task in tasks {
                match stored(&self.key(&task), &task.job)? {
                    Some(product) => self.tell(task.id, product),
                    None => open.push(task),
                }
            }
        }
        Ok(open)
    }

    /// Takes the answer to a task that came after the search. Those of trials go to the search.
    pub fn tell(&mut self, id: TaskId, product: Product) {
        self.open -= 1;
        match (id, product) {
            (TaskId::Rerun { finalist, round }, product) => {
                self.finals.as_mut().expect("the finals asked").tell(finalist, round, product);
            }
            (TaskId::Member(index), Product::Member(bytes)) => self.members[index].1 = Some(bytes),
            // The ensemble does without a member that fails.
            (TaskId::Member(_), _) => {}
            (TaskId::Model, Product::Model(model)) => self.result = Some(Ok(self.delivery(model))),
            (TaskId::Model, Product::Outcome { outcome: Outcome::Failed(reason), .. }) => {
                let winner = self.winner().clone();
                self.result = Some(Err(RunFailure::Model { winner, reason }));
            }
            (id, product) => unreachable!("{product:?} is no answer to {id:?}"),
        }
    }

    /// The name under which the answer to `task` is stored. Equal names mean equal answers.
    pub fn key(&self, task: &Task) -> String {
        if task.id != TaskId::Model {
            return task.to_string();
        }
        let members = self.members.iter().enumerate().filter(|(_, (_, bytes))| bytes.is_some());
        let members = members.map(|(index, (genome, _))| format!(", member {index} {genome}"));
        format!("model {}{}", task.genome, members.collect::<String>())
    }

    fn next_phase(&mut self) -> Vec<Task> {
        if let Some((trials, reason)) = self.search.all_failed() {
            self.result = Some(Err(RunFailure::Trials { trials, reason: reason.to_owned() }));
            return Vec::new();
        }
        let domain = self.search.domain();
        let Some(finals) = &self.finals else {
            self.phase = Phase::Finals;
            return self.finals.insert(Finals::new(&self.search)).tasks(domain);
        };
        if self.standings.is_none() {
            self.phase = Phase::Members;
            let winner = &self.standings.insert(finals.standings(domain)).winner.genome;
            let chosen = choose_members(domain, winner, finals);
            self.members = chosen.iter().map(|&genome| (genome.clone(), None)).collect();
            let member = |(index, genome)| {
                task(domain, TaskId::Member(index), genome, Job::Member { index })
            };
            return chosen.into_iter().enumerate().map(member).collect();
        }
        self.phase = Phase::Model;
        let members = self.members.iter().filter_map(|(_, bytes)| bytes.clone()).collect();
        vec![task(domain, TaskId::Model, self.winner(), Job::Model { members })]
    }

    fn winner(&self) -> &Genome {
        &self.standings.as_ref().expect("the finals are over").winner.genome
    }

    fn delivery(&self, model: Payload) -> Delivery {
        let trained = self.members.iter().filter(|(_, bytes)| bytes.is_some());
        let members: Vec<_> = trained.map(|(genome, _)| genome).collect();
        let problem = &self.search.domain().problem;
        let weights = match members[..] {
            [] => problem.weights(self.winner()),
            _ => problem.ensemble_weights(self.winner(), &members),
        };
        let standings = self.standings.clone().expect("the finals are over");
        Delivery { standings, members: members.into_iter().cloned().collect(), weights, model }
    }
}

/// The greedy choice among the finalists. Without one, or if it is too large, the winner has the
/// members that it would have by itself.
fn choose_members<'a>(domain: &Domain, winner: &'a Genome, finals: &'a Finals) -> Vec<&'a Genome> {
    let problem = &domain.problem;
    let most = problem.member_count(winner);
    let reruns = finals.predictions();
    let chosen = problem.choose_members(winner, &reruns, most);
    let members: Vec<_> = chosen.into_iter().map(|index| reruns[index].0).collect();
    let fits = |most| problem.ensemble_weights(winner, &members) <= most;
    let is_usable = !members.is_empty() && domain.max_weights.is_none_or(fits);
    if is_usable { members } else { vec![winner; most] }
}

fn task(domain: &Domain, id: TaskId, genome: &Genome, job: Job) -> Task {
    Task { id, stage: 0, genome: genome.clone(), cost: domain.problem.cost(genome, &job), job }
}
