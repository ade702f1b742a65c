//! Small statistics that several crates need.

/// Wilson's 95% interval for a `rate` that was seen on this many independent `rows`.
pub fn wilson(rate: f64, rows: f64) -> [f64; 2] {
    // The standard errors on each side.
    const Z_95: f64 = 1.96;
    let slack = Z_95 * Z_95 / rows;
    let reach = (slack * rate * (1.0 - rate) + slack * slack / 4.0).sqrt();
    [-reach, reach].map(|reach| ((rate + slack / 2.0 + reach) / (1.0 + slack)).clamp(0.0, 1.0))
}
