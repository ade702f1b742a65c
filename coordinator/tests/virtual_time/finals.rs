//! What follows the search: the finals, the ensemble, and the limits on time and size.

use dbso_common::job::Product;
use dbso_common::random::stream;
use dbso_common::settings::SearchSettings;
use dbso_common::{Individual, Scores};
use dbso_coordinator::run::{Delivery, Gain, Phase, Run};
use dbso_coordinator::task::{Task, TaskId};
use rand::RngExt;

use crate::landscapes::{Landscape, MEMBERS, record, search};
use crate::occupancy::Healthy;
use crate::search::trials;

const LAND: Landscape = Landscape::Plateau;

fn small() -> SearchSettings {
    SearchSettings {
        population: 8,
        generations: 3,
        candidates: 1,
        try_baseline: true,
        ..LAND.robust()
    }
}

/// Answers every task of `run` at once.
pub fn complete(mut run: Run, answer: impl Fn(&Task) -> Product) -> Run {
    while run.result().is_none() {
        for task in run.ask() {
            match task.id {
                TaskId::Trial(_) => run.search.tell(record(&task, answer(&task))).unwrap(),
                id => run.tell(id, answer(&task)),
            }
        }
    }
    run
}

fn delivery(run: &Run) -> Delivery {
    run.result().unwrap().clone().unwrap()
}

/// A run in which the trials and the reruns have this `fitness`.
fn scored(seed: u64, settings: SearchSettings, fitness: impl Fn(&Task) -> f64) -> Run {
    let settings = SearchSettings { early_stopping: false, ..settings };
    complete(Run::new(search(seed, settings)), |task| {
        let scores = Scores::new(fitness(task), fitness(task), 0.5);
        match LAND.product(seed, task) {
            Product::Outcome { .. } => dbso_common::Outcome::Finished(scores).into(),
            Product::Validated { predictions, .. } => Product::Validated { scores, predictions },
            other => other,
        }
    })
}

/// Nearly Gaussian, with a spread of 0.01.
fn luck(seed: u64, task: &Task) -> f64 {
    let random = &mut stream(seed, &task.to_string(), &[]);
    (0..12).map(|_| random.random_range(-0.005..0.005)).sum()
}

#[test]
fn where_all_is_luck_the_winner_is_not_flattered_and_a_gain_is_rarely_claimed() {
    let (mut claims, mut reported, mut searched) = (0, 0.0, 0.0);
    for seed in 0..400 {
        let run = scored(seed, small(), |task| 0.8 + luck(seed, task));
        let standings = delivery(&run).standings;
        claims += usize::from(standings.gain.unwrap().low > 0.0);
        reported += (standings.winner.scores.fitness - 0.8) / 400.0;
        searched += (run.search.leaders()[0].scores.fitness - 0.8) / 400.0;
    }
    // At most 2.5% of 400 runs, plus three standard deviations.
    assert!(claims <= 19, "{claims}");
    // The best of 4 means of 3 is 0.6 spreads too high, and the best of 32 trials 2.1.
    assert!(reported < 0.007 && searched > 0.019, "{reported} and {searched}");
}

#[test]
fn a_real_gain_lies_in_its_interval() {
    let is_baseline = |task: &Task| task.genome.individual == Individual::DEFAULT;
    let gain = |seed| {
        let fitness = |task: &Task| luck(seed, task) + if is_baseline(task) { 0.6 } else { 0.8 };
        delivery(&scored(seed, small(), fitness)).standings.gain.unwrap()
    };
    let holds = |Gain { low, high, .. }: &Gain| (*low..*high).contains(&0.2) && *low > 0.0;
    // 95% of 200 runs, less three standard deviations.
    assert!((0..200).map(gain).filter(holds).count() >= 181);
}

#[test]
fn the_baseline_wins_if_nothing_beats_it_but_never_from_outside_the_bounds() {
    let fitness = |task: &Task| match task.id {
        _ if task.genome.individual == Individual::DEFAULT => 0.8,
        TaskId::Trial(_) => 0.9,
        _ => 0.7,
    };
    let free = delivery(&scored(0, small(), fitness)).standings;
    assert_eq!((free.winner.trial, free.gain.unwrap().mean), (Some(0), 0.0));

    let mut narrow = small();
    narrow.space.insert("nodes".into(), "1..4".parse().unwrap());
    for bounded in [narrow, SearchSettings { max_weights: Some(2000), ..small() }] {
        let standings = delivery(&scored(0, bounded, fitness)).standings;
        assert_ne!(standings.winner.genome.individual, Individual::DEFAULT);
        assert_eq!(standings.baseline.unwrap().genome.individual, Individual::DEFAULT);
        assert!(standings.gain.unwrap().high < 0.0);
    }
}

