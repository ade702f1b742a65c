//! Trials on the demo flows.

use std::sync::atomic::AtomicBool;

use dbso::tables::prepare;
use dbso_common::settings::TrialSettings;
use dbso_common::{Individual, Outcome, Settings};
use dbso_data::TrainingData;
use dbso_training::{Cancelled, Threads, run_trial, train, train_model};

fn demo(changes: &str) -> (TrainingData, TrialSettings) {
    let quick = "files.demo = true\ntraining = { pretrain_epochs = 2, finetune_epochs = 16, member_epochs = 8 }";
    let settings =
        Settings::from_layers([quick, changes].map(|toml| toml.parse().unwrap())).unwrap();
    let prepared = prepare(&settings).unwrap();
    (prepared.data, prepared.settings.for_trials())
}

fn individual() -> Individual {
    "2,20,0.1".parse().unwrap()
}

fn outcome((data, settings): &(TrainingData, TrialSettings)) -> Outcome {
    run_trial(data, settings, individual(), &AtomicBool::new(false)).unwrap()
}

#[test]
fn fitness_weighs_the_two_accuracies_by_alpha() {
    let scores = outcome(&demo("recipe = 'paper'\nfitness.alpha = 0.25")).scores().unwrap();
    assert!(scores.ac_clean > 0.9 && scores.ac_noise < scores.ac_clean, "{scores:?}");
    assert_eq!(scores.fitness, 0.25 * scores.ac_noise + 0.75 * scores.ac_clean);
}

#[test]
fn the_seed_decides_the_result() {
    assert_eq!(outcome(&demo("seed = 1")), outcome(&demo("seed = 1")));
    assert_ne!(outcome(&demo("seed = 1")), outcome(&demo("seed = 2")));
}

#[test]
fn train_gives_the_scores_and_the_model_that_a_search_would() {
    for recipe in ["recipe = 'paper'", "training.refit = 2.0"] {
        let demo = demo(recipe);
        let trained = train(&demo.0, &demo.1, individual()).unwrap();
        assert_eq!(Outcome::Finished(trained.scores), outcome(&demo));
        let model =
            train_model(&demo.0, &demo.1, individual(), &AtomicBool::new(false), Threads::One)
                .unwrap();
        assert!(trained.model.to_bytes() == model.to_bytes());
    }
}

#[test]
fn a_cancelled_trial_has_no_outcome() {
    let (data, settings) = demo("");
    assert_eq!(run_trial(&data, &settings, individual(), &AtomicBool::new(true)), Err(Cancelled));
}

#[test]
fn weights_that_blow_up_fail_the_trial_with_the_reason() {
    let mut demo = demo("recipe = 'paper'");
    demo.1.training.rate = 1e39;
    assert!(matches!(outcome(&demo), Outcome::Failed(reason) if reason.contains("NaN")));
}

#[test]
fn more_epochs_allocate_no_more() {
    let allocations = |epochs: usize| {
        let mut demo = demo("recipe = 'paper'\ntraining = { noisy_rows = 0.5, blank_rows = 0.25 }");
        (demo.1.training.pretrain_epochs, demo.1.training.finetune_epochs) =
            (Some(epochs), Some(epochs));
        demo.1.training.member_epochs = Some(epochs);
        allocation_counter::measure(|| drop(outcome(&demo))).count_total
    };
    assert_eq!(allocations(1), allocations(4));
}
