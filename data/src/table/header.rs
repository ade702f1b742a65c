//! The columns of a table, and how its rows are written.

use foldhash::HashMap;

use super::dialect::Dialect;
use super::limits::{MOST_COLUMNS, too_many_columns};
use super::zeek::spelling::ZeekSpelling;
use crate::DataError;
use crate::known::column_key;
use dbso_common::text::{listed, quoted, trimmed};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Delimited,
    Arff,
    Zeek,
    Json,
    Parquet,
    /// Record batches in memory.
    Arrow,
}

impl Format {
    pub fn name(self) -> &'static str {
        match self {
            Self::Delimited => "delimited text",
            Self::Arff => "ARFF",
            Self::Zeek => "Zeek log",
            Self::Json => "JSON Lines",
            Self::Parquet => "Parquet",
            Self::Arrow => "Arrow",
        }
    }

    pub(super) fn is_text(self) -> bool {
        !matches!(self, Self::Parquet | Self::Arrow)
    }
}

/// What the file itself says about a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Declared {
    Nothing,
    /// The header has an empty cell for it.
    Nameless,
    Number,
    Text,
    Time,
    Address,
}

/// The columns that a reader's user will look for. They settle which line is the header without
/// waiting for the rows below it.
#[derive(Clone, Debug, Default)]
pub struct Expected {
    pub names: Vec<String>,
    /// Names that some of them may have before they are renamed.
    pub former_names: Vec<String>,
    /// The ways, by preference, in which rows without a header may be laid out.
    pub headerless: Vec<Vec<String>>,
}

#[derive(Debug)]
pub struct Header {
    pub(crate) file: String,
    pub(crate) format: Format,
    pub(super) dialect: Dialect,
    /// Whether the names come from the file.
    pub(crate) named: bool,
    pub(crate) declared: Vec<Declared>,
    pub(super) zeek: Option<ZeekSpelling>,
    names: Vec<String>,
    by_name: HashMap<String, usize>,
    by_key: HashMap<String, Vec<usize>>,
}

impl Header {
    /// A repeated name gets the suffix `.1`, `.2` and so on, as pandas gives it.
    pub(super) fn new(
        file: &str,
        format: Format,
        dialect: Dialect,
        columns: Vec<(String, Declared)>,
    ) -> Result<Self, String> {
        if columns.len() > MOST_COLUMNS {
            return Err(too_many_columns());
        }
        let mut names = Vec::new();
        let mut declared = Vec::new();
        let mut by_key = HashMap::<String, Vec<usize>>::default();
        let mut by_name = HashMap::default();
        let mut copies = HashMap::<String, usize>::default();
        for (index, (name, kind)) in columns.into_iter().enumerate() {
            let (base, kind) = match trimmed(&name) {
                "" => (positional_name(index), Declared::Nameless),
                name => (name.to_owned(), kind),
            };
            let mut name = base.clone();
            while by_name.contains_key(&name) {
                let copy = copies.entry(base.clone()).or_default();
                *copy += 1;
                name = format!("{base}.{copy}");
            }
            by_key.entry(column_key(&name)).or_default().push(index);
            by_name.insert(name.clone(), index);
            names.push(name);
            declared.push(kind);
        }
        let file = file.to_owned();
        Ok(Self {
            file,
            format,
            dialect,
            named: true,
            declared,
            zeek: None,
            names,
            by_name,
            by_key,
        })
    }

    /// A header of some of these `columns`, each given by its place and with a name.
    pub(crate) fn with_columns(&self, columns: impl Iterator<Item = (usize, String)>) -> Self {
        let declared = |column: usize, name: &String| match self.declared[column] {
            Declared::Nameless if *name != self.names[column] => Declared::Nothing,
            declared => declared,
        };
        let columns = columns.map(|(column, name)| (name.clone(), declared(column, &name)));
        let header = Self::new(&self.file, self.format, self.dialect, columns.collect());
        Self { named: self.named, ..header.expect("there are no more columns than before") }
    }

    /// Fails if there is no `column`, which an `option` names. JSON shows its keys only row by row.
    pub fn require(&self, option: &str, column: &str) -> Result<(), DataError> {
        if self.format == Format::Json || self.find_asked(column).is_some() {
            return Ok(());
        }
        Err(DataError::in_file(&self.file, no_such_column(option, column, &self.names)))
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The name of the input, for messages.
    pub fn file(&self) -> &str {
        &self.file
    }

    pub fn format(&self) -> Format {
        self.format
    }

    /// The column with exactly this name, or else the only one that spells it another way.
    pub fn find(&self, name: &str) -> Option<usize> {
        let spelled_otherwise = || match self.by_key.get(&column_key(name))?[..] {
            [only] => Some(only),
            _ => None,
        };
        self.by_name.get(name).copied().or_else(spelled_otherwise)
    }

    /// The column that a user means: by its name or, in a file without names, its number from 1.
    pub fn find_asked(&self, name: &str) -> Option<usize> {
        let position = name.parse().ok().filter(|_| !self.named);
        let position = position.filter(|position| (1..=self.names.len()).contains(position));
        self.find(name).or(position.map(|position| position - 1))
    }
}

/// Enough rows to tell what a column holds, and few enough that their cells stay in the cache.
/// A `factor` above 1 allows that many times the cells.
pub(super) fn rows_in_block(width: usize, factor: usize) -> usize {
    const CELLS: usize = 32_768;
    // JSON shows its keys only row by row.
    const USUAL_KEYS: usize = 64;
    (factor * CELLS / if width == 0 { USUAL_KEYS } else { width }).clamp(128, 4096)
}

pub(crate) fn no_such_column(option: &str, name: &str, columns: &[String]) -> String {
    let name = quoted(name);
    format!("{option} names {name}, but there is no such column among {}", listed(columns))
}

pub(super) fn positional_name(index: usize) -> String {
    format!("column_{}", index + 1)
}

/// A header, and how many bytes of the text it and whatever stands above it take up.
pub(super) struct Heading {
    pub header: Header,
    pub length: usize,
}

/// The start of a text, up to the end of a line.
#[derive(Clone, Copy)]
pub(super) struct Sample<'a> {
    pub file: &'a str,
    pub text: &'a [u8],
    pub newline: u8,
    /// No more text will be offered.
    pub whole: bool,
}

impl<'a> Sample<'a> {
    /// Each line that is not empty, trimmed, with the offset of the next.
    pub fn lines(self) -> impl Iterator<Item = (&'a [u8], usize)> {
        let mut end = 0;
        let lines = self.text.split_inclusive(move |&byte| byte == self.newline).map(move |line| {
            end += line.len();
            (without_bom(line).trim_ascii(), end)
        });
        lines.filter(|(line, _)| !line.is_empty())
    }
}

/// Joined exports have a byte-order mark at the start of each part.
pub(super) fn without_bom(line: &[u8]) -> &[u8] {
    line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line)
}
