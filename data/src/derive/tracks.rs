//! Running statistics for each key, in bounded memory.

use bytemuck::{Pod, Zeroable};
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

/// Counts fade by a factor of e in this many seconds.
pub(super) const HOURS: f32 = 6.0 * 3600.0;
const MINUTES: f32 = 300.0;
/// A key is forgotten once it has been idle this long, which lasts over a weekend.
pub(super) const MEMORY: f32 = 3.0 * 86_400.0;
/// At this many keys, the half that is worth least goes.
const MOST_KEYS: usize = 400_000;
/// A log is out of order by up to this many seconds, since it has a flow only once that has ended. A
/// longer step back counts as time that has passed, as where another file begins.
const MOST_DISORDER: f64 = 3600.0;
/// A streak stops counting here, so that a poller's does not grow with the length of a log.
const LONGEST_STREAK: f32 = 64.0;

/// The latest values that were about the same.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Streak {
    /// Their geometric mean.
    pub usual: f32,
    pub length: f32,
}

impl Streak {
    /// A `value` goes on with the streak if its logarithm is within `tolerance` of the usual one's, or
    /// more while that is unsure. Any other halves the streak, so a missed beat does not end it.
    pub fn add(&mut self, value: f32, tolerance: f32) {
        let offset = if value == self.usual { 0.0 } else { libm::logf(value / self.usual) };
        if self.length >= 1.0 && offset.abs() <= tolerance * (1.0 + 1.0 / self.length) {
            self.length = (self.length + 1.0).min(LONGEST_STREAK);
            self.usual *= 1.0 + offset / self.length;
        } else if self.length >= 4.0 {
            self.length = (self.length / 2.0).floor();
        } else {
            *self = Self { usual: value, length: 1.0 };
        }
    }
}

/// What is remembered of one key.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Track {
    last: f64,
    /// How much it has shown that it is worth its memory. It fades like the `counts`.
    pub worth: f32,
    /// The seconds since its first flow or its latest alert.
    pub harmless_for: f32,
    pub counts: [f32; 3],
    /// A count that fades within minutes.
    pub burst: f32,
    pub gaps: Streak,
    pub sizes: Streak,
}

impl Track {
    /// Moves it on to the time `now`. Returns the seconds that have passed, or infinity if it is new.
    pub fn reach(&mut self, now: f64) -> f32 {
        let step = now - self.last;
        if self.worth == 0.0 || step.abs() > MEMORY.into() {
            *self = Self { last: now, ..Self::default() };
            return f32::INFINITY;
        }
        if (-MOST_DISORDER..=0.0).contains(&step) {
            return 0.0;
        }
        let passed = step.abs() as f32;
        let kept = libm::expf(-passed / HOURS);
        self.last = now;
        self.worth *= kept;
        self.harmless_for += passed;
        self.counts = self.counts.map(|count| count * kept);
        let is_fading = self.burst > 0.0 && passed < 20.0 * MINUTES;
        self.burst = if is_fading { self.burst * libm::expf(-passed / MINUTES) } else { 0.0 };
        passed
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub(super) struct Tracks {
    by_key: HashMap<u64, Track>,
    /// The number of keys at which it next looks for those to forget.
    next_sweep: usize,
}

impl Tracks {
    #[inline]
    pub fn of(&mut self, key: u64) -> &mut Track {
        self.by_key.entry(key).or_default()
    }

    #[inline]
    pub fn prefetch(&self, key: u64) {
        std::hint::black_box(self.by_key.get(&key).map(|track| track.sizes.length));
    }

    #[cfg(test)]
    pub fn len(&self) -> usize {
        self.by_key.len()
    }

    /// Forgets idle keys each time their number has doubled, and makes room if they are too many.
    /// Returns how many had to go although they were seen within the last hours.
    pub fn sweep(&mut self, now: f64) -> usize {
        if self.by_key.len() < self.next_sweep {
            return 0;
        }
        let idle = |track: &Track| (now - track.last).abs() as f32;
        self.by_key.retain(|_, track| idle(track) <= MEMORY);
        let mut lost = 0;
        if self.by_key.len() > MOST_KEYS * 3 / 4 {
            // Positive floats are ordered like their bits, and the key breaks ties.
            let rank = |key: u64, track: &Track| {
                ((track.worth * libm::expf(-idle(track) / HOURS)).to_bits(), key)
            };
            let mut ranks = Vec::from_iter(self.by_key.iter().map(|(&key, it)| rank(key, it)));
            let surplus = ranks.len() - MOST_KEYS / 2;
            for (_, key) in ranks.select_nth_unstable(surplus).0 {
                lost += usize::from(self.by_key.remove(key).is_some_and(|it| idle(&it) < HOURS));
            }
            // Building it anew clears the marks of removed keys, which would make the table grow.
            self.by_key = std::mem::take(&mut self.by_key).into_iter().collect();
        }
        self.next_sweep = (2 * self.by_key.len()).clamp(1024, MOST_KEYS);
        lost
    }
}

/// Tracks as bits, which JSON keeps exactly.
#[derive(Serialize, Deserialize)]
struct Stored {
    tracks: Vec<(u64, [u64; 6])>,
    next_sweep: usize,
}

impl From<Tracks> for Stored {
    fn from(Tracks { by_key, next_sweep }: Tracks) -> Self {
        let tracks = by_key.into_iter().map(|(key, track)| (key, bytemuck::cast(track)));
        Self { tracks: tracks.collect(), next_sweep }
    }
}

impl From<Stored> for Tracks {
    fn from(Stored { tracks, next_sweep }: Stored) -> Self {
        let by_key = tracks.into_iter().map(|(key, bits)| (key, bytemuck::cast(bits))).collect();
        Self { by_key, next_sweep: next_sweep.min(MOST_KEYS) }
    }
}
