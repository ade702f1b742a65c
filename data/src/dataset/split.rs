//! Divides the labelled rows between training, validation and calibration.

use rand::RngExt;
use rayon::prelude::*;

use crate::hash::{self, GOLDEN_RATIO};
use dbso_common::random;
use dbso_common::settings::{Settings, SplitKind};
use dbso_network::Cells;

/// On small data, calibration takes up to this many normal rows, but at most this share of them.
const ENOUGH_CALIBRATION: (f64, f64) = (1000.0, 0.2);
/// A sample leaves calibration enough rows for this many to be false alarms.
const ALARMS_TO_CALIBRATE: f64 = 30.0;
/// A row counts at most this often, or once for each thousand distinct rows if that is more.
const MOST_COPIES: usize = 8;
/// Where thresholds are set, a normal row may count once for this many distinct rows, so that the
/// guard learns a heartbeat as surely as it will meet it.
const DISTINCT_PER_NORMAL_COPY: usize = 50;
/// Few distinct rows, as from a plant's switches, count often enough to make up this many.
const ENOUGH_COPIES: usize = 4000;
/// With fewer distinct rows than this, validation also takes copies of the frequent ones.
const FEW_DISTINCT: usize = 200;
/// Frequent rows fill at most this share of the calibration rows. Otherwise a heartbeat that is
/// nearly all the traffic would leave every other row an alert.
const MOST_FREQUENT: f64 = 0.5;
/// A sample leaves an attack type at least this many distinct rows.
const LEAST_SAMPLED: f64 = 500.0;
/// A series sets its thresholds on this share of its rows, which is long enough to show drift. The
/// final model still learns from them.
const SERIES_CALIBRATION: f64 = 0.3;
/// A split by time has about this many blocks, of at most this many rows unless a window needs more.
const BLOCKS: (usize, usize) = (100, 2000);
/// Rows that are judged one by one need no long blocks, and short ones put a small file on every
/// side wherever it stands among the others.
const SHORT_BLOCK: usize = 64;

/// Row indices, each list in file order. A row that is in no list is a surplus copy of another.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Split {
    pub train: Vec<u32>,
    pub validation: Vec<u32>,
    /// Normal rows that only set thresholds.
    pub calibration: Vec<u32>,
    /// Rows beyond the search's sample, which only the final model trains on.
    pub spare: Vec<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Validation,
    Calibration,
    Train,
    Spare,
    Surplus,
}

/// Deals out the units of each class, which are groups of copies or blocks of time.
struct Dealer {
    /// For each class, the units still owed to validation, calibration and training.
    owed: Vec<[usize; 3]>,
}

impl Dealer {
    /// `units` counts those of each class, and `rows` is what they hold together. `calibration`
    /// is the share that it takes of the normal class, and of each other.
    fn new(units: &[usize], rows: usize, calibration: [f64; 2], settings: &Settings) -> Self {
        let sample = match settings.data.sample {
            0 => 1.0,
            sample => (sample as f64 / rows as f64).min(1.0),
        };
        let units_per_row = units.iter().sum::<usize>() as f64 / rows as f64;
        let for_budget =
            settings.training.false_alarms.map_or(0.0, |rate| ALARMS_TO_CALIBRATE / rate);
        let enough = (for_budget.max(ENOUGH_CALIBRATION.0) * units_per_row).ceil() as usize;
        // Rounding errors carry over, so that many small types still give validation its share.
        let mut carried = 0.0;
        let owed = units.iter().enumerate().map(|(class, &count)| {
            let sampled = (count as f64 * sample).max(LEAST_SAMPLED * units_per_row).ceil();
            let sampled = sampled.min(count as f64);
            let due = sampled * settings.data.validation + carried;
            let validation = (due.round() as usize).min(count.saturating_sub(1));
            carried = if class == 0 { 0.0 } else { (due - validation as f64).min(0.5) };
            let held = |units: f64| {
                let held = match class {
                    0 => (units * calibration[0]).ceil(),
                    _ => (units * calibration[1]).round(),
                };
                (held as usize).min(count.saturating_sub(validation + 1))
            };
            let train = (sampled as usize).saturating_sub(validation + held(sampled));
            [validation, held(sampled).max(held(count as f64).min(enough)), train]
        });
        Self { owed: owed.collect() }
    }

    fn deal(&mut self, class: u16) -> Side {
        let owed = &mut self.owed[usize::from(class)];
        let Some(first) = owed.iter().position(|&count| count > 0) else { return Side::Spare };
        owed[first] -= 1;
        [Side::Validation, Side::Calibration, Side::Train][first]
    }
}

/// The rows in a seeded random order in which copies stand together.
struct Groups {
    /// A row's hash in the high bits, and its index in the low ones.
    keys: Vec<u64>,
    index_mask: u64,
}

impl Groups {
    fn of(cells: &Cells, seed: u64) -> Self {
        let index_mask = (cells.rows() as u64).next_power_of_two() - 1;
        let rows = cells.values().par_chunks_exact(cells.width()).enumerate();
        let key = |(row, cells)| hash::of_cells(seed, cells) & !index_mask | row as u64;
        let mut keys: Vec<u64> = rows.map(key).collect();
        keys.sort_unstable();
        Self { keys, index_mask }
    }

