//! How long the phases after the search will take, and where a time limit must end it.

use std::fmt;

use dbso_common::job::Job;
use serde::{Deserialize, Serialize};

use super::{Phase, Run, finals};

/// Costs are rough, so a time limit allows for this many times the forecast.
const SAFETY: f64 = 1.3;
/// The share of a time limit that is kept for saving the model and scoring the test file.
const RESERVE: f64 = 0.05;
/// The most that the finals may take of the time which the final training leaves.
const FINALS_SHARE: f64 = 0.4;

/// What the cluster can do.
#[derive(Clone, Copy)]
pub struct Capacity {
    pub slots: usize,
    /// Seconds for a unit of cost.
    pub pace: f64,
}

/// Where a time limit ended the search: the settings that lead to the same model.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cut {
    pub max_trials: usize,
    pub finalists: usize,
}

impl fmt::Display for Cut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { max_trials, finalists } = self;
        write!(
            f,
            "the time limit ended the search after {max_trials} trials. To repeat this run, give \
             --set search.max_trials={max_trials} --set search.finalists={finalists} in its place"
        )
    }
}

/// The time until `slots` have done tasks of these lengths, longest first.
pub fn makespan(mut seconds: Vec<f64>, slots: usize) -> f64 {
    seconds.sort_by(|a, b| b.total_cmp(a));
    let mut loads = vec![0.0_f64; slots.clamp(1, seconds.len().max(1))];
    for length in seconds {
        *loads.iter_mut().min_by(|a, b| a.total_cmp(b)).expect("there is a slot") += length;
    }
    loads.into_iter().fold(0.0, f64::max)
}

impl Run {
    /// The seconds that the phases after the present one will take, if the leaders stay as they are.
    pub fn seconds_after_phase(&self, capacity: Capacity) -> f64 {
        let finals = self.finals_seconds(self.search.settings().finalists, capacity);
        let [members, model] = self.training_seconds(capacity);
        let phases = [(Phase::Finals, finals), (Phase::Members, members), (Phase::Model, model)];
        phases.iter().filter(|(phase, _)| *phase > self.phase).map(|(_, seconds)| seconds).sum()
    }

    /// Where to end the search if it must end now, `elapsed` seconds after the command's start.
    pub fn due_cut(&self, elapsed: f64, capacity: Capacity) -> Option<Cut> {
        let settings = self.search.settings();
        let limit = settings.time_limit.filter(|_| self.phase == Phase::Trials)?;
        let training: f64 = self.training_seconds(capacity).iter().sum();
        let available = (1.0 - RESERVE) * limit - SAFETY * training;
        let finals = |finalists| SAFETY * self.finals_seconds(finalists, capacity);
        let most_within = |seconds: f64| {
            (1..=settings.finalists).rev().find(|&count| finals(count) <= seconds).unwrap_or(0)
        };
        let planned = most_within(FINALS_SHARE * available);
        let is_due = elapsed + finals(planned) >= available;
        // A leader can come up so late that even the planned finals no longer fit.
        let finalists = most_within(SAFETY * (available - elapsed)).min(planned);
        let ends_anyway = self.search.is_over() && finals(settings.finalists) + elapsed > available;
        let cut = Cut { max_trials: self.search.unbroken(), finalists };
        ((is_due || ends_anyway) && self.search.finished().next().is_some()).then_some(cut)
    }

    fn finals_seconds(&self, finalists: usize, capacity: Capacity) -> f64 {
        let problem = &self.search.domain().problem;
        let reruns = finals::entrants(&self.search, finalists).flat_map(|(_, genome)| {
            let cost = problem.cost(genome, &Job::Rerun { round: 0 });
            vec![capacity.pace * cost as f64; self.search.settings().reruns]
        });
        makespan(reruns.collect(), capacity.slots)
    }

    /// Those of the members and of the model, for the costliest genome that may still win.
    fn training_seconds(&self, capacity: Capacity) -> [f64; 2] {
        let problem = &self.search.domain().problem;
        let winner = self.standings.as_ref().map(|known| std::slice::from_ref(&known.winner));
        let each = winner.unwrap_or(self.search.leaders()).iter().map(|leader| {
            let seconds = |job| capacity.pace * problem.cost(&leader.genome, &job) as f64;
            let count = problem.member_count(&leader.genome);
            let members = vec![seconds(Job::Member { index: 0 }); count];
            let model = seconds(Job::Model { members: vec![[].into(); count] });
            [makespan(members, capacity.slots), model]
        });
        each.max_by(|a, b| (a[0] + a[1]).total_cmp(&(b[0] + b[1]))).unwrap_or_default()
    }
}
