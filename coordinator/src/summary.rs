//! What a finished search found: the content of `summary.json`.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use dbso_common::Genome;
use dbso_common::text::quoted;
use dbso_data::BestColumn;
use dbso_evaluation::{Evaluation, Pictures};
use serde::Serialize;

use crate::folder;
use crate::run::{Cut, Gain, Standings};
use crate::search::Scored;

/// The text shows at most this many trials of the front, evenly spaced.
const MOST_SHOWN: usize = 8;

#[derive(Clone, Serialize)]
pub struct Summary {
    #[serde(flatten)]
    pub standings: Standings,
    /// Those of the final model; none if it was trained as one job.
    pub members: Vec<Genome>,
    /// The size of the final model.
    pub weights: usize,
    pub front: Vec<Scored>,
    /// Each varied gene's share of the differences in fitness.
    pub importance: BTreeMap<String, f64>,
    /// All trials, repeats included.
    pub trials: usize,
    /// The trials that were trained, to the end or not.
    pub trained: usize,
    pub failures: Vec<Failure>,
    /// Where the time limit ended the search, if it did.
    pub cut: Option<Cut>,
    pub seed: u64,
    pub simulated: bool,
    pub best_column: Option<BestColumn>,
    pub test: Option<Evaluation>,
    #[serde(skip)]
    pub pictures: Option<Pictures>,
    #[serde(skip)]
    pub folder: PathBuf,
}

#[derive(Clone, Serialize)]
pub struct Failure {
    pub trial: usize,
    #[serde(flatten)]
    pub genome: Genome,
    pub reason: String,
}

impl Summary {
    /// The main rates on the test file, by name.
    pub(crate) fn test_rates(&self) -> BTreeMap<String, f64> {
        let Some(test) = &self.test else { return BTreeMap::new() };
        let rates = [
            ("accuracy", Some(test.rates.accuracy)),
            ("detection_rate", test.rates.detection_rate),
            ("false_alarm_rate", test.rates.false_alarm_rate),
            ("f1", test.f1),
            ("unseen_detection_rate", test.unseen_detection_rate),
        ];
        rates.into_iter().filter_map(|(name, rate)| Some((name.to_owned(), rate?))).collect()
    }

    fn write_gain(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Standings { winner, baseline, gain, .. } = &self.standings;
        if let Some(baseline) = baseline {
            writeln!(f, "Baseline {baseline}")?;
            if baseline.genome == winner.genome {
                return writeln!(f, "The search gained nothing: no finalist beat the baseline.");
            }
        }
        let Some(Gain { mean, low, high }) = gain else {
            return writeln!(f, "The gain is unknown: the two were not compared on fresh seeds.");
        };
        let figures = format!("{mean:+.4} in T (95% interval {low:+.4} to {high:+.4})");
        match *low > 0.0 {
            true => writeln!(f, "On fresh seeds the search gained {figures}."),
            false => writeln!(f, "On fresh seeds the search gained nothing for sure: {figures}."),
        }
    }

    fn write_trade_offs(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut genes: Vec<_> = self.importance.iter().collect();
        genes.sort_by(|a, b| b.1.total_cmp(a.1));
        let share = |(name, share): (&String, &f64)| format!("{name} {:.0}%", 100.0 * share);
        if !genes.is_empty() {
            let shares: Vec<_> = genes.into_iter().map(share).collect();
            writeln!(f, "What mattered: {}", shares.join(", "))?;
        }
        let count = self.front.len();
        let shown = count.min(MOST_SHOWN);
        writeln!(f, "\nThe front of size and scores ({shown} of its {count} trials):")?;
        writeln!(f, "trial   weights    AC_0  AC_noise  individual")?;
        for place in 0..shown {
            let Scored { trial, genome, scores, weights } =
                &self.front[place * (count - 1) / (shown - 1).max(1)];
            let [trial, weights] = [trial, weights].map(|known| known.unwrap_or_default());
            let [clean, noisy] = [scores.ac_clean, scores.ac_noise];
            writeln!(f, "{trial:>5}{weights:>10}{clean:>8.4}{noisy:>10.4}  {genome}")?;
        }
        writeln!(f, "`dbso train --from RUN --trial N --out MODEL` builds any of them.\n")
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { standings, trials, trained, weights, .. } = self;
        writeln!(f, "Winner {}", standings.winner)?;
        self.write_gain(f)?;
        if !self.members.is_empty() {
            writeln!(f, "The model has {} members and {weights} weights", self.members.len())?;
        }
        let failed = self.failures.len();
        writeln!(f, "{trials} trials, of which {trained} were trained and {failed} failed")?;
        if let Some(cut) = self.cut {
            writeln!(f, "Note: {cut}")?;
        }
        self.write_trade_offs(f)?;
        if let Some(BestColumn { name, accuracy }) = &self.best_column {
            writeln!(
                f,
                "The best single column, {}, has an accuracy of {accuracy:.4}",
                quoted(name)
            )?;
        }
        if self.simulated {
            writeln!(f, "The data is simulated, so these figures say nothing about real traffic.")?;
        }
        if let Some(test) = &self.test {
            writeln!(f, "\nOn the test data:\n{}", test.to_string().trim_end())?;
        }
        writeln!(f)?;
        let files = [
            ("Model", folder::MODEL),
            ("Report", folder::REPORT),
            ("Trials", folder::TRIALS),
            ("Summary", folder::SUMMARY),
        ];
        files.iter().try_for_each(|(what, name)| {
            writeln!(f, "{what:<8} {}", self.folder.join(name).display())
        })
    }
}