#[test]
fn a_finalist_that_fails_once_cannot_win_and_a_member_that_fails_is_left_out() {
    let run = complete(Run::new(search(0, small())), |task| match task.id {
        TaskId::Rerun { finalist: 0, round: 1 } | TaskId::Member(1) => Product::failed("NaN"),
        _ => LAND.product(0, task),
    });
    let Delivery { standings, members, .. } = delivery(&run);
    let unstable = &run.search.leaders()[0].genome;
    assert!(standings.finalists.iter().all(|finalist| finalist.genome != *unstable));
    assert!(members.len() == MEMBERS - 1 && !members.contains(unstable));
}

#[test]
fn no_trial_and_no_model_is_larger_than_max_weights() {
    let land = Landscape::Wide;
    for (seed, most) in [3000, 9000, 60_000].into_iter().enumerate() {
        let settings = SearchSettings { generations: 2, max_weights: Some(most), ..land.robust() };
        let mut run =
            complete(Run::new(search(seed as u64, settings)), |task| land.product(0, task));
        let largest = trials(&mut run.search).iter().map(|trial| trial.weights).max().unwrap();
        assert!(most / 2 < largest && largest <= most && delivery(&run).weights <= most);
    }
}

/// A job's time, which its cost misjudges by up to twice either way.
fn seconds(task: &Task) -> f64 {
    let error = stream(0, &task.genome.to_string(), &[]).random_range(-1.0..1.0);
    task.cost as f64 * 1e-4 * 2_f64.powf(error)
}

#[test]
fn a_healthy_cluster_repeats_nothing_and_knows_how_long_its_members_take() {
    for (seed, workers) in (0..40).zip([1, 2, 4, 32].into_iter().cycle()) {
        let settings = SearchSettings { generations: 2, candidates: 1, ..LAND.robust() };
        let mut cluster = Healthy::new(Run::new(search(seed, settings)), workers, 2);
        let mut ends = Vec::new();
        while cluster.run.result().is_none() {
            // The cost of a member is three times too low besides.
            let is_member = |task: &Task| matches!(task.id, TaskId::Member(_));
            cluster
                .step(LAND, seed, |task| seconds(task) * if is_member(task) { 3.0 } else { 1.0 });
            if cluster.run.phase() == Phase::Members {
                ends.push((cluster.now.as_secs_f64(), cluster.forecast()));
            }
        }
        assert_eq!(cluster.retries, 0, "seed {seed}");
        let (when, forecast) = ends[ends.len() / 2];
        let left = cluster.now.as_secs_f64() - when;
        assert!((0.5..2.0).contains(&(forecast / left)), "seed {seed}: {forecast} for {left}");
    }
}

#[test]
fn a_time_limit_is_kept_and_used_and_its_cut_repeats_the_run() {
    for (seed, limit) in (0..24).zip([100.0, 250.0, 700.0].into_iter().cycle()) {
        let overlap = seed as usize % 2;
        let settings =
            SearchSettings { generations: 1000, overlap, reuse_results: false, ..small() };
        let limited = SearchSettings { time_limit: Some(limit), ..settings.clone() };
        let mut cluster = Healthy::new(Run::new(search(seed, limited)), 2, 1);
        while cluster.run.result().is_none() {
            cluster.step(LAND, seed, |task| task.cost as f64 * 1e-4);
        }
        let used = cluster.now.as_secs_f64() / limit;
        assert!((0.5..=1.0).contains(&used), "seed {seed} used {used}");

        let cut = cluster.cut.unwrap();
        let fixed = SearchSettings {
            max_trials: Some(cut.max_trials),
            finalists: cut.finalists,
            ..settings
        };
        let again = complete(Run::new(search(seed, fixed)), |task| LAND.product(seed, task));
        assert_eq!(delivery(&again), delivery(&cluster.run));
        assert_eq!(again.search.front(), cluster.run.search.front());
        assert_eq!(again.search.importance(), cluster.run.search.importance());
    }
}
