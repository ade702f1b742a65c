//! The one reader of tables: delimited text, ARFF, Zeek logs, JSON Lines and Parquet.
//!
//! A [`TableReader`] does only what must be done in order, and gives out [`Block`]s. Splitting a
//! block into [`Rows`] is most of the work, and can be done on any thread.

mod arff;
mod asides;
mod buffer;
mod delimited;
mod digits;
mod header;
mod input;
mod json;
mod json_shortcut;
pub mod limits;
mod lines;
pub(crate) mod number;
mod number_columns;
mod parquet;
mod repeat;
mod rows;
mod sniff;
mod tail;
mod text_reader;
mod zeek;

use std::path::PathBuf;
use std::sync::Arc;

pub(crate) use header::Declared;
pub use header::{Expected, Format, Header};
pub use input::Input;
pub use rows::{Fault, Rows};

use self::input::Content;
use self::parquet::ParquetReader;
use self::text_reader::TextReader;
use crate::DataError;

/// When a block is handed out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    /// When it is full, so that blocks depend on the content alone.
    Whole,
    /// As soon as no further row has arrived.
    Live,
}

pub struct TableReader {
    reader: Reader,
    followed: Option<PathBuf>,
}

enum Reader {
    Text(TextReader),
    Parquet(ParquetReader),
}

/// Rows under one header, not yet split into cells.
pub struct Block(Body);

enum Body {
    Text { header: Arc<Header>, text: Vec<u8>, lines: Vec<lines::Line> },
    Split(Rows),
}

impl TableReader {
    /// Reads `input` up to its first row.
    pub fn open(input: Input, expected: &Expected, pace: Pace) -> Result<Self, DataError> {
        let (file, followed) = (input.name.clone(), input.followed.clone());
        let reader = match input.content()? {
            Content::Text(text) => Reader::Text(TextReader::open(file, text, expected, pace)?),
            Content::Parquet(data) => Reader::Parquet(ParquetReader::open(&file, data)?),
        };
        Ok(Self { reader, followed })
    }

    /// The header in force. That of JSON has no columns: each block has the keys of its own rows.
    pub fn header(&self) -> &Arc<Header> {
        match &self.reader {
            Reader::Text(reader) => &reader.header,
            Reader::Parquet(reader) => &reader.header,
        }
    }

    /// How many exports the text so far was joined from, going by its headers.
    pub(crate) fn parts(&self) -> usize {
        match &self.reader {
            Reader::Text(reader) => reader.parts,
            Reader::Parquet(_) => 1,
        }
    }

    /// The next rows, or `None` at the end. A followed file has no end.
    pub fn next_block(&mut self) -> Result<Option<Block>, DataError> {
        let reader = match &mut self.reader {
            Reader::Text(reader) => reader,
            Reader::Parquet(reader) => return Ok(reader.next_rows()?.map(Body::Split).map(Block)),
        };
        loop {
            let block = reader.next_block()?;
            let (None, Some(path)) = (&block, &self.followed) else { return Ok(block) };
            let next = Input::tail(path);
            tracing::info!("{} was rotated; going on with the new file", next.name);
            // The header stays in force, as the new file need not repeat it.
            if let Content::Text(text) = next.content()? {
                reader.continue_with(text);
            }
        }
    }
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
            Body::Text { header, text, lines } if header.format == Format::Json => {
                json::split(&header.file, text, &lines)
            }
            Body::Text { header, text, lines } => delimited::split(header, text, &lines),
            Body::Split(rows) => rows,
        }
    }
}

/// Enough rows to tell what a column holds, and few enough that their cells stay in the cache.
fn rows_in_block(header: &Header) -> usize {
    match header.names().len() {
        0 => 512,
        width => (32_768 / width).clamp(128, 4096),
    }
}
