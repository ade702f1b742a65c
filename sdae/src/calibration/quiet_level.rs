//! Sets the noise level up to which a row counts as clean.

use dbso_network::kernels::{InstructionSet, Noise, ROWS};
use dbso_network::loader::Corruption;
use dbso_network::{Cells, Layout};

use super::quantiles::Quantiles;
use crate::networks::Networks;

/// At most this share of the normal rows count as noisy when they are not.
pub const NOISY_SHARE: f64 = 0.02;

/// Raises the level of the `networks`' gauge, if they have one, until at most a `share` of these clean
/// `rows` are above it.
pub fn raise_quiet_level(
    networks: &mut Networks,
    set: InstructionSet,
    layout: &Layout,
    cells: &Cells,
    rows: &[u32],
    share: f64,
) {
    let Some(gauge) = &mut networks.preprocessing.gauge else { return };
    // Below the quiet level, even residuals that lean to one side are measured.
    let quiet = std::mem::replace(&mut gauge.quiet, f32::MAX);
    let mut observation = networks.observation(set, layout);
    let mut levels = Vec::new();
    for rows in rows.chunks(ROWS) {
        observation.loader.load(cells, rows, &Corruption::default(), &mut Noise::UNUSED.clone());
        observation.observe(rows.len());
        levels.extend(&observation.noise.0[..rows.len()]);
    }
    // A little more, since many rows can share a level.
    let level = Quantiles::of_sample(levels, share) * 1.001;
    networks.preprocessing.gauge.iter_mut().for_each(|gauge| gauge.quiet = quiet.max(level));
}
