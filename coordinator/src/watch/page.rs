//! The one self-contained page that serves as both the live view and `report.html`.

use dbso_common::text::escape_reordering;

use super::board::Snapshot;

const PAGE: &str = include_str!("../../assets/page.html");
const STYLE: &str = include_str!("../../assets/page.css");
const SCRIPTS: [&str; 4] = [
    include_str!("../../assets/vendor/chart.min.js"),
    include_str!("../../assets/charts.js"),
    include_str!("../../assets/tables.js"),
    include_str!("../../assets/page.js"),
];

pub fn json(snapshot: &Snapshot) -> String {
    let json = serde_json::to_string(snapshot).expect("a snapshot fits in JSON");
    // With its backslash doubled, the escape itself is what the page shows.
    escape_reordering(&json, r"\\u").into_owned()
}

pub fn render(snapshot: &Snapshot) -> String {
    // Without `<`, no name in the data can end its element. The data goes in last, so that
    // nothing in it is taken for a placeholder.
    let data = json(snapshot).replace('<', "\\u003c");
    PAGE.replacen("/* style */", STYLE, 1)
        .replacen("/* scripts */", &SCRIPTS.join("\n"), 1)
        .replacen("/* data */", &data, 1)
}
