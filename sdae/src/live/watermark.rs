//! How far a stream has come in its rows' own time, although long flows are logged hours after theirs.

use serde::{Deserialize, Serialize};

/// After this many rows in a row that are this many seconds late, it is the stream that has gone back.
const MOST_LATE_ROWS: u32 = 100;
const LATE: f64 = 3600.0;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Watermark {
    /// The latest time that two rows in a row have reached, since one may have a wild time.
    passed: f64,
    last_row: f64,
    late_rows: u32,
}

impl Watermark {
    pub fn reach(&mut self, time: f64) {
        let confirmed = time.min(std::mem::replace(&mut self.last_row, time));
        self.late_rows = if time < self.passed - LATE { self.late_rows + 1 } else { 0 };
        self.passed =
            if self.late_rows > MOST_LATE_ROWS { time } else { self.passed.max(confirmed) };
    }

    pub fn passed(&self) -> f64 {
        self.passed
    }

    /// The time at which the latest row was logged.
    pub fn now(&self) -> f64 {
        self.passed.max(self.last_row)
    }
}
