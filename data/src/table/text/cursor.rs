//! The place reached in a text, and the heading that tells the text's format.

use memchr::{memchr, memchr_iter, memrchr};

use super::buffer::Buffer;
use crate::DataError;
use crate::table::block::Pace;
use crate::table::delimited::sniff;
use crate::table::header::{Expected, Header, Heading, Sample};
use crate::table::input::Stream;
use crate::table::limits::{LONGEST_HEADING, LONGEST_LINE, too_long};
use crate::table::zeek::spelling::ZeekSpelling;
use crate::table::{arff, json, zeek};

/// Any binary format has a zero among this many bytes.
const BINARY_PROBE: usize = 512;
/// The lines above the rows that are looked for again among them.
const MOST_TITLE_LINES: usize = 8;

/// A text and the place reached in it.
pub(super) struct Cursor {
    pub file: String,
    pub buffer: Buffer,
    pub newline: u8,
    /// The number of the next line.
    pub line: u64,
    /// The text of the latest heading.
    pub heading: Vec<u8>,
}

impl Cursor {
    pub fn new(file: String, stream: Stream) -> Self {
        Self { file, buffer: Buffer::new(stream), newline: b'\n', line: 1, heading: Vec::new() }
    }

    pub fn error(&self, cause: impl std::fmt::Display) -> DataError {
        DataError(format!("{}, line {}: {cause}", self.file, self.line))
    }

    pub fn read_more(&mut self) -> Result<(), DataError> {
        self.buffer.read_more().map_err(|error| DataError::in_file(&self.file, error))
    }

    /// Reads as far as it takes to tell whether the text is JSON that does not keep to lines.
    pub fn is_json_document(&mut self) -> Result<bool, DataError> {
        loop {
            match json::document::starts(self.buffer.text()) {
                None if !self.buffer.ended && self.buffer.text().len() <= LONGEST_LINE => {
                    self.read_more()?
                }
                answer => return Ok(answer.unwrap_or(false)),
            }
        }
    }

    /// Reads until `find` finds a heading, and passes over it. Also returns its last lines.
    pub fn heading(
        &mut self,
        find: impl Fn(Sample<'_>) -> Result<Option<Heading>, String>,
    ) -> Result<(Header, Vec<Vec<u8>>), DataError> {
        loop {
            let text = self.buffer.text();
            let ended = self.buffer.ended;
            if self.line == 1 {
                let bare_returns = text.trim_ascii_end().contains(&b'\r') && !text.contains(&b'\n');
                self.newline = if bare_returns { b'\r' } else { b'\n' };
            }
            if text
                .iter()
                .take_while(|&&byte| byte != self.newline)
                .take(BINARY_PROBE)
                .any(|&b| b == 0)
            {
                let cause = "this is not text or Parquet; save a workbook as CSV in UTF-8, \
                             and unpack any archive but gzip";
                return Err(DataError::in_file(&self.file, cause));
            }
            if memchr(self.newline, text).unwrap_or(text.len()) > LONGEST_LINE {
                return Err(self.error(too_long()));
            }
            let lines_end = memrchr(self.newline, text).map_or(0, |last| last + 1);
            let sample = Sample {
                file: &self.file,
                text: if ended { text } else { &text[..lines_end] },
                newline: self.newline,
                whole: ended || text.len() > LONGEST_HEADING,
            };
            let found = find(sample).map_err(|cause| DataError::in_file(&self.file, cause))?;
            if let Some(Heading { header, length }) = found {
                let above = Sample { text: &text[..length], ..sample }.lines();
                let above = above.take(MOST_TITLE_LINES).map(|(line, _)| line.to_vec()).collect();
                self.line += memchr_iter(self.newline, &text[..length]).count() as u64;
                self.heading = text[..length].to_vec();
                self.buffer.consume(length);
                return Ok((header, above));
            }
            self.read_more()?;
        }
    }
}

/// The heading of a text in any format, or `None` if more text is needed to tell.
pub(super) fn first_heading(
    sample: Sample<'_>,
    expected: &Expected,
    pace: Pace,
) -> Result<Option<Heading>, String> {
    let first = sample.lines().find(|(line, _)| !matches!(line[0], b'#' | b'%'));
    if zeek::is_log(sample) {
        return zeek::heading(sample, ZeekSpelling::default(), pace == Pace::Live);
    }
    let json = || Ok(Some(Heading { header: json::header(sample.file, Vec::new()), length: 0 }));
    let bare = |line: &[u8]| line[1..].trim_ascii_start().first().copied();
    match first {
        Some((line, _)) if arff::starts_header(line) => arff::heading(sample),
        Some((line, _)) if line[0] == b'{' && matches!(bare(line), None | Some(b'"' | b'}')) => {
            json()
        }
        // A stream may start in the middle of a line.
        _ if sample
            .lines()
            .take(3)
            .any(|(line, _)| line.starts_with(b"{\"") && line.ends_with(b"}")) =>
        {
            json()
        }
        _ => sniff::heading(sample, expected, pace == Pace::Live && first.is_some()),
    }
}
