//! What a run must know about training, which it never does itself.

use std::sync::Arc;

use dbso_common::Genome;
use dbso_common::job::{Job, Payload};
use dbso_common::settings::TrialSettings;
use dbso_data::TrainingData;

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

    /// Which of these `predictions` do best together, with repeats, and at most `most`.
    fn choose_members(&self, winner: &Genome, predictions: &[Payload], most: usize) -> Vec<usize>;
}

/// The detector on one run's data.
pub struct Detection {
    pub data: Arc<TrainingData>,
    pub settings: TrialSettings,
}

impl Detection {
    /// Genes that are impossible together fail their trial, so any estimate does for them.
    fn settings(&self, genome: &Genome) -> TrialSettings {
        self.settings.with_genes(&genome.genes).unwrap_or_else(|_| self.settings.clone())
    }
}

impl Problem for Detection {
    fn weights(&self, genome: &Genome) -> usize {
        genome.individual.weights(self.data.encoder.layout().inputs())
    }

    fn cost(&self, genome: &Genome, job: &Job) -> usize {
        let training = self.settings(genome).training;
        let pass = self.weights(genome) + 12 * self.data.encoder.layout().inputs();
        let longer = if matches!(job, Job::Model { .. }) { training.refit.max(1.0) } else { 1.0 };
        let epochs = training.pretrain_epochs() as f64 + longer * training.finetune_epochs() as f64;
        pass * epochs as usize
    }

    fn member_count(&self, _: &Genome) -> usize {
        0
    }

    fn ensemble_weights(&self, winner: &Genome, _: &[&Genome]) -> usize {
        self.weights(winner)
    }

    fn choose_members(&self, _: &Genome, _: &[Payload], _: usize) -> Vec<usize> {
        Vec::new()
    }
}
