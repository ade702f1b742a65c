//! The one reader of tables: delimited text, ARFF, Zeek logs, JSON Lines, Parquet and Arrow
//! record batches in memory.
//!
//! A [`TableReader`] does only what must be done in order, and gives out [`Block`]s. Splitting a
//! block into [`Rows`] is most of the work, and can be done on any thread.

mod arff;
mod arrow_values;
mod asides;
mod batches;
mod blanks;
mod block;
mod buffer;
mod columns;
mod delimited;
mod dialect;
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
mod spans;
mod tail;
mod text_reader;
mod zeek;

use std::path::PathBuf;
use std::sync::Arc;

pub use blanks::{UNSET, text_blanks};
pub use block::{Block, Pace};
pub(crate) use header::Declared;
pub use header::{Expected, Format, Header};
pub use input::Input;
pub(crate) use number_columns::Problem;
pub use rows::{BadRow, Rows};

use self::batches::BatchReader;
use self::block::Body;
use self::input::Content;
use self::text_reader::TextReader;
use crate::DataError;

pub struct TableReader {
    reader: Reader,
    followed: Option<PathBuf>,
}

enum Reader {
    Text(TextReader),
    Batches(BatchReader),
}

impl TableReader {
    /// Reads `input` up to its first row.
    pub fn open(input: Input, expected: &Expected, pace: Pace) -> Result<Self, DataError> {
        let file = input.name.clone();
        let followed = input.followed.clone();
        let reader = match input.content()? {
            Content::Text(text) => Reader::Text(TextReader::open(file, text, expected, pace)?),
            Content::Parquet(data) => Reader::Batches(parquet::open(&file, data)?),
            Content::Batches(batches) => {
                Reader::Batches(BatchReader::open(&file, Format::Arrow, batches)?)
            }
        };
        Ok(Self { reader, followed })
    }

    /// The header in force. That of JSON has no columns: each block has the keys of its own rows.
    pub fn header(&self) -> &Arc<Header> {
        match &self.reader {
            Reader::Text(reader) => &reader.header,
            Reader::Batches(reader) => &reader.header,
        }
    }

    /// How many exports the text so far was joined from, going by its headers.
    pub(crate) fn parts(&self) -> usize {
        match &self.reader {
            Reader::Text(reader) => reader.parts,
            Reader::Batches(_) => 1,
        }
    }

    /// The next rows, or `None` at the end. A followed file has no end.
    pub fn next_block(&mut self) -> Result<Option<Block>, DataError> {
        let reader = match &mut self.reader {
            Reader::Text(reader) => reader,
            Reader::Batches(reader) => return Ok(reader.next_rows()?.map(Body::Split).map(Block)),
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
