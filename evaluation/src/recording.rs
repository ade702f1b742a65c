//! Keeps the rows of a detection, to draw them once it has ended.

use std::sync::{Arc, Mutex};

use dbso_data::{Decoder, UNLABELLED};
use dbso_network::Cells;

use crate::pictures::Pictures;
use crate::scored::Scored;
use dbso_sdae::live::{Verdict, Verdicts};
use dbso_sdae::{InstructionSetError, Model, instruction_set};

const NO_PANIC: &str = "nothing panics under this lock";

/// It holds 4 bytes for each cell. Its clones share what they are given.
#[derive(Clone)]
pub struct Recording {
    decoder: Arc<Decoder>,
    blocks: Arc<Mutex<Vec<Block>>>,
}

/// The rows that have a score.
#[derive(Default)]
struct Block {
    numbers: Vec<u64>,
    scores: Vec<f32>,
    cells: Vec<f32>,
}

impl Recording {
    pub fn new(model: &Model) -> Self {
        Self { decoder: Decoder::new(model.encoder()).into(), blocks: Arc::default() }
    }

    /// Blocks may come in any order, as they do to a [`Detection`](dbso_sdae::live::Detection)'s observer.
    pub fn add(&self, verdicts: &Verdicts) {
        let (cells, _) = self.decoder.decode(&verdicts.rows);
        let mut block = Block::default();
        for (row, verdict) in verdicts.verdicts.iter().enumerate() {
            block.scores.push(match verdict {
                Verdict::Normal(score) => *score,
                Verdict::Attack(alert) | Verdict::Muted(alert) => alert.score,
                Verdict::Error(_) => continue,
            });
            block.numbers.push(verdicts.numbers[row]);
            block.cells.extend(cells.row(row));
        }
        self.blocks.lock().expect(NO_PANIC).push(block);
    }

    pub fn pictures(self, model: &Model) -> Result<Pictures, InstructionSetError> {
        let mut blocks = std::mem::take(&mut *self.blocks.lock().expect(NO_PANIC));
        blocks.sort_by_key(|block| block.numbers.first().copied());
        let mut all = Block::default();
        for block in blocks {
            all.numbers.extend(block.numbers);
            all.scores.extend(block.scores);
            all.cells.extend(block.cells);
        }
        let rows = Scored {
            cells: &Cells::new(model.encoder().columns().len(), all.cells),
            scores: &all.scores,
            classes: &vec![UNLABELLED; all.scores.len()],
            number: &|index| all.numbers[index],
            in_time_order: true,
        };
        Ok(Pictures::of(instruction_set()?, model, &rows))
    }
}
