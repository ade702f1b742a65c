//! Following a run: `dbso status`, the HTTP endpoints and the page in a browser.

mod browser;
mod endpoints;
#[expect(dead_code, reason = "the cluster tests use the rest")]
#[path = "../cluster/harness.rs"]
mod harness;
mod status;
