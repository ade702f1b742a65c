//! Finds the separator and the header of delimited text, below any title.

use std::cmp::Reverse;
use std::ops::Range;

use foldhash::{HashMap, HashSet};

use crate::known::{KNOWN, column_key};
use crate::table::dialect::{Dialect, Quotes};
use crate::table::header::{Declared, Expected, Format, Header, Heading, Sample, positional_name};
use crate::table::limits::{MOST_COLUMNS, too_many_columns};
use crate::table::lines::Framing;
use crate::table::number::{self, Decimal, Reading, is_number};
use dbso_common::text::name_key;

/// By preference. Commas come last because they are also found inside numbers.
const SEPARATORS: [u8; 4] = *b"\t;|,";
/// The rows that show the separator and the number of columns.
const SAMPLE_ROWS: usize = 64;

struct Row {
    cells: Vec<String>,
    /// Its place in the sample, with its line end.
    place: Range<usize>,
}

impl Row {
    fn filled(&self) -> impl Iterator<Item = &String> {
        self.cells.iter().filter(|cell| !cell.is_empty())
    }

    fn distinct(&self) -> usize {
        self.filled().collect::<HashSet<_>>().len()
    }

    fn has_number(&self) -> bool {
        self.filled().any(|cell| is_number(cell))
    }

    /// Its cells, up to the last that is filled.
    fn used(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    /// Whether it only numbers the columns from `first`, as pandas does from 0 when they have no
    /// names.
    fn counts_columns(&self, first: usize) -> bool {
        let counts = self.filled().zip(first..).all(|(cell, number)| *cell == number.to_string());
        counts && self.used() > 3
    }
}

/// The sample as one separator splits it.
struct Candidate {
    dialect: Dialect,
    rows: Vec<Row>,
    /// The most common number of cells, and how many rows have it.
    width: usize,
    agreeing: usize,
}

impl Candidate {
    fn new(sample: Sample<'_>, mut start: usize, separator: u8) -> Self {
        let dialect = Dialect::new(separator, Quotes::Doubled);
        let framing = Framing { newline: sample.newline, dialect, width: usize::MAX };
        let mut rows = Vec::new();
        while rows.len() < SAMPLE_ROWS
            && let Some(extent) = framing.first_row(&sample.text[start..], sample.whole)
        {
            let line = &sample.text[start..][..extent.length];
            if !framing.is_empty(line) {
                let unsplit = |_| vec![String::from_utf8_lossy(line).into_owned()];
                let mut cells = dialect.cells(line).unwrap_or_else(unsplit);
                // NumPy writes the header as a comment.
                if dialect.is_spaced() && cells.len() > 1 && cells[0] == "#" {
                    cells.remove(0);
                }
                rows.push(Row { cells, place: start..start + extent.next });
            }
            start += extent.next;
        }
        let mut counts = HashMap::<usize, usize>::default();
        for row in rows.iter().filter(|row| row.cells.len() > 1) {
            *counts.entry(row.cells.len()).or_default() += 1;
        }
        let most = counts.into_iter().map(|(width, count)| (count, width)).max();
        let (agreeing, width) = most.unwrap_or((0, 1));
        Self { dialect, rows, width, agreeing }
    }

    fn explains_most(&self) -> bool {
        2 * self.agreeing > self.rows.len()
    }

    /// Whether spaces, which cells may also hold, separate the columns, and not the `other` way.
    fn wins_with_spaces(&self, other: &Self) -> bool {
        let is_bare_number = |cell: &String| is_number(cell) && !cell.ends_with(',');
        let most = |fits: &dyn Fn(&Row) -> bool| {
            2 * self.rows.iter().filter(|row| fits(row)).count() > self.rows.len()
        };
        self.explains_most()
            && match other.dialect.separator {
                _ if !other.explains_most() => most(&Row::has_number),
                // The commas are those of decimals.
                b',' => most(&|row| row.cells.iter().all(is_bare_number)),
                _ => false,
            }
    }

