//! Seeded random streams. Each use of a run's seed has a stream of its own, so that drawing more
//! for one purpose never shifts another.

use rand::SeedableRng;
use sha2::{Digest, Sha256};

/// ChaCha8, whose output is the same on every platform.
pub type Stream = rand::rngs::ChaCha8Rng;

/// The stream for one named `purpose`; `indices` tell apart layers, epochs, draws and the like.
pub fn stream(seed: u64, purpose: &str, indices: &[u64]) -> Stream {
    let mut hash = Sha256::new().chain_update(seed.to_le_bytes()).chain_update(purpose);
    for index in indices {
        hash.update(index.to_le_bytes());
    }
    Stream::from_seed(hash.finalize().into())
}
