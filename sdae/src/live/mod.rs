//! Detection on a stream of rows: a verdict for each, in order, as soon as it has arrived.
//!
//! ```no_run
//! use dbso_data::table::Input;
//! use dbso_sdae::{Model, live};
//!
//! let model = Model::load("model.safetensors")?;
//! let input = Input::open("conn.log".as_ref())?;
//! let detection = live::Detection::new(model, live::Options::default());
//! let summary = detection.run(input, std::io::stdout())?;
//! eprintln!("{} alerts", summary.attacks);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod drift;
mod ecs;
mod grouping;
mod incident_records;
mod incidents;
mod mute;
mod output;
mod pipeline;
mod records;
mod state;
mod time;
mod verdicts;

use std::io::{self, Write};
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::{iter, thread};

use dbso_common::text::hex;
use dbso_data::follow::{Inputs, Lost, Sequence};
use dbso_data::{DataError, Decoder, Selection};
use dbso_network::Cells;
use sha2::{Digest, Sha256};

pub use self::records::Names;
pub use self::verdicts::{Summary, Verdict, Verdicts};

use self::mute::MuteFile;
use self::output::Output;
use self::pipeline::{Audience, Pipeline};
use self::records::Records;
use self::state::State;
use crate::{InstructionSetError, Model, instruction_set};

/// One thread at a time reads, and it cannot feed more than about this many.
const MOST_THREADS: usize = 16;
const NO_PANIC: &str = "detecting threads do not panic";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Csv,
    JsonLines,
    /// JSON Lines in the Elastic Common Schema.
    Ecs,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub format: Format,
    /// Leave out the rows whose verdict is `normal` or `muted`.
    pub alerts_only: bool,
    /// Input columns to copy into the output.
    pub carry: Vec<String>,
    /// By default one for each usable core.
    pub threads: Option<NonZero<usize>>,
    /// Rows to pick and columns to rename, beyond what the model remembers.
    pub selection: Selection,
    /// Write records of incidents in place of those of rows.
    pub incidents: bool,
    /// The columns whose values keep incidents apart.
    pub by: Vec<String>,
    /// A file of rules for alerts that are known to be harmless.
    pub mute: Option<PathBuf>,
    /// A file that lets a later run go on where this one stops.
    pub state: Option<PathBuf>,
    /// The file that the model is from, whose hash then stands for it.
    pub model_file: Option<PathBuf>,
}

impl Options {
    /// The columns that records carry, which include those that tell incidents apart.
    fn carried(&self) -> Vec<String> {
        let keys = self.by.iter().filter(|column| !self.carry.contains(column));
        keys.chain(&self.carry).cloned().collect()
    }
}

#[derive(Debug, thiserror::Error)]
pub enum LiveError {
    #[error(transparent)]
    Input(#[from] DataError),
    #[error("cannot write the verdicts")]
    Output(#[from] io::Error),
    #[error(transparent)]
    InstructionSet(#[from] InstructionSetError),
    #[error("{0}")]
    State(String),
    #[error("{0}")]
    Mute(String),
}

/// A model, set up for one stream.
pub struct Detection {
    model: Model,
    options: Options,
    progress: Progress,
    audience: Audience,
}

/// Tells another thread how far a [`Detection`] has come, and lets it stop that.
#[derive(Clone, Default)]
pub struct Progress {
    summary: Arc<Mutex<Summary>>,
    lost: Arc<Mutex<Lost>>,
    stop: Arc<AtomicBool>,
}

impl Progress {
    /// Counts only rows whose records have been written.
    pub fn summary(&self) -> Summary {
        let lost = *self.lost.lock().expect(NO_PANIC);
        Summary { lost, ..*self.summary.lock().expect(NO_PANIC) }
    }

    /// Makes [`Detection::run`] return once the records that it is writing are out.
    pub fn stop(&self) {
        self.stop.store(true, Ordering::Relaxed);
    }

    fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    fn add(&self, more: Summary) {
        self.summary.lock().expect(NO_PANIC).add(more);
    }
}

impl Detection {
    pub fn new(model: Model, options: Options) -> Self {
        Self { model, options, progress: Progress::default(), audience: Audience::default() }
    }

    /// Shows `observer` each block of verdicts, on the thread that judged it and so in any order.
    pub fn observed(mut self, observer: impl Fn(&Verdicts) + Send + Sync + 'static) -> Self {
        self.audience.observer = Some(Box::new(observer));
        self
    }

    /// The same for a `recorder`, which also gets the raw cells of the rows that have a score.
    pub fn recorded(mut self, recorder: impl Fn(&Verdicts, Cells) + Send + Sync + 'static) -> Self {
        self.audience.recorder = Some(Box::new(recorder));
        self
    }

    /// Runs for the observers alone, without the work of writing records.
    pub fn run_silently(mut self, inputs: impl Into<Inputs>) -> Result<Summary, LiveError> {
        self.audience.is_silent = true;
        self.run(inputs, io::sink())
    }

    pub fn progress(&self) -> Progress {
        self.progress.clone()
    }

    /// Writes records to `out` for the rows of `inputs`, until those end, `out` fails or it is stopped.
    pub fn run(self, inputs: impl Into<Inputs>, out: impl Write) -> Result<Summary, LiveError> {
        let Self { model, options, progress, audience } = self;
        let set = instruction_set()?;
        let mute = options.mute.as_deref().map(MuteFile::open).transpose()?;
        let sha256 = sha256_of(&model, &options);
        let mut state = match &options.state {
            Some(path) => State::load(path, &model, &sha256)?,
            None => State::new(&model, &sha256),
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
        pipeline.audience = audience;
        let promises = pipeline.feed(sequence, mute, &state);
        let pipeline = Arc::new(pipeline);
        keep_freed_memory();
        let threads: Vec<_> = iter::repeat_n(pipeline.clone(), threads)
            .map(|pipeline| thread::spawn(move || pipeline.work(set)))
            .collect();
        // Until the input has ended, a thread may be waiting for it forever.
        if Output::new(&pipeline, &progress, state, out).run(&promises)? {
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
