//! A file as people save it gives the same result as the clean one, or a message.

use crate::support::*;

fn each_line(text: &str, change: impl Fn(&str) -> String) -> String {
    text.lines().map(|line| change(line) + "\n").collect()
}

fn variants(clean: &str) -> Vec<(&'static str, Vec<u8>)> {
    let (header, rows) = clean.split_once('\n').unwrap();
    let (front, back) = rows.split_at(rows[..2000].rfind('\n').unwrap() + 1);
    let reversed = |line: &str| line.rsplit(',').collect::<Vec<_>>().join(",");
    let texts = [
        ("semicolons and decimal commas", clean.replace(',', ";").replace('.', ",")),
        ("semicolons and decimal points", clean.replace(',', ";")),
        ("tabs", clean.replace(',', "\t")),
        ("a separator line", format!("sep=|\n{}", clean.replace(',', "|"))),
        ("a byte-order mark", format!("\u{feff}{clean}")),
        ("CRLF", clean.replace('\n', "\r\n")),
        ("CR", clean.replace('\n', "\r")),
        ("no final line end", clean.trim_end().to_owned()),
        ("empty rows", format!("\n{header}\n\n{front},,,\n{back},,,\n\n")),
        ("a title", format!("Flows, site 3\nExported,2024,,\n,,,\n{clean}")),
        ("units", format!("{header}\n,B,1/s,\n{rows}")),
        ("dashes for units", format!("{header}\n,-,-,\n{rows}")),
        ("totals", format!("{clean}Total,9000,12.5,\n\n")),
        ("stray spaces", clean.replace(',', " , ")),
        ("capitals", clean.to_uppercase()),
        (
            "full-width letters and final dots",
            clean.replace("tcp", "ｔｃｐ").replace("udp", "udp."),
        ),
        ("quotes", each_line(clean, |line| format!("\"{}\"", line.replace(',', "\",\"")))),
        (
            "quoted decimal commas",
            each_line(clean, |line| {
                format!("\"{}\"", line.replace(',', "\",\"").replace('.', ","))
            }),
        ),
        ("a trailing separator", each_line(clean, |line| format!("{line},"))),
        ("an empty first column", each_line(clean, |line| format!(",{line}"))),
        (
            "a repeated header",
            format!("{header}\n{front}\u{feff}{}\n{back}", header.to_uppercase()),
        ),
        ("a repeated title", format!("Flows\n{header}\n{front}Flows\n{header}\n{back}")),
        (
            "a header in another order",
            format!("{header}\n{front}{}", each_line(&format!("{header}\n{back}"), reversed)),
        ),
    ];
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let binary = [
        ("UTF-16", utf16),
        ("gzip", gzip(clean)),
        ("joined gzip", [gzip(format!("{header}\n{front}")), gzip(back)].concat()),
    ];
    texts.into_iter().map(|(name, text)| (name, text.into_bytes())).chain(binary).collect()
}

#[test]
fn every_way_of_saving_trains_and_reads_like_the_clean_file() {
    let clean = flows();
    let data = train(&clean);
    for (name, bytes) in variants(&clean) {
        let trained = try_train(&bytes, "").unwrap_or_else(|error| panic!("{name}: {error}"));
        assert!(essence(&trained) == essence(&data), "{name}");
        assert!(read(&bytes, &data.encoder) == read(&clean, &data.encoder), "{name}");
    }
}

#[test]
fn thousands_separators_follow_the_decimal_mark_of_the_file() {
    let encoder = train(flows()).encoder;
    let expected = read("proto,bytes,rate\ntcp,1234,0.5\n", &encoder);
    assert_eq!(read("proto;bytes;rate\ntcp;1.234;0,5\n", &encoder), expected);
    assert_eq!(read("proto,bytes,rate\ntcp,\"1,234\",0.5\n", &encoder), expected);
}

#[test]
fn a_number_that_could_be_read_two_ways_is_refused() {
    let encoder = train(flows()).encoder;
    let lone = try_read("proto;bytes;rate\ntcp;1.234;5\n", &encoder);
    assert_names(lone, &["line 2", "`bytes`", "`1.234`", "ambiguous"]);
    let mixed = try_read("proto;bytes;rate\ntcp;1,5;2,5\ntcp;1.5;2\n", &encoder);
    assert_names(mixed, &["line 3", "`1.5`", "decimal"]);
}

#[test]
fn rows_that_start_with_total_are_data_if_there_are_several() {
    let line = |row| format!("{},{},0", ["L1", "Total"][row % 2], noise(row, 1));
    assert_eq!(inspected(table("phase,power,label", ROWS, line), "").rows, ROWS);
}

#[test]
fn a_quoted_cell_may_hold_separators_quotes_and_line_ends() {
    let text = flows_with("note", |row| ["\"a,\"\"b\"\"\nc\"", "5\" pipe"][row % 2].to_owned());
    let data = train(text);
    let notes = categories(&data.encoder, "note");
    assert_eq!((data.cells.rows(), notes.len()), (ROWS, 2));
    assert!(notes.contains(&"a,\"b\"\nc".to_owned()) && notes.contains(&"5\" pipe".to_owned()));
}

#[test]
fn files_that_are_no_table_say_what_they_are() {
    assert_names(try_train(b"PK\x03\x04\x14\0\0\0", ""), &["workbook", "CSV"]);
    assert_names(try_train("", ""), &["empty"]);
    assert_names(try_train("a,b,label\n", ""), &["no rows"]);
    assert_names(
        try_train("Dear reader and friend\nthis is prose\n", ""),
        &["separates", "spaces"],
    );
}
