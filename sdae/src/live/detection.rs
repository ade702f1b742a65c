//! Sets a model up for one stream, and runs the pipeline and its output.

use std::io::{self, Write};
use std::num::NonZero;
use std::sync::Arc;
use std::{iter, thread};

use dbso_common::text::{hex, name_key};
use dbso_data::Decoder;
use dbso_data::follow::{Inputs, Sequence};
use dbso_network::Cells;
use sha2::{Digest, Sha256};

use super::error::LiveError;
use super::mute::MuteFile;
use super::observers::Observers;
use super::options::{Format, Options};
use super::output::Output;
use super::pipeline::Pipeline;
use super::progress::{NO_PANIC, Progress};
use super::records::Records;
use super::state::State;
use super::verdicts::{Summary, Verdicts};
use crate::{Model, instruction_set};

/// One thread at a time reads, and it cannot feed more than about this many.
const MOST_THREADS: usize = 16;

/// A model, set up for one stream.
pub struct Detection {
    model: Model,
    options: Options,
    progress: Progress,
    observers: Observers,
    writes_records: bool,
}

impl Detection {
    pub fn new(model: Model, options: Options) -> Self {
        Self {
            model,
            options,
            progress: Progress::default(),
            observers: Observers::default(),
            writes_records: true,
        }
    }

    /// Shows `observer` each block of verdicts, on the thread that judged it and so in any order.
    pub fn observed(mut self, observer: impl Fn(&Verdicts) + Send + Sync + 'static) -> Self {
        self.observers.of_verdicts = Some(Box::new(observer));
        self
    }

    /// The same for a `recorder`, which also gets the raw cells of the rows that have a score.
    pub fn recorded(mut self, recorder: impl Fn(&Verdicts, Cells) + Send + Sync + 'static) -> Self {
        self.observers.of_cells = Some(Box::new(recorder));
        self
    }

    /// Runs for the observers alone, without the work of writing records.
    pub fn run_silently(mut self, inputs: impl Into<Inputs>) -> Result<Summary, LiveError> {
        self.writes_records = false;
        self.run(inputs, io::sink())
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    pub fn progress(&self) -> Progress {
        self.progress.clone()
    }

    /// Writes records to `out` for the rows of `inputs`, until those end, `out` fails or it is stopped.
    pub fn run(self, inputs: impl Into<Inputs>, out: impl Write) -> Result<Summary, LiveError> {
        let Self { model, mut options, progress, observers, writes_records } = self;
        let set = instruction_set()?;
        if let Some(keys) =
            model.encoder().keys().filter(|_| options.incidents && options.by.is_empty())
            && !options.carry.contains(&keys.host)
        {
            // Such a model keeps each host's incidents apart in any case.
            options.carry.push(keys.host.clone());
        }
        if let Some(machine) = &model.encoder().series().machine
            && options.incidents
            && !options.by.iter().any(|name| name_key(name) == name_key(machine))
        {
            options.by.push(machine.clone());
        }
        let mute = options.mute.as_deref().map(MuteFile::open).transpose()?;
        let sha256 = sha256_of(&model, &options);
        let mut state = match &options.state {
            Some(path) => State::load(path, &model, &sha256)?,
            None => State::new(&sha256),
        };
        let decoder = Decoder::selecting(model.encoder(), options.selection.clone());
        let place = options.state.is_some().then(|| state.position.place.clone());
        let expected = decoder.expected().clone();
        let sequence = Sequence::new(inputs.into(), expected, place, progress.lost.clone())?;
        if let Some(path) = &options.state {
            // The ids must be settled before the first record has one.
            state.position.place = sequence.place();
            state.save(path)?;
        }
        let stream = options.state.is_some().then_some(state.stream.as_str());
        let records = Records::new(&model, &options, &sha256, stream);
        let cores = || thread::available_parallelism().map_or(1, NonZero::get).min(MOST_THREADS);
        let threads = options.threads.map_or_else(cores, NonZero::get);
        let mut pipeline = Pipeline::new(model, options, decoder, records);
        pipeline.observers = observers;
        pipeline.writes_records = writes_records;
        let messages = pipeline.feed(sequence, mute, &state);
        let pipeline = Arc::new(pipeline);
        keep_freed_memory();
        let threads: Vec<_> = iter::repeat_n(pipeline.clone(), threads)
            .map(|pipeline| thread::spawn(move || pipeline.work(set)))
            .collect();
        // Until the input has ended, a thread may be waiting for it forever.
        if Output::new(&pipeline, &progress, state, out).run(&messages)? {
            threads.into_iter().for_each(|thread| thread.join().expect(NO_PANIC));
        }
        Ok(progress.summary())
    }
}

/// The model's hash, if a record or the state needs it.
fn sha256_of(model: &Model, options: &Options) -> String {
    if options.format != Format::Ecs && options.state.is_none() {
        return String::new();
    }
    let file = options.model_file.as_ref().filter(|path| path.is_file());
    let bytes = file.and_then(|path| std::fs::read(path).ok()).unwrap_or_else(|| model.to_bytes());
    hex(&Sha256::digest(bytes))
}

/// glibc hands freed memory back to the system, so each block would fault its pages in again, which
/// can take a third of the time. It keeps up to twice the largest allocation that it has seen freed:
/// see `M_MMAP_THRESHOLD` in mallopt(3).
fn keep_freed_memory() {
    drop(std::hint::black_box(Vec::<u8>::with_capacity(4 << 20)));
}