    /// The row that names the columns, if one does.
    fn header_row(&self) -> Option<usize> {
        let is_full = |row: &Row| row.filled().count() > 2.min(self.width - 1);
        let is_data = |row: &Row| row.has_number() && is_full(row) && row.cells.len() == self.width;
        let numbers_header = |index: usize| {
            let has_names = |row: &Row| !row.has_number() && row.cells.len() == self.width;
            (0..=1).any(|first| self.rows[index].counts_columns(first))
                && self.rows.get(index + 1).is_some_and(has_names)
        };
        let mut data = (0..self.rows.len()).filter(|&index| is_data(&self.rows[index]));
        let Some(first_data) = data.find(|&index| !numbers_header(index)) else {
            let first = self.rows.iter().position(is_full)?;
            let recurs = |row: &Row| {
                row.cells.iter().zip(&self.rows[first].cells).any(|(a, b)| a == b && !a.is_empty())
            };
            return (!self.rows[first + 1..].iter().any(recurs)).then_some(first);
        };
        let above = self.rows[..first_data].iter().enumerate().filter(|(_, row)| {
            2 * row.distinct() > self.rows[first_data].used() && !row.has_number()
        });
        let best = above.max_by_key(|&(index, row)| (row.distinct(), Reverse(index)));
        best.map(|(index, _)| index).or(self.has_numbered_names(first_data).then_some(first_data))
    }

    /// Whether a row with numbers in it is a header all the same, as `time,101,102,label` is.
    fn has_numbered_names(&self, index: usize) -> bool {
        let row = &self.rows[index];
        let below = &self.rows[index + 1..];
        let under = |column: usize| below.iter().filter_map(move |row| row.cells.get(column));
        let is_word =
            |cell: &String| number::read(cell.as_bytes(), Decimal::Point) == Reading::Word;
        let words = || row.cells.iter().enumerate().filter(|(_, cell)| is_word(cell));
        let recurs = |(column, word): (usize, &String)| under(column).any(|cell| cell == word);
        let heads_numbers =
            |(column, _)| 2 * under(column).filter(|cell| is_number(cell)).count() > below.len();
        let heads_categories = |&(column, _): &(usize, _)| {
            8 * under(column).collect::<HashSet<_>>().len() < below.len()
        };
        let names_label = |cell: &String| {
            KNOWN.names.label.has(cell) && !KNOWN.values.attack.has(&name_key(cell))
        };
        row.distinct() == row.filled().count()
            && !words().any(recurs)
            && (words().any(heads_numbers)
                || words().filter(heads_categories).count() >= 2
                || row.filled().last().is_some_and(names_label))
    }

    fn named(&self, sample: Sample<'_>, row: &Row) -> Result<Heading, String> {
        let header = named_header(sample.file, self.dialect, row.cells.clone())?;
        Ok(Heading { header, length: row.place.end })
    }

