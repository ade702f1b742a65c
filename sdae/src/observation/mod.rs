//! A panel of rows as the terms of the score get it: as seen, and with its noise measured and undone.

mod autoencoder;
mod bounds;
mod denoiser;
mod gauge;
mod panel;

pub use autoencoder::Autoencoder;
pub use bounds::{Bounds, is_outside};
pub use denoiser::{Denoiser, Prior};
pub use gauge::{NoiseGauge, Residuals};
pub use panel::{Observation, ObservationGraph, Preprocessing};
