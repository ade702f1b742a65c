//! The guard's memory of where normal rows lie.

use dbso_network::kernels::{Activation, InstructionSet, Points, Strip};
use dbso_network::mixture::{Mixture, Room};

use super::dynamics::Past;
use super::{Coordinate, Dynamics};

/// Mixtures over a row's coordinates and, with dynamics, the errors of their forecast.
///
/// Each mixture's term is the root of a row's cost, which far from the data is its Mahalanobis
/// distance. The dynamics add the term of their energies.
#[derive(Clone, Debug, PartialEq)]
pub struct Density {
    pub coordinates: Vec<Coordinate>,
    pub dynamics: Option<Dynamics>,
    pub mixtures: Vec<Mixture>,
    /// For each of the guard's terms: the auto-encoder's, the energies' if any, and the mixtures'.
    pub weights: Vec<f32>,
    /// Each term's median on normal rows.
    pub medians: Vec<f32>,
}

impl Density {
    /// The dimensions of the mixtures.
    pub fn dimensions(&self) -> usize {
        self.coordinates.len() * (1 + usize::from(self.dynamics.is_some()))
    }

    pub(super) fn combine(&self, terms: &[Strip]) -> Strip {
        let add = |sum: Strip, (term, (weight, median))| {
            sum.zip(term, |sum, term| sum + weight * (term - median))
        };
        terms.iter().zip(self.weights.iter().zip(&self.medians)).fold(Strip::ZERO, add)
    }
}

/// A density at work.
pub struct Densities<'a> {
    set: InstructionSet,
    pub density: &'a Density,
    pub past: Option<Past<'a>>,
    /// The last panel's coordinates, followed by the errors of their forecast if there is one.
    pub point: Vec<Strip>,
    /// For each mixture, the component that explains each of its rows best.
    pub components: Vec<Strip>,
    points: Points,
    rooms: Vec<Room>,
    rebuilt: Vec<Strip>,
    filled: Vec<Strip>,
}

impl<'a> Densities<'a> {
    pub fn new(set: InstructionSet, density: &'a Density) -> Self {
        Self {
            set,
            density,
            past: density.dynamics.as_ref().map(Past::new),
            point: vec![Strip::ZERO; density.dimensions()],
            components: vec![Strip::ZERO; density.mixtures.len()],
            points: Points::new(density.dimensions()),
            rooms: density.mixtures.iter().map(Mixture::room).collect(),
            rebuilt: Vec::new(),
            filled: Vec::new(),
        }
    }

    pub fn restart(&mut self) {
        self.past.iter_mut().for_each(Past::restart);
    }

    /// Appends the terms of the first `rows` of `inputs`. The `decoded` sums of the auto-encoder
    /// fill in the blanks that later rows are forecast from.
    pub fn add_terms(
        &mut self,
        terms: &mut Vec<Strip>,
        inputs: &[Strip],
        decoded: &[Strip],
        rows: usize,
    ) {
        let (set, Density { coordinates, mixtures, .. }) = (self.set, self.density);
        let (seen, errors) = self.point.split_at_mut(coordinates.len());
        for (seen, coordinate) in seen.iter_mut().zip(coordinates) {
            *seen = coordinate.measure.of(set, inputs);
        }
        if let Some(past) = &mut self.past {
            seen.clone_into(&mut self.filled);
            if seen.iter().any(Strip::has_blanks) {
                decoded.clone_into(&mut self.rebuilt);
                set.activate(Activation::Sigmoid, &mut self.rebuilt);
                for (filled, coordinate) in self.filled.iter_mut().zip(coordinates) {
                    let rebuilt = coordinate.measure.of(set, &self.rebuilt);
                    *filled = filled
                        .zip(&rebuilt, |seen, rebuilt| if seen.is_nan() { rebuilt } else { seen });
                }
            }
            terms.push(past.advance(set, seen, &self.filled, rows, errors));
        }
        set.load_points(&mut self.points, &self.point);
        for ((mixture, room), components) in
            mixtures.iter().zip(&mut self.rooms).zip(&mut self.components)
        {
            let costs = mixture.costs(set, &self.points, room);
            *components = costs.component;
            terms.push(costs.cost.map(|cost| cost.max(0.0).sqrt()));
        }
    }
}
