//! Takes blocks of rows from input to text on several threads, keeping their order.
//!
//! Each thread reads a block and sees it through, so the block stays in that core's cache. It then
//! goes on without waiting for earlier blocks: threads that wake each other end up on one core.

use std::sync::Mutex;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use dbso_data::table::{BadRow, Block, TableReader};
use dbso_data::{DataError, Decoder};

use super::Summary;
use super::drift::DriftCounts;
use super::records::{Records, Verdict};
use crate::{Assessment, Detector, Model, Smoother};
use dbso_network::kernels::InstructionSet;

/// Blocks that may be ahead of the output, which bounds memory when that is slow.
const MOST_AHEAD: usize = 64;

/// What became of one block.
pub(super) struct Judged {
    pub text: Vec<u8>,
    pub summary: Summary,
    pub tallies: Vec<DriftCounts>,
}

/// For each block in order, where its result will arrive.
pub(super) type Promise = Result<Receiver<Judged>, DataError>;

/// One block's turn with the smoother. Dropping it calls off all later turns.
struct Turn(Receiver<Smoother>, SyncSender<Smoother>);

impl Turn {
    /// Waits for the smoother, and passes it on after `work`. `None` if an earlier turn failed.
    fn take(self, work: impl FnOnce(&mut Smoother)) -> Option<()> {
        let mut smoother = self.0.recv().ok()?;
        work(&mut smoother);
        drop(self.1.send(smoother));
        Some(())
    }
}

struct Feed {
    reader: TableReader,
    rows: u64,
    /// Where the latest block will leave the smoother.
    smoother: Receiver<Smoother>,
    promises: SyncSender<Promise>,
}

struct Job {
    block: Block,
    rows_before: u64,
    turn: Turn,
    result: SyncSender<Judged>,
}

impl Feed {
    /// `None` once the input has ended or failed, or nobody wants the results.
    fn next_job(&mut self) -> Option<Job> {
        let read = self.reader.next_block();
        let block = read.map_err(|error| self.promises.send(Err(error))).ok()??;
        let ((result, promise), (pass_on, smoother)) = (sync_channel(1), sync_channel(1));
        self.promises.send(Ok(promise)).ok()?;
        let turn = Turn(std::mem::replace(&mut self.smoother, smoother), pass_on);
        let rows_before = self.rows;
        self.rows += block.rows() as u64;
        Some(Job { block, rows_before, turn, result })
    }
}

pub(super) struct Pipeline {
    pub model: Model,
    decoder: Decoder,
    records: Records,
    /// `None` once it has no more jobs.
    feed: Mutex<Option<Feed>>,
}

impl Pipeline {
    /// The promises end when the input does.
    pub fn new(
        model: Model,
        decoder: Decoder,
        records: Records,
        reader: TableReader,
    ) -> (Self, Receiver<Promise>) {
        let ((first, smoother), (promises, output)) = (sync_channel(1), sync_channel(MOST_AHEAD));
        first.send(model.smoother()).expect("the receiver is here");
        let feed = Mutex::new(Some(Feed { reader, rows: 0, smoother, promises }));
        (Self { model, decoder, records, feed }, output)
    }

    /// Works until the stream is over.
    pub fn work(&self, set: InstructionSet) {
        let mut detector = Detector::on(set, &self.model);
        while self.next_job().and_then(|job| self.judge(job, &mut detector)).is_some() {}
    }

    fn next_job(&self) -> Option<Job> {
        let mut slot = self.feed.lock().ok()?;
        let mut feed = slot.take()?;
        let job = feed.next_job()?;
        *slot = Some(feed);
        Some(job)
    }

    fn judge(&self, job: Job, detector: &mut Detector) -> Option<()> {
        let Job { block, rows_before, turn, result } = job;
        let rows = block.split();
        let (mut cells, bad_rows) = self.decoder.decode(&rows);
        let mut tallies = DriftCounts::of_cells(&cells, &bad_rows, rows_before);
        self.model.encoder().scale(&mut cells);
        let (mut assessments, mut text) = (Vec::new(), Vec::new());
        detector.assess(&cells, &mut assessments);
        let verdicts = self.verdicts(&assessments, &bad_rows, turn)?;
        DriftCounts::add_alerts(&mut tallies, &verdicts);
        self.records.write(&mut text, &rows, rows_before, &verdicts);
        result.send(Judged { text, summary: summary(&verdicts), tallies }).ok()
    }

    /// A row that cannot be read has no score, and so no place in the window.
    fn verdicts<'a>(
        &self,
        assessments: &[Assessment],
        bad_rows: &'a [BadRow],
        turn: Turn,
    ) -> Option<Vec<Verdict<'a>>> {
        let mut verdicts = Vec::with_capacity(assessments.len());
        let mut bad_rows = bad_rows.iter().peekable();
        let mut judge = |smoother: &mut Smoother| {
            verdicts.extend(assessments.iter().enumerate().map(|(row, &assessment)| {
                if let Some(bad) = bad_rows.next_if(|bad| bad.row == row) {
                    return Verdict::Error(bad);
                }
                match smoother.push(assessment) {
                    smooth if smooth.score >= self.model.threshold() => Verdict::Attack(smooth),
                    smooth => Verdict::Normal(smooth.score),
                }
            }));
        };
        // Without a window, a block need not wait for those before it.
        match self.model.window() {
            1 => judge(&mut self.model.smoother()),
            _ => turn.take(judge)?,
        }
        Some(verdicts)
    }
}

fn summary(verdicts: &[Verdict<'_>]) -> Summary {
    let mut summary = Summary::default();
    for verdict in verdicts {
        summary.normal += u64::from(matches!(verdict, Verdict::Normal(_)));
        summary.attacks += u64::from(matches!(verdict, Verdict::Attack(_)));
        summary.errors += u64::from(matches!(verdict, Verdict::Error(_)));
    }
    summary
}
