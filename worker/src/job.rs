//! Carries out one job with the detector's crate, which knows nothing of genes.

use std::sync::atomic::AtomicBool;

use dbso_common::job::{Job, Product};
use dbso_common::settings::TrialSettings;
use dbso_common::{Individual, Outcome};
use dbso_data::TrainingData;
use dbso_proto::Order;
use dbso_sdae::{Cancelled, TrainError, run_trial, train_model};

/// `progress` is told the share of a member's training that is done.
pub fn run(
    order: &Order,
    data: &TrainingData,
    settings: &TrialSettings,
    cancel: &AtomicBool,
    _progress: &dyn Fn(f64),
) -> Result<Product, Cancelled> {
    let individual = order.genome.individual;
    // Genes that are possible one by one may still be impossible together.
    let settings = match settings.with_genes(&order.genome.genes) {
        Ok(settings) => settings,
        Err(error) => return Ok(Product::failed(error.0)),
    };
    let made = match &order.job {
        Job::Trial { cutoff } => return trial(data, &settings, individual, *cutoff, cancel),
        Job::Rerun { round } => {
            return Ok(
                match run_trial(data, &settings.for_rerun(*round), individual, None, cancel)? {
                    Outcome::Finished(scores) => {
                        Product::Validated { scores, predictions: [].into() }
                    }
                    other => other.into(),
                },
            );
        }
        Job::Member { .. } => Err(TrainError::Failed("this detector has no members".into())),
        Job::Model { .. } => train_model(data, &settings, individual, cancel)
            .map(|model| Product::Model(model.to_bytes().into())),
    };
    match made {
        Ok(product) => Ok(product),
        Err(TrainError::Failed(reason)) => Ok(Product::failed(reason)),
        Err(TrainError::Cancelled) => Err(Cancelled),
    }
}

fn trial(
    data: &TrainingData,
    settings: &TrialSettings,
    individual: Individual,
    cutoff: Option<f64>,
    cancel: &AtomicBool,
) -> Result<Product, Cancelled> {
    let run = |settings: &TrialSettings| run_trial(data, settings, individual, None, cancel);
    let Some(cutoff) = cutoff else { return Ok(run(settings)?.into()) };
    let pilot = match run(&settings.for_pilot())? {
        Outcome::Finished(scores) => scores.fitness,
        failure => return Ok(failure.into()),
    };
    let outcome = if pilot < cutoff { Outcome::Stopped } else { run(settings)? };
    Ok(Product::Outcome { outcome, pilot: Some(pilot) })
}