    fn iter(&self) -> impl Iterator<Item = impl ExactSizeIterator<Item = usize> + Clone> {
        let groups = self.keys.chunk_by(|a, b| (a ^ b) <= self.index_mask);
        groups.map(|keys| keys.iter().map(|key| (key & self.index_mask) as usize))
    }
}

fn calibration_share(normal_rows: usize, settings: &Settings) -> f64 {
    let (rows, most) = ENOUGH_CALIBRATION;
    match settings.data.calibration {
        0.0 => 0.0,
        share => share.max(most.min(rows / normal_rows as f64)),
    }
}

impl Split {
    /// Splits raw `cells`, whose `classes` go up to `types`.
    pub(super) fn of(
        cells: &Cells,
        classes: &[u16],
        types: usize,
        kind: SplitKind,
        settings: &Settings,
    ) -> Self {
        let mut random = random::stream(settings.seed, "split", &[]);
        let groups = Groups::of(cells, random.random());
        let distinct = groups.iter().count();
        let most_copies = MOST_COPIES.max(distinct / 1000);
        let mut sides = match kind {
            SplitKind::Random => by_groups(&groups, classes, types, most_copies, settings),
            SplitKind::Time => by_blocks(classes, types, random.random(), settings),
        };
        // Calibration rows count as they occur, and held-out blocks stay whole for their windows.
        let may_thin = |side| match side {
            Side::Validation => kind == SplitKind::Random,
            side => side != Side::Calibration,
        };
        for group in groups.iter().filter(|group| group.len() > most_copies) {
            let mut copies: Vec<usize> = group.filter(|&row| may_thin(sides[row])).collect();
            let is_normal = copies.iter().all(|&row| classes[row] == 0);
            let most_copies = match settings.data.calibration > 0.0 {
                true if is_normal => most_copies
                    .max(distinct / DISTINCT_PER_NORMAL_COPY)
                    .max(ENOUGH_COPIES / distinct),
                true => most_copies.max(ENOUGH_COPIES / distinct),
                false => most_copies,
            };
            copies.sort_by_key(|&row| classes[row]);
            for alike in copies.chunk_by(|&a, &b| classes[a] == classes[b]) {
                let kept = (most_copies * alike.len()).div_ceil(copies.len()).min(alike.len());
                // Evenly, so that each side keeps its share.
                let surplus = alike.iter().enumerate().filter(|(index, _)| {
                    match settings.data.calibration > 0.0 {
                        true => index * kept % alike.len() >= kept,
                        false => *index >= kept,
                    }
                });
                surplus.for_each(|(_, &row)| sides[row] = Side::Surplus);
            }
        }
        drop(groups);
        let mut split = Self::default();
        for (row, (side, &class)) in sides.into_iter().zip(classes).enumerate() {
            let list = match side {
                Side::Validation => &mut split.validation,
                Side::Calibration if class == 0 => &mut split.calibration,
                // In a random split these are copies of a calibration row, so they stay out.
                Side::Calibration if kind == SplitKind::Random => continue,
                Side::Calibration | Side::Train => &mut split.train,
                Side::Spare => &mut split.spare,
                Side::Surplus => continue,
            };
            list.push(row as u32);
        }
        split
    }

    pub(super) fn lists(&self) -> [&Vec<u32>; 4] {
        [&self.train, &self.validation, &self.calibration, &self.spare]
    }

    /// Checks that each side has enough rows, and both classes if the data has them.
    pub(super) fn check(&self, classes: &[u16], settings: &Settings) -> Result<(), String> {
        let (train, batch) = (self.train.len(), settings.training.batch);
        if train < batch {
            return Err(format!(
                "too few rows: of {} labelled ones, {train} are left to train on once some are \
                 held out and copies are capped, and one batch takes {batch}",
                classes.len()
            ));
        }
        for (side, rows) in [("training", &self.train), ("validation", &self.validation)] {
            for (name, attack) in [("normal rows", false), ("attacks", true)] {
                let fits = |class: u16| (class > 0) == attack;
                let present = rows.iter().any(|&row| fits(classes[row as usize]));
                if !present && classes.iter().any(|&class| fits(class)) {
                    let (needed, hint) = match settings.data.split {
                        Some(SplitKind::Time) => ("stretches of", ", or use --split random"),
                        _ => ("distinct", ""),
                    };
                    return Err(format!(
                        "too few {needed} {name} to split: none is left for {side}; add more{hint}"
                    ));
                }
            }
        }
        let held = self.calibration.len();
        match settings.training.false_alarms.map(|rate| (rate, (1.0 / rate).ceil() as usize)) {
            Some((rate, needed)) if held < needed => Err(format!(
                "too few normal rows to calibrate: a false-alarm rate of {rate} needs {needed} \
                 held out, and there are {held}; add normal rows, or raise --false-alarms or \
                 data.calibration"
            )),
            _ => Ok(()),
        }
    }
}

