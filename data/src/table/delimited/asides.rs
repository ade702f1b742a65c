//! Recognises the rows that are no data: units below the header, totals at the end, and the summary
//! that nfdump adds.

use crate::table::blanks::is_blank_number;
use crate::table::lines::Framing;
use crate::table::number::is_number;

/// What a row is, as far as the text after it tells.
pub(in crate::table) enum Finding {
    Data,
    Aside(&'static str),
    NeedsText,
}

/// Follows the three lines with which nfdump ends an export.
#[derive(Default)]
pub(in crate::table) enum NfdumpSummary {
    #[default]
    Outside,
    AfterTitle,
    AfterNames,
}

impl NfdumpSummary {
    /// Whether the next `line` of a table with several columns belongs to it.
    #[inline]
    pub fn takes(&mut self, line: &[u8]) -> bool {
        let was_after_names = matches!(self, Self::AfterNames);
        *self = match self {
            _ if line == b"Summary" || line == b"No matching flows" => Self::AfterTitle,
            Self::AfterTitle if line.starts_with(b"flows,bytes,packets,") => Self::AfterNames,
            _ => Self::Outside,
        };
        was_after_names || !matches!(self, Self::Outside)
    }
}

#[derive(Default)]
pub(in crate::table) struct Asides {
    past_first: bool,
    /// An earlier row started with `Total`, so that is an ordinary value here.
    totals_are_data: bool,
}

impl Asides {
    /// Judges the next `row`, which is followed by `rest`.
    #[inline]
    pub fn judge(&mut self, framing: &Framing, row: &[u8], rest: &[u8], ended: bool) -> Finding {
        let start = row.strip_prefix(b"\"").unwrap_or(row).get(..5).unwrap_or_default();
        let may_be_total = start.eq_ignore_ascii_case(b"total") && !self.totals_are_data;
        if self.past_first && !may_be_total {
            return Finding::Data;
        }
        let cells = framing.dialect.cells(row).unwrap_or_default();
        let (first, others) =
            cells.split_first().map_or(("", &[][..]), |(first, others)| (first, others));
        let is_total = may_be_total
            && first.len() <= "totals:".len()
            && others.iter().all(|cell| cell.is_empty() || is_number(cell));
        let is_units = !self.past_first
            && !first.contains(|c: char| c.is_ascii_digit())
            && !cells.iter().any(|cell| is_number(cell));
        let finding = match (is_total || is_units).then(|| next_cells(framing, rest, ended)) {
            Some(None) if !ended => return Finding::NeedsText,
            Some(None) if is_total && self.past_first => Finding::Aside("totals"),
            Some(Some(below)) if is_units && heads_numbers(&cells, &below) => {
                Finding::Aside("units")
            }
            _ => Finding::Data,
        };
        self.past_first = true;
        self.totals_are_data |= may_be_total;
        finding
    }
}

/// The cells of the first row of `text` that is not empty.
fn next_cells(framing: &Framing, mut text: &[u8], ended: bool) -> Option<Vec<String>> {
    loop {
        let extent = framing.first_row(text, ended)?;
        if !framing.is_empty(&text[..extent.length]) {
            return Some(framing.dialect.cells(&text[..extent.length]).unwrap_or_default());
        }
        text = &text[extent.next..];
    }
}

/// Whether, past the first column, `cells` are filled only where the row `below` has no text.
fn heads_numbers(cells: &[String], below: &[String]) -> bool {
    let filled = || cells.iter().zip(below).skip(1).filter(|(cell, _)| !cell.is_empty());
    // A dash says that a column has no unit, but beside a value it is a missing reading.
    let only_dashes = cells.iter().all(|cell| cell.is_empty() || cell == "-");
    filled().any(|(cell, value)| (only_dashes || !is_blank_number(cell)) && is_number(value))
        && filled()
            .all(|(cell, value)| is_blank_number(cell) || value.is_empty() || is_number(value))
}
