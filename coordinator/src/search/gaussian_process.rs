//! Gaussian-process regression with a Matérn 5/2 kernel.
//!
//! It uses scalar arithmetic in a fixed order, since a last bit that varied by machine could change
//! which child is trained.

use dbso_common::space::Point;

const LENGTHS: &[f64] = &[0.12, 0.25, 0.5, 1.0, 2.0, 4.0];
const NOISES: &[f64] = &[0.001, 0.01, 0.04, 0.15, 0.5, 1.5];
/// The centres of the hyperparameters' log-normal priors.
const USUAL_LENGTH: f64 = 0.7;
const USUAL_NOISE: f64 = 0.04;

#[derive(Clone)]
struct Hyperparameters {
    /// The kernel's length scale in each dimension.
    lengths: Vec<f64>,
    /// The variance of the noise.
    noise: f64,
}

pub struct GaussianProcess {
    kernel: Hyperparameters,
    points: Vec<Point>,
    /// The rows of `L`, the Cholesky factor of the points' covariance.
    factor: Vec<Vec<f64>>,
    /// `L⁻¹ y`.
    whitened: Vec<f64>,
}

impl GaussianProcess {
    /// Fits values of about zero mean and unit variance, by coordinate ascent on the posterior of
    /// the hyperparameters.
    pub fn fit(samples: &[(Point, f64)]) -> Self {
        let dimensions = samples.first().map_or(0, |(point, _)| point.len());
        let usual = Hyperparameters { lengths: vec![USUAL_LENGTH; dimensions], noise: USUAL_NOISE };
        let mut best = Self::with_kernel(usual, samples);
        // `None` stands for the noise.
        for dimension in [None].into_iter().chain((0..dimensions).map(Some)).chain([None]) {
            for &choice in if dimension.is_some() { LENGTHS } else { NOISES } {
                let mut kernel = best.kernel.clone();
                *dimension.map_or(&mut kernel.noise, |d| &mut kernel.lengths[d]) = choice;
                let other = Self::with_kernel(kernel, samples);
                if other.log_posterior() > best.log_posterior() {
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
    pub fn predict(&self, point: &[f64]) -> (f64, f64) {
        let row = self.project(point);
        (dot(&row, &self.whitened), (1.0 - dot(&row, &row)).max(1e-12).sqrt())
    }

    pub fn observe(&mut self, point: Point, value: f64) {
        let mut row = self.project(&point);
        let pivot = (1.0 + self.kernel.noise - dot(&row, &row)).max(1e-12).sqrt();
        self.whitened.push((value - dot(&row, &self.whitened)) / pivot);
        row.push(pivot);
        self.factor.push(row);
        self.points.push(point);
    }

    fn with_kernel(kernel: Hyperparameters, samples: &[(Point, f64)]) -> Self {
        let mut fitted = Self { kernel, points: vec![], factor: vec![], whitened: vec![] };
        samples.iter().for_each(|(point, value)| fitted.observe(point.clone(), *value));
        fitted
    }

    /// That of the hyperparameters, up to a constant.
    fn log_posterior(&self) -> f64 {
        let log_determinant: f64 =
            self.factor.iter().map(|row| libm::log(row[row.len() - 1])).sum();
        let ratios = self.kernel.lengths.iter().map(|length| length / USUAL_LENGTH);
        let logs: Vec<_> = ratios.chain([self.kernel.noise / USUAL_NOISE]).map(libm::log).collect();
        -dot(&self.whitened, &self.whitened) / 2.0 - log_determinant - dot(&logs, &logs) / 4.0
    }

    /// `L⁻¹ k`, where `k` is the covariance of `point` with the known points.
    fn project(&self, point: &[f64]) -> Vec<f64> {
        let mut solved = Vec::with_capacity(self.len() + 1);
        for (known, row) in self.points.iter().zip(&self.factor) {
            let gaps = point.iter().zip(known).zip(&self.kernel.lengths);
            let squared: f64 = gaps.map(|((a, b), length)| (a - b) / length).map(|d| d * d).sum();
            let r = (5.0 * squared).sqrt();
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
        let sample = |i| (vec![0.0, f64::from(i) / 20.0, 0.0], libm::sin(f64::from(i) / 3.0));
        let fitted = GaussianProcess::fit(&(0..=20).step_by(2).map(sample).collect::<Vec<_>>());
        for (point, value) in (1..20).step_by(2).map(sample) {
            let (mean, deviation) = fitted.predict(&point);
            assert!((mean - value).abs() < 0.05 && deviation < 0.15, "{mean} ± {deviation}");
        }
        assert!(fitted.predict(&[1.0, 0.5, 1.0]).1 > 0.8);
    }
}
