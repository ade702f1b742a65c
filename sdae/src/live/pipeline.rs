//! Takes blocks of rows from input to text on several threads, keeping their order.
//!
//! Each thread reads a block and sees it through, so the block stays in that core's cache. It then
//! goes on without waiting for earlier blocks: threads that wake each other end up on one core.

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex};

use dbso_data::Decoder;
use dbso_data::derive::Flow;
use dbso_data::follow::{Event, Sequence};
use dbso_data::intake::{Batch, Stream};
use dbso_data::table::{BadRow, Block, Header};

use super::drift::DriftCounts;
use super::error::LiveError;
use super::mute::{self, MuteFile, MutedCounts, Rule};
use super::observers::Observers;
use super::options::Options;
use super::records::Records;
use super::state::{Position, Recent, State};
use super::verdicts::{Summary, Verdict, Verdicts};
use crate::series::{Histories, Levels};
use crate::{Assessment, Detector, Model};
use dbso_network::Cells;
use dbso_network::kernels::InstructionSet;

/// Blocks that may be ahead of the output, which bounds memory when that is slow.
const MOST_AHEAD: usize = 64;
/// The same if each still has its rows, as incidents need.
const MOST_AHEAD_WITH_ROWS: usize = 16;

/// What became of one block.
pub(super) struct Judged {
    /// Its records, unless they are those of incidents, for which it keeps the verdicts.
    pub text: Vec<u8>,
    pub verdicts: Option<Verdicts>,
    pub summary: Summary,
    pub muted: MutedCounts,
    pub tallies: Vec<DriftCounts>,
    /// The log's lines on its changes.
    pub notices: Vec<String>,
    /// As the block leaves it, if that is to be saved.
    pub recent: Option<Recent>,
    pub flows: Vec<Flow>,
}

/// What the output gets, in the order of the input.
pub(super) enum Message {
    /// An input has the columns that are needed.
    Opened,
    /// Where a block's result will arrive, and the position after it.
    Block(Receiver<Judged>, Position),
    Moved(Position),
    Failed(LiveError),
}

/// One block's turn with what the rows before it have left. Dropping it calls off all later turns.
struct Turn<T>(Receiver<T>, SyncSender<T>);

impl<T> Turn<T> {
    /// The turn after the one that leaves its state in `latest`, which is then this one's.
    fn after(latest: &mut Receiver<T>) -> Self {
        let (pass_on, next) = sync_channel(1);
        Self(std::mem::replace(latest, next), pass_on)
    }

    /// Waits for the turn, and passes it on after `work`. `None` if an earlier turn failed.
    fn take<R>(self, work: impl FnOnce(&mut T) -> R) -> Option<R> {
        let mut state = self.0.recv().ok()?;
        let made = work(&mut state);
        drop(self.1.send(state));
        Some(made)
    }
}

/// Where the first turn finds its `state`.
fn first_turn<T>(state: T) -> Receiver<T> {
    let (sender, receiver) = sync_channel(1);
    drop(sender.send(state));
    receiver
}

struct Feed {
    sequence: Sequence,
    mute: Option<MuteFile>,
    /// That with which the latest input was opened.
    header: Option<Arc<Header>>,
    rows: u64,
    /// Where the latest block will leave its turns. The stream is handed on before a block is scored,
    /// so that blocks are still scored side by side.
    stream: Receiver<(Stream, Histories)>,
    levels: Receiver<Levels>,
    messages: SyncSender<Message>,
}

struct Job {
    block: Block,
    /// The rows at its start that are not new, and the stream's rows before the first that is.
    done: usize,
    rows_before: u64,
    rules: Arc<[Rule]>,
    turns: (Turn<(Stream, Histories)>, Turn<Levels>),
    result: SyncSender<Judged>,
}

