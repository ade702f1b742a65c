//! The Pareto front of clean score, noisy score and size.

use super::Scored;

/// The trials that no other equals or beats in all three, smallest first.
pub fn front(mut trials: Vec<Scored>) -> Vec<Scored> {
    // In this order, whatever beats a trial comes before it.
    let total = |trial: &Scored| trial.scores.ac_clean + trial.scores.ac_noise;
    trials.sort_by(|a, b| a.weights.cmp(&b.weights).then(total(b).total_cmp(&total(a))));
    let mut front = Vec::<Scored>::new();
    for trial in trials {
        let covers = |kept: &Scored| {
            kept.scores.ac_clean >= trial.scores.ac_clean
                && kept.scores.ac_noise >= trial.scores.ac_noise
        };
        if !front.iter().any(covers) {
            front.push(trial);
        }
    }
    front
}

#[cfg(test)]
mod tests {
    use dbso_common::random::stream;
    use dbso_common::{Individual, Scores};
    use rand::RngExt;

    use super::*;

    #[test]
    fn it_holds_just_the_trials_that_nothing_beats() {
        let random = &mut stream(0, "test", &[]);
        let mut level = || f64::from(random.random_range(0..12));
        let trial = |number| Scored {
            trial: Some(number),
            genome: Individual::PAPER.into(),
            scores: Scores::new(level(), level(), 0.5),
            weights: Some(level() as usize),
        };
        let trials: Vec<_> = (0..200).map(trial).collect();
        let covers = |a: &Scored, b: &Scored| {
            let [first, second] = [a.scores, b.scores];
            first.ac_clean >= second.ac_clean
                && first.ac_noise >= second.ac_noise
                && a.weights <= b.weights
        };
        let front = front(trials.clone());
        assert!(trials.iter().all(|trial| front.iter().any(|kept| covers(kept, trial))));
        assert!(front.iter().all(|a| front.iter().all(|b| a == b || !covers(a, b))));
    }
}
