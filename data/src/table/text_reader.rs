//! Cuts a text into blocks of whole rows, and follows its header.

use std::sync::Arc;

use memchr::{memchr, memchr_iter, memrchr};

use super::asides::{Asides, Finding};
use super::block::{Block, Body, Pace};
use super::buffer::Buffer;
use super::header::{Expected, Format, Header, Heading, Sample, without_bom};
use super::input::Stream;
use super::limits::{LONGEST_HEADING, LONGEST_LINE, too_long};
use super::lines::{Framing, Line, LineKind};
use super::repeat::{LineRole, Repeats};
use super::spans::PADDING;
use super::{arff, json, sniff, zeek};
use crate::DataError;

/// A block ends once it has this much text.
const BLOCK_BYTES: usize = 1 << 20;
/// The lines above the rows that are looked for again among them.
const MOST_TITLE_LINES: usize = 8;

/// A text and the place reached in it.
struct Cursor {
    file: String,
    buffer: Buffer,
    newline: u8,
    /// The number of the next line.
    line: u64,
    /// The text of the latest heading.
    heading: Vec<u8>,
}

pub(super) struct TextReader {
    cursor: Cursor,
    pace: Pace,
    pub header: Arc<Header>,
    repeats: Repeats,
    asides: Asides,
    /// The headers so far.
    pub parts: usize,
    /// The rest of an overlong line has yet to be passed over.
    skipping: bool,
}

/// Why a block ends.
enum Stop {
    Full,
    Heading,
    NeedsText,
}

impl Cursor {
    fn error(&self, cause: impl std::fmt::Display) -> DataError {
        DataError(format!("{}, line {}: {cause}", self.file, self.line))
    }

    fn read_more(&mut self) -> Result<(), DataError> {
        self.buffer.read_more().map_err(|error| DataError::in_file(&self.file, error))
    }

