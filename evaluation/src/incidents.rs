//! How the incidents that `detect --incidents` would report match the attacks of a file.

use std::fmt;

use dbso_data::UNLABELLED;
use serde::{Deserialize, Serialize};

use dbso_sdae::evidence::{Change, Evidence, Weights};

/// Attacks that are shorter than this on average are rows of a shuffled file, not episodes.
const LEAST_MEAN_ROWS: u64 = 5;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct IncidentFigures {
    /// Runs of consecutive attack rows, and their rows.
    pub attacks: u64,
    pub attack_rows: u64,
    /// The attacks with an alert while an incident was open.
    pub found: u64,
    pub incidents: u64,
    /// The incidents with an alert on a normal row, and none on an attack row.
    pub false_incidents: u64,
    /// For the attacks found, the rows from their start to that alert.
    pub median_delay: Option<f64>,
}

/// What the alerts behind some evidence were raised on.
#[derive(Default)]
struct Grounds {
    evidence: Evidence,
    attack: bool,
    normal: bool,
}

impl IncidentFigures {
    /// For consecutive rows with these `classes` and smoothed `scores`.
    pub(crate) fn of(classes: &[u16], scores: &[f32], threshold: f32, weights: &Weights) -> Self {
        let mut figures = Self::default();
        let mut grounds = Grounds::default();
        let mut delays = Vec::new();
        let mut was_attack = false;
        // The first row of the current attack, until that is found.
        let mut unfound = None;
        for (row, (&class, &score)) in classes.iter().zip(scores).enumerate() {
            let is_attack = class != 0 && class != UNLABELLED;
            if is_attack && !was_attack {
                figures.attacks += 1;
                unfound = Some(row);
            }
            figures.attack_rows += u64::from(is_attack);
            was_attack = is_attack;
            if grounds.evidence.add(score, weights) == Change::Spent {
                figures.count(&std::mem::take(&mut grounds));
            }
            if score >= threshold {
                grounds.attack |= is_attack;
                grounds.normal |= class == 0;
                let start = unfound.take_if(|_| is_attack && grounds.evidence.is_open);
                delays.extend(start.map(|start| row - start));
            }
        }
        figures.count(&grounds);
        delays.sort_unstable();
        let middle =
            delays.len().checked_sub(1).map(|last| delays[last / 2] + delays[last.div_ceil(2)]);
        Self {
            found: delays.len() as u64,
            median_delay: middle.map(|sum| sum as f64 / 2.0),
            ..figures
        }
    }

    pub(crate) fn looks_shuffled(&self) -> bool {
        self.attack_rows < LEAST_MEAN_ROWS * self.attacks
    }

    fn count(&mut self, grounds: &Grounds) {
        if grounds.evidence.is_open {
            self.incidents += 1;
            self.false_incidents += u64::from(grounds.normal && !grounds.attack);
        }
    }
}

/// Nothing for a shuffled file.
impl fmt::Display for IncidentFigures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.looks_shuffled() {
            return Ok(());
        }
        writeln!(f)?;
        for (name, value) in [
            ("attacks found", format!("{} of {}", self.found, self.attacks)),
            ("incidents", self.incidents.to_string()),
            ("false incidents", self.false_incidents.to_string()),
            (
                "median delay, rows",
                self.median_delay.map_or("-".to_owned(), |rows| rows.to_string()),
            ),
        ] {
            writeln!(f, "{name:<20}{value:>8}")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn attacks_are_found_missed_or_late_and_incidents_true_or_false() {
        let quiet = (0, 0.0, 40);
        let stretches = [
            [(1, 9.0, 10), quiet],
            [(1, 0.0, 10), quiet],
            [(2, 0.0, 3), (1, 9.0, 1)],
            [quiet, (0, 9.0, 1)],
            [quiet, (UNLABELLED, 9.0, 1)],
        ];
        let rows = stretches.into_iter().flatten();
        let (classes, scores): (Vec<_>, Vec<_>) =
            rows.flat_map(|(class, score, rows)| vec![(class, score); rows]).unzip();
        let figures =
            IncidentFigures::of(&classes, &scores, 1.5, &Weights::new(0.03, 1.5, 1.0, 3.0, 1));
        let expected = IncidentFigures {
            attacks: 3,
            attack_rows: 24,
            found: 2,
            incidents: 4,
            false_incidents: 1,
            median_delay: Some(1.5),
        };
        assert_eq!(figures, expected);
    }
}
