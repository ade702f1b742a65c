//! The page of a search, which is both its live view and `report.html`.

use dbso_evaluation::page::Page;

use super::board::Snapshot;

const SEARCH: Page = Page {
    title: "dbso search",
    body: include_str!("../../assets/search.html"),
    script: concat!(
        include_str!("../../assets/search_charts.js"),
        include_str!("../../assets/search_tables.js"),
        include_str!("../../assets/search.js"),
    ),
};

pub fn render(snapshot: &Snapshot) -> String {
    SEARCH.with(snapshot)
}
