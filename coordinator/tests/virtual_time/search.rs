//! The search as a whole: what it asks, and how well it climbs.

use std::collections::HashSet;

use dbso_common::job::Product;
use dbso_common::random::stream;
use dbso_common::settings::{SearchSettings, Strategy};
use dbso_common::{Outcome, Scores};
use dbso_coordinator::search::{EndedTrial, News, Origin, SEARCH_VERSION, Search};
use dbso_coordinator::task::Task;
use rand::RngExt;

use crate::landscapes::{Landscape, record, search};

fn paper() -> SearchSettings {
    Landscape::Ripples.paper()
}

fn small() -> SearchSettings {
    SearchSettings { population: 6, generations: 5, candidates: 4, ..Landscape::Ripples.robust() }
}

/// Runs a search to its end, answering the open trials in an order drawn from `order`.
fn run(
    seed: u64,
    settings: SearchSettings,
    order: u64,
    train: impl Fn(&Task) -> Product,
) -> Search {
    let mut search = search(seed, settings);
    let mut random = stream(order, "order", &[]);
    let mut open = Vec::new();
    while !search.is_over() {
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

fn on_ripples(task: &Task) -> Product {
    Landscape::Ripples.product(0, task)
}

/// The mean over `seeds` of the winner's distance from the peak, and of the whole cost.
fn mean_end(landscape: Landscape, settings: &SearchSettings, seeds: u64) -> (f64, f64) {
    let ends = (0..seeds).map(|seed| landscape.climb(seed, settings)[settings.generations]);
    let (gap, cost) = ends.fold((0.0, 0.0), |sum, end| (sum.0 + end.0, sum.1 + end.1));
    (gap / seeds as f64, cost / seeds as f64)
}

/// Decoy is built to mislead a population, and there random search does better.
#[test]
fn dbso_ends_nearer_the_optimum_than_random_search_at_220_trials() {
    let random = SearchSettings { strategy: Strategy::Random, ..paper() };
    assert_eq!(random.trials(), 220);
    for landscape in [Landscape::Bowl, Landscape::Ripples, Landscape::Plateau] {
        let gaps = [&paper(), &random].map(|settings| mean_end(landscape, settings, 100).0);
        assert!(gaps[0] < gaps[1], "{landscape:?}: {gaps:?}");
    }
}

#[test]
fn pilots_save_a_third_of_the_work_and_still_beat_random_search() {
    for landscape in [Landscape::Bowl, Landscape::Ripples, Landscape::Wide] {
        let plain = landscape.paper();
        let piloted = SearchSettings { early_stopping: true, ..plain.clone() };
        let random = SearchSettings { strategy: Strategy::Random, ..plain.clone() };
        let [plain, piloted, random] =
            [plain, piloted, random].map(|s| mean_end(landscape, &s, 30));
        assert!(piloted.1 < plain.1 * 2.0 / 3.0, "{landscape:?}: {piloted:?}, {plain:?}");
        assert!(piloted.0 < random.0, "{landscape:?}: {piloted:?}, {random:?}");
    }
}

#[test]
fn among_eight_genes_the_additions_match_random_search_at_a_third_of_its_cost() {
    let wide = Landscape::Wide;
    let random = mean_end(wide, &SearchSettings { strategy: Strategy::Random, ..wide.paper() }, 20);
    let short = mean_end(wide, &SearchSettings { generations: 2, ..wide.robust() }, 20);
    assert!(short.0 <= random.0 && short.1 <= random.1 / 3.0, "{short:?}, {random:?}");
}

#[test]
fn the_genes_that_matter_are_told_from_those_that_do_not() {
    let wide = Landscape::Wide;
    for seed in 0..5 {
        let settings = SearchSettings { generations: 4, ..wide.robust() };
        let shares = run(seed, settings, 0, |task| wide.product(seed, task)).importance();
        let idle = shares["training.head_decay"] + shares["training.sparsity_target"];
        assert!(
            ["nodes", "masking", "training.rate"].iter().all(|&name| shares[name] > idle),
            "{shares:?}"
        );
    }
}

/// If this fails because a seed now leads to other trials, raise `SEARCH_VERSION`.
#[test]
fn a_seed_leads_to_the_trials_of_this_search_version() {
    let wide = Landscape::Wide;
    let settings = SearchSettings { population: 8, generations: 3, ..wide.robust() };
    let last = trials(&mut run(0, settings, 0, |task| wide.product(0, task))).pop().unwrap();
    assert_eq!(
        (SEARCH_VERSION, last.genome.to_string().as_str()),
        (
            2,
            "[3, 133, 0.14] batch=512 head_decay=0.0000172 rate=0.000208 sparsity_target=0.5 sparsity_weight=0.001"
        )
    );
}

#[test]
fn choosing_among_candidates_ends_nearer_the_optimum() {
    let settings = |candidates| SearchSettings { candidates, generations: 3, ..paper() };
    for landscape in [Landscape::Bowl, Landscape::Ripples] {
        let gaps = [16, 1].map(|candidates| mean_end(landscape, &settings(candidates), 10).0);
        assert!(gaps[0] < gaps[1], "{landscape:?}: {gaps:?}");
    }
}

#[test]
fn the_order_of_results_changes_nothing() {
    for (seed, overlap) in (0..12).zip([0, 1, 3].into_iter().cycle()) {
        let end = |order| {
            let train = |task: &Task| Landscape::PLAIN[seed as usize % 4].product(0, task);
            let mut search = run(seed, SearchSettings { overlap, ..small() }, order, train);
            (search.leaders().to_vec(), trials(&mut search))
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
            Origin::Trained { .. } => assert!(trained.insert(&trial.genome)),
            Origin::Repeat(source) => {
                repeats += 1;
                assert_eq!(
                    (&trial.genome, &trial.outcome),
                    (&all[source.0].genome, &all[source.0].outcome)
                );
            }
        }
    }
    assert!(repeats > 0);
}

#[test]
fn a_child_takes_its_place_only_if_it_is_fitter() {
    let settings = SearchSettings { population: 2, reuse_results: false, ..paper() };
    let mut search = search(0, settings);
    let mut generation = |outcomes: [Outcome; 2]| {
        for (task, outcome) in search.ask().iter().zip(outcomes) {
            search.tell(record(task, outcome)).unwrap();
        }
        let Some(News::Generation(ended)) = search.news().pop() else { panic!("it goes on") };
        (ended.best.unwrap(), ended.mean.unwrap())
    };
    let fit = |fitness| Outcome::Finished(Scores::new(fitness, fitness, 0.5));
    let failed = || Outcome::Failed("NaN".into());
    assert_eq!(generation([fit(0.5), failed()]), (0.5, 0.5));
    assert_eq!(generation([fit(0.25), fit(0.0)]), (0.5, 0.25));
    assert_eq!(generation([failed(), fit(0.75)]), (0.75, 0.625));
}

#[test]
fn failures_rank_last_and_only_all_failing_ends_the_search() {
    let deep_fails = |task: &Task| match task.genome.individual.layers() {
        1 => on_ripples(task),
        _ => Product::failed("NaN"),
    };
    let search = run(0, paper(), 0, deep_fails);
    assert!(search.all_failed().is_none() && search.leaders()[0].genome.individual.layers() == 1);
    assert_eq!(run(0, small(), 0, |_| Product::failed("NaN")).all_failed(), Some((24, "NaN")));
}