fn by_groups(
    groups: &Groups,
    classes: &[u16],
    types: usize,
    most_copies: usize,
    settings: &Settings,
) -> Vec<Side> {
    let class_of = |first: Option<usize>| first.map_or(0, |row| classes[row]);
    // A frequent row will come again, so no side may be without it.
    let is_few = groups.iter().count() < FEW_DISTINCT;
    let is_shared = |copies: usize, class: u16| {
        settings.data.calibration > 0.0 && copies > most_copies && (class == 0 || is_few)
    };
    let (mut units, mut rows) = (vec![0; types + 1], 0);
    let (mut frequent, mut other_normal) = (0, 0);
    for mut group in groups.iter() {
        let (copies, class) = (group.len(), class_of(group.next()));
        rows += copies.min(most_copies);
        if !is_shared(copies, class) {
            units[usize::from(class)] += 1;
            other_normal += if class == 0 { copies } else { 0 };
        } else if class == 0 {
            frequent += copies;
        }
    }
    let calibration = calibration_share(units[0], settings);
    let room =
        (other_normal as f64 * MOST_FREQUENT / (1.0 - MOST_FREQUENT)).max(ENOUGH_COPIES as f64);
    let shared_calibration = calibration * (room / frequent as f64).min(1.0);
    let shared_validation = if is_few { settings.data.validation } else { 0.0 };
    let mut dealer = Dealer::new(&units, rows, [calibration, 0.0], settings);
    let mut sides = vec![Side::Train; classes.len()];
    let mut turn = 0_u64;
    for group in groups.iter() {
        let class = class_of(group.clone().next());
        if !is_shared(group.len(), class) {
            let side = dealer.deal(class);
            group.for_each(|row| sides[row] = side);
            continue;
        }
        for row in group {
            turn = turn.wrapping_add(GOLDEN_RATIO);
            let place = turn as f64 / u64::MAX as f64;
            if place < shared_validation {
                sides[row] = Side::Validation;
            } else if classes[row] == 0 && place > 1.0 - shared_calibration {
                sides[row] = Side::Calibration;
            }
        }
    }
    sides
}

fn by_blocks(classes: &[u16], types: usize, offset: u64, settings: &Settings) -> Vec<Side> {
    let (window, has_history) = (settings.training.window, settings.training.history() > 0);
    let longest = if window > 1 || has_history { BLOCKS.1 } else { SHORT_BLOCK };
    let length = (classes.len() / BLOCKS.0).min(longest).max(4 * window);
    let mut rows_of = vec![0_usize; types + 1];
    classes.iter().for_each(|&class| rows_of[usize::from(class)] += 1);
    // A block counts for the rarest attack type in it.
    let class_of = |block: &[u16]| {
        let attacks = block.iter().copied().filter(|&class| class > 0);
        attacks.min_by_key(|&class| rows_of[usize::from(class)]).unwrap_or(0)
    };
    let mut units = vec![0; types + 1];
    let mut blocks: Vec<_> = (classes.chunks(length).map(class_of).enumerate())
        .map(|(block, class)| {
            units[usize::from(class)] += 1;
            let turn = (units[usize::from(class)] as u64).wrapping_mul(GOLDEN_RATIO);
            (turn.wrapping_add(offset), block, class)
        })
        .collect();
    blocks.sort_unstable();
    let mut calibration = calibration_share(rows_of[0], settings);
    let mut sides = vec![Side::Train; classes.len()];
    let mut last = classes.len();
    if has_history && calibration > 0.0 {
        // A series drifts, and its thresholds are for later rows, so they are set on the last ones.
        calibration = calibration.max(SERIES_CALIBRATION);
        let held = (calibration * classes.len() as f64 / length as f64).round().max(1.0) as usize;
        last = (classes.len() / length).saturating_sub(held).max(1) * length;
        blocks.retain(|&(_, block, class)| block * length < last || class > 0);
        units[0] = blocks.iter().filter(|&&(.., class)| class == 0).count();
        calibration = 0.0;
    }
    let mut dealer = Dealer::new(&units, classes.len(), [calibration; 2], settings);
    for (_, block, class) in blocks {
        sides[block * length..classes.len().min((block + 1) * length)].fill(dealer.deal(class));
    }
    let normal = (last..classes.len()).filter(|&row| classes[row] == 0);
    normal.for_each(|row| sides[row] = Side::Calibration);
    if has_history {
        validate_on_some_attacks(&mut sides, classes, settings.data.validation);
    }
    sides
}

/// A plant may have seen a single short attack, which then lends validation its last `share`.
fn validate_on_some_attacks(sides: &mut [Side], classes: &[u16], share: f64) {
    let attacks = Vec::from_iter((0..classes.len()).filter(|&row| classes[row] > 0));
    if attacks.len() > 1 && attacks.iter().all(|&row| sides[row] != Side::Validation) {
        let count = ((share * attacks.len() as f64).ceil() as usize).min(attacks.len() - 1);
        attacks.iter().rev().take(count).for_each(|&row| sides[row] = Side::Validation);
    }
}
