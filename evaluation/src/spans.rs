//! The rows that each incident of a file spans.

use dbso_sdae::evidence::{Change, Evidence, Weights};

/// The rows of one incident, in their order.
pub(crate) struct IncidentSpan {
    /// The earliest alert behind its evidence.
    pub first_alert: usize,
    /// The alert that made the evidence enough.
    pub opened: usize,
    pub last_alert: usize,
    /// The first row at which it is no longer open.
    pub end: usize,
}

/// The incidents of consecutive rows with these smoothed `scores`.
pub(crate) fn incident_spans(
    scores: &[f32],
    threshold: f32,
    weights: &Weights,
) -> Vec<IncidentSpan> {
    let mut spans = Vec::new();
    let (mut evidence, mut first_alert) = (Evidence::default(), None);
    for (row, &score) in scores.iter().enumerate() {
        let is_alert = score >= threshold;
        if evidence.is_superseded(score, weights) {
            (evidence, first_alert) = (Evidence::default(), None);
        }
        if is_alert {
            first_alert.get_or_insert(row);
        }
        match evidence.add(score, weights) {
            Change::Spent => (evidence, first_alert) = (Evidence::default(), None),
            Change::Opened => {
                let first_alert = first_alert.unwrap_or(row);
                spans.push(IncidentSpan { first_alert, opened: row, last_alert: row, end: row });
            }
            Change::None => {}
        }
        if let Some(span) = spans.last_mut().filter(|_| evidence.is_open) {
            span.end = row + 1;
            if is_alert {
                span.last_alert = row;
            }
        }
    }
    spans
}
