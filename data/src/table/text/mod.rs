//! Reads a text of any format in order: finds its format and header, and cuts it into blocks.

mod buffer;
mod cursor;
mod reader;
mod repeat;

pub(super) use reader::TextReader;
