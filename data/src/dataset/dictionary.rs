//! Numbers the values of a text column as they come, in bounded memory.

use foldhash::HashMap;

use crate::encoder::UNSET;
use crate::encoder::spelling::values_in;
use crate::hash;
use crate::table::Rows;
use dbso_network::cells::{BLANK, UNKNOWN_CATEGORY};

/// Up to this many values, each gets a number when it is first seen.
const OPEN_VALUES: usize = 16_384;
/// After that a value must first show that it is frequent, by gaining this lead in its bucket.
const LEAD: u32 = 8;
/// Enough that frequent values seldom contend for the same one.
const BUCKETS: usize = 4096;
/// Bounds the memory for a column, and keeps a number within `u16`.
const MOST_VALUES: usize = 2 * OPEN_VALUES;

pub(super) struct Dictionary {
    values: Vec<String>,
    ids: HashMap<String, u32>,
    keeps_case: bool,
    /// The rows with each value.
    pub counts: Vec<usize>,
    /// The rows whose value has no number.
    pub pooled: usize,
    /// The value `-` may stand for nulls.
    pub has_nulls: bool,
    /// For each bucket, the hash of the value that leads in it, and by how many rows.
    contenders: Vec<(u64, u32)>,
}

impl Dictionary {
    /// The cell of an unset field.
    pub const UNSET: f32 = 0.0;

    /// For labels, whose values are in lower case.
    pub fn new() -> Self {
        Self {
            values: vec![UNSET.to_owned()],
            ids: [(UNSET.to_owned(), 0)].into_iter().collect(),
            keeps_case: false,
            counts: vec![0],
            pooled: 0,
            has_nulls: false,
            contenders: Vec::new(),
        }
    }

    /// For features, where letter case may tell values apart.
    pub fn keeping_case() -> Self {
        Self { keeps_case: true, ..Self::new() }
    }

    pub fn values(&self) -> &[String] {
        &self.values
    }

    /// For each cell of a `column`, the number of its value, or a blank, or the unknown category.
    pub fn read(&mut self, rows: &Rows, column: usize) -> Vec<f32> {
        self.has_nulls |= rows.has_nulls(column);
        let (mut values, groups) = values_in(rows, column);
        if !self.keeps_case {
            values.iter_mut().for_each(|value| *value = value.to_lowercase());
        }
        let mut ids = vec![None; values.len()];
        let cell = |group: u32| {
            let value = &values[group as usize];
            let id = &mut ids[group as usize];
            if value.is_empty() {
                return BLANK;
            }
            *id = id.or_else(|| self.id(value));
            match *id {
                Some(id) => self.counts[id as usize] += 1,
                None => self.pooled += 1,
            }
            id.map_or(UNKNOWN_CATEGORY, |id| id as f32)
        };
        groups.of_row.into_iter().map(cell).collect()
    }

    /// The number of `value`, if it has one or gets one now.
    fn id(&mut self, value: &str) -> Option<u32> {
        let known = self.ids.get(value).copied();
        if known.is_some() || !self.admits(value) {
            return known;
        }
        let id = self.values.len() as u32;
        self.ids.insert(value.to_owned(), id);
        self.values.push(value.to_owned());
        self.counts.push(0);
        Some(id)
    }

    fn admits(&mut self, value: &str) -> bool {
        if !(OPEN_VALUES..MOST_VALUES).contains(&self.counts.len()) {
            return self.counts.len() < OPEN_VALUES;
        }
        self.contenders.resize(BUCKETS, (0, 0));
        let hash = hash::of_words(0, value.to_lowercase().bytes().map(u64::from));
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
