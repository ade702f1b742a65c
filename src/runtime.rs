//! The asynchronous runtime of the long-running commands, and the signals that stop them.

use tokio::runtime::Builder;
use tokio::signal::unix::{SignalKind, signal};

/// Runs `work`, and does not wait for threads that it leaves behind.
pub fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    // These threads only move messages; the cores belong to the trials.
    let runtime = Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let result = runtime.block_on(work);
    runtime.shutdown_background();
    result
}

/// Resolves on the first Ctrl-C or SIGTERM after this call.
pub fn interruption() -> std::io::Result<impl Future<Output = ()>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}
