//! Cuts a text into blocks of whole rows, and follows its header.

use std::sync::Arc;

use memchr::{memchr, memchr_iter};

use super::buffer::Buffer;
use super::cursor::{Cursor, first_heading};
use super::repeat::{LineRole, Repeats};
use crate::DataError;
use crate::table::block::{Block, Body, Pace};
use crate::table::delimited::asides::{Asides, Finding, NfdumpSummary};
use crate::table::delimited::decimal_mark::{Ahead, DecimalMark};
use crate::table::delimited::sniff;
use crate::table::header::{Expected, Format, Header, Heading, rows_in_block, without_bom};
use crate::table::input::Stream;
use crate::table::json::document::{Document, object_length};
use crate::table::limits::LONGEST_LINE;
use crate::table::lines::{Framing, Line, LineKind};
use crate::table::spans::PADDING;
use crate::table::zeek::spelling::ZeekSpelling;
use crate::table::{arff, json, zeek};

/// A block ends once it has this much text. Even of the widest table, that is enough rows to fill
/// the networks' panels.
const BLOCK_BYTES: usize = 4 << 20;

pub(in crate::table) struct TextReader {
    cursor: Cursor,
    pub header: Arc<Header>,
    repeats: Repeats,
    asides: Asides,
    summary: NfdumpSummary,
    mark: DecimalMark,
    /// Reading on, to fill a block or to find the decimal mark, holds up no verdict.
    may_wait: bool,
    pace: Pace,
    /// The marks that a Zeek log has declared so far.
    zeek: ZeekSpelling,
    /// Set for JSON that does not keep to one object a line.
    document: Option<Document>,
    has_weights: bool,
    /// The headers so far.
    pub parts: usize,
    /// The rest of an overlong line has yet to be passed over.
    skipping: bool,
    /// Why reading failed, which is told once the rows before it have been handed out.
    failure: Option<DataError>,
}

/// Why a block ends.
enum Stop {
    Full,
    Heading,
    NeedsText,
    Failed(String),
}

impl TextReader {
    /// A text that `is_stored` is all there, so that reading it never waits for a writer.
    pub fn open(
        file: String,
        stream: Stream,
        is_stored: bool,
        expected: &Expected,
        pace: Pace,
    ) -> Result<Self, DataError> {
        let mut cursor = Cursor::new(file, stream);
        let may_wait = is_stored || pace == Pace::Whole;
        let document = cursor.is_json_document()?.then(Document::default);
        let (header, above) = match document {
            Some(_) => (json::header(&cursor.file, Vec::new()), Vec::new()),
            None => cursor.heading(|sample| first_heading(sample, expected, pace))?,
        };
        if header.format == Format::Delimited && above.len() > 1 {
            tracing::info!(
                "{}: the rows start at line {}, below a title",
                cursor.file,
                cursor.line
            );
        }
        Ok(Self {
            cursor,
            repeats: Repeats::new(&header, above),
            asides: Asides::default(),
            summary: NfdumpSummary::default(),
            mark: DecimalMark::of(&header),
            may_wait,
            pace,
            zeek: header.zeek.clone().unwrap_or_default(),
            document,
            has_weights: false,
            header: Arc::new(header),
            parts: 1,
            skipping: false,
            failure: None,
        })
    }

    pub fn heading(&self) -> &[u8] {
        &self.cursor.heading
    }

    pub fn continue_with(&mut self, stream: Stream) {
        self.cursor.buffer = Buffer::new(stream);
        self.cursor.line = 1;
        self.skipping = false;
    }

    pub fn next_block(&mut self) -> Result<Option<Block>, DataError> {
        if let Some(failure) = self.failure.take() {
            return Err(failure);
        }
        let mut lines = Vec::new();
        let mut taken = 0;
        loop {
            let stop = match self.document {
                Some(_) => self.take_objects(&mut lines, &mut taken),
                None => self.take_lines(&mut lines, &mut taken),
            };
            let waits = matches!(stop, Stop::NeedsText) && !self.cursor.buffer.ended;
            if lines.is_empty() {
                self.cursor.buffer.consume(std::mem::take(&mut taken));
            } else if !waits || !self.may_wait {
                break;
            }
            match stop {
                Stop::Heading => self.read_new_header()?,
                Stop::NeedsText if waits && lines.is_empty() => self.cursor.read_more()?,
                Stop::NeedsText if waits => {
                    self.failure = self.cursor.read_more().err();
                    if self.failure.is_some() {
                        break;
                    }
                }
                Stop::NeedsText if self.document.as_ref().is_some_and(|json| json.in_array) => {
                    return Err(self
                        .cursor
                        .error("the JSON array is never closed; is the file cut short?"));
                }
                Stop::NeedsText => return Ok(None),
                Stop::Failed(cause) => return Err(self.cursor.error(cause)),
                Stop::Full => {}
            }
        }
        let mut text = Vec::with_capacity(taken + 2 * PADDING);
        text.extend_from_slice(&self.cursor.buffer.text()[..taken]);
        self.cursor.buffer.consume(taken);
        Ok(Some(Block(Body::Text {
            header: self.header.clone(),
            text,
            lines,
            decimal: self.mark.decimal,
        })))
    }

