//! A monotone, piecewise-linear function.

use serde::{Deserialize, Serialize};

use crate::graph::Value;

/// It is level beyond its first and last knot.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<[f32; 2]>")]
pub struct Table(Vec<[f32; 2]>);

impl TryFrom<Vec<[f32; 2]>> for Table {
    type Error = &'static str;

    fn try_from(knots: Vec<[f32; 2]>) -> Result<Self, Self::Error> {
        let is_sound = !knots.is_empty()
            && knots.as_flattened().iter().all(|number| number.is_finite())
            && knots.is_sorted_by(|a, b| a[0] < b[0] && a[1] <= b[1]);
        is_sound.then_some(Self(knots)).ok_or("a table needs finite, rising knots")
    }
}

impl Table {
    /// The table through `knots`, without those that do not rise above the one before.
    pub fn through(knots: impl IntoIterator<Item = [f32; 2]>) -> Self {
        let mut kept: Vec<[f32; 2]> = Vec::new();
        for [x, y] in knots.into_iter().filter(|knot| knot.iter().all(|it| it.is_finite())) {
            match kept.last() {
                Some(&[last, _]) if x <= last => {}
                Some(&[_, least]) => kept.push([x, y.max(least)]),
                None => kept.push([x, y]),
            }
        }
        if kept.is_empty() { Self::constant(0.0) } else { Self(kept) }
    }

    pub fn constant(y: f32) -> Self {
        Self(vec![[0.0, y]])
    }

    /// `slope · x + offset`, as far as any log-odds reach.
    pub fn line(slope: f32, offset: f32) -> Self {
        Self::through([-1024.0, 1024.0].map(|x| [x, slope * x + offset]))
    }

    pub fn knots(&self) -> &[[f32; 2]] {
        &self.0
    }

    /// With `change`, which never falls, applied to each knot's value.
    pub fn then(&self, change: impl Fn(f32) -> f32) -> Self {
        Self::through(self.0.iter().map(|&[x, y]| [x, change(y)]))
    }

    pub fn at(&self, x: f32) -> f32 {
        let next = self.0.partition_point(|knot| knot[0] < x);
        if next == 0 || next == self.0.len() {
            return self.0[next.saturating_sub(1)][1];
        }
        let [[x0, y0], [x1, y1]] = [next - 1, next].map(|knot| self.0[knot].map(f64::from));
        (y0 + (f64::from(x) - x0) * (y1 - y0) / (x1 - x0)) as f32
    }

    /// Each row's `x`, put through the one of the `tables` whose index is its `choice`.
    pub fn graph<'g>(tables: &[&Self], choice: Value<'g>, x: Value<'g>) -> Value<'g> {
        let steps = tables.iter().map(|table| table.0.len()).max().unwrap_or(1);
        let chosen = |part: fn([f64; 2], [f64; 2]) -> f64, steps: usize| {
            let knot = |table: &Self, at: usize| table.0[at.min(table.0.len() - 1)].map(f64::from);
            let parts = tables.iter().flat_map(|table| {
                (0..steps).map(move |step| part(knot(table, step), knot(table, step + 1)))
            });
            x.graph.numbers(&[tables.len(), steps], &Vec::from_iter(parts)).rows_at(choice)
        };
        let slope = |a: [f64; 2], b: [f64; 2]| {
            if b[0] > a[0] { (b[1] - a[1]) / (b[0] - a[0]) } else { 0.0 }
        };
        let past = (x - chosen(|a, _| a[0], steps)).at_least(0.0);
        let within = past.op("Min", &[chosen(|a, b| b[0] - a[0], steps)]);
        chosen(|a, _| a[1], 1) + (within * chosen(slope, steps)).reduce("ReduceSum")
    }
}