    /// Reads until `find` finds a heading, and passes over it. Also returns its last lines.
    fn heading(
        &mut self,
        find: impl Fn(Sample<'_>) -> Result<Option<Heading>, String>,
    ) -> Result<(Header, Vec<Vec<u8>>), DataError> {
        loop {
            let (text, ended) = (self.buffer.text(), self.buffer.ended);
            if self.line == 1 {
                let bare_returns = text.trim_ascii_end().contains(&b'\r') && !text.contains(&b'\n');
                self.newline = if bare_returns { b'\r' } else { b'\n' };
            }
            if text.iter().take_while(|&&byte| byte != self.newline).take(512).any(|&b| b == 0) {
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
fn first_heading(
    sample: Sample<'_>,
    expected: &Expected,
    pace: Pace,
) -> Result<Option<Heading>, String> {
    let first = sample.lines().find(|(line, _)| !matches!(line[0], b'#' | b'%'));
    if zeek::is_log(sample) {
        let types_may_follow = first.is_none() && !sample.whole && pace == Pace::Whole;
        return if types_may_follow { Ok(None) } else { zeek::heading(sample).map(Some) };
    }
    let json = || Ok(Some(Heading { header: json::header(sample.file, Vec::new()), length: 0 }));
    let bare = |line: &[u8]| line[1..].trim_ascii_start().first().copied();
    match first {
        Some((line, _)) if arff::starts_header(line) => arff::heading(sample),
        Some((line, _)) if line[0] == b'{' && matches!(bare(line), None | Some(b'"' | b'}')) => {
            json()
        }
        Some((line, _)) if line[0] == b'[' && matches!(bare(line), None | Some(b'{')) => {
            Err("this is one JSON array; write one object a line, as `jq -c '.[]'` does".into())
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

impl TextReader {
    pub fn open(
        file: String,
        stream: Stream,
        expected: &Expected,
        pace: Pace,
    ) -> Result<Self, DataError> {
        let mut cursor = Cursor {
            file,
            buffer: Buffer::new(stream),
            newline: b'\n',
            line: 1,
            heading: Vec::new(),
        };
        let (header, above) = cursor.heading(|sample| first_heading(sample, expected, pace))?;
        if header.format == Format::Delimited && above.len() > 1 {
            tracing::info!(
                "{}: the rows start at line {}, below a title",
                cursor.file,
                cursor.line
            );
        }
        let repeats = Repeats::new(&header, above);
        let (header, asides) = (Arc::new(header), Asides::default());
        Ok(Self { cursor, pace, header, repeats, asides, parts: 1, skipping: false })
    }

    pub fn heading(&self) -> &[u8] {
        &self.cursor.heading
    }

    pub fn continue_with(&mut self, stream: Stream) {
        (self.cursor.buffer, self.cursor.line, self.skipping) = (Buffer::new(stream), 1, false);
    }

    pub fn next_block(&mut self) -> Result<Option<Block>, DataError> {
        let (mut lines, mut taken) = (Vec::new(), 0);
        loop {
            let stop = self.take_lines(&mut lines, &mut taken);
            let waits = matches!(stop, Stop::NeedsText) && !self.cursor.buffer.ended;
            if lines.is_empty() {
                self.cursor.buffer.consume(std::mem::take(&mut taken));
            } else if !waits || self.pace == Pace::Live {
                break;
            }
            match stop {
                Stop::Heading => self.read_new_header()?,
                Stop::NeedsText if waits => self.cursor.read_more()?,
                Stop::NeedsText => return Ok(None),
                Stop::Full => {}
            }
        }
        let mut text = Vec::with_capacity(taken + 2 * PADDING);
        text.extend_from_slice(&self.cursor.buffer.text()[..taken]);
        self.cursor.buffer.consume(taken);
        Ok(Some(Block(Body::Text { header: self.header.clone(), text, lines })))
    }

    /// Adds the whole rows that follow the first `taken` bytes of the buffer.
    fn take_lines(&mut self, lines: &mut Vec<Line>, taken: &mut usize) -> Stop {
        let Cursor { buffer, newline, line: number, .. } = &mut self.cursor;
        let (header, text) = (&*self.header, buffer.text());
        let width = header.names().len();
        let framing = Framing { newline: *newline, dialect: header.dialect, width };
        if self.skipping {
            let end = memchr(*newline, text);
            *taken = end.map_or(text.len(), |end| end + 1);
            self.skipping = end.is_none();
        }
        let has_asides = header.format == Format::Delimited && header.named;
        let most_rows = header.rows_in_block();
        while lines.len() < most_rows && *taken < BLOCK_BYTES {
            let rest = &text[*taken..];
            let extent = framing.first_row(rest, buffer.ended);
            if extent.as_ref().map_or(rest.len(), |extent| extent.length) > LONGEST_LINE {
                lines.push(Line { range: 0..0, number: *number, kind: LineKind::TooLong });
                (*number, self.skipping) = (*number + 1, true);
                break;
            }
            let Some(extent) = extent else { return Stop::NeedsText };
            let line = without_bom(&rest[..extent.length]);
            if !framing.is_empty(line) {
                match self.repeats.role(header, line) {
                    LineRole::Heading => return Stop::Heading,
                    LineRole::Remark => {}
                    LineRole::SameHeading => self.parts += 1,
                    LineRole::Row => {
                        let after = &rest[extent.next..];
                        let finding = if has_asides && after.len() <= LONGEST_LINE {
                            self.asides.judge(&framing, line, after, buffer.ended)
                        } else {
                            Finding::Data
                        };
                        let end = *taken + extent.length;
                        let (range, file) = (end - line.len()..end, &header.file);
                        match finding {
                            Finding::Data => {
                                lines.push(Line { range, number: *number, kind: extent.kind })
                            }
                            Finding::Aside(what) => {
                                tracing::warn!("{file}, line {number}: skipped as a row of {what}")
                            }
                            Finding::NeedsText => return Stop::NeedsText,
                        }
                    }
                }
            }
            *taken += extent.next;
            *number += extent.lines;
        }
        Stop::Full
    }

    fn read_new_header(&mut self) -> Result<(), DataError> {
        let (format, dialect) = (self.header.format, self.header.dialect);
        let (header, above) = self.cursor.heading(|sample| match format {
            Format::Zeek => zeek::heading(sample).map(Some),
            Format::Arff => arff::heading(sample),
            _ => {
                let framing = Framing { newline: sample.newline, dialect, width: usize::MAX };
                let Some(extent) = framing.first_row(sample.text, sample.whole) else {
                    return Ok(None);
                };
                let names = dialect.cells(without_bom(&sample.text[..extent.length]));
                let names = names.map_err(|_| "a repeated header has a stray quote")?;
                let header = sniff::named_header(sample.file, dialect, names)?;
                Ok(Some(Heading { header, length: extent.next }))
            }
        })?;
        self.repeats = Repeats::new(&header, above);
        self.header = Arc::new(header);
        self.parts += 1;
        Ok(())
    }
}
