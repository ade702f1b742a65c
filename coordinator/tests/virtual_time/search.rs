//! The search as a whole: what it asks, and how well it climbs.

use std::collections::HashSet;

use dbso_common::random::stream;
use dbso_common::settings::{Recipe, SearchSettings, Strategy};
use dbso_common::{Outcome, Scores};
use dbso_coordinator::search::{EndedTrial, News, Origin, Search, Verdict};
use dbso_coordinator::task::Task;
use rand::RngExt;

use crate::landscapes::{INPUTS, Landscape, record};

fn paper() -> SearchSettings {
    SearchSettings::defaults(Recipe::Paper)
}

fn small() -> SearchSettings {
    SearchSettings {
        population: 6,
        generations: 5,
        candidates: 4,
        ..SearchSettings::defaults(Recipe::Robust)
    }
}

/// Runs a search to its end, answering the open trials in an order drawn from `order`.
fn run(
    seed: u64,
    settings: SearchSettings,
    order: u64,
    train: impl Fn(&Task) -> Outcome,
) -> Search {
    let (mut search, mut random) =
        (Search::new(seed, settings, INPUTS), stream(order, "order", &[]));
    let mut open = Vec::new();
    while search.verdict().is_none() {
        open.extend(search.ask());
        let task = open.swap_remove(random.random_range(0..open.len()));
        search.tell(record(&task, train(&task))).unwrap();
    }
    search
}

/// The trials in `search`'s news, by number.
pub fn trials(search: &mut Search) -> Vec<EndedTrial> {
    let trial = |news| if let News::Trial(trial) = news { Some(trial) } else { None };
    let mut trials: Vec<_> = search.news().into_iter().filter_map(trial).collect();
    trials.sort_by_key(|trial| trial.id);
    trials
}

fn on_ripples(task: &Task) -> Outcome {
    Landscape::Ripples.outcome(0, task)
}

fn mean_gap(landscape: Landscape, settings: &SearchSettings, seeds: u64) -> f64 {
    (0..seeds).map(|seed| landscape.climb(seed, settings)[settings.generations].0).sum::<f64>()
        / seeds as f64
}

/// Decoy is built to mislead a population, and there random search does better.
#[test]
fn dbso_ends_nearer_the_optimum_than_random_search_at_220_trials() {
    let random = SearchSettings { strategy: Strategy::Random, ..paper() };
    assert_eq!(random.trials(), 220);
    for landscape in [Landscape::Bowl, Landscape::Ripples, Landscape::Plateau] {
        let gaps = [&paper(), &random].map(|settings| mean_gap(landscape, settings, 100));
        assert!(gaps[0] < gaps[1], "{landscape:?}: {gaps:?}");
    }
}

#[test]
fn cutoffs_save_work_and_change_no_winner() {
    for (landscape, seed) in Landscape::ALL.into_iter().cycle().zip(0..60) {
        let [with, without] = [true, false].map(|early_stopping| {
            landscape.climb(seed, &SearchSettings { early_stopping, ..paper() })
        });
        assert_eq!(with[10].0, without[10].0);
        assert!(with[1].1 < 1.2 * without[1].1);
    }
}

#[test]
fn choosing_among_candidates_ends_nearer_the_optimum() {
    let settings = |candidates| SearchSettings { candidates, generations: 3, ..paper() };
    for landscape in [Landscape::Bowl, Landscape::Ripples] {
        let gaps = [16, 1].map(|candidates| mean_gap(landscape, &settings(candidates), 10));
        assert!(gaps[0] < gaps[1], "{landscape:?}: {gaps:?}");
    }
}

#[test]
fn the_order_of_results_changes_nothing() {
    for (seed, overlap) in (0..12).zip([0, 1, 3].into_iter().cycle()) {
        let end = |order| {
            let mut search = run(seed, SearchSettings { overlap, ..small() }, order, on_ripples);
            (search.verdict(), trials(&mut search))
        };
        assert_eq!(end(1), end(2));
    }
}

#[test]
fn more_generations_only_add_trials() {
    for strategy in [Strategy::Dbso, Strategy::Bso, Strategy::Random] {
        let [short, long] = [3, 6].map(|generations| {
            let settings = SearchSettings {
                strategy,
                generations,
                bso_horizon: Some(3),
                overlap: 1,
                ..small()
            };
            trials(&mut run(0, settings, 0, on_ripples))
        });
        assert_eq!((short.len(), long.len()), (24, 42));
        assert_eq!(short, long[..24]);
    }
}

#[test]
fn a_finished_individual_is_never_trained_again() {
    let all = trials(&mut run(0, SearchSettings { generations: 40, ..paper() }, 0, on_ripples));
    let (mut trained, mut repeats) = (HashSet::new(), 0);
    for trial in &all {
        match trial.origin {
            Origin::Trained { .. } => assert!(trained.insert(trial.individual)),
            Origin::Repeat(source) => {
                repeats += 1;
                assert_eq!(
                    (trial.individual, &trial.outcome),
                    (all[source.0].individual, &all[source.0].outcome)
                );
            }
        }
    }
    assert!(repeats > 0);
}

#[test]
fn a_child_takes_its_place_only_if_it_is_fitter_and_must_look_able_to() {
    let settings = SearchSettings { population: 3, reuse_results: false, ..small() };
    let mut search = Search::new(0, settings, INPUTS);
    let mut generation = |outcomes: [Outcome; 3]| {
        let tasks = search.ask();
        tasks
            .iter()
            .zip(outcomes)
            .for_each(|(task, outcome)| search.tell(record(task, outcome)).unwrap());
        tasks.iter().map(|task| task.cutoff).collect::<Vec<_>>()
    };
    let fit = |fitness| Outcome::Finished(Scores::new(fitness, fitness, 0.5));
    let failed = || Outcome::Failed("NaN".into());
    assert_eq!(generation([fit(0.5), fit(0.75), failed()]), [None; 3]);
    assert_eq!(generation([fit(0.625), fit(0.25), fit(0.0)]), [Some(0.5), Some(0.75), None]);
    for _ in 0..2 {
        assert_eq!(
            generation([Outcome::Stopped, failed(), fit(0.0)]),
            [0.625, 0.75, 0.0].map(Some)
        );
    }
}

#[test]
fn failures_rank_last_and_only_all_failing_ends_the_search() {
    let failed = || Outcome::Failed("NaN".into());
    let deep_fails =
        |task: &Task| if task.individual.layers() > 1 { failed() } else { on_ripples(task) };
    let verdict = run(0, paper(), 0, deep_fails).verdict();
    assert!(matches!(verdict, Some(Verdict::Winner(best)) if best.individual.layers() == 1));
    let verdict = run(0, small(), 0, |_| failed()).verdict();
    assert_eq!(verdict, Some(Verdict::AllFailed { trials: 24, first_reason: "NaN".into() }));
}
