//! Judges what each flow's host has been doing, and writes that into the row's last cells.

use dbso_network::Cells;
use serde::{Deserialize, Serialize};

use super::baseline::{Baseline, Leaders};
use super::flow::{Flow, Key};
use super::keys::Keys;
use super::measures::{COUNT, Finding, Measure};
use super::watch::{Familiarity, Measured, Watch};

#[cfg(test)]
mod tests;

/// The columns after the measures. The last is how many times its limit the worst measure is, or 0.
const FURTHER_COLUMNS: [&str; 3] = ["new_pair", "failure_share", "behaviour"];

const STRETCHES: usize = 4;

/// The stage that needs times and keys, as a model holds it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Behaviour {
    pub keys: Keys,
    /// Each measure is a column, for the classifiers to learn from. Otherwise there is only the last.
    shows_measures: bool,
    baseline: Baseline,
}

/// What the stage makes of one row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Conduct {
    /// In seconds.
    pub time: f64,
    /// It is the same for the rows of one campaign.
    pub subject: u64,
    pub finding: Option<Finding>,
}

impl Behaviour {
    /// One that is yet to [`learn`](Self::learn) from these `flows`.
    pub(crate) fn new(keys: Keys, shows_measures: bool, flows: &[Flow]) -> Self {
        Self { keys, shows_measures, baseline: Baseline::salted_by(flows) }
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &'static str> {
        let all = Measure::NAMES.into_iter().chain(FURTHER_COLUMNS);
        all.skip(COUNT + FURTHER_COLUMNS.len() - self.width())
    }

    pub(crate) fn width(&self) -> usize {
        if self.shows_measures { COUNT + FURTHER_COLUMNS.len() } else { 1 }
    }

    /// Takes the next `flow` of a stream.
    pub fn follow(&self, watch: &mut Watch, flow: &Flow) -> Conduct {
        self.judge(watch, flow, self.baseline.familiarity(flow)).1
    }

    /// The same for all `flows`, whose rows of `cells` it completes.
    pub(crate) fn derive(
        &self,
        watch: &mut Watch,
        flows: &[Flow],
        cells: &mut Cells,
    ) -> Vec<Conduct> {
        // In loops of their own, look-ups wait for memory side by side and not one after another.
        let known = Vec::from_iter(flows.iter().map(|flow| self.baseline.familiarity(flow)));
        watch.prefetch(flows);
        let derive = |(row, (flow, known))| {
            let (measured, conduct) = self.judge(watch, flow, known);
            self.write(&measured, conduct.finding, cells.row_mut(row));
            conduct
        };
        flows.iter().zip(known).enumerate().map(derive).collect()
    }

    fn judge(&self, watch: &mut Watch, flow: &Flow, known: Familiarity) -> (Measured, Conduct) {
        let measured = watch.measure(flow, known);
        let finding = self.baseline.judge(flow, &measured);
        finding.iter().for_each(|finding| watch.suspect(flow, finding.measure));
        let narrowest = if measured.is_further_sweep { Key::Host } else { Key::Target };
        let subject =
            finding.map(|it| it.measure.subject()).filter(|it| !matches!(it, Key::Target));
        let subject = flow.key(subject.unwrap_or(narrowest));
        (measured, Conduct { time: watch.now(), subject, finding })
    }

    fn write(&self, measured: &Measured, finding: Option<Finding>, row: &mut [f32]) {
        let (excess, rest) = row.split_last_mut().expect("a row has the stage's columns");
        *excess = finding.map_or(0.0, |finding| finding.excess);
        if let Some([measures @ .., is_new, failure_share]) =
            rest.last_chunk_mut::<{ COUNT + 2 }>().filter(|_| self.shows_measures)
        {
            *measures = measured.values;
            *is_new = f32::from(!measured.known.service);
            *failure_share = measured.failure_share;
        }
    }

    /// Adds the `flows` that are `normal` to the baseline. Completes the row of `cells` that each has,
    /// if it has one, as the row would be for a model that had not learnt it.
    ///
    /// To a baseline of all flows no pair would be new. So each half of them is measured against the
    /// pairs of the other, which shows what harmless new pairs do.
    pub(crate) fn learn(
        &mut self,
        flows: &[Flow],
        is_normal: impl Fn(usize) -> bool,
        has_cells: impl Fn(usize) -> bool,
        cells: &mut Cells,
    ) {
        let normal = Vec::from_iter((0..flows.len()).filter(|&row| is_normal(row)));
        let (first, second) = normal.split_at(normal.len() / 2);
        let others = [second, first].map(|rows| {
            let mut other = self.baseline.clone();
            rows.iter().for_each(|&row| other.learn_pair(&flows[row]));
            other
        });
        let half = |row: usize| usize::from(second.first().is_some_and(|&start| row >= start));
        let known = |row: usize| others[half(row)].familiarity(&flows[row]);

        let (mut watch, mut leaders) = (Watch::default(), Leaders::default());
        for &row in &normal {
            self.baseline.learn_pair(&flows[row]);
            self.baseline.learn_measures(
                &flows[row],
                &watch.measure(&flows[row], known(row)),
                &mut leaders,
            );
        }
        let (mut watch, mut places) = (Watch::default(), 0..);
        for (row, flow) in flows.iter().enumerate() {
            // Attackers are new by definition. So that the classifiers do not take all that is new for
            // an attack, every other stretch has no known pairs at all.
            let stretch = |row: usize| row * STRETCHES / flows.len();
            let is_forgetful = self.shows_measures && stretch(row) % 2 == 1;
            if is_forgetful && stretch(row - 1) != stretch(row) {
                watch = Watch::default();
            }
            let known = if is_forgetful { Familiarity::default() } else { known(row) };
            let (measured, conduct) = self.judge(&mut watch, flow, known);
            if let Some(place) = has_cells(row).then(|| places.next()).flatten() {
                // A host's normal flows amid its attack are still normal.
                let finding = conduct.finding.filter(|_| !is_normal(row));
                self.write(&measured, finding, cells.row_mut(place));
            }
        }
    }
}
