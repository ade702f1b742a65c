//! The highest scores of normal rows, from which any budget gets its threshold.

use serde::{Deserialize, Serialize};

use dbso_common::statistics::wilson;

/// The threshold aims this many standard errors below the budget.
const MARGIN: f64 = 0.5;

/// A false-alarm budget that cannot be used.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum BudgetError {
    #[error("a false-alarm budget is a fraction above 0 and up to 0.5, such as 0.03, not {0}")]
    Range(f64),
    #[error(
        "a false-alarm budget of {budget} needs at least {needed} normal rows to set its \
         threshold, but there are {rows}: raise the budget, or calibrate on more rows"
    )]
    TooFine { budget: f64, needed: u64, rows: u64 },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quantiles {
    rows: u64,
    /// The score at each of `ranks`.
    scores: Vec<f32>,
    /// The number of independent scores that the rows are worth. Without it they are taken at face
    /// value, as format 1 did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    independent: Option<u64>,
}

/// The ranks that are kept, counted from the highest score: each at first, then one in every 0.2%.
fn ranks(rows: u64) -> impl Iterator<Item = u64> {
    std::iter::successors(Some(1), |rank: &u64| rank.checked_add(1 + rank / 512))
        .take_while(move |&rank| rank <= rows / 2)
}

impl Quantiles {
    /// From the `scores` of consecutive rows, each a mean over `window` rows.
    pub fn new(mut scores: Vec<f32>, window: usize) -> Self {
        let independent = Some(independent(&scores, window));
        scores.sort_unstable_by(|a, b| b.total_cmp(a));
        let rows = scores.len() as u64;
        Self {
            rows,
            scores: ranks(rows).map(|rank| scores[rank as usize - 1]).collect(),
            independent,
        }
    }

    /// The score that a `share` of these `scores` reach.
    pub fn of_sample(mut scores: Vec<f32>, share: f64) -> f32 {
        let rank = ((share * scores.len() as f64) as usize).min(scores.len() - 1);
        *scores.select_nth_unstable_by(rank, |a, b| b.total_cmp(a)).1
    }

    /// A row that repeats often holds many ranks with one score, and a threshold just above that
    /// would exceed the budget in the states where it does not repeat. So such a score is raised to
    /// `−log10` of the share of rows that reach each of its ranks.
    pub fn spread_ties(&mut self) {
        let mut below = f32::MIN;
        let mut least = f32::MIN;
        let ranks = Vec::from_iter(ranks(self.rows));
        for (&rank, score) in ranks.iter().zip(&mut self.scores).rev() {
            if std::mem::replace(&mut below, *score) == *score {
                least = libm::log10f(self.rows as f32 / rank as f32);
            }
            *score = score.max(least);
        }
    }

    pub fn highest(&self) -> f32 {
        self.scores.first().copied().unwrap_or(0.0)
    }

    /// The share of the rows that the threshold for `budget` lets raise an alert.
    fn aim(&self, budget: f64) -> f64 {
        self.independent.map_or(budget, |count| {
            let alarms = budget * count as f64;
            budget * alarms / (alarms + MARGIN * alarms.sqrt())
        })
    }

    /// Wilson's 95% interval for the false-alarm rate that the threshold for `budget` will have.
    pub fn interval(&self, budget: f64) -> [f64; 2] {
        wilson(self.aim(budget), self.independent() as f64)
    }

    pub fn independent(&self) -> u64 {
        self.independent.unwrap_or(self.rows)
    }

    pub fn rows(&self) -> u64 {
        self.rows
    }

    pub fn is_sound(&self) -> bool {
        ranks(self.rows).count() == self.scores.len()
            && self.scores.iter().all(|s| s.is_finite())
            && self.independent != Some(0)
    }

    /// The threshold that at most a share `budget` of further normal rows is expected to reach.
    ///
    /// It lies just above a stored score, so rows that tie with that score all pass.
    pub fn threshold(&self, budget: f64) -> Result<f32, BudgetError> {
        if !(budget > 0.0 && budget <= 0.5) {
            return Err(BudgetError::Range(budget));
        }
        let needed = (1.0 / budget - 1e-9).ceil() as u64;
        if self.rows < needed || self.scores.is_empty() {
            return Err(BudgetError::TooFine { budget, needed, rows: self.rows });
        }
        let allowed = (self.aim(budget) * self.rows as f64 + 1e-9) as u64;
        let within = ranks(self.rows).zip(&self.scores).take_while(|(rank, _)| *rank <= allowed);
        let mut score = within.last().map_or(self.highest(), |(_, score)| *score);
        let count = self.independent() as f64;
        let shortfall = 1.0 / (self.aim(budget) * (count + 1.0));
        if self.independent.is_some() && shortfall > 1.0 {
            // Even the highest of so few independent scores is exceeded too often. The tail is
            // continued at the rate at which it fell from the median.
            let rise = self.highest() - self.scores[self.scores.len() - 1];
            let halvings = libm::log2((count + 1.0) / 2.0).max(1.0);
            score = self.highest() + rise * (libm::log2(shortfall) / halvings) as f32;
        }
        // The least step up from 0 would be a denormal, which other runtimes may take for 0.
        Ok(score.next_up().max(score + 1e-9))
    }
}

