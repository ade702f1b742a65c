//! The incidents of a report, and the changes that its baselines took up.

use dbso_data::UNLABELLED;
use dbso_network::kernels::InstructionSet;
use dbso_sdae::Model;
use dbso_sdae::evidence::Weights;
use dbso_sdae::live::Names;
use serde::Serialize;

use crate::explanation::{Contribution, explain};
use crate::scored::{RowLabel, Scored};
use crate::spans::{IncidentSpan, incident_spans};

/// Of more incidents it has those that score highest, and of more changes the latest.
const MOST_LINES: usize = 500;
const MOST_COLUMNS: usize = 3;

#[derive(Clone, Debug, Serialize)]
pub(crate) struct IncidentTable {
    count: usize,
    lines: Vec<IncidentLine>,
    changes: Vec<ChangeLine>,
}

#[derive(Clone, Debug, Serialize)]
struct IncidentLine {
    first: RowLabel,
    last: RowLabel,
    alerts: usize,
    peak_score: f32,
    /// What the guard finds most unusual in its highest-scoring row.
    columns: Vec<String>,
    /// Its rows that are labelled as attacks, if any has a label.
    attack_rows: Option<usize>,
}

#[derive(Clone, Debug, Serialize)]
struct ChangeLine {
    first: RowLabel,
    baseline: String,
}

impl IncidentTable {
    pub fn of(set: InstructionSet, model: &Model, rows: &Scored) -> Self {
        let names = Names::new(model, str::to_owned).columns;
        let spans = incident_spans(rows.scores, model.threshold(), &Weights::of(model));
        let stretch = |span: &IncidentSpan| span.first_alert..span.last_alert + 1;
        let mut kept =
            Vec::from_iter(spans.iter().map(|span| (stretch(span), rows.peak(stretch(span)))));
        kept.sort_by(|a, b| rows.scores[b.1].total_cmp(&rows.scores[a.1]));
        kept.truncate(MOST_LINES);
        kept.sort_by_key(|(stretch, _)| (rows.number)(stretch.start));
        let findings = explain(set, model, rows, &Vec::from_iter(kept.iter().map(|it| it.1)));
        let line =
            |((stretch, peak), found): ((std::ops::Range<usize>, usize), Vec<Contribution>)| {
                let mut columns =
                    Vec::from_iter(names.iter().zip(found).filter(|(_, it)| it.share > 0.0));
                columns.sort_by(|a, b| b.1.share.total_cmp(&a.1.share));
                let labelled =
                    rows.rows.classes[stretch.clone()].iter().filter(|&&class| class != UNLABELLED);
                IncidentLine {
                    first: rows.label(model, stretch.start),
                    last: rows.label(model, stretch.end - 1),
                    alerts: rows.scores[stretch]
                        .iter()
                        .filter(|&&score| score >= model.threshold())
                        .count(),
                    peak_score: rows.scores[peak],
                    columns: columns
                        .into_iter()
                        .take(MOST_COLUMNS)
                        .map(|(name, _)| name.clone())
                        .collect(),
                    attack_rows: labelled.map(|&class| usize::from(class > 0)).reduce(|a, b| a + b),
                }
            };
        let changes = rows.changes[rows.changes.len().saturating_sub(MOST_LINES)..].iter();
        let changes = changes.map(|(row, change)| ChangeLine {
            first: rows.label(model, *row),
            baseline: change.describe(&names),
        });
        Self {
            count: spans.len(),
            lines: kept.into_iter().zip(findings).map(line).collect(),
            changes: changes.collect(),
        }
    }
}
