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
mod pipeline;
mod records;

use std::io::{self, Write};
use std::num::NonZero;
use std::sync::{Arc, Mutex};
use std::{fmt, iter, thread};

use dbso_data::table::{Input, Pace, TableReader};
use dbso_data::{DataError, Decoder};

use self::drift::Drift;
use self::pipeline::{Judged, Pipeline};
use self::records::Records;
use crate::{InstructionSetError, Model, instruction_set};

/// One thread at a time reads, and it cannot feed more than about this many.
const MOST_THREADS: usize = 16;
const NO_PANIC: &str = "detecting threads do not panic";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Csv,
    JsonLines,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub format: Format,
    /// Leave out the rows whose verdict is `normal`.
    pub alerts_only: bool,
    /// Input columns to copy into the output.
    pub carry: Vec<String>,
    /// By default one for each usable core.
    pub threads: Option<NonZero<usize>>,
}

#[derive(Debug, thiserror::Error)]
pub enum LiveError {
    #[error(transparent)]
    Input(#[from] DataError),
    #[error("cannot write the verdicts")]
    Output(#[from] io::Error),
    #[error(transparent)]
    InstructionSet(#[from] InstructionSetError),
}

/// How many rows got each verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    pub normal: u64,
    pub attacks: u64,
    /// Rows that could not be read.
    pub errors: u64,
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { normal, attacks, errors } = self;
        let rows = normal + attacks + errors;
        write!(f, "{rows} rows: {normal} normal, {attacks} attacks, {errors} errors")
    }
}

/// A model, set up for one stream.
pub struct Detection {
    model: Model,
    options: Options,
    progress: Progress,
}

/// Tells another thread how far a [`Detection`] has come.
#[derive(Clone, Default)]
pub struct Progress(Arc<Mutex<Summary>>);

impl Progress {
    pub fn summary(&self) -> Summary {
        *self.0.lock().expect("counting does not panic")
    }

    fn add(&self, more: Summary) {
        let mut summary = self.0.lock().expect("counting does not panic");
        summary.normal += more.normal;
        summary.attacks += more.attacks;
        summary.errors += more.errors;
    }
}

impl Detection {
    pub fn new(model: Model, options: Options) -> Self {
        Self { model, options, progress: Progress::default() }
    }

    pub fn progress(&self) -> Progress {
        self.progress.clone()
    }

    /// Writes a record to `out` for each row of `input`, until that ends or `out` fails.
    pub fn run(self, input: Input, mut out: impl Write) -> Result<Summary, LiveError> {
        let Self { model, options, progress } = self;
        let decoder = Decoder::new(model.encoder());
        let reader = TableReader::open(input, decoder.expected(), Pace::Live)?;
        decoder.check(reader.header())?;
        let records = Records::new(&model, &options, reader.header())?;
        out.write_all(&records.header())?;
        out.flush()?;
        keep_freed_memory();
        let (pipeline, promises) = Pipeline::new(model, decoder, records, reader);
        let (pipeline, set) = (Arc::new(pipeline), instruction_set()?);
        let cores = || thread::available_parallelism().map_or(1, NonZero::get).min(MOST_THREADS);
        // If the output fails, they are not joined: one may be waiting for input forever.
        let threads: Vec<_> =
            iter::repeat_n(pipeline.clone(), options.threads.map_or_else(cores, NonZero::get))
                .map(|pipeline| thread::spawn(move || pipeline.work(set)))
                .collect();

        let mut drift = Drift::new(&pipeline.model);
        for promise in promises {
            // The rows before an input fails are still judged for drift.
            let result = promise.inspect_err(|_| drift.end_stretch(&pipeline.model))?;
            let Judged { text, summary, tallies } = result.recv().expect(NO_PANIC);
            // Counted first, so that a summary on a signal covers all that a reader has seen.
            progress.add(summary);
            out.write_all(&text)?;
            out.flush()?;
            tallies.into_iter().for_each(|tally| drift.add(tally, &pipeline.model));
        }
        threads.into_iter().for_each(|thread| thread.join().expect(NO_PANIC));
        drift.end_stretch(&pipeline.model);
        Ok(progress.summary())
    }
}

/// glibc hands freed memory back to the system, so each block would fault its pages in again, which
/// can take a third of the time. It keeps up to twice the largest allocation that it has seen freed:
/// see `M_MMAP_THRESHOLD` in mallopt(3).
fn keep_freed_memory() {
    drop(std::hint::black_box(Vec::<u8>::with_capacity(4 << 20)));
}