/// How many independent scores these are worth to a high quantile: their number, divided by the
/// mean length of their runs in the top tenth. Runs of means are taken to last at least half their
/// `window`, since a few runs can all be short by chance.
fn independent(scores: &[f32], window: usize) -> u64 {
    let level = Quantiles::of_sample(scores.to_vec(), 0.1);
    let runs = Vec::from_iter(
        scores.split(|&score| score <= level).map(<[f32]>::len).filter(|&rows| rows > 0),
    );
    // Independent scores have runs of 1 / 0.9 rows on average.
    let run = 0.9 * runs.iter().sum::<usize>() as f64 / runs.len().max(1) as f64;
    (scores.len() as f64 / run.max(window as f64 / 2.0).max(1.0)).ceil() as u64
}

#[cfg(test)]
mod tests {
    use dbso_common::random::stream;
    use proptest::prelude::*;
    use rand::RngExt;

    use super::*;
    use crate::smoother::Smoother;

    proptest! {
        #![proptest_config(crate::testing::cases(64))]

        #[test]
        fn ties_never_exceed_the_budget(
            scores in prop::collection::vec((0..40).prop_map(|score| score as f32), 100..3000),
            budget in 0.01..0.5,
        ) {
            let threshold = Quantiles::new(scores.clone(), 1).threshold(budget).unwrap();
            let alerts = scores.iter().filter(|&&score| score >= threshold).count();
            prop_assert!(alerts as f64 <= budget * scores.len() as f64);
        }
    }

    #[test]
    fn distinct_scores_use_nearly_all_of_the_budget() {
        let scattered = (0..100_000_u64).map(|row| (row * 61_803 % 100_000) as f32);
        let quantiles = Quantiles::new(scattered.collect(), 1);
        // Half a standard error of 3,000 alarms is 27.
        assert!((97_020.0..97_040.0).contains(&quantiles.threshold(0.03).unwrap()));
    }

    #[test]
    fn the_budget_holds_on_average_with_few_rows_or_long_windows() {
        const SEEDS: u64 = 200;
        for (rows, window) in [(40, 1), (1000, 1), (300, 24), (1000, 100)] {
            let rates = (0..SEEDS).map(|seed| {
                let mut random = stream(seed, "test", &[]);
                let surprises = (0..window + rows + 3000).map(|_| -random.random::<f32>().log10());
                let scores = Smoother::new(window).all(surprises);
                let (held_out, later) = scores[window..].split_at(rows);
                let threshold = Quantiles::new(held_out.to_vec(), window).threshold(0.03).unwrap();
                later.iter().filter(|&&score| score >= threshold).count() as f64 / 3000.0
            });
            let rate = rates.sum::<f64>() / SEEDS as f64;
            assert!(
                (0.005..=0.03).contains(&rate),
                "{rate} from {rows} rows in windows of {window}"
            );
        }
    }

    #[test]
    fn the_interval_widens_as_the_scores_depend_on_each_other() {
        let scores = || (0..2000_u32).map(|row| (row * 1237 % 2000) as f32).collect();
        let [[low, high], [wide_low, wide_high]] =
            [1, 40].map(|window| Quantiles::new(scores(), window).interval(0.03));
        assert!(wide_low < low && low < 0.025 && (0.033..0.04).contains(&high) && wide_high > 0.06);
    }

    #[test]
    fn a_budget_finer_than_the_rows_is_refused_with_the_rows_it_needs() {
        let quantiles = Quantiles::new(vec![1.0; 999], 1);
        let too_fine = BudgetError::TooFine { budget: 0.001, needed: 1000, rows: 999 };
        assert_eq!(quantiles.threshold(0.001), Err(too_fine));
        assert_eq!(quantiles.threshold(3.0), Err(BudgetError::Range(3.0)));
    }
}
