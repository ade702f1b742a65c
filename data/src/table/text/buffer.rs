//! Text that has been read but not yet taken.

use std::io::{self, Read};

use crate::table::input::Stream;

/// The least room that a read is offered.
const READ_SIZE: usize = 128 << 10;

pub(super) struct Buffer {
    stream: Stream,
    bytes: Vec<u8>,
    start: usize,
    end: usize,
    pub ended: bool,
}

impl Buffer {
    pub fn new(stream: Stream) -> Self {
        Self { stream, bytes: Vec::new(), start: 0, end: 0, ended: false }
    }

    #[inline]
    pub fn text(&self) -> &[u8] {
        &self.bytes[self.start..self.end]
    }

    pub fn consume(&mut self, length: usize) {
        self.start += length;
    }

    /// Waits for more text, or for the end.
    pub fn read_more(&mut self) -> io::Result<()> {
        if self.start > 0 {
            self.bytes.copy_within(self.start..self.end, 0);
            self.end -= self.start;
            self.start = 0;
        }
        let room = READ_SIZE.max(self.end / 2);
        if self.bytes.len() < self.end + room {
            self.bytes.resize(self.end + room, 0);
        }
        let count = loop {
            match self.stream.read(&mut self.bytes[self.end..]) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                result => break result?,
            }
        };
        self.end += count;
        self.ended = count == 0;
        Ok(())
    }
}
