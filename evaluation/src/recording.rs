//! Keeps the rows of a detection, to draw them once it has ended.

use std::sync::{Arc, Mutex};

use dbso_data::series::Place;
use dbso_data::{ContextColumns, ContextNames, LabelledRows, RowTimes};
use dbso_network::Cells;

use crate::pictures::Pictures;
use crate::scored::Scored;
use dbso_sdae::live::{Detection, Verdicts};
use dbso_sdae::series::Change;
use dbso_sdae::{InstructionSetError, Model, instruction_set};

const NO_PANIC: &str = "nothing panics under this lock";

/// It holds 4 bytes for each cell, or 8 under a baseline that has moved. Its clones share what they are given.
#[derive(Clone, Default)]
pub struct Recording {
    blocks: Arc<Mutex<Vec<Block>>>,
}

/// The rows that have a score.
#[derive(Default)]
struct Block {
    numbers: Vec<u64>,
    scores: Vec<f32>,
    places: Vec<Place>,
    times: RowTimes,
    /// Each with the number of its row.
    changes: Vec<(u64, Change)>,
    cells: Cells,
    shifted: Option<Cells>,
}

impl Recording {
    /// Makes `detection` add its rows to this recording.
    pub fn attach(&self, detection: Detection) -> Detection {
        let (recording, names) = (self.clone(), ContextNames::of(detection.model().encoder()));
        detection.recorded(move |verdicts, cells| recording.add(verdicts, cells, &names))
    }

    /// Blocks may come in any order.
    fn add(&self, verdicts: &Verdicts, cells: Cells, names: &ContextNames) {
        let Verdicts { rows, numbers, plan, changes, .. } = verdicts;
        let changes = changes.iter().map(|(row, change)| (numbers[*row], change.clone())).collect();
        let mut block = Block {
            shifted: plan.shifted(&cells),
            cells,
            places: plan.places.clone(),
            changes,
            ..Block::default()
        };
        let context = ContextColumns::of(rows.header(), names);
        for (row, verdict) in verdicts.verdicts.iter().enumerate() {
            let Some(score) = verdict.score() else { continue };
            block.scores.push(score);
            block.numbers.push(numbers[row]);
            block.times.push(context.time(rows, row).as_deref());
        }
        self.blocks.lock().expect(NO_PANIC).push(block);
    }

    pub fn pictures(self, model: &Model) -> Result<Pictures, InstructionSetError> {
        let mut blocks = std::mem::take(&mut *self.blocks.lock().expect(NO_PANIC));
        blocks.sort_by_key(|block| block.numbers.first().copied());
        let (mut all, mut cells) = (Block::default(), Vec::new());
        let mut shifted = blocks.iter().any(|block| block.shifted.is_some()).then(Vec::new);
        for block in blocks {
            (0..block.numbers.len()).for_each(|row| all.times.push(block.times.get(row)));
            all.numbers.extend(block.numbers);
            all.scores.extend(block.scores);
            all.places.extend(block.places);
            all.changes.extend(block.changes);
            cells.extend(block.cells.values());
            shifted
                .iter_mut()
                .for_each(|it| it.extend(block.shifted.as_ref().unwrap_or(&block.cells).values()));
        }
        let whole = |values| Cells::new(model.encoder().columns().len(), values);
        let rows = LabelledRows::unlabelled(whole(cells), all.places, all.times);
        let in_place = || Vec::from_iter(0..all.numbers.len());
        let (rows, order) = rows.by_machine().unwrap_or_else(|| (rows, in_place()));
        let shifted = shifted.map(|it| {
            whole(it).select(order.iter().copied()).with_starts(rows.cells.starts().to_vec())
        });
        let change = |(index, &row): (usize, &usize)| {
            let place =
                all.changes.binary_search_by_key(&all.numbers[row], |change| change.0).ok()?;
            Some((index, all.changes[place].1.clone()))
        };
        let rows = Scored {
            rows: &rows,
            shifted: shifted.as_ref(),
            scores: &Vec::from_iter(order.iter().map(|&row| all.scores[row])),
            changes: &Vec::from_iter(order.iter().enumerate().filter_map(change)),
            number: &|index| all.numbers[order[index]],
            in_time_order: true,
        };
        Ok(Pictures::of(instruction_set()?, model, &rows))
    }
}
