//! Verdicts as CSV or JSON Lines.

use dbso_common::text::{listed, push_csv_cell, push_json_string, quoted};
use dbso_data::DataError;
use dbso_data::encoder::UNSET;
use dbso_data::table::{self, BadRow, Header, Rows};

use super::{Format, Options};
use crate::{Assessment, Model};

const CSV_COLUMNS: [&str; 9] = [
    "row",
    "verdict",
    "score",
    "source",
    "attack_type",
    "column_1",
    "column_2",
    "column_3",
    "error",
];

pub(super) enum Verdict<'a> {
    Normal(f32),
    Attack(Assessment),
    Error(&'a BadRow),
}

pub(super) struct Records {
    options: Options,
    /// Names as the format writes them. The last attack type is `unknown`, if there are any.
    columns: Vec<Vec<u8>>,
    attack_types: Vec<Vec<u8>>,
    carried: Vec<Vec<u8>>,
}

impl Format {
    fn push_text(self, out: &mut Vec<u8>, text: &str) {
        match self {
            Self::Csv => push_csv_cell(out, text),
            Self::JsonLines => push_json_string(out, text),
        }
    }

    fn text(self, text: &str) -> Vec<u8> {
        let mut out = Vec::new();
        self.push_text(&mut out, text);
        out
    }
}

impl Records {
    pub fn new(model: &Model, options: &Options, header: &Header) -> Result<Self, DataError> {
        let absent = options.carry.iter().find(|name| header.find_asked(name).is_none());
        if let Some(name) = absent.filter(|_| header.format() != table::Format::Json) {
            let (file, name, names) = (header.file(), quoted(name), listed(header.names()));
            return Err(DataError(format!(
                "{file}: --carry names {name}, but there is no such column among {names}"
            )));
        }
        let format = options.format;
        let types = model.attack_types();
        let types = types.iter().map(String::as_str).chain(types.first().map(|_| "unknown"));
        let carried_name = |name: &String| match format {
            Format::Csv if CSV_COLUMNS.contains(&name.as_str()) => {
                format.text(&format!("input.{name}"))
            }
            _ => format.text(name),
        };
        Ok(Self {
            columns: model
                .encoder()
                .columns()
                .iter()
                .map(|column| format.text(&column.name))
                .collect(),
            attack_types: types.map(|name| format.text(name)).collect(),
            carried: options.carry.iter().map(carried_name).collect(),
            options: options.clone(),
        })
    }

    pub fn header(&self) -> Vec<u8> {
        if self.options.format == Format::JsonLines {
            return Vec::new();
        }
        let own = CSV_COLUMNS.iter().map(|name| name.as_bytes());
        let names: Vec<_> = own.chain(self.carried.iter().map(Vec::as_slice)).collect();
        [&names.join(&b',')[..], b"\n"].concat()
    }

    /// Appends a record for each of `rows`, which come after `rows_before` others.
    pub fn write(
        &self,
        out: &mut Vec<u8>,
        rows: &Rows,
        rows_before: u64,
        verdicts: &[Verdict<'_>],
    ) {
        let header = rows.header();
        let carried: Vec<_> =
            self.options.carry.iter().map(|name| header.find_asked(name)).collect();
        let format = self.options.format;
        for (row, verdict) in verdicts.iter().enumerate() {
            if self.options.alerts_only && matches!(verdict, Verdict::Normal(_)) {
                continue;
            }
            let mut digits = itoa::Buffer::new();
            let number = digits.format(rows_before + row as u64 + 1).as_bytes();
            match format {
                Format::Csv => self.csv(out, number, verdict, rows),
                Format::JsonLines => self.json(out, number, verdict, rows),
            }
            for (index, (column, name)) in carried.iter().zip(&self.carried).enumerate() {
                match format {
                    Format::Csv => out.push(b','),
                    Format::JsonLines => {
                        push(out, [if index == 0 { br#","input":{"# } else { b"," }, name, b":"]);
                    }
                }
                let cell = column.map_or(UNSET.as_bytes().into(), |column| rows.cell(row, column));
                format.push_text(out, &String::from_utf8_lossy(cell.trim_ascii()));
            }
            match format {
                Format::Csv => out.push(b'\n'),
                Format::JsonLines if carried.is_empty() => out.extend(b"}\n"),
                Format::JsonLines => out.extend(b"}}\n"),
            }
        }
    }

    fn attack_type(&self, alert: &Assessment) -> Option<&[u8]> {
        let likely = alert.attack_type.and_then(|index| self.attack_types.get(usize::from(index)));
        likely.or(self.attack_types.last()).map(Vec::as_slice)
    }

    fn columns(&self, alert: &Assessment) -> [Option<&[u8]>; 3] {
        alert.columns.map(|column| column.map(|column| &self.columns[column as usize][..]))
    }

    fn csv(&self, out: &mut Vec<u8>, number: &[u8], verdict: &Verdict<'_>, rows: &Rows) {
        let mut digits = zmij::Buffer::new();
        match verdict {
            Verdict::Normal(score) => {
                push(out, [number, b",normal,", digits.format(*score).as_bytes(), b",,,,,,"]);
            }
            Verdict::Attack(alert) => {
                push(out, [number, b",attack,", digits.format(alert.score).as_bytes(), b","]);
                let attack_type = self.attack_type(alert).unwrap_or_default();
                push(out, [alert.source.name().as_bytes(), b",", attack_type, b","]);
                for column in self.columns(alert) {
                    push(out, [column.unwrap_or_default(), b","]);
                }
            }
            Verdict::Error(bad) => {
                push(out, [number, b",error,,,,,,,"]);
                push_csv_cell(out, &rows.describe(bad));
            }
        }
    }

    fn json(&self, out: &mut Vec<u8>, number: &[u8], verdict: &Verdict<'_>, rows: &Rows) {
        let mut digits = zmij::Buffer::new();
        push(out, [br#"{"row":"#, number, br#","verdict":"#]);
        match verdict {
            Verdict::Normal(score) => {
                push(out, [br#""normal","score":"#, digits.format(*score).as_bytes()]);
            }
            Verdict::Attack(alert) => {
                push(out, [br#""attack","score":"#, digits.format(alert.score).as_bytes()]);
                push(
                    out,
                    [br#","source":""#, alert.source.name().as_bytes(), br#"","attack_type":"#],
                );
                push(out, [self.attack_type(alert).unwrap_or(b"null"), br#","columns":["#]);
                for (index, column) in self.columns(alert).into_iter().flatten().enumerate() {
                    push(out, [if index == 0 { b"" } else { b"," }, column]);
                }
                out.push(b']');
            }
            Verdict::Error(bad) => {
                out.extend(br#""error","score":null,"error":"#);
                push_json_string(out, &rows.describe(bad));
            }
        }
    }
}

#[inline(always)]
fn push<const N: usize>(out: &mut Vec<u8>, parts: [&[u8]; N]) {
    for part in parts {
        out.extend_from_slice(part);
    }
}
