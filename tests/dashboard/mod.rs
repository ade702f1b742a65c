//! Following a run: `dbso status`, the HTTP endpoints and the page in a browser.

mod browser;
mod endpoints;
mod reports;
mod status;
