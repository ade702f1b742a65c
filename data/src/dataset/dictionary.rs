//! Numbers the values of a text column as they come, in bounded memory.

use crate::encoder::UNSET;
use crate::encoder::vocabulary::{Entry, Vocabulary};
use crate::table::Rows;
use dbso_network::cells::{BLANK, UNKNOWN_CATEGORY};

/// Up to this many values, each gets a number when it is first seen.
const OPEN_VALUES: usize = 16_384;
/// After that a value must first show that it is frequent, by gaining this lead in its bucket.
const LEAD: u32 = 8;
const BUCKETS: usize = 4096;
const MOST_VALUES: usize = 2 * OPEN_VALUES;

pub(super) struct Dictionary {
    vocabulary: Vocabulary,
    /// The rows with each value.
    pub counts: Vec<usize>,
    /// The rows whose value has no number.
    pub pooled: usize,
    /// For each bucket, the hash of the value that leads in it, and by how many rows.
    contenders: Vec<(u64, u32)>,
}

impl Dictionary {
    /// The cell of an unset field.
    pub const UNSET: f32 = 0.0;

    pub fn new() -> Self {
        let vocabulary = Vocabulary::of(&[UNSET.to_owned()]);
        Self { vocabulary, counts: vec![0], pooled: 0, contenders: Vec::new() }
    }

    pub fn values(&self) -> &[String] {
        self.vocabulary.values()
    }

    /// For each cell of a `column`, the number of its value, or a blank, or the unknown category.
    pub fn read(&mut self, rows: &Rows, column: usize) -> Vec<f32> {
        let (mut entries, of_row) = self.vocabulary.entries(rows, column);
        of_row.into_iter().map(|entry| self.count(&mut entries[entry as usize])).collect()
    }

    #[inline]
    fn count(&mut self, entry: &mut Entry) -> f32 {
        if let Entry::New(value) = entry
            && let Some(id) = self.vocabulary.find(value).or_else(|| self.admit(value))
        {
            *entry = Entry::Known(id);
        }
        match *entry {
            Entry::Known(id) => {
                self.counts[id as usize] += 1;
                id as f32
            }
            Entry::Blank => BLANK,
            Entry::New(_) => {
                self.pooled += 1;
                UNKNOWN_CATEGORY
            }
        }
    }

    fn admit(&mut self, value: &str) -> Option<u32> {
        self.admits(value).then(|| {
            self.counts.push(0);
            self.vocabulary.add(value.to_owned())
        })
    }

    fn admits(&mut self, value: &str) -> bool {
        if !(OPEN_VALUES..MOST_VALUES).contains(&self.counts.len()) {
            return self.counts.len() < OPEN_VALUES;
        }
        self.contenders.resize(BUCKETS, (0, 0));
        let hash = super::hash::of_words(0, value.bytes().map(u64::from));
        let (leader, lead) = &mut self.contenders[hash as usize % BUCKETS];
        if *lead == 0 {
            *leader = hash;
        }
        *lead = if *leader == hash { *lead + 1 } else { *lead - 1 };
        if *lead == LEAD {
            *lead = 0;
            return true;
        }
        false
    }
}
