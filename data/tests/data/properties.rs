//! Seeded property tests of the readers.

use std::io;

use dbso_data::table::{Expected, Input, Pace, TableReader};
use dbso_data::{DataError, inspect};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::*;

/// Each row's cells by name, or `None` if it is bad.
type Table = Vec<Option<Vec<(String, String)>>>;

fn read_all(bytes: &[u8], step: usize, pace: Pace, names: &[String]) -> Result<Table, DataError> {
    let input = Input::stream("stream", Trickle(io::Cursor::new(bytes.to_vec()), step));
    let expected = Expected { names: names.to_vec(), ..Expected::default() };
    let mut reader = TableReader::open(input, &expected, pace)?;
    let mut table = Vec::new();
    while let Some(block) = reader.next_block()? {
        let rows = block.split();
        table.extend((0..rows.len()).map(|row| {
            let cell = |column| String::from_utf8_lossy(&rows.cell(row, column)).into_owned();
            let cells = rows.header().names().iter().cloned().enumerate();
            let sound = rows.bad_rows().iter().all(|bad| bad.row != row);
            sound.then(|| cells.map(|(column, name)| (name, cell(column))).collect())
        }));
    }
    Ok(table)
}

const STARTS: [&[u8]; 11] = [
    b"[{\"a\":1},",
    b"a b label\n1 2 0\n",
    b"#unset_field\tb\n#fields\ta\tb\n#types\tset[a]\n",
    b"",
    b"a,b,label\n1,x,0\n",
    b"#fields\ta\tb   label\n",
    b"@relation r\n@attribute a real\n@attribute 'b' {x}\n@data\n",
    b"{\"a\":1}\n",
    b"\x1f\x8b\x08",
    b"\xff\xfe",
    b"PAR1\x15",
];

const PIECES: [&str; 39] = [
    "%",
    "\\x2",
    "Summary",
    ",",
    ",",
    ";",
    "\t",
    "\n",
    "\n",
    "\n",
    "\r",
    "\"",
    "'",
    "\\",
    " ",
    "   ",
    "{",
    "}",
    "[",
    "]",
    ":",
    "\"a\":",
    "a",
    "b",
    "label",
    "normal",
    "0",
    "1.5",
    "1,234",
    "-",
    "NaN",
    "Total",
    "#fields",
    "#types",
    "@attribute ",
    "@data",
    "sep=",
    "é",
    "\u{feff}",
];

/// Bytes that are near enough to a table to get past its first checks.
fn near_tables() -> impl Strategy<Value = Vec<u8>> {
    let piece =
        prop_oneof![20 => select(&PIECES[..]).prop_map(Vec::from), 1 => vec(any::<u8>(), 1..4)];
    (select(&STARTS[..]), vec(piece, 0..60))
        .prop_map(|(start, rest)| [start, &rest.concat()].concat())
}

/// Rows whose first cell is a number, so that none is taken for an empty row or a header.
fn tables(letters: &'static [char]) -> impl Strategy<Value = Vec<Vec<String>>> {
    let cell = move || vec(select(letters), 0..90).prop_map(String::from_iter);
    (1..6_usize).prop_flat_map(move |width| {
        let row = (any::<u16>(), vec(cell(), width));
        vec(row.prop_map(|(first, rest)| [vec![first.to_string()], rest].concat()), 1..8)
    })
}

/// Writes `rows` under a `header` of their names, and reads them back at both paces.
fn round_trip(
    rows: &[Vec<String>],
    step: usize,
    header: impl Fn(&[String]) -> String,
    line: impl Fn(&[String], &[String]) -> String,
) {
    let names: Vec<_> = (0..rows[0].len()).map(|column| format!("c{column}")).collect();
    let text = table(&header(&names), rows.len(), |row| line(&names, &rows[row]));
    let named = |row: &Vec<String>| Some(names.iter().cloned().zip(row.clone()).collect());
    for pace in [Pace::Whole, Pace::Live] {
        assert_eq!(
            read_all(text.as_bytes(), step, pace, &names),
            Ok(rows.iter().map(named).collect())
        );
    }
}

fn joined(cells: &[String], separator: &str, spell: impl Fn(&String) -> String) -> String {
    cells.iter().map(spell).collect::<Vec<_>>().join(separator)
}

/// Values of JSON, and text that is nearly one.
fn json_values() -> impl Strategy<Value = String> {
    let number = vec(select(&["0", "0", "6", "41", "-", "+", ".", "e", "E"][..]), 1..5);
    let others =
        ["true", "false", "null", "nul", "truer", "\"\"", "\"é,}\"", "\"\\n\"", "\"\t\"", " 1"];
    prop_oneof![
        number.prop_map(|pieces| pieces.concat()),
        select(others.to_vec()).prop_map(String::from)
    ]
}