    fn unnamed(&self, sample: Sample<'_>, expected: &Expected) -> Result<Heading, String> {
        let rows = || self.rows.iter().filter(|row| row.cells.len() == self.width);
        let used = rows().map(Row::used).max().unwrap_or(1).max(1);
        let trained = |width| expected.headerless.iter().find(|names| names.len() == width);
        let public = || rows().find_map(|row| KNOWN.names_for(&row.cells[..used]));
        let names = match trained(self.width).or(trained(used)).map(Vec::as_slice).or_else(public) {
            Some(names) => names.to_vec(),
            None if expected.headerless.is_empty() => (0..used).map(positional_name).collect(),
            None => {
                let trained = expected.headerless[0].len();
                return Err(format!(
                    "the rows have no header and {used} cells, but the training rows had {trained}"
                ));
            }
        };
        let mut header = named_header(sample.file, self.dialect, names)?;
        header.named = false;
        let is_remark =
            |row: &&Row| row.cells.len() != self.width && sample.text[row.place.start] == b'#';
        let first = self.rows.iter().find(|row| !is_remark(row)).unwrap_or(&self.rows[0]);
        let length = if first.counts_columns(0) { first.place.end } else { first.place.start };
        Ok(Heading { header, length })
    }
}

pub(in crate::table) fn named_header(
    file: &str,
    dialect: Dialect,
    mut names: Vec<String>,
) -> Result<Header, String> {
    if names.len() > MOST_COLUMNS {
        return Err(too_many_columns());
    }
    while names.len() > 1 && names.pop_if(|name| name.is_empty()).is_some() {}
    let columns = names.into_iter().map(|name| (name, Declared::Nothing)).collect();
    Header::new(file, Format::Delimited, dialect, columns)
}

/// The heading of delimited text, or `None` if more text is needed to tell. A `live` text gets an
/// answer as soon as the `expected` header or a first row is there.
pub(in crate::table) fn heading(
    sample: Sample<'_>,
    expected: &Expected,
    live: bool,
) -> Result<Option<Heading>, String> {
    let first_line = sample.text.split(|&byte| byte == sample.newline).next().unwrap_or_default();
    let candidates: Vec<Candidate> = match first_line.strip_suffix(b"\r").unwrap_or(first_line) {
        &[b's', b'e', b'p', b'=', separator] => {
            vec![Candidate::new(sample, sample.text.len().min(first_line.len() + 1), separator)]
        }
        _ => SEPARATORS.iter().map(|&separator| Candidate::new(sample, 0, separator)).collect(),
    };
    let wanted: HashSet<String> = expected.names.iter().map(|name| column_key(name)).collect();
    let former: HashSet<String> =
        expected.former_names.iter().map(|name| column_key(name)).collect();
    let is_expected = |cell: &&String| {
        let key = column_key(cell);
        wanted.contains(&key) || former.contains(&key) && !is_number(cell)
    };
    let matches = |row: &Row| row.filled().filter(is_expected).count();
    let expected_heading = |candidates: &[Candidate]| {
        let all_rows = candidates.iter().flat_map(|c| c.rows.iter().map(move |row| (c, row)));
        let (candidate, row) = all_rows
            .filter(|(_, row)| 2 * matches(row) > wanted.len())
            .min_by_key(|(_, row)| (row.place.start, Reverse(row.cells.len())))?;
        Some(candidate.named(sample, row))
    };
    if let Some(heading) = expected_heading(&candidates) {
        return heading.map(Some);
    }
    let spaces = Candidate::new(sample, 0, b' ');
    let best = candidates.iter().rev().max_by_key(|c| c.agreeing).expect("there are candidates");
    if !best.explains_most()
        && let Some(heading) = expected_heading(std::slice::from_ref(&spaces))
    {
        return heading.map(Some);
    }
    let best = if candidates.len() > 1 && spaces.wins_with_spaces(best) { &spaces } else { best };
    let is_row =
        |row: &Row| row.cells.len() >= wanted.len() && row.has_number() && !row.counts_columns(0);
    // A title has spaces too, so those make a row only if rows may come without a header.
    let spaced = (!expected.headerless.is_empty()).then_some(&spaces);
    let row_arrived = || candidates.iter().chain(spaced).flat_map(|c| &c.rows).any(is_row);
    if !(sample.whole || best.rows.len() == SAMPLE_ROWS || live && row_arrived()) {
        return Ok(None);
    }
    if best.rows.is_empty() {
        return Err("the file is empty".into());
    }
    if best.agreeing == 0 && best.rows.iter().all(|row| row.cells[0].split(' ').count() > 2) {
        return Err(
            "no comma, semicolon, tab or | separates the columns, and spaces give the rows \
                    no numbers or different numbers of cells"
                .into(),
        );
    }
    match best.header_row() {
        Some(index) => best.named(sample, &best.rows[index]).map(Some),
        None => best.unnamed(sample, expected).map(Some),
    }
}
