//! What the guard makes of single rows of a report.

use std::sync::Arc;

use dbso_network::kernels::InstructionSet;
use dbso_sdae::Model;
use dbso_sdae::rows::Excerpt;

use crate::scored::Scored;

/// One column's part in what the guard makes of a row.
pub(crate) struct Contribution {
    pub share: f32,
    /// For a number of a series.
    pub expected: Option<f32>,
}

/// Each column's contribution to each of the `peaks`.
pub(crate) fn explain(
    set: InstructionSet,
    model: &Model,
    rows: &Scored,
    peaks: &[usize],
) -> Vec<Vec<Contribution>> {
    let (mut scorer, read) = (model.scorer(set), &rows.rows.cells);
    let shifted = rows.shifted.unwrap_or(read);
    let mut findings = Vec::new();
    for &peak in peaks {
        let excerpt_of = |cells| {
            let mut excerpt = Excerpt::of(cells, &[peak as u32], model.history());
            model.encoder().scale(&mut excerpt.cells);
            excerpt
        };
        let excerpt = excerpt_of(shifted);
        scorer.unshifted = rows.shifted.map(|_| Arc::new(excerpt_of(read).cells));
        let signals = scorer.clean(&excerpt.cells, &excerpt.rows);
        let blame = scorer.blame(&signals[0], 0, f32::MIN).unwrap_or_default();
        let row = excerpt.cells.row(excerpt.rows[0] as usize);
        let offset = |column: usize| read.row(peak)[column] - shifted.row(peak)[column];
        let contribution = |(column, &share): (usize, &f32)| Contribution {
            share,
            expected: model.reading(&blame, row, column).map(|it| it.expected + offset(column)),
        };
        findings.push(blame.parts.iter().enumerate().map(contribution).collect());
    }
    findings
}
