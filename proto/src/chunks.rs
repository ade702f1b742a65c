//! Large payloads as checked chunks.

use std::collections::HashMap;

use dbso_common::settings::ClusterSettings;
use sha2::{Digest, Sha256};

use crate::Senseless;
use crate::wire::{Chunk, Part};

pub const CHUNK_SIZE: usize = 64 << 10;

/// The chunks of the payload made of `parts`, from byte `offset` on.
pub fn chunks<P: AsRef<[u8]>>(parts: &[P], mut offset: u64) -> impl Iterator<Item = Chunk> {
    let mut to_skip = offset;
    let remaining = parts.iter().map(move |part| {
        let skipped = to_skip.min(part.as_ref().len() as u64);
        to_skip -= skipped;
        &part.as_ref()[skipped as usize..]
    });
    remaining.flat_map(|part| part.chunks(CHUNK_SIZE)).map(move |content| {
        let sha256 = Sha256::digest(content).to_vec();
        let chunk = Chunk { offset, content: content.to_vec(), sha256 };
        offset += content.len() as u64;
        chunk
    })
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("the chunk at byte {0} is damaged or out of place")]
pub struct BadChunk(u64);

/// How much of a payload has been seen, and its hash so far.
#[derive(Clone, Default)]
pub struct Transfer {
    size: u64,
    hash: Sha256,
}

impl Transfer {
    /// The state after the whole payload made of `parts`.
    pub fn over<P: AsRef<[u8]>>(parts: &[P]) -> Self {
        let mut transfer = Self::default();
        parts.iter().for_each(|part| transfer.add(part.as_ref()));
        transfer
    }

    /// Counts `chunk` if it is intact and comes next.
    pub fn accept(&mut self, chunk: &Chunk) -> Result<(), BadChunk> {
        if chunk.offset != self.size || Sha256::digest(&chunk.content)[..] != chunk.sha256 {
            return Err(BadChunk(self.size));
        }
        self.add(&chunk.content);
        Ok(())
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn sha256(&self) -> Vec<u8> {
        self.hash.clone().finalize().to_vec()
    }

    fn add(&mut self, bytes: &[u8]) {
        self.hash.update(bytes);
        self.size += bytes.len() as u64;
    }
}

/// The payloads that are on their way over one session, by attempt.
#[derive(Default)]
pub struct Incoming(HashMap<u64, (Transfer, Vec<u8>)>);

impl Incoming {
    /// The most bytes that the other side may make this one hold.
    const MOST_BYTES: usize = 512 << 20;

    pub fn accept(&mut self, part: Part) -> Result<(), Senseless> {
        let chunk = part.chunk.ok_or_else(Senseless::message)?;
        let held: usize = self.0.values().map(|(_, bytes)| bytes.len()).sum();
        if held + chunk.content.len() > Self::MOST_BYTES
            || self.0.len() > ClusterSettings::MOST_SLOTS
        {
            return Err(Senseless(format!("it sent more than {} MiB", Self::MOST_BYTES >> 20)));
        }
        let (transfer, bytes) = self.0.entry(part.attempt).or_default();
        transfer.accept(&chunk).map_err(|error| Senseless(error.to_string()))?;
        bytes.extend(chunk.content);
        Ok(())
    }

    /// The hash and the bytes of all that came for `attempt`.
    pub(crate) fn take(&mut self, attempt: u64) -> (Vec<u8>, Vec<u8>) {
        let (transfer, bytes) = self.0.remove(&attempt).unwrap_or_default();
        (transfer.sha256(), bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts() -> Vec<Vec<u8>> {
        let part = |length: usize| (0..length).map(|i| (i % 251) as u8).collect();
        [7, 0, 2 * CHUNK_SIZE + 1, CHUNK_SIZE].map(part).into()
    }

    #[test]
    fn a_transfer_goes_on_from_any_offset() {
        let parts = parts();
        let whole = parts.concat();
        for offset in [0, 3, 7, CHUNK_SIZE + 9, whole.len()] {
            let mut transfer = Transfer::over(&[&whole[..offset]]);
            chunks(&parts, offset as u64).for_each(|chunk| transfer.accept(&chunk).unwrap());
            assert_eq!(transfer.sha256(), Sha256::digest(&whole).to_vec());
        }
        assert_eq!(chunks(&parts, u64::MAX).count(), 0);
    }

    #[test]
    fn a_damaged_or_misplaced_chunk_does_not_count() {
        let mut all: Vec<_> = chunks(&parts(), 0).collect();
        let mut transfer = Transfer::default();
        assert_eq!(transfer.accept(&all[1]), Err(BadChunk(0)));
        all[0].content[2] ^= 1;
        assert_eq!(transfer.accept(&all[0]), Err(BadChunk(0)));
        assert_eq!(transfer.size(), 0);
    }
}
