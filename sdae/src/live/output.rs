//! The end of the pipeline, where blocks are in order again: it writes whole records, and only then
//! counts their rows and moves the state past them.

use std::io::Write;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use dbso_common::text::quoted;

use super::drift::Drift;
use super::error::LiveError;
use super::grouping::Grouping;
use super::incidents::{News, Status};
use super::mute::MutedCounts;
use super::pipeline::{Judged, Message, Pipeline};
use super::progress::{NO_PANIC, Progress};
use super::state::{Position, State};
use super::verdicts::{Summary, Verdicts};

/// With a look at the clock every `PATIENCE`, a kill repeats well under a second of records.
const SAVE_EVERY: Duration = Duration::from_millis(500);
/// A large state is saved more seldom, so that saving takes at most this share of the time.
const SAVING_SHARE: f32 = 0.1;
/// How long it waits for rows before it looks for a stop.
const PATIENCE: Duration = Duration::from_millis(50);
/// Incidents have no record for a bad row, so the log names this many.
const MOST_LOGGED_ERRORS: u64 = 10;

pub(super) struct Output<'a, W> {
    pipeline: &'a Pipeline,
    progress: &'a Progress,
    out: W,
    /// The header of the records, until it is written.
    header: Vec<u8>,
    state: State,
    /// Since when the state has been ahead of its file.
    unsaved: Option<Instant>,
    save_every: Duration,
    grouping: Grouping,
    drift: Drift,
    muted: MutedCounts,
}

impl<'a, W: Write> Output<'a, W> {
    pub fn new(pipeline: &'a Pipeline, progress: &'a Progress, state: State, out: W) -> Self {
        Self {
            pipeline,
            progress,
            out,
            header: pipeline.records.header(),
            state,
            unsaved: None,
            save_every: SAVE_EVERY,
            grouping: Grouping::new(&pipeline.model, &pipeline.options),
            drift: Drift::new(&pipeline.model),
            muted: MutedCounts::new(),
        }
    }

    /// Runs until the input ends or fails, the output fails, or it is told to stop. Returns whether
    /// the input has ended.
    pub fn run(mut self, messages: &Receiver<Message>) -> Result<bool, LiveError> {
        let outcome = loop {
            if self.progress.is_stopped() {
                break Ok(false);
            }
            match messages.recv_timeout(PATIENCE) {
                Ok(Message::Opened) => {
                    let header = std::mem::take(&mut self.header);
                    self.write(&header)?;
                }
                Ok(Message::Block(result, position)) => {
                    self.take(result.recv().expect(NO_PANIC), position)?;
                }
                Ok(Message::Moved(position)) => self.move_to(position),
                Ok(Message::Failed(error)) => break Err(error),
                Err(RecvTimeoutError::Disconnected) => break Ok(true),
                Err(RecvTimeoutError::Timeout) => {}
            }
            if self.unsaved.is_some_and(|since| since.elapsed() >= self.save_every) {
                let start = Instant::now();
                self.save()?;
                self.save_every = start.elapsed().div_f32(SAVING_SHARE).max(SAVE_EVERY);
            }
        };
        self.finish()?;
        outcome
    }

    fn write(&mut self, text: &[u8]) -> Result<(), LiveError> {
        self.out.write_all(text)?;
        Ok(self.out.flush()?)
    }

    fn take(&mut self, judged: Judged, position: Position) -> Result<(), LiveError> {
        let Judged { mut text, verdicts, mut summary, muted, tallies, notices, recent, flows } =
            judged;
        if let Some(block) = verdicts {
            self.log_errors(&block);
            let mut news = News::new();
            self.grouping.add(&block, &mut self.state.incidents, &mut news);
            self.state.incidents.reach(position.rows, &mut news);
            summary.incidents = Some(self.tell(&news, &mut text));
        }
        self.write(&text)?;
        notices.iter().for_each(|notice| tracing::warn!("{notice}"));
        self.progress.add(summary);
        self.move_to(position);
        if let Some(recent) = recent {
            self.state.recent = recent;
            // The stream's own watch is ahead of the output, and too large to copy for each block.
            if let Some(behaviour) = &self.pipeline.model.encoder().derivation().behaviour {
                flows.iter().for_each(|flow| _ = behaviour.follow(&mut self.state.watch, flow));
            }
        }
        for (reason, count) in muted {
            *self.muted.entry(reason).or_default() += count;
        }
        tallies.into_iter().for_each(|tally| self.drift.add(tally, &self.pipeline.model));
        Ok(())
    }

    /// Appends the records of `news` to `text`, and returns the number of incidents that opened.
    fn tell(&self, news: &News, text: &mut Vec<u8>) -> u64 {
        for (status, incident) in news {
            self.pipeline.records.write_incident(text, *status, incident);
        }
        news.iter().filter(|(status, _)| *status == Status::Open).count() as u64
    }

    fn log_errors(&self, block: &Verdicts) {
        let Summary { errors, .. } = self.progress.summary();
        for index in
            (0..block.bad_rows.len()).take(MOST_LOGGED_ERRORS.saturating_sub(errors) as usize)
        {
            tracing::warn!("{}", block.error(index));
        }
    }

    fn move_to(&mut self, position: Position) {
        self.state.position = position;
        self.unsaved.get_or_insert_with(Instant::now);
    }

    fn save(&mut self) -> Result<(), LiveError> {
        self.unsaved = None;
        self.pipeline.options.state.as_ref().map_or(Ok(()), |path| self.state.save(path))
    }

    fn finish(&mut self) -> Result<(), LiveError> {
        // With a state, incidents stay open for the next run.
        if self.pipeline.options.state.is_none() {
            let mut news = News::new();
            let mut text = Vec::new();
            self.state.incidents.end_all(&mut news);
            self.tell(&news, &mut text);
            self.write(&text)?;
        }
        self.drift.end_stretch(&self.pipeline.model);
        for (reason, count) in &self.muted {
            tracing::info!("the mute rule {} muted {count} alerts", quoted(reason));
        }
        self.save()
    }
}
