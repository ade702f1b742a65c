//! Gaussian-process regression with a Matérn 5/2 kernel.
//!
//! It uses scalar arithmetic in a fixed order, since a last bit that varied by machine could change
//! which child is trained.

use super::space::Point;

/// The kernel's length in each dimension, then the variance of the noise.
type Shape = [f64; 4];

const LENGTHS: &[f64] = &[0.12, 0.25, 0.5, 1.0, 2.0, 4.0];
const NOISES: &[f64] = &[0.001, 0.01, 0.04, 0.15, 0.5, 1.5];
const USUAL: Shape = [1.0, 0.5, 0.5, 0.04];

pub struct Regression {
    shape: Shape,
    points: Vec<Point>,
    /// The rows of `L`, the Cholesky factor of the points' covariance.
    factor: Vec<Vec<f64>>,
    /// `L⁻¹ y`.
    whitened: Vec<f64>,
}

impl Regression {
    /// Fits values of about zero mean and unit variance, choosing the likeliest shape.
    pub fn fit(samples: &[(Point, f64)]) -> Self {
        let mut best = Self::with_shape(USUAL, samples);
        for (parameter, choices) in
            [(3, NOISES), (1, LENGTHS), (2, LENGTHS), (0, LENGTHS), (3, NOISES)]
        {
            for &choice in choices {
                let mut shape = best.shape;
                shape[parameter] = choice;
                let other = Self::with_shape(shape, samples);
                if other.surprise() < best.surprise() {
                    best = other;
                }
            }
        }
        best
    }

    pub fn len(&self) -> usize {
        self.points.len()
    }

    /// The mean and standard deviation of the noiseless value at `point`.
    pub fn predict(&self, point: Point) -> (f64, f64) {
        let row = self.project(point);
        (dot(&row, &self.whitened), (1.0 - dot(&row, &row)).max(1e-12).sqrt())
    }

    pub fn observe(&mut self, point: Point, value: f64) {
        let mut row = self.project(point);
        let pivot = (1.0 + self.shape[3] - dot(&row, &row)).max(1e-12).sqrt();
        self.whitened.push((value - dot(&row, &self.whitened)) / pivot);
        row.push(pivot);
        self.factor.push(row);
        self.points.push(point);
    }

    fn with_shape(shape: Shape, samples: &[(Point, f64)]) -> Self {
        let mut fitted = Self { shape, points: vec![], factor: vec![], whitened: vec![] };
        samples.iter().for_each(|&(point, value)| fitted.observe(point, value));
        fitted
    }

    /// The negative log posterior of the shape, whose prior prefers the usual one.
    fn surprise(&self) -> f64 {
        let volume: f64 = self.factor.iter().map(|row| libm::log(row[row.len() - 1])).sum();
        let oddness = [0, 1, 2, 3].map(|p| libm::log(self.shape[p] / USUAL[p]));
        dot(&self.whitened, &self.whitened) / 2.0 + volume + dot(&oddness, &oddness) / 4.0
    }

    /// `L⁻¹ k`, where `k` is the covariance of `point` with the known points.
    fn project(&self, point: Point) -> Vec<f64> {
        let mut solved = Vec::with_capacity(self.len() + 1);
        for (known, row) in self.points.iter().zip(&self.factor) {
            let gap = [0, 1, 2].map(|d| (point[d] - known[d]) / self.shape[d]);
            let r = (5.0 * dot(&gap, &gap)).sqrt();
            let covariance = (1.0 + r + r * r / 3.0) * libm::exp(-r);
            solved.push((covariance - dot(row, &solved)) / row[solved.len()]);
        }
        solved
    }
}

/// Over the shorter of the two.
fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_interpolates_a_smooth_function_and_is_unsure_far_from_the_samples() {
        let sample = |i| ([0.0, f64::from(i) / 20.0, 0.0], libm::sin(f64::from(i) / 3.0));
        let fitted = Regression::fit(&(0..=20).step_by(2).map(sample).collect::<Vec<_>>());
        for (point, value) in (1..20).step_by(2).map(sample) {
            let (mean, deviation) = fitted.predict(point);
            assert!((mean - value).abs() < 0.05 && deviation < 0.15, "{mean} ± {deviation}");
        }
        assert!(fitted.predict([1.0, 0.5, 1.0]).1 > 0.8);
    }
}
