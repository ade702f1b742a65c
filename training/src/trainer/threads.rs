//! Whether the independent parts of one training run side by side. The model is the same either way.

use rayon::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Threads {
    /// Only the caller's, as in a worker's slot.
    One,
    /// Those of rayon's pool.
    All,
}

impl Threads {
    pub(crate) fn join<A: Send, B: Send>(
        self,
        first: impl FnOnce() -> A + Send,
        second: impl FnOnce() -> B + Send,
    ) -> (A, B) {
        match self {
            Self::One => (first(), second()),
            Self::All => rayon::join(first, second),
        }
    }

    /// The result of `part` for each index below `count`.
    pub(crate) fn map<T: Send>(self, count: usize, part: impl Fn(usize) -> T + Sync) -> Vec<T> {
        match self {
            Self::One => (0..count).map(part).collect(),
            Self::All => (0..count).into_par_iter().with_max_len(1).map(&part).collect(),
        }
    }
}
