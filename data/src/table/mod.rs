//! The one reader of tables: delimited text, ARFF, Zeek logs, JSON Lines, Parquet and Arrow
//! record batches in memory.
//!
//! A [`TableReader`] does only what must be done in order, and gives out [`Block`]s. Splitting a
//! block into [`Rows`] is most of the work, and can be done on any thread.

mod arff;
mod arrow;
mod blanks;
mod block;
mod columns;
mod delimited;
mod dialect;
mod digits;
mod header;
mod input;
mod json;
pub mod limits;
mod lines;
mod missing;
pub(crate) mod number;
mod number_columns;
mod rows;
mod spans;
mod subset;
mod text;
mod zeek;

use std::collections::VecDeque;
use std::sync::Arc;

pub use blanks::{UNSET, text_blanks};
pub use block::{Block, Pace};
pub(crate) use columns::Groups;
pub(crate) use header::{Declared, no_such_column};
pub use header::{Expected, Format, Header};
pub use input::Input;
pub(crate) use missing::Missing;
pub(crate) use number_columns::{BadCell, Problem};
pub use rows::{BadRow, Rows};
pub(crate) use zeek::spelling::unescaped as zeek_unescaped;

use self::arrow::batches::BatchReader;
use self::arrow::folder::{self, Part};
use self::arrow::parquet;
use self::block::Body;
use self::input::Content;
use self::text::TextReader;
use crate::DataError;

pub struct TableReader {
    reader: Reader,
    /// Rows that have been looked at, but not given out.
    ahead: VecDeque<Rows>,
    /// The files of a folder that have yet to be read, and how many it has.
    unread: std::vec::IntoIter<Part>,
    files: usize,
}

enum Reader {
    Text(Box<TextReader>),
    Batches(BatchReader),
}

impl TableReader {
    /// Reads `input` up to its first row.
    pub fn open(input: Input, expected: &Expected, pace: Pace) -> Result<Self, DataError> {
        let file = input.name.clone();
        let is_stored = input.is_stored();
        let mut unread = Vec::new().into_iter();
        let reader = match input.content()? {
            Content::Text(text) => {
                Reader::Text(TextReader::open(file, text, is_stored, expected, pace)?.into())
            }
            Content::Parquet(data) => Reader::Batches(parquet::open(&file, data, Vec::new())?),
            Content::Folder(path) => {
                unread = folder::parts(&path)?.into_iter();
                let empty = || DataError::in_file(&file, "the folder has no Parquet files");
                Reader::Batches(parquet::open_part(unread.next().ok_or_else(empty)?)?)
            }
            Content::Batches(batches) => {
                Reader::Batches(BatchReader::open(&file, Format::Arrow, batches, Vec::new())?)
            }
        };
        Ok(Self { reader, ahead: VecDeque::new(), files: unread.len() + 1, unread })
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
            Reader::Batches(_) => self.files,
        }
    }

    /// Shows `wants_more` the coming rows for as long as it does, and still gives them out later.
    pub(crate) fn look_ahead(
        &mut self,
        mut wants_more: impl FnMut(&Rows) -> bool,
    ) -> Result<(), DataError> {
        while self.ahead.back().is_none_or(&mut wants_more)
            && let Some(block) = self.read_block()?
        {
            self.ahead.push_back(block.split());
        }
        Ok(())
    }

    /// The next rows, or `None` at the end.
    pub fn next_block(&mut self) -> Result<Option<Block>, DataError> {
        match self.ahead.pop_front() {
            Some(rows) => Ok(Some(Block(Body::Split(rows)))),
            None => self.read_block(),
        }
    }

    fn read_block(&mut self) -> Result<Option<Block>, DataError> {
        match &mut self.reader {
            Reader::Text(reader) => reader.next_block(),
            Reader::Batches(reader) => loop {
                if let Some(rows) = reader.next_rows()? {
                    return Ok(Some(Block(Body::Split(rows))));
                }
                let Some(part) = self.unread.next() else { return Ok(None) };
                *reader = parquet::open_part(part)?;
            },
        }
    }

    /// The text of the heading in force.
    pub(crate) fn heading(&self) -> String {
        match &self.reader {
            Reader::Text(reader) => String::from_utf8_lossy(reader.heading()).into_owned(),
            Reader::Batches(_) => String::new(),
        }
    }

    /// Goes on with the text of a rotated log's next file, which need not repeat the header.
    pub(crate) fn continue_with(&mut self, input: Input) -> Result<(), DataError> {
        if let (Reader::Text(reader), Content::Text(text)) = (&mut self.reader, input.content()?) {
            reader.continue_with(text);
        }
        Ok(())
    }
}
