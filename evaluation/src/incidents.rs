//! How the incidents that `detect --incidents` would report match the attacks of a file.

use std::fmt;
use std::ops::Range;

use dbso_data::UNLABELLED;
use serde::{Deserialize, Serialize};

use crate::spans::{IncidentSpan, incident_spans};
use crate::text::percent;
use dbso_sdae::evidence::Weights;

/// Attacks that are shorter than this on average are rows of a shuffled file, not episodes.
const LEAST_MEAN_ROWS: u64 = 5;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct IncidentFigures {
    /// Runs of consecutive attack rows, and their rows.
    pub attacks: u64,
    pub attack_rows: u64,
    /// The attacks during which an incident opened. One that was open already tells nobody anything.
    pub found: u64,
    pub incidents: u64,
    /// The incidents that, when they opened, had an alert on a normal row and none on an attack row.
    pub false_incidents: u64,
    /// For the attacks found, the rows from their start to the opening.
    pub median_delay: Option<f64>,
    /// The share of all rows during which an incident was open.
    #[serde(default)]
    pub time_in_alarm: Option<f64>,
    /// The same among the normal rows.
    #[serde(default)]
    pub normal_time_in_alarm: Option<f64>,
}

impl IncidentFigures {
    /// For consecutive rows with these `classes` and smoothed `scores`.
    pub(crate) fn of(classes: &[u16], scores: &[f32], threshold: f32, weights: &Weights) -> Self {
        let spans = incident_spans(scores, threshold, weights);
        let attacks = attacks(classes);
        let delay = |attack: &Range<usize>| {
            let next = spans.get(spans.partition_point(|span| span.opened < attack.start))?;
            attack.contains(&next.opened).then(|| next.opened - attack.start)
        };
        let delays = Vec::from_iter(attacks.iter().filter_map(delay));
        let is_false = |span: &&IncidentSpan| {
            let alerts = (span.first_alert..=span.opened).filter(|&row| scores[row] >= threshold);
            let mut grounds = alerts.map(|row| classes[row]);
            grounds.clone().any(|class| class == 0) && !grounds.any(is_attack)
        };
        let share_in_alarm = |counts: fn(&&u16) -> bool| {
            let open = spans.iter().flat_map(|span| &classes[span.opened..span.end]);
            let rows = classes.iter().filter(counts).count();
            (rows > 0).then(|| open.filter(counts).count() as f64 / rows as f64)
        };
        Self {
            attacks: attacks.len() as u64,
            attack_rows: attacks.iter().map(|rows| rows.len() as u64).sum(),
            found: delays.len() as u64,
            incidents: spans.len() as u64,
            false_incidents: spans.iter().filter(is_false).count() as u64,
            median_delay: median(delays),
            time_in_alarm: share_in_alarm(|_| true),
            normal_time_in_alarm: share_in_alarm(|&&class| class == 0),
        }
    }

    pub(crate) fn looks_shuffled(&self) -> bool {
        self.attack_rows < LEAST_MEAN_ROWS * self.attacks
    }
}

fn is_attack(class: u16) -> bool {
    class != 0 && class != UNLABELLED
}

/// The runs of consecutive attack rows.
fn attacks(classes: &[u16]) -> Vec<Range<usize>> {
    let (mut attacks, mut start) = (Vec::new(), 0);
    for run in classes.chunk_by(|&a, &b| is_attack(a) == is_attack(b)) {
        if is_attack(run[0]) {
            attacks.push(start..start + run.len());
        }
        start += run.len();
    }
    attacks
}

fn median(mut values: Vec<usize>) -> Option<f64> {
    values.sort_unstable();
    let last = values.len().checked_sub(1)?;
    Some((values[last / 2] + values[last.div_ceil(2)]) as f64 / 2.0)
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
            ("time in alarm", percent(self.time_in_alarm)),
            ("  of normal rows", percent(self.normal_time_in_alarm)),
        ] {
            writeln!(f, "{name:<20}{value:>8}")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const QUIET: (u16, f32, usize) = (0, 0.0, 40);

    /// For stretches of a class, a score and a number of rows. A score of 9 opens an incident alone.
    fn figures(stretches: &[(u16, f32, usize)]) -> IncidentFigures {
        let rows = stretches.iter().flat_map(|&(class, score, rows)| vec![(class, score); rows]);
        let (classes, scores): (Vec<_>, Vec<_>) = rows.unzip();
        IncidentFigures::of(&classes, &scores, 1.5, &Weights::new(0.03, 1.5, 1.0, 3.0, 1))
    }

    #[test]
    fn attacks_are_found_missed_or_late_and_incidents_true_or_false() {
        let stretches = [
            [(1, 9.0, 10), QUIET],
            [(1, 0.0, 10), QUIET],
            [(2, 0.0, 3), (1, 9.0, 1)],
            [QUIET, (0, 9.0, 1)],
            [QUIET, (UNLABELLED, 9.0, 1)],
        ];
        // The evidence of ten equal alerts outlasts them by 25 rows, and that of one by 16.
        let expected = IncidentFigures {
            attacks: 3,
            attack_rows: 24,
            found: 2,
            incidents: 4,
            false_incidents: 1,
            median_delay: Some(1.5),
            time_in_alarm: Some(f64::from(35 + 17 + 17 + 1) / 186.0),
            normal_time_in_alarm: Some(f64::from(25 + 16 + 17) / 161.0),
        };
        assert_eq!(figures(stretches.as_flattened()), expected);
    }

    #[test]
    fn a_model_that_always_alerts_finds_at_most_one_attack_and_is_always_in_alarm() {
        let (normal, attack) = ((0, 9.0, 20), (1, 9.0, 10));
        for (pair, found, false_incidents) in [([normal, attack], 0, 1), ([attack, normal], 1, 0)] {
            let all = figures(&pair.repeat(7));
            assert_eq!((all.attacks, all.found, all.false_incidents), (7, found, false_incidents));
            assert_eq!((all.time_in_alarm, all.normal_time_in_alarm), (Some(1.0), Some(1.0)));
            assert!(all.to_string().contains("time in alarm        100.00%"), "{all}");
        }
    }

    #[test]
    fn an_incident_that_opens_just_after_the_attack_behind_it_is_late_but_not_false() {
        let late = figures(&[QUIET, (1, 3.0, 5), (0, 9.0, 1), QUIET]);
        assert_eq!((late.incidents, late.found, late.false_incidents), (1, 0, 0));
    }

    #[test]
    fn figures_that_were_stored_without_the_time_in_alarm_still_open() {
        let stored = r#"{"attacks":1,"attack_rows":9,"found":1,"incidents":1,"false_incidents":0}"#;
        assert_eq!(serde_json::from_str::<IncidentFigures>(stored).unwrap().time_in_alarm, None);
    }
}
