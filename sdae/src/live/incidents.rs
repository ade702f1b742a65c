//! Gathers alerts into incidents, apart for each key. It does no I/O and reads no clock.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use dbso_data::Context;
use dbso_data::derive::Finding;
use serde::{Deserialize, Serialize};

use super::watermark::Watermark;
use crate::Source;
use crate::evidence::{self, Evidence, Weights};
use crate::series::Change;

/// A key is forgotten, and its incident closed, after this many rows of the stream without an alert
/// for it. A row has one key, so no more keys than this are ever held.
pub(super) const IDLE_ROWS: u64 = 10_000;
/// A campaign's key is forgotten after this many seconds without an alert instead, and twice a
/// beacon's period more. Beyond `MOST_CAMPAIGNS`, those that are nearest to that go first.
const IDLE_ODD_FLOWS: f32 = 1800.0;
const IDLE_BEHAVIOUR: f32 = 7200.0;
const MOST_CAMPAIGNS: usize = 10_000;
/// The flows of one call or one page are odd together, so a campaign's alerts within this many
/// seconds are little more evidence than one.
const BURST: f64 = 60.0;

/// An alert, with names in place of the model's numbers, which a restart may change.
pub(super) struct Alert<'a> {
    pub row: u64,
    pub score: f32,
    pub source: Source,
    pub attack_type: Option<&'a str>,
    pub columns: [Option<&'a str>; 3],
    pub behaviour: Option<Finding>,
    pub context: Context,
    /// The columns that the records carry, and their cells.
    pub carried: BTreeMap<String, String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Incident {
    evidence: Evidence,
    pub first_row: u64,
    pub last_row: u64,
    pub last_time: Option<String>,
    pub alerts: u64,
    /// The time of the first alert, and the addresses and ports that all alerts share.
    pub context: Context,
    /// Those of the alert with the highest score.
    pub peak_score: f32,
    pub source: Source,
    pub carried: BTreeMap<String, String>,
    type_votes: BTreeMap<String, u64>,
    column_votes: BTreeMap<String, u64>,
    /// That of its latest alert that had one.
    #[serde(default)]
    pub behaviour: Option<Finding>,
    /// For a campaign: when it ends, and when its latest burst of alerts began.
    #[serde(default)]
    deadline: i64,
    #[serde(default)]
    burst_start: f64,
    /// Only in the record of a baseline.
    #[serde(skip)]
    pub change: Option<Change>,
}

fn vote(votes: &mut BTreeMap<String, u64>, name: &str, weight: u64) {
    match votes.get_mut(name) {
        Some(count) => *count += weight,
        None => drop(votes.insert(name.to_owned(), weight)),
    }
}

fn ranked(votes: &BTreeMap<String, u64>) -> impl Iterator<Item = &str> {
    let mut votes: Vec<_> = votes.iter().collect();
    votes.sort_by_key(|&(_, count)| Reverse(count));
    votes.into_iter().map(|(name, _)| name.as_str())
}

impl Incident {
    /// The record of a `change`, at the row that this `alert` describes.
    pub fn of_baseline(alert: Alert<'_>, change: Change) -> Self {
        let mut record = Self { change: Some(change), ..Self::default() };
        record.add(alert);
        Self { alerts: 0, ..record }
    }

    fn add(&mut self, alert: Alert<'_>) {
        self.last_row = alert.row;
        self.last_time.clone_from(&alert.context.time);
        if self.alerts == 0 || alert.score > self.peak_score {
            self.peak_score = alert.score;
            self.source = alert.source;
            self.carried = alert.carried;
        }
        if self.alerts == 0 {
            self.first_row = alert.row;
            self.context = alert.context;
        } else {
            self.context.keep_shared(&alert.context);
        }
        self.alerts += 1;
        self.behaviour = alert.behaviour.or(self.behaviour);
        alert.attack_type.into_iter().for_each(|name| vote(&mut self.type_votes, name, 1));
        for (name, weight) in alert.columns.into_iter().flatten().zip([3, 2, 1]) {
            vote(&mut self.column_votes, name, weight);
        }
    }

    /// The type that most of its alerts name.
    pub fn attack_type(&self) -> Option<&str> {
        ranked(&self.type_votes).next()
    }

    /// The three columns that led most of its alerts.
    pub fn columns(&self) -> impl Iterator<Item = &str> {
        ranked(&self.column_votes).take(3)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Status {
    Open,
    Closed,
    /// No incident of its own: a lasting change has become the baseline.
    Baseline,
}

/// The keys that have some evidence against them. Each method adds what it opens or closes to `news`.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Incidents {
    by_key: HashMap<String, Incident>,
    /// Each of those keys under the row of its latest alert.
    by_last_row: BTreeMap<u64, String>,
    /// The same for the keys of campaigns, which end by time.
    #[serde(default)]
    campaigns: HashMap<String, Incident>,
    #[serde(default)]
    deadlines: BTreeSet<(i64, String)>,
    #[serde(default)]
    progress: Watermark,
}

pub(super) type News = Vec<(Status, Incident)>;

impl Incidents {
    pub fn alert(&mut self, key: &str, alert: Alert<'_>, weights: &Weights, news: &mut News) {
        if let Some(old) =
            self.by_key.get(key).filter(|it| it.evidence.is_superseded(alert.score, weights))
        {
            self.end(old.last_row, news);
        }
        let incident = self.by_key.entry(key.to_owned()).or_default();
        let key = self.by_last_row.remove(&incident.last_row).unwrap_or_else(|| key.to_owned());
        self.by_last_row.insert(alert.row, key);
        let change = incident.evidence.add(alert.score, weights);
        incident.add(alert);
        if change == evidence::Change::Opened {
            news.push((Status::Open, incident.clone()));
        }
    }

    pub fn normal(&mut self, key: &str, score: f32, weights: &Weights, news: &mut News) {
        let Some(incident) = self.by_key.get_mut(key) else { return };
        if incident.evidence.add(score, weights) == evidence::Change::Spent {
            let last_row = incident.last_row;
            self.end(last_row, news);
        }
    }

    /// Ends all that has been idle too long once the stream has reached `row`.
    pub fn reach(&mut self, row: u64, news: &mut News) {
        while let Some((&last_row, _)) = self.by_last_row.first_key_value()
            && last_row + IDLE_ROWS <= row
        {
            self.end(last_row, news);
        }
    }

    /// Adds an alert of the latest row to the campaign with this `key`.
    pub fn campaign_alert(
        &mut self,
        key: &str,
        alert: Alert<'_>,
        weights: &Weights,
        news: &mut News,
    ) {
        let now = self.progress.now();
        let incident = self.campaigns.entry(key.to_owned()).or_default();
        let is_echo = incident.alerts > 0 && (now - incident.burst_start).abs() < BURST;
        if !is_echo {
            incident.burst_start = now;
        }
        let change = match alert.behaviour {
            Some(_) => incident.evidence.add_proof(),
            None => incident.evidence.add_to_campaign(alert.score, is_echo, weights),
        };
        incident.add(alert);
        let idle =
            incident.behaviour.map_or(IDLE_ODD_FLOWS, |it| IDLE_BEHAVIOUR + 2.0 * it.period());
        self.deadlines.remove(&(incident.deadline, key.to_owned()));
        incident.deadline = (now + f64::from(idle)) as i64;
        self.deadlines.insert((incident.deadline, key.to_owned()));
        if change == evidence::Change::Opened {
            news.push((Status::Open, incident.clone()));
        }
    }

    /// A behaviour is made of ordinary flows, so normal rows do not speak against one.
    pub fn campaign_normal(&mut self, key: &str, score: f32, weights: &Weights, news: &mut News) {
        if let Some(incident) = self.campaigns.get_mut(key).filter(|it| it.behaviour.is_none())
            && incident.evidence.add(score, weights) == evidence::Change::Spent
        {
            self.deadlines.remove(&(incident.deadline, key.to_owned()));
            close(self.campaigns.remove(key), news);
        }
    }

    /// Ends the campaigns that have been idle too long once a row has this `time`, in seconds.
    pub fn reach_time(&mut self, time: f64, news: &mut News) {
        self.progress.reach(time);
        self.end_campaigns(self.progress.passed() as i64, news);
    }

    pub fn end_all(&mut self, news: &mut News) {
        self.reach(u64::MAX, news);
        self.end_campaigns(i64::MAX, news);
    }

    fn end_campaigns(&mut self, now: i64, news: &mut News) {
        while let Some((deadline, key)) = self.deadlines.first()
            && (*deadline <= now || self.deadlines.len() > MOST_CAMPAIGNS)
        {
            close(self.campaigns.remove(key), news);
            self.deadlines.pop_first();
        }
    }

    fn end(&mut self, last_row: u64, news: &mut News) {
        close(self.by_last_row.remove(&last_row).and_then(|key| self.by_key.remove(&key)), news);
    }
}

fn close(incident: Option<Incident>, news: &mut News) {
    let opened = incident.filter(|incident| incident.evidence.is_open);
    news.extend(opened.map(|incident| (Status::Closed, incident)));
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Stream {
        incidents: Incidents,
        news: News,
        rows: u64,
    }

    impl Stream {
        fn new() -> Self {
            Self { incidents: Incidents::default(), news: News::new(), rows: 0 }
        }

        fn push(&mut self, key: &str, score: f32) {
            let weights = Weights::new(0.03, 1.5, 1.0, 3.0, 1);
            self.rows += 1;
            self.incidents.reach(self.rows, &mut self.news);
            if score < 1.5 {
                return self.incidents.normal(key, score, &weights, &mut self.news);
            }
            let alert = Alert {
                row: self.rows,
                score,
                source: Source::Guard,
                attack_type: None,
                columns: [None; 3],
                behaviour: None,
                context: Context::default(),
                carried: BTreeMap::new(),
            };
            self.incidents.alert(key, alert, &weights, &mut self.news);
        }

        fn told(&self) -> Vec<(Status, u64, u64, u64)> {
            self.news
                .iter()
                .map(|(status, i)| (*status, i.first_row, i.last_row, i.alerts))
                .collect()
        }
    }

    #[test]
    fn a_sweep_among_other_hosts_rows_is_one_incident_that_ends_once_its_host_is_silent() {
        let mut stream = Stream::new();
        for row in 0..2540 + IDLE_ROWS {
            let is_sweep = row < 2540 && row % 10 == 0;
            stream
                .push(if is_sweep { "scanner" } else { "desk" }, if is_sweep { 2.0 } else { 0.5 });
        }
        assert_eq!(stream.told(), [(Status::Open, 1, 131, 14), (Status::Closed, 1, 2531, 254)]);
    }

    #[test]
    fn an_extreme_row_after_a_lull_starts_another_incident() {
        let mut stream = Stream::new();
        for scores in [&[9.0, 9.1][..], &[0.5; 5], &[9.0], &[0.5; 20], &[9.0]] {
            scores.iter().for_each(|&score| stream.push("", score));
        }
        let told = [(Status::Open, 1, 1, 1), (Status::Closed, 1, 8, 3), (Status::Open, 29, 29, 1)];
        assert_eq!(stream.told(), told);
    }

    #[test]
    fn extreme_rows_that_come_and_go_are_one_incident() {
        for period in [2, 5, 15] {
            let mut stream = Stream::new();
            (0..600).for_each(|row| stream.push("", if row % period == 0 { 9.0 } else { 0.5 }));
            assert_eq!(stream.told().len(), 1, "every {period} rows");
        }
    }

    #[test]
    fn ten_million_keys_take_bounded_memory_and_hide_no_incident() {
        let mut stream = Stream::new();
        let mut digits = itoa::Buffer::new();
        let mut most = 0;
        for key in 0..10_000_000_u32 {
            // A flood of alerts, and then the budget's share of them.
            let alerts = key < 100_000 || key % 33 == 0;
            stream.push(digits.format(key), if alerts { 2.0 } else { 0.5 });
            if key % 5000 == 0 {
                stream.push("scanner", 2.0);
            }
            most = most.max(stream.incidents.by_key.len()).max(stream.incidents.by_last_row.len());
        }
        assert!(most as u64 <= IDLE_ROWS, "{most}");
        stream.incidents.reach(u64::MAX, &mut stream.news);
        assert_eq!(stream.told().iter().map(|told| told.3).collect::<Vec<_>>(), [14, 2000]);
    }
}
