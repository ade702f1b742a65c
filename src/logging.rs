//! The log on standard error, and the progress bar that stays below it on a terminal.

use std::io::{self, IsTerminal, Write};
use std::sync::OnceLock;

use dbso_common::text::escape_reordering;
use indicatif::{ProgressBar, ProgressStyle};
use tracing::Level;

/// Set when the log is text on a terminal. It is drawn only once it has progress to show.
static BAR: OnceLock<ProgressBar> = OnceLock::new();

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Log")]
pub struct LogOptions {
    /// The form of the log on standard error
    #[arg(long, global = true, value_enum, default_value = "text")]
    log_format: LogFormat,
    /// Log only warnings and errors
    #[arg(long, short, global = true)]
    quiet: bool,
}

pub fn start(options: &LogOptions) {
    let log = tracing_subscriber::fmt()
        .with_writer(|| AboveBar)
        .with_max_level(if options.quiet { Level::WARN } else { Level::INFO })
        .with_target(false)
        // Complaining of a closed log would panic, and a search must outlive its terminal.
        .log_internal_errors(false);
    match options.log_format {
        LogFormat::Text if io::stderr().is_terminal() => {
            let style = ProgressStyle::with_template("{bar:12} {pos}/{len} trials, {wide_msg}");
            BAR.get_or_init(|| ProgressBar::no_length().with_style(style.expect("it is valid")));
            log.init();
        }
        LogFormat::Text => log.with_ansi(false).init(),
        LogFormat::Json => log.json().flatten_event(true).init(),
    }
}

/// Shows that `done` of `total` trials have ended.
pub fn show_progress(done: usize, total: usize, message: String) {
    if let Some(bar) = BAR.get() {
        bar.update(|state| {
            state.set_len(total as u64);
            state.set_pos(done as u64);
        });
        bar.set_message(message);
    }
}

pub fn end_progress() {
    if let Some(bar) = drawn_bar() {
        bar.finish_and_clear();
    }
}

/// Reports the error that ends the program.
pub fn fatal(options: &LogOptions, error: &anyhow::Error) {
    match options.log_format {
        LogFormat::Text => drop(writeln!(AboveBar, "error: {error:#}")),
        LogFormat::Json => tracing::error!("{error:#}"),
    }
}

fn drawn_bar() -> Option<&'static ProgressBar> {
    BAR.get().filter(|bar| bar.length().is_some() && !bar.is_finished())
}

/// Standard error, with the bar taken away during each write, and nothing that reorders a line.
struct AboveBar;

impl Write for AboveBar {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // Each event comes whole, so no character is cut in two.
        let text = String::from_utf8_lossy(bytes);
        let shown = escape_reordering(&text, r"\u");
        let write = || io::stderr().write_all(shown.as_bytes()).map(|()| bytes.len());
        drawn_bar().map_or_else(write, |bar| bar.suspend(write))
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stderr().flush()
    }
}
