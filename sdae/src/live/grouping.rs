//! Feeds the verdicts of each block to the incidents, under the keys of `--by`.
//!
//! If the model follows hosts, the guard's alerts are also kept apart by campaign: by the host and its
//! target. A slow campaign is then neither diluted nor cut up by the host's other flows.

use std::fmt::Write;

use dbso_data::{ContextColumns, ContextNames};

use super::incidents::{Alert, Incident, Incidents, News, Status};
use super::names::Names;
use super::options::Options;
use super::records::carried_cell;
use super::verdicts::{Verdict, Verdicts};
use crate::evidence::Weights;
use crate::{Assessment, Model, Source};

/// Keys and carried cells are cut to this many bytes, since they are held for many rows.
const LONGEST_CELL: usize = 256;

pub(super) struct Grouping {
    weights: Weights,
    names: Names<String>,
    by: Vec<String>,
    carried: Vec<String>,
    context: ContextNames,
}

impl Grouping {
    pub fn new(model: &Model, options: &Options) -> Self {
        Self {
            weights: Weights::of(model),
            names: Names::new(model, str::to_owned),
            by: options.by.clone(),
            carried: options.carried(),
            context: ContextNames::of(model.encoder()),
        }
    }

    /// A muted alert and a bad row are evidence of nothing.
    pub fn add(&self, block: &Verdicts, incidents: &mut Incidents, news: &mut News) {
        let Verdicts { rows, numbers, verdicts, conducts, .. } = block;
        let places =
            |names: &[String]| Vec::from_iter(names.iter().map(|n| rows.header().find_asked(n)));
        let by = places(&self.by);
        let carried = places(&self.carried);
        let context = ContextColumns::of(rows.header(), &self.context);
        let (mut key, mut campaign) = (String::new(), String::new());
        let mut conducts = conducts.iter();
        for (row, (&number, verdict)) in numbers.iter().zip(verdicts).enumerate() {
            let push_cell = |text: &mut String, column: &Option<usize>| {
                carried_cell(rows, row, *column, |cell| {
                    text.push_str(&cell[..cell.floor_char_boundary(LONGEST_CELL)]);
                });
            };
            let cell = |(name, column): (&String, _)| {
                let mut text = String::new();
                push_cell(&mut text, column);
                (name.clone(), text)
            };
            let describe = |alert: &Assessment| Alert {
                row: number,
                score: alert.score,
                source: alert.source,
                attack_type: self.names.attack_type(alert).map(String::as_str),
                columns: self.names.columns(alert).map(|name| name.map(String::as_str)),
                behaviour: alert.behaviour,
                context: context.read(rows, row),
                carried: self.carried.iter().zip(&carried).map(cell).collect(),
            };
            key.clear();
            for column in &by {
                push_cell(&mut key, column);
                key.push('\0');
            }
            incidents.reach(number, news);
            let conduct = if matches!(verdict, Verdict::Error(_)) { None } else { conducts.next() };
            if let Some(conduct) = conduct {
                incidents.reach_time(conduct.time, news);
                // What many hosts do to one server is one campaign, whatever `--by` says.
                let is_shared = conduct.finding.is_some_and(|finding| finding.is_of_server());
                campaign.clear();
                write!(campaign, "{}{:x}", if is_shared { "" } else { &key }, conduct.subject)
                    .expect("a string takes any text");
            }
            match verdict {
                Verdict::Normal(score) => {
                    incidents.normal(&key, *score, &self.weights, news);
                    if conduct.is_some() {
                        incidents.campaign_normal(&campaign, *score, &self.weights, news);
                    }
                }
                Verdict::Attack(alert) => {
                    let alert = describe(alert);
                    if conduct.is_some()
                        && (alert.source == Source::Guard || alert.behaviour.is_some())
                    {
                        incidents.campaign_alert(&campaign, alert, &self.weights, news);
                    } else {
                        incidents.alert(&key, alert, &self.weights, news);
                    }
                }
                Verdict::Muted(_) | Verdict::Error(_) => {}
            }
            if let Some((change, score)) = block.change_at(row).zip(verdict.score()) {
                let alert = Alert { attack_type: None, ..describe(&change.assessment(score)) };
                news.push((Status::Baseline, Incident::of_baseline(alert, change.clone())));
            }
        }
    }
}
