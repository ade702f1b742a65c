//! Feeds the verdicts of each block to the incidents, under the keys of `--by`.

use dbso_data::ContextColumns;

use super::incidents::{Alert, Incidents, News};
use super::names::Names;
use super::options::Options;
use super::records::carried_cell;
use super::verdicts::{Verdict, Verdicts};
use crate::Model;
use crate::evidence::Weights;

/// Keys and carried cells are cut to this many bytes, since they are held for many rows.
const LONGEST_CELL: usize = 256;

pub(super) struct Grouping {
    weights: Weights,
    names: Names<String>,
    by: Vec<String>,
    carried: Vec<String>,
}

impl Grouping {
    pub fn new(model: &Model, options: &Options) -> Self {
        Self {
            weights: Weights::of(model),
            names: Names::new(model, str::to_owned),
            by: options.by.clone(),
            carried: options.carried(),
        }
    }

    /// A muted alert and a bad row are evidence of nothing.
    pub fn add(&self, block: &Verdicts, incidents: &mut Incidents, news: &mut News) {
        let Verdicts { rows, numbers, verdicts, .. } = block;
        let places =
            |names: &[String]| Vec::from_iter(names.iter().map(|n| rows.header().find_asked(n)));
        let by = places(&self.by);
        let carried = places(&self.carried);
        let context = ContextColumns::of(rows.header());
        let mut key = String::new();
        for (row, (&number, verdict)) in numbers.iter().zip(verdicts).enumerate() {
            let push_cell = |text: &mut String, column: &Option<usize>| {
                carried_cell(rows, row, *column, |cell| {
                    text.push_str(&cell[..cell.floor_char_boundary(LONGEST_CELL)]);
                });
            };
            key.clear();
            for column in &by {
                push_cell(&mut key, column);
                key.push('\0');
            }
            incidents.reach(number, news);
            match verdict {
                Verdict::Normal(score) => incidents.normal(&key, *score, &self.weights, news),
                Verdict::Attack(alert) => {
                    let cell = |(name, column): (&String, _)| {
                        let mut text = String::new();
                        push_cell(&mut text, column);
                        (name.clone(), text)
                    };
                    let alert = Alert {
                        row: number,
                        score: alert.score,
                        source: alert.source,
                        attack_type: self.names.attack_type(alert).map(String::as_str),
                        columns: self.names.columns(alert).map(|name| name.map(String::as_str)),
                        context: context.read(rows, row),
                        carried: self.carried.iter().zip(&carried).map(cell).collect(),
                    };
                    incidents.alert(&key, alert, &self.weights, news);
                }
                Verdict::Muted(_) | Verdict::Error(_) => {}
            }
        }
    }
}
