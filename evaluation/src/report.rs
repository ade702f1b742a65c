//! The report of `evaluate` or `detect`.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::figures::Evaluation;
use crate::page::Page;
use crate::pictures::Pictures;

const REPORT: Page = Page {
    title: "dbso report",
    body: include_str!("../assets/report.html"),
    script: include_str!("../assets/report.js"),
};

/// A model at work on some rows.
#[derive(Serialize)]
pub struct Report<'a> {
    files: ReportFiles,
    pictures: &'a Pictures,
    evaluation: Option<&'a Evaluation>,
}

#[derive(Serialize)]
struct ReportFiles {
    model: String,
    rows: Vec<String>,
}

impl<'a> Report<'a> {
    /// How its file starts.
    pub const OPENING: &'static str = "<!doctype html>\n<!-- A page of dbso. -->";

    pub fn new(
        model: &Path,
        rows: &[PathBuf],
        pictures: &'a Pictures,
        evaluation: Option<&'a Evaluation>,
    ) -> Self {
        let rows = rows.iter().map(|path| path.display().to_string()).collect();
        Self {
            files: ReportFiles { model: model.display().to_string(), rows },
            pictures,
            evaluation,
        }
    }

    pub fn html(&self) -> String {
        REPORT.with(self)
    }
}
