//! The highest scores of normal rows, from which any budget gets its threshold.

use serde::{Deserialize, Serialize};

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
}

/// The ranks that are kept, counted from the highest score: each at first, then one in every 0.2%.
fn ranks(rows: u64) -> impl Iterator<Item = u64> {
    std::iter::successors(Some(1), |rank: &u64| rank.checked_add(1 + rank / 512))
        .take_while(move |&rank| rank <= rows / 2)
}

impl Quantiles {
    pub fn new(mut scores: Vec<f32>) -> Self {
        scores.sort_unstable_by(|a, b| b.total_cmp(a));
        let rows = scores.len() as u64;
        Self { rows, scores: ranks(rows).map(|rank| scores[rank as usize - 1]).collect() }
    }

    pub fn rows(&self) -> u64 {
        self.rows
    }

    pub fn is_sound(&self) -> bool {
        ranks(self.rows).count() == self.scores.len() && self.scores.iter().all(|s| s.is_finite())
    }

    /// The threshold that at most a share `budget` of further normal rows is expected to reach.
    ///
    /// It lies just above a stored score, so rows that tie with that score all pass.
    pub fn threshold(&self, budget: f64) -> Result<f32, BudgetError> {
        if !(budget > 0.0 && budget <= 0.5) {
            return Err(BudgetError::Range(budget));
        }
        let allowed = (budget * self.rows as f64 + 1e-9) as u64;
        let within = ranks(self.rows).zip(&self.scores).take_while(|(rank, _)| *rank <= allowed);
        let needed = (1.0 / budget - 1e-9).ceil() as u64;
        let (_, score) =
            within.last().ok_or(BudgetError::TooFine { budget, needed, rows: self.rows })?;
        // The least step up from 0 would be a denormal, which other runtimes may take for 0.
        Ok(score.next_up().max(score + 1e-9))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::cases(64))]

        #[test]
        fn ties_never_exceed_the_budget(
            scores in prop::collection::vec((0..40).prop_map(|score| score as f32), 100..3000),
            budget in 0.01..0.5,
        ) {
            let threshold = Quantiles::new(scores.clone()).threshold(budget).unwrap();
            let alerts = scores.iter().filter(|&&score| score >= threshold).count();
            prop_assert!(alerts as f64 <= budget * scores.len() as f64);
        }
    }

    #[test]
    fn distinct_scores_use_nearly_all_of_the_budget() {
        let quantiles = Quantiles::new((0..100_000).map(|score| score as f32).collect());
        assert!((97_000.0..97_010.0).contains(&quantiles.threshold(0.03).unwrap()));
    }

    #[test]
    fn a_budget_finer_than_the_rows_is_refused_with_the_rows_it_needs() {
        let quantiles = Quantiles::new(vec![1.0; 999]);
        let too_fine = BudgetError::TooFine { budget: 0.001, needed: 1000, rows: 999 };
        assert_eq!(quantiles.threshold(0.001), Err(too_fine));
        assert_eq!(quantiles.threshold(3.0), Err(BudgetError::Range(3.0)));
    }
}
