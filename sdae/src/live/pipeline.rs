//! Takes blocks of rows from input to output on several threads, keeping their order.
//!
//! Each thread reads a block and sees it through, so the block stays in that core's cache. The two
//! steps that depend on order, smoothing and writing, pass their state from block to block.

use std::convert::Infallible;
use std::io::Write;
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use dbso_common::table::{Block, Fault, TableReader};
use dbso_common::{DataError, Decoder};

use super::drift::{Drift, Tally};
use super::records::{Records, Verdict};
use super::{LiveError, Progress, Summary};
use crate::{Assessment, Detector, Model, Smoother};

/// State that goes to one block after another.
struct Relay<T>(Receiver<T>);

/// One block's turn with the state. Dropping it calls off all later turns.
struct Turn<T>(Receiver<T>, SyncSender<T>);

impl<T> Relay<T> {
    fn new(state: T) -> Self {
        let (sender, receiver) = sync_channel(1);
        sender.send(state).expect("the receiver is here");
        Self(receiver)
    }

    fn next_turn(&mut self) -> Turn<T> {
        let (sender, receiver) = sync_channel(1);
        Turn(std::mem::replace(&mut self.0, receiver), sender)
    }
}

impl<T> Turn<T> {
    /// Waits for the state, and passes it on if `work` succeeds. `None` if an earlier turn failed.
    fn take<E>(self, work: impl FnOnce(&mut T) -> Result<(), E>) -> Option<Result<(), E>> {
        let mut state = self.0.recv().ok()?;
        Some(work(&mut state).map(|()| drop(self.1.send(state))))
    }
}

struct Sink {
    out: Box<dyn Write + Send>,
    drift: Drift,
}

struct Feed {
    /// `None` once it has ended or failed.
    reader: Option<TableReader>,
    rows: u64,
    smoother: Relay<Smoother>,
    sink: Relay<Sink>,
}

enum Job {
    Rows { block: Block, rows_before: u64, smoother: Turn<Smoother> },
    End(Result<(), DataError>),
}

pub(super) struct Pipeline {
    model: Model,
    decoder: Decoder,
    records: Records,
    feed: Mutex<Feed>,
    progress: Progress,
}

impl Pipeline {
    pub fn new(
        model: Model,
        decoder: Decoder,
        records: Records,
        reader: TableReader,
        out: Box<dyn Write + Send>,
        progress: Progress,
    ) -> Self {
        let smoother = Relay::new(model.smoother());
        let sink = Relay::new(Sink { out, drift: Drift::new(&model) });
        let feed = Mutex::new(Feed { reader: Some(reader), rows: 0, smoother, sink });
        Self { model, decoder, records, feed, progress }
    }

    fn next_job(&self) -> Option<(Job, Turn<Sink>)> {
        let mut feed = self.feed.lock().ok()?;
        let job = match feed.reader.as_mut()?.next_block() {
            Ok(Some(block)) => {
                let rows_before = feed.rows;
                feed.rows += block.rows() as u64;
                Job::Rows { block, rows_before, smoother: feed.smoother.next_turn() }
            }
            end => {
                feed.reader = None;
                Job::End(end.map(drop))
            }
        };
        Some((job, feed.sink.next_turn()))
    }

    /// Works until the stream is over. Only the thread that ends it returns how.
    pub fn work(&self) -> Option<Result<(), LiveError>> {
        let mut detector = match Detector::new(&self.model) {
            Ok(detector) => detector,
            Err(error) => return Some(Err(error.into())),
        };
        let (mut assessments, mut text) = (Vec::new(), Vec::new());
        loop {
            let (job, sink) = self.next_job()?;
            let (block, rows_before, smoother) = match job {
                Job::Rows { block, rows_before, smoother } => (block, rows_before, smoother),
                Job::End(outcome) => {
                    return sink.take(|sink| {
                        sink.drift.end_stretch(&self.model);
                        Ok(outcome?)
                    });
                }
            };
            let rows = block.split();
            let (mut cells, faults) = self.decoder.decode(&rows);
            let mut tallies = Tally::of_cells(&cells, &faults, rows_before);
            self.model.encoder().scale(&mut cells);
            assessments.clear();
            detector.assess(&cells, &mut assessments);
            let verdicts = self.verdicts(&assessments, &faults, smoother)?;
            Tally::add_alerts(&mut tallies, &verdicts);
            text.clear();
            self.records.write(&mut text, &rows, rows_before, &verdicts);
            let written = sink.take(|sink| {
                // Counted first, so that a summary on a signal covers all that a reader has seen.
                self.progress.add(summary(&verdicts));
                sink.out.write_all(&text)?;
                sink.out.flush()?;
                tallies.into_iter().for_each(|tally| sink.drift.add(tally, &self.model));
                Ok(())
            });
            if let Err(error) = written? {
                return Some(Err(LiveError::Output(error)));
            }
        }
    }

    /// A row that cannot be read has no score, and so no place in the window.
    fn verdicts<'a>(
        &self,
        assessments: &[Assessment],
        faults: &'a [Fault],
        turn: Turn<Smoother>,
    ) -> Option<Vec<Verdict<'a>>> {
        let mut verdicts = Vec::with_capacity(assessments.len());
        let mut faults = faults.iter().peekable();
        let mut judge = |smoother: &mut Smoother| {
            verdicts.extend(assessments.iter().enumerate().map(|(row, &assessment)| {
                if let Some(fault) = faults.next_if(|fault| fault.row == row) {
                    return Verdict::Error(fault);
                }
                match smoother.push(assessment) {
                    smooth if smooth.score >= self.model.threshold() => Verdict::Attack(smooth),
                    smooth => Verdict::Normal(smooth.score),
                }
            }));
            Ok::<(), Infallible>(())
        };
        // Without a window, a block need not wait for those before it.
        let Ok(()) = match self.model.window() {
            1 => judge(&mut self.model.smoother()),
            _ => turn.take(judge)?,
        };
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
