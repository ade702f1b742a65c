//! The self-contained pages: that of a search, which is both its live view and `report.html`, and
//! the report of `evaluate` or `detect`.

use std::path::{Path, PathBuf};

use dbso_common::text::escape_reordering;
use dbso_sdae::{Evaluation, Pictures};
use serde::Serialize;

use super::board::Snapshot;

const PAGE: &str = include_str!("../../assets/page.html");
const STYLE: &str = include_str!("../../assets/page.css");
const DETECTOR: &str = include_str!("../../assets/detector.html");
const SHARED_SCRIPTS: [&str; 5] = [
    include_str!("../../assets/vendor/chart.min.js"),
    include_str!("../../assets/charts.js"),
    include_str!("../../assets/tables.js"),
    include_str!("../../assets/detector.js"),
    include_str!("../../assets/timeline.js"),
];

struct Page {
    title: &'static str,
    body: &'static str,
    script: &'static str,
}

const SEARCH: Page = Page {
    title: "dbso search",
    body: include_str!("../../assets/search.html"),
    script: include_str!("../../assets/page.js"),
};
const REPORT: Page = Page {
    title: "dbso report",
    body: include_str!("../../assets/report.html"),
    script: include_str!("../../assets/report.js"),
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

pub fn json(data: &impl Serialize) -> String {
    let json = serde_json::to_string(data).expect("a page's data fits in JSON");
    // With its backslash doubled, the escape itself is what the page shows.
    escape_reordering(&json, r"\\u").into_owned()
}

pub fn render(snapshot: &Snapshot) -> String {
    SEARCH.with(snapshot)
}

impl Page {
    fn with(&self, data: &impl Serialize) -> String {
        // Without `<`, no name in the data can end its element. The data goes in last, so that
        // nothing in it is taken for a placeholder.
        let data = json(data).replace('<', "\\u003c");
        PAGE.replacen("/* title */", self.title, 1)
            .replacen("/* style */", STYLE, 1)
            .replacen("<!-- body -->", self.body, 1)
            .replacen("<!-- detector -->", DETECTOR, 1)
            .replacen("/* scripts */", &(SHARED_SCRIPTS.join("\n") + self.script), 1)
            .replacen("/* data */", &data, 1)
    }
}
