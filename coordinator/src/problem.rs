//! What a run must know about training, which it never does itself.

use std::sync::Arc;

use dbso_common::Genome;
use dbso_common::job::{Job, Payload};
use dbso_common::settings::TrialSettings;
use dbso_data::TrainingData;
use dbso_training::{Estimate, Estimates, Predictions, choose_members};

/// Every answer must be the same on every machine, since each can steer the search.
pub trait Problem: Send + Sync {
    /// The size of the final model that `genome` makes by itself.
    fn weights(&self, genome: &Genome) -> usize;

    /// A number that is roughly proportional to the time of a job.
    fn cost(&self, genome: &Genome, job: &Job) -> usize;

    /// How many members the final model of `genome` has; 0 if it is trained as one job.
    fn member_count(&self, genome: &Genome) -> usize;

    /// The size of the final model of `winner` with these `members`.
    fn ensemble_weights(&self, winner: &Genome, members: &[&Genome]) -> usize;

    /// Which of these `reruns` predict best together, with repeats, and at most `most`.
    fn choose_members(
        &self,
        winner: &Genome,
        reruns: &[(&Genome, Payload)],
        most: usize,
    ) -> Vec<usize>;
}

/// The detector on one run's data.
pub struct Detection {
    data: Arc<TrainingData>,
    settings: TrialSettings,
    estimates: Estimates,
}

impl Detection {
    pub fn new(data: Arc<TrainingData>, settings: TrialSettings) -> Self {
        Self { estimates: Estimates::new(&data, &settings), data, settings }
    }

    /// Genes that are impossible together fail their trial, so any estimate does for them.
    fn settings(&self, genome: &Genome) -> TrialSettings {
        self.settings.with_genes(&genome.genes).unwrap_or_else(|_| self.settings.clone())
    }

    fn estimate<T>(&self, genome: &Genome, read: impl FnOnce(Estimate) -> T) -> T {
        read(self.estimates.of(&self.data, &self.settings(genome), genome.individual))
    }
}

impl Problem for Detection {
    fn weights(&self, genome: &Genome) -> usize {
        self.estimate(genome, |estimate| estimate.weights())
    }

    fn cost(&self, genome: &Genome, job: &Job) -> usize {
        let settings = self.settings(genome);
        let estimate = self.estimates.of(&self.data, &settings, genome.individual);
        let work = match job {
            Job::Trial { cutoff: Some(_) } => {
                let pilot = settings.for_pilot();
                self.estimates.of(&self.data, &pilot, genome.individual).trial_work()
                    + estimate.trial_work()
            }
            Job::Trial { cutoff: None } | Job::Rerun { .. } => estimate.trial_work(),
            Job::Member { .. } => estimate.member_work(),
            Job::Model { members } if members.is_empty() => {
                estimate.model_work() + estimate.members() as f64 * estimate.member_work()
            }
            Job::Model { .. } => estimate.model_work(),
        };
        work as usize
    }

    fn member_count(&self, genome: &Genome) -> usize {
        self.estimate(genome, |estimate| estimate.members())
    }

    fn ensemble_weights(&self, winner: &Genome, members: &[&Genome]) -> usize {
        let size = |genome| self.estimate(genome, |estimate| estimate.member_weights());
        let without = self.weights(winner) - self.member_count(winner) * size(winner);
        without + members.iter().map(|member| size(member)).sum::<usize>()
    }

    fn choose_members(
        &self,
        winner: &Genome,
        reruns: &[(&Genome, Payload)],
        most: usize,
    ) -> Vec<usize> {
        let settings = self.settings(winner);
        // Members must tell the same classes apart, and one without predictions is never chosen.
        let predictions = |(genome, bytes): &(&Genome, Payload)| {
            let is_alike =
                self.settings(genome).training.attack_types == settings.training.attack_types;
            Predictions::from_bytes(bytes).filter(|_| is_alike).unwrap_or_default()
        };
        let candidates: Vec<_> = reruns.iter().map(predictions).collect();
        choose_members(&self.data, &settings, &candidates, most)
    }
}
