//! Names stretches of the training rows as their user knows them.

use dbso_common::text::quoted;

use crate::TrainingData;
use crate::time::spelled;

/// The stretches that a message names.
const MOST_NAMED: usize = 20;

impl TrainingData {
    /// Each machine's rows among these, in order. Rows of no known machine come last.
    pub fn by_machine(&self, rows: &[u32]) -> Vec<Vec<u32>> {
        let mut machines = vec![Vec::new(); self.encoder.machines().len() + 1];
        let unknown = machines.len() - 1;
        for &row in rows {
            let cell = self.encoder.machine().map(|column| self.cells.row(row as usize)[column]);
            machines[cell.filter(|&cell| cell >= 0.0).map_or(unknown, |cell| cell as usize)]
                .push(row);
        }
        machines
    }

    /// The stretches that these rising `rows` make, by their times if those are known.
    pub fn describe(&self, rows: &[u32]) -> String {
        let time = |row: u32| self.times.get(row as usize).copied().filter(|time| !time.is_nan());
        let mut stretches = Vec::new();
        for (machine, rows) in self.by_machine(rows).iter().enumerate() {
            let machine = self.encoder.machines().get(machine);
            let machine = machine.map(|name| format!(" of {}", quoted(name))).unwrap_or_default();
            for run in rows.chunk_by(|row, next| row + 1 == *next) {
                let (first, last) = (run[0], run[run.len() - 1]);
                stretches.push(match time(first).zip(time(last)) {
                    Some((from, to)) => format!("{} to {}{machine}", spelled(from), spelled(to)),
                    None => format!("rows {} to {}{machine}", first + 1, last + 1),
                });
            }
        }
        let more = stretches.split_off(MOST_NAMED.min(stretches.len())).len();
        stretches.extend((more > 0).then(|| format!("and {more} more")));
        stretches.join(", ")
    }
}
