//! The frame, the style and the charts that all self-contained pages share.

use dbso_common::text::escape_reordering;
use serde::Serialize;

const PAGE: &str = include_str!("../assets/page.html");
const STYLE: &str = include_str!("../assets/page.css");
const DETECTOR: &str = include_str!("../assets/detector.html");
const SHARED_SCRIPTS: [&str; 5] = [
    include_str!("../assets/vendor/chart.min.js"),
    include_str!("../assets/charts.js"),
    include_str!("../assets/tables.js"),
    include_str!("../assets/detector.js"),
    include_str!("../assets/timeline.js"),
];

/// What is particular to one kind of page.
pub struct Page {
    pub title: &'static str,
    pub body: &'static str,
    pub script: &'static str,
}

/// A page's data, as its script reads it.
pub fn json(data: &impl Serialize) -> String {
    let json = serde_json::to_string(data).expect("a page's data fits in JSON");
    // With its backslash doubled, the escape itself is what the page shows.
    escape_reordering(&json, r"\\u").into_owned()
}

impl Page {
    pub fn with(&self, data: &impl Serialize) -> String {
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
