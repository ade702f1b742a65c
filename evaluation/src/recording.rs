//! Keeps the rows of a detection, to draw them once it has ended.

use std::sync::{Arc, Mutex};

use dbso_data::UNLABELLED;
use dbso_network::Cells;

use crate::pictures::Pictures;
use crate::scored::Scored;
use dbso_sdae::live::{Detection, Verdict, Verdicts};
use dbso_sdae::{InstructionSetError, Model, instruction_set};

const NO_PANIC: &str = "nothing panics under this lock";

/// It holds 4 bytes for each cell. Its clones share what they are given.
#[derive(Clone, Default)]
pub struct Recording {
    blocks: Arc<Mutex<Vec<Block>>>,
}

/// The rows that have a score.
#[derive(Default)]
struct Block {
    numbers: Vec<u64>,
    scores: Vec<f32>,
    cells: Cells,
}

impl Recording {
    /// Makes `detection` add its rows to this recording.
    pub fn attach(&self, detection: Detection) -> Detection {
        let recording = self.clone();
        detection.recorded(move |verdicts, cells| recording.add(verdicts, cells))
    }

    /// Blocks may come in any order.
    fn add(&self, verdicts: &Verdicts, cells: Cells) {
        let mut block = Block { cells, ..Block::default() };
        for (row, verdict) in verdicts.verdicts.iter().enumerate() {
            block.scores.push(match verdict {
                Verdict::Normal(score) => *score,
                Verdict::Attack(alert) | Verdict::Muted(alert) => alert.score,
                Verdict::Error(_) => continue,
            });
            block.numbers.push(verdicts.numbers[row]);
        }
        self.blocks.lock().expect(NO_PANIC).push(block);
    }

    pub fn pictures(self, model: &Model) -> Result<Pictures, InstructionSetError> {
        let mut blocks = std::mem::take(&mut *self.blocks.lock().expect(NO_PANIC));
        blocks.sort_by_key(|block| block.numbers.first().copied());
        let (mut numbers, mut scores, mut cells) = (Vec::new(), Vec::new(), Vec::new());
        for block in blocks {
            numbers.extend(block.numbers);
            scores.extend(block.scores);
            cells.extend(block.cells.values());
        }
        let rows = Scored {
            cells: &Cells::new(model.encoder().columns().len(), cells),
            scores: &scores,
            classes: &vec![UNLABELLED; scores.len()],
            number: &|index| numbers[index],
            in_time_order: true,
        };
        Ok(Pictures::of(instruction_set()?, model, &rows))
    }
}
