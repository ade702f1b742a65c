//! Carries out one job with the detector's crate, which knows nothing of genes.

use std::sync::atomic::AtomicBool;

use dbso_common::job::{Job, Payload, Product};
use dbso_common::settings::TrialSettings;
use dbso_common::{Individual, Outcome};
use dbso_data::TrainingData;
use dbso_proto::Order;
use dbso_training::{
    Cancelled, Member, Threads, TrainError, assemble, run_trial, train_member, train_model,
    validate,
};

/// `progress` is told the share of a member's training that is done.
pub fn run(
    order: &Order,
    data: &TrainingData,
    settings: &TrialSettings,
    cancel: &AtomicBool,
    progress: &dyn Fn(f64),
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
            validate(data, &settings.for_rerun(*round), individual, cancel).map(|(scores, odds)| {
                Product::Validated { scores, predictions: odds.to_bytes().into() }
            })
        }
        Job::Member { index } => {
            train_member(data, &settings, individual, *index, cancel, progress)
                .map(|member| Product::Member(member.to_bytes().into()))
        }
        Job::Model { members } => model(data, &settings, individual, members, cancel),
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
    let run = |settings: &TrialSettings| run_trial(data, settings, individual, cancel);
    let Some(cutoff) = cutoff else { return Ok(run(settings)?.into()) };
    let pilot = match run(&settings.for_pilot())? {
        Outcome::Finished(scores) => scores.fitness,
        failure => return Ok(failure.into()),
    };
    let outcome = if pilot < cutoff { Outcome::Stopped } else { run(settings)? };
    Ok(Product::Outcome { outcome, pilot: Some(pilot) })
}

fn model(
    data: &TrainingData,
    settings: &TrialSettings,
    individual: Individual,
    members: &[Payload],
    cancel: &AtomicBool,
) -> Result<Product, TrainError> {
    let model = if members.is_empty() {
        train_model(data, settings, individual, cancel, Threads::One)?
    } else {
        let members = members.iter().map(|bytes| Member::from_bytes(bytes));
        let members: Result<_, _> = members.collect();
        let members = members.map_err(|error| TrainError::Failed(error.to_string()))?;
        assemble(data, settings, individual, members, cancel)?
    };
    Ok(Product::Model(model.to_bytes().into()))
}
