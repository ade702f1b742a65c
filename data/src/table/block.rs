//! What a reader hands out: rows whose splitting into columns is left to any thread.

use std::sync::Arc;

use super::header::{Format, Header};
use super::lines::Line;
use super::number::Decimal;
use super::rows::Rows;
use super::{delimited, json};

/// When a block is handed out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    /// When it is full, so that blocks depend on the content alone.
    Whole,
    /// As soon as no further row has arrived. Those of a stored file all have.
    Live,
}

/// Rows under one header, not yet split into cells.
pub struct Block(pub(super) Body);

pub(super) enum Body {
    Text { header: Arc<Header>, text: Vec<u8>, lines: Vec<Line>, decimal: Decimal },
    Split(Rows),
}

impl Block {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        match &self.0 {
            Body::Text { lines, .. } => lines.len(),
            Body::Split(rows) => rows.len(),
        }
    }

    pub fn split(self) -> Rows {
        match self.0 {
            Body::Text { header, text, lines, .. } if header.format == Format::Json => {
                json::split(&header.file, text, &lines)
            }
            Body::Text { header, text, lines, decimal } => {
                delimited::split(header, text, &lines, decimal)
            }
            Body::Split(rows) => rows,
        }
    }
}
