//! The columns in which a row is unlike the normal ones, and what was expected there.

use dbso_data::Values;
use dbso_network::mixture::Deviation;

use crate::guard::{Densities, Guarding, Measure};
use crate::limits::Breach;
use crate::scorer::Scorer;
use crate::{Assessment, Model, Reading};

/// Fills in the reasons of the `alert` in one `lane` of the panel that `scorer` just scored.
/// A column beyond a limit comes first.
pub fn guard_reasons(
    model: &Model,
    scorer: &Scorer,
    lane: usize,
    breach: Option<Breach>,
    alert: &mut Assessment,
) {
    let Some(guard) = &scorer.guard else { return };
    let (mut blame, deviations) = blame(model, guard, lane);
    if let Some(Breach::Column(column)) = breach {
        blame[column as usize] = f32::INFINITY;
    }
    for place in 0..alert.columns.len() {
        let first_highest =
            |best: (usize, f32), next: (usize, f32)| if next.1 > best.1 { next } else { best };
        let (column, part) = blame.iter().copied().enumerate().fold((0, 0.0), first_highest);
        if part > 0.0 {
            blame[column] = 0.0;
            alert.columns[place] = Some(column as u32);
            alert.readings[place] = guard
                .densities
                .as_ref()
                .and_then(|densities| reading(model, densities, &deviations, column, lane));
        }
    }
}

/// One column's part in what the guard makes of a row.
pub struct Contribution {
    pub share: f32,
    /// For a number of a series.
    pub expected: Option<f32>,
}

/// The same for every column of any row; nothing if the model has no guard. A column beyond a limit
/// counts for as much as all columns together.
pub fn contributions(
    model: &Model,
    scorer: &Scorer,
    lane: usize,
    breach: Option<Breach>,
) -> Vec<Contribution> {
    let Some(guard) = &scorer.guard else { return Vec::new() };
    let (mut blame, deviations) = blame(model, guard, lane);
    if let Some(Breach::Column(column)) = breach {
        blame[column as usize] += blame.iter().sum::<f32>();
    }
    let total = blame.iter().sum::<f32>().max(f32::MIN_POSITIVE);
    let reading = |column| reading(model, guard.densities.as_ref()?, &deviations, column, lane);
    let contribution = |(column, part): (usize, f32)| Contribution {
        share: part / total,
        expected: reading(column).map(|reading| reading.expected),
    };
    blame.into_iter().enumerate().map(contribution).collect()
}

/// Shares out each of the guard's terms among the columns, in proportion to their part in it. It
/// also gives the deviations under the last mixture.
fn blame(model: &Model, guard: &Guarding, lane: usize) -> (Vec<f32>, Vec<Deviation>) {
    let fields = model.layout.fields();
    let residual = |inputs: &std::ops::Range<usize>| {
        guard.decoded[0][inputs.clone()].iter().map(|strip| strip.0[lane]).sum()
    };
    let mut blame: Vec<f32> = fields.iter().map(|(_, inputs)| residual(inputs)).collect();
    let mut deviations = Vec::new();
    if let Some(densities) = &guard.densities {
        let density = densities.density;
        let terms = guard.terms.iter().zip(&density.weights).zip(&density.medians);
        let mut sizes =
            terms.map(|((term, weight), median)| weight * (term.0[lane] - median).max(0.01));
        let per_part =
            sizes.next().unwrap_or(0.0) / blame.iter().sum::<f32>().max(f32::MIN_POSITIVE);
        blame.iter_mut().for_each(|blame| *blame *= per_part.min(1e30));
        let mut share_out = |parts: &mut dyn Iterator<Item = f32>| {
            let parts = Vec::from_iter(parts);
            let per_part = sizes.next().unwrap_or(0.0) / parts.iter().sum::<f32>().max(1e-9);
            // The errors of the coordinates follow the coordinates themselves.
            for (part, coordinate) in parts.iter().zip(density.coordinates.iter().cycle()) {
                blame[coordinate.column] += part * per_part;
            }
        };
        if let Some(past) = &densities.past {
            share_out(
                &mut past
                    .excesses
                    .iter()
                    .map(|excess| excess.0[lane])
                    .map(|excess| (excess * excess) * (excess * excess)),
            );
        }
        let point = Vec::from_iter(densities.point.iter().map(|strip| strip.0[lane]));
        for (mixture, components) in density.mixtures.iter().zip(&densities.components) {
            deviations = Vec::from_iter(mixture.deviations(&point, components.0[lane] as usize));
            share_out(&mut deviations.iter().map(|deviation| deviation.weight));
        }
    }
    (blame, deviations)
}

/// What a number of a series read, and what it would have had to read to fit in: with the other
/// readings or with the past, whichever it strays from more.
fn reading(
    model: &Model,
    densities: &Densities,
    deviations: &[Deviation],
    column: usize,
    lane: usize,
) -> Option<Reading> {
    let coordinates = &densities.density.coordinates;
    let index = coordinates.partition_point(|coordinate| coordinate.column < column);
    let (Measure::Number { line, .. }, Values::Number(scale)) =
        (&coordinates.get(index)?.measure, &model.encoder().columns()[column].values)
    else {
        return None;
    };
    let (level, change) = (deviations.get(index)?, deviations.get(coordinates.len() + index)?);
    let excess = if change.weight > level.weight { change.excess } else { level.excess };
    let seen = Some(densities.point[index].0[lane]).filter(|seen| !seen.is_nan())?;
    let raw = |coordinate: f32| scale.invert(line.inverse(coordinate) as f32) as f32;
    // A linear relation knows no bounds, such as that a flow is never negative.
    let [low, high] = scale.trained_range().map(|end| line.at(end));
    let expected = (seen - excess).max(low.min(seen)).min(high.max(seen));
    Some(Reading { read: raw(seen), expected: raw(expected) })
}
