//! A destination port as a number, beside its category.
//!
//! All ports that training lacked are one category. Their numbers still tell a well-known service from
//! a client's port, or from a further port of a familiar service.

use dbso_network::cells::BLANK;

use crate::table::Rows;
use crate::table::number::Reading;

/// For each of the `rows`, or a blank where the column with this `name` has none.
pub(crate) fn port_numbers(rows: &Rows, name: &str) -> impl Iterator<Item = f32> {
    let column = rows.header().find(name);
    (0..rows.len()).map(move |row| match column.map(|column| rows.reading(row, column, &[])) {
        Some(Reading::Number(port)) if (0.0..=f64::from(u16::MAX)).contains(&port) => port as f32,
        _ => BLANK,
    })
}
