//! The status in Prometheus's text format.

use super::Status;

pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4";

pub fn render(status: &Status) -> String {
    let count = |number: usize| Some(number as f64);
    let metrics = [
        ("trials_done", "Trials that have ended, repeats included.", count(status.trials_done)),
        ("trials_planned", "Trials in the whole search.", count(status.trials_total)),
        ("generations_done", "Generations that have ended.", count(status.generations_done)),
        ("workers", "Connected workers.", count(status.workers)),
        ("slots", "Slots on workers that have the data.", count(status.slots)),
        ("attempts_running", "Attempts that run now.", count(status.running)),
        ("retries_total", "Attempts that were lost, panicked or overdue.", count(status.retries)),
        (
            "best_fitness",
            "The highest fitness so far.",
            status.best.as_ref().map(|best| best.scores.fitness),
        ),
        ("remaining_seconds", "The estimated time until the model is ready.", status.seconds_left),
    ];
    let lines = metrics.into_iter().filter_map(|(name, help, value)| {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        Some(format!(
            "# HELP dbso_{name} {help}\n# TYPE dbso_{name} {kind}\ndbso_{name} {}\n",
            value?
        ))
    });
    lines.collect()
}