    /// A detector scores like rows together, and finds more of them in a larger block.
    fn most_rows(&self) -> usize {
        let width = self.header.names().len();
        let factor = if self.pace == Pace::Live { 3 } else { 1 };
        rows_in_block(width, factor)
    }

    /// Adds the whole objects of a JSON document that follow the first `taken` bytes of the buffer.
    fn take_objects(&mut self, lines: &mut Vec<Line>, taken: &mut usize) -> Stop {
        let most_rows = self.most_rows();
        let Cursor { buffer, line: number, .. } = &mut self.cursor;
        let document = self.document.get_or_insert_default();
        let mut pass = |length: usize, taken: &mut usize| {
            *number += memchr_iter(b'\n', &buffer.text()[*taken..][..length]).count() as u64;
            *taken += length;
            *number
        };
        while lines.len() < most_rows && *taken < BLOCK_BYTES {
            let number = pass(document.gap(&buffer.text()[*taken..]), taken);
            let rest = &buffer.text()[*taken..];
            let cut_short = (buffer.ended && !rest.is_empty()).then_some(rest.len());
            let length = object_length(rest).or(cut_short);
            if length.unwrap_or(rest.len()) > LONGEST_LINE {
                let limit = LONGEST_LINE >> 20;
                return Stop::Failed(format!(
                    "the JSON object is longer than {limit} MiB, which is the limit"
                ));
            }
            let Some(length) = length else { return Stop::NeedsText };
            lines.push(Line { range: *taken..*taken + length, number, kind: LineKind::Plain });
            pass(length, taken);
        }
        Stop::Full
    }

    /// Adds the whole rows that follow the first `taken` bytes of the buffer.
    fn take_lines(&mut self, lines: &mut Vec<Line>, taken: &mut usize) -> Stop {
        let most_rows = self.most_rows();
        let Cursor { buffer, newline, line: number, file, .. } = &mut self.cursor;
        let header = &*self.header;
        let text = buffer.text();
        let width = header.names().len();
        let framing = Framing { newline: *newline, dialect: header.dialect, width };
        if self.skipping {
            let end = memchr(*newline, text);
            *taken = end.map_or(text.len(), |end| end + 1);
            self.skipping = end.is_none();
        }
        let may_have_summary = header.format == Format::Delimited && width > 1;
        let has_asides = header.format == Format::Delimited && header.named;
        while lines.len() < most_rows && *taken < BLOCK_BYTES {
            let rest = &text[*taken..];
            let extent = framing.first_row(rest, buffer.ended);
            if extent.as_ref().map_or(rest.len(), |extent| extent.length) > LONGEST_LINE {
                lines.push(Line { range: 0..0, number: *number, kind: LineKind::TooLong });
                *number += 1;
                self.skipping = true;
                break;
            }
            let Some(extent) = extent else { return Stop::NeedsText };
            let mut line = without_bom(&rest[..extent.length]);
            let start = *taken + extent.length - line.len();
            let role = match framing.is_empty(line) || may_have_summary && self.summary.takes(line)
            {
                true => LineRole::Filler,
                false => self.repeats.role(header, line),
            };
            match role {
                LineRole::Heading => return Stop::Heading,
                LineRole::Filler => {}
                LineRole::ZeekRemark => self.zeek.note(line),
                LineRole::SameHeading => self.parts += 1,
                LineRole::Row => {
                    let ahead = Ahead { text: rest, ended: buffer.ended, may_wait: self.may_wait };
                    let Some(mark) = self.mark.at(&framing, line, ahead) else {
                        return Stop::NeedsText;
                    };
                    // A block has one decimal mark.
                    if mark.decimal != self.mark.decimal && !lines.is_empty() {
                        break;
                    }
                    let after = &rest[extent.next..];
                    let finding = if has_asides && after.len() <= LONGEST_LINE {
                        self.asides.judge(&framing, line, after, buffer.ended)
                    } else {
                        Finding::Data
                    };
                    if header.format == Format::Arff {
                        line = arff::without_comment(line);
                        if let Some(cells) = arff::without_weight(line) {
                            line = cells;
                            if !std::mem::replace(&mut self.has_weights, true) {
                                tracing::warn!(
                                    "{file}, line {number}: weights are not used; each row counts once"
                                );
                            }
                        }
                    }
                    match finding {
                        Finding::Data => {
                            let range = start..start + line.len();
                            lines.push(Line { range, number: *number, kind: extent.kind });
                            self.mark = mark;
                        }
                        Finding::Aside(what) => {
                            tracing::warn!("{file}, line {number}: skipped as a row of {what}")
                        }
                        Finding::NeedsText => return Stop::NeedsText,
                    }
                }
            }
            *taken += extent.next;
            *number += extent.lines;
        }
        Stop::Full
    }

    fn read_new_header(&mut self) -> Result<(), DataError> {
        let Header { format, dialect, .. } = *self.header;
        let (header, above) = self.cursor.heading(|sample| match format {
            Format::Zeek => zeek::heading(sample, self.zeek.clone(), false),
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
