//! Fits the guard's density to normal rows.

mod dynamics;
mod fitting;
mod relations;

use std::sync::atomic::Ordering;

use dbso_common::random::stream;
use dbso_network::FieldKind;
use dbso_network::forecast::{self, REGRESSORS};
use dbso_network::mixture::Fit;

use self::fitting::Fitting;
use super::{LEAST_SHARED_ROWS, TrainError, Trainer};
use dbso_sdae::networks::Guard;
use dbso_sdae::rows::sample;
use dbso_sdae::terms::density::Density;

/// The density is fitted to this many rows at most, and to about this many of their coordinates.
pub const DENSITY_ROWS: std::ops::RangeInclusive<usize> = 512..=24_000;
const MOST_COORDINATES: usize = 4 << 20;
/// Bounds on `N` as the mixtures see it, and on that times their dimensions. They keep the model
/// small on wide tables.
const MOST_NODES: usize = 256;
const MOST_MEANS: usize = 1 << 17;

/// One mixture's most components, and the factors of each.
struct MixtureSize {
    components: usize,
    rank: usize,
}

impl Trainer<'_> {
    /// A density of the `normal` rows, whose blanks the `guard`'s auto-encoder fills in.
    pub(super) fn density(&self, guard: &Guard, normal: &[u32]) -> Result<Density, TrainError> {
        let is_series = self.settings.history() > 0;
        let coordinates = self.coordinates(normal);
        let most = (MOST_COORDINATES / coordinates.len())
            .clamp(*DENSITY_ROWS.start(), *DENSITY_ROWS.end());
        let calm = self.with_normal_past(normal);
        let rows = sample(&calm, most, self.settings.history());
        let mut fitting = Fitting::new(self, guard, coordinates, &rows);
        let ridge =
            if is_series { fitting.add_dynamics(&calm) } else { fitting.ridge_for_jitter() };

        let points = fitting.collect(|term| term.point.clone());
        // Neighbours in a series are near copies, so a component needs more of them.
        let least_rows = if is_series { 20 } else { LEAST_SHARED_ROWS };
        let sizes = Vec::from_iter(self.mixture_sizes(points.width()));
        let mixtures = self.threads.map(sizes.len(), |index| {
            if self.cancel.load(Ordering::Relaxed) {
                return Err(TrainError::Cancelled);
            }
            let MixtureSize { components, rank } = sizes[index];
            let fit = Fit {
                set: self.set,
                components,
                rank,
                least_rows,
                refine: is_series,
                ridge: ridge.view(),
            };
            let failure =
                || TrainError::Failed("the guard's density became NaN or infinite".to_owned());
            fit.run(&points, &mut stream(self.seed, "mixture", &[index as u64])).ok_or_else(failure)
        });
        fitting.density.mixtures = mixtures.into_iter().collect::<Result<_, _>>()?;
        Ok(fitting.finish())
    }

    /// Fine mixtures know where rows lie, and differ by their random clusters. A series has twice
    /// the dimensions and so fewer components, and every other mixture is a coarse one that knows
    /// the relations between its sensors.
    fn mixture_sizes(&self, dimensions: usize) -> impl Iterator<Item = MixtureSize> {
        let nodes = self.individual.nodes().min(MOST_NODES).min(MOST_MEANS / dimensions);
        let shapes = match self.settings.history() {
            0 => [(2 * nodes, 1); 2],
            _ => [(nodes / 8, 8), (nodes, 4)],
        };
        let size =
            |(components, rank): (usize, _)| MixtureSize { components: components.max(1), rank };
        shapes.into_iter().cycle().take(self.settings.mixtures()).map(size)
    }

    /// The most weights of the density.
    pub(super) fn density_weights(&self) -> usize {
        let fields = self.density_columns().map(|column| &self.layout.fields()[column]);
        let size: usize = fields
            .map(|(field, _)| field.value_inputs() + usize::from(field.kind != FieldKind::Number))
            .sum();
        let (dimensions, forecast) = match self.settings.history() {
            0 => (size, 0),
            _ => (
                2 * size,
                // Each reading has a bias, and three figures for the energy of its steps.
                forecast::groups(size)
                    .map(|group| (REGRESSORS * group.len() + 4) * group.len())
                    .sum(),
            ),
        };
        let mixtures = self
            .mixture_sizes(dimensions)
            .map(|shape| shape.components * ((shape.rank + 2) * dimensions + 2));
        let machines = self.data.encoder.machines().len();
        let size = size - machines - usize::from(machines > 0);
        let has_relations = self.settings.history() > 0 && size <= relations::MOST_COORDINATES;
        let relations = relations::MOST_MODES * (size * size + size + 1) + 3 * size;
        forecast
            + mixtures.sum::<usize>()
            + usize::from(has_relations) * machines.max(1) * relations
    }

    /// Those of the `normal` rows that have no attack in their past, unless that leaves too few.
    fn with_normal_past(&self, normal: &[u32]) -> Vec<u32> {
        let is_calm = |&row: &u32| {
            self.data
                .cells
                .past(row, self.settings.history())
                .all(|row| self.data.classes[row as usize] == 0)
        };
        let calm = Vec::from_iter(normal.iter().copied().filter(is_calm));
        if 4 * calm.len() >= normal.len() { calm } else { normal.to_vec() }
    }
}