pub(super) struct Pipeline {
    pub model: Model,
    pub options: Options,
    pub records: Records,
    pub observers: Observers,
    pub writes_records: bool,
    decoder: Decoder,
    /// Blocks take turns with one stream, and cannot each have their own.
    is_stateful: bool,
    has_several_files: bool,
    /// `None` once it has no more jobs.
    feed: Mutex<Option<Feed>>,
}

impl Feed {
    /// `None` once the input has ended or failed, or nobody wants the results.
    fn next_job(&mut self, pipeline: &Pipeline) -> Option<Job> {
        loop {
            let (message, job) = match self.next_message(pipeline) {
                Ok(next) => next?,
                Err(error) => {
                    drop(self.messages.send(Message::Failed(error)));
                    return None;
                }
            };
            self.messages.send(message).ok()?;
            if job.is_some() {
                return job;
            }
        }
    }

    fn next_message(
        &mut self,
        pipeline: &Pipeline,
    ) -> Result<Option<(Message, Option<Job>)>, LiveError> {
        let Some(event) = self.sequence.next_event()? else { return Ok(None) };
        Ok(Some(match event {
            Event::Opened(header) => {
                self.admit(&header, pipeline)?;
                (Message::Opened, None)
            }
            Event::Passed(rows) => {
                self.rows += rows;
                (Message::Moved(self.position()), None)
            }
            Event::Rows { block, done } => {
                let (result, pending) = sync_channel(1);
                let turns = (Turn::after(&mut self.stream), Turn::after(&mut self.levels));
                let rules = self.mute.as_mut().zip(self.header.as_ref());
                let rules = rules.map(|(file, header)| file.rules(header)).unwrap_or_default();
                let rows_before = self.rows;
                self.rows += (block.rows() - done) as u64;
                let job = Job { block, done, rows_before, rules, turns, result };
                (Message::Block(pending, self.position()), Some(job))
            }
        }))
    }

    fn position(&self) -> Position {
        Position { rows: self.rows, place: self.sequence.place() }
    }

    /// Checks that an input has every column that the model and the options name.
    fn admit(&mut self, header: &Arc<Header>, pipeline: &Pipeline) -> Result<(), LiveError> {
        pipeline.decoder.check(header)?;
        let header = pipeline.decoder.selection().header(header);
        for (option, columns) in
            [("--carry", &pipeline.options.carry), ("--by", &pipeline.options.by)]
        {
            columns.iter().try_for_each(|column| header.require(option, column))?;
        }
        self.mute.iter().try_for_each(|file| file.check(&header))?;
        self.header = Some(header);
        Ok(())
    }
}

impl Pipeline {
    pub fn new(model: Model, options: Options, decoder: Decoder, records: Records) -> Self {
        Self {
            model,
            options,
            decoder,
            records,
            observers: Observers::default(),
            writes_records: true,
            is_stateful: false,
            has_several_files: false,
            feed: Mutex::default(),
        }
    }

    /// Gives it the rows that follow `state`. The messages end when those do.
    pub fn feed(
        &mut self,
        sequence: Sequence,
        mute: Option<MuteFile>,
        state: &State,
    ) -> Receiver<Message> {
        self.has_several_files = sequence.has_several_files();
        let Recent { tracks, histories, levels } = state.recent.clone();
        let stream = Stream::new(self.model.encoder()).resuming(state.watch.clone(), tracks);
        self.is_stateful = stream.is_stateful() || self.model.history() > 0;
        let (stream, levels) = (first_turn((stream, histories)), first_turn(levels));
        let ahead = if self.options.incidents { MOST_AHEAD_WITH_ROWS } else { MOST_AHEAD };
        let (messages, output) = sync_channel(ahead);
        let rows = state.position.rows;
        self.feed =
            Mutex::new(Some(Feed { sequence, mute, header: None, rows, stream, levels, messages }));
        output
    }

    /// Works until the stream is over.
    pub fn work(&self, set: InstructionSet) {
        let mut detector = Detector::on(set, &self.model);
        while self.next_job().and_then(|job| self.judge(job, &mut detector)).is_some() {}
    }