const ANY: &[char] = &['a', 'b', 'Z', '7', '.', ' ', ',', ';', '"', '\'', '\\', '#', '%', 'é', '{'];

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn any_bytes_give_a_table_or_an_error(bytes in near_tables(), step in 1..40_usize) {
        let whole = read_all(&bytes, usize::MAX, Pace::Whole, &[]);
        let live = read_all(&bytes, step, Pace::Live, &["a".to_owned(), "b".to_owned()]);
        let inspection = inspect(&settings(&[file(&bytes).path()], ""));
        if let Ok(found) = &inspection {
            prop_assert_eq!(Ok(found.rows), whole.as_ref().map(Vec::len));
        }
        for DataError(message) in [whole.err(), live.err(), inspection.err()].into_iter().flatten() {
            prop_assert!(!message.contains(char::is_control), "{message:?}");
        }
    }

    #[test]
    fn delimited_text_reads_back(rows in tables(ANY), separator in select(&[",", ";", "\t", "|"][..]), step in 1..200_usize) {
        let quote = |cell: &String| match cell.contains(['"', ',', ';', ' ']) {
            true => format!("\"{}\"", cell.replace('"', "\"\"")),
            false => cell.clone(),
        };
        round_trip(&rows, step, |names| names.join(separator), |_, row| joined(row, separator, quote));
    }

    #[test]
    fn quoted_line_ends_read_back(rows in tables(&['a', 'b', 'c', 'd', 'e', 'f', 'g', 'h', ' ', '.', '"', '\n']), step in 1..200_usize) {
        prop_assume!(rows.iter().all(|row| row.concat().matches('\n').count() < 64));
        let quote = |cell: &String| format!("\"{}\"", cell.replace('"', "\"\""));
        round_trip(&rows, step, |names| names.join(","), |_, row| joined(row, ",", quote));
    }

    #[test]
    fn arff_reads_back(rows in tables(ANY), step in 1..200_usize) {
        let header = |names: &[String]| joined(names, "", |name| format!("@attribute {name} string\n")) + "@data";
        let quote = |cell: &String| format!("'{}'", cell.replace('\\', "\\\\").replace('\'', "\\'"));
        round_trip(&rows, step, header, |_, row| joined(row, ", ", quote));
    }

    #[test]
    fn a_zeek_log_reads_back(rows in tables(ANY), step in 1..200_usize) {
        let header = |names: &[String]| format!("#separator \\x09\n#fields\t{}", names.join("\t"));
        round_trip(&rows, step, header, |_, row| joined(row, "\t", |cell| cell.replace('\\', "\\\\").replace('é', "\\xc3\\xa9")));
    }

    #[test]
    fn json_lines_read_back(rows in tables(ANY), step in 1..200_usize) {
        let object = |names: &[String], row: &[String]| {
            serde_json::Value::from_iter(names.iter().cloned().zip(row.to_vec())).to_string()
        };
        round_trip(&rows, step, |_| String::new(), object);
    }

    #[test]
    fn a_json_line_reads_alike_whether_or_not_its_keys_were_seen(values in vec(json_values(), 2)) {
        let line = format!("{{\"a\":{},\"b\":{}}}\n", values[0], values[1]);
        let last_row = |text: &str| read_all(text.as_bytes(), usize::MAX, Pace::Whole, &[]).unwrap().pop().unwrap();
        let after_its_keys = last_row(&format!("{{\"a\":1,\"b\":1}}\n{line}"));
        let is_valid = serde_json::from_str::<serde::de::IgnoredAny>(&line).is_ok();
        prop_assert_eq!(after_its_keys.is_some(), is_valid);
        prop_assert_eq!(after_its_keys, last_row(&line));
    }

    #[test]
    fn plain_numbers_read_as_the_standard_parser_reads_them(numbers in vec((0..10_u64.pow(17), 1..18_usize, 0..24_usize, select(&["", "-", " ", " -"][..])), 1..40)) {
        let spell = |&(digits, length, point, sign): &(u64, usize, usize, &str)| {
            let mut digits = format!("{digits:017}").split_off(17 - length);
            if point <= length {
                digits.insert(point, '.');
            }
            format!("{sign}{digits}")
        };
        let numbers: Vec<_> = numbers.iter().map(spell).collect();
        let text = table("proto,bytes,rate", numbers.len(), |row| format!("tcp,1,{}", numbers[row]));
        let cells = try_read(text, &FLOWS_ENCODER).unwrap().cells;
        for (row, number) in numbers.iter().enumerate() {
            prop_assert_eq!(cells.row(row)[place(&FLOWS_ENCODER, "rate")], number.trim().parse::<f64>().unwrap() as f32);
        }
    }

    #[test]
    fn any_number_reads_back(values in vec(prop_oneof![any::<f32>(), (0..9_999_999_u32).prop_map(|n| n as f32 / 64.0)], 1..40)) {
        let line = |row: usize| format!("tcp;{};{:e}", values[row], values[row]);
        let text = table("proto;bytes;rate\ntcp;0.5;0.5", values.len(), line);
        for text in [text.replace('.', ","), text.replace(';', ",")] {
            let cells = try_read(text, &FLOWS_ENCODER).unwrap().cells;
            for (row, &value) in values.iter().enumerate() {
                prop_assert_eq!(row_of(&cells, row + 1, &FLOWS_ENCODER, ["bytes", "rate"]), [value; 2]);
            }
        }
    }
}