    fn next_job(&self) -> Option<Job> {
        let mut slot = self.feed.lock().ok()?;
        let mut feed = slot.take()?;
        let job = feed.next_job(self)?;
        *slot = Some(feed);
        Some(job)
    }

    fn judge(&self, job: Job, detector: &mut Detector) -> Option<()> {
        let Job { block, done, rows_before, rules, turns, result } = job;
        let decoded = self.decoder.decode(block, done);
        let (model, is_saved) = (&self.model, self.options.state.is_some());
        let advance = |(stream, histories): &mut (Stream, Histories)| {
            stream.seek(rows_before);
            let mut batch = stream.advance(decoded);
            let plan = histories.plan(
                detector.scorer.set,
                model,
                &batch.cells,
                std::mem::take(&mut batch.places),
            );
            (batch, plan, is_saved.then(|| (stream.tracks().clone(), histories.clone())))
        };
        let (batch, plan, saved) = match self.is_stateful {
            true => turns.0.take(advance)?,
            false => advance(&mut Default::default()),
        };
        let mut tallies = DriftCounts::of_batch(&batch);
        let Batch { rows, numbers, cells, flows, conducts, bad_rows, skipped, .. } = batch;
        let raw_cells = self.observers.copy_if_wanted(&cells);
        let derived = self.derived_cells(&cells);
        let mut assessments = detector.assess_planned(cells, &plan, &conducts);
        let settle = |levels: &mut Levels| {
            let changes = levels.settle(model, model.window(), &plan, &mut assessments).changes;
            (
                changes,
                saved.map(|(tracks, histories)| Recent {
                    tracks,
                    histories,
                    levels: levels.clone(),
                }),
            )
        };
        let (changes, recent) = match model.looks_back() {
            true => turns.1.take(settle)?,
            false => settle(&mut Levels::default()),
        };
        let in_block = |scored: usize| {
            bad_rows.iter().fold(scored, |row, bad| row + usize::from(bad.row <= row))
        };
        let mut block = Verdicts {
            rows,
            numbers,
            verdicts: self.verdicts(assessments, &bad_rows),
            changes: changes.into_iter().map(|(row, change)| (in_block(row), change)).collect(),
            bad_rows,
            plan,
            conducts,
            derived,
            names_file: self.has_several_files,
        };
        let notices = block.notices(model.encoder());
        let muted = mute::apply(&rules, &mut block);
        DriftCounts::add_alerts(&mut tallies, &block.verdicts);
        let summary = Summary { skipped: skipped as u64, ..block.summary() };
        let mut text = Vec::new();
        self.observers.notify(&block, raw_cells);
        if !self.options.incidents && self.writes_records {
            self.records.write(&mut text, &block);
        }
        let verdicts = self.options.incidents.then_some(block);
        result.send(Judged { text, verdicts, summary, muted, tallies, notices, recent, flows }).ok()
    }

    fn derived_cells(&self, cells: &Cells) -> Vec<f32> {
        let read = self.model.encoder().table_columns().len();
        let rows = (0..cells.rows()).take_while(|_| self.options.derived);
        rows.flat_map(|row| &cells.row(row)[read..]).copied().collect()
    }

    /// The verdicts of the rows that were assessed, with the `bad_rows` in their places.
    fn verdicts(&self, assessments: Vec<Assessment>, bad_rows: &[BadRow]) -> Vec<Verdict> {
        let mut verdicts = Vec::with_capacity(assessments.len() + bad_rows.len());
        let mut judged =
            assessments.into_iter().map(|row| match row.score >= self.model.threshold() {
                true => Verdict::Attack(row),
                false => Verdict::Normal(row.score),
            });
        for (index, bad) in bad_rows.iter().enumerate() {
            verdicts.extend(judged.by_ref().take(bad.row - verdicts.len()));
            verdicts.push(Verdict::Error(index));
        }
        verdicts.extend(judged);
        verdicts
    }
}
