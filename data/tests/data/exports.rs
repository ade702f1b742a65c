//! What particular tools write reads like the same rows as plain CSV.

use crate::support::*;

/// Trains on `text`, and reads it with the encoder of the `clean` text.
#[track_caller]
fn assert_reads_like(text: &str, clean: &str) {
    let data = train(clean);
    assert!(essence(&train(text)) == essence(&data));
    assert!(read(text, &data.encoder) == read(clean, &data.encoder));
}

fn labelled_flow(row: usize) -> String {
    format!("{},{}", flow(row), label(row))
}

#[test]
fn arff_rows_may_end_in_a_weight_and_a_comment() {
    let header = "@relation r % flows\n@attribute proto {tcp,udp,icmp}% it's a code\n\
                  @attribute bytes numeric%octets\n@attribute rate real\n@attribute '5% note' string\n\
                  @attribute label string\n@data % rows";
    let ends = ["", " % it's checked, twice", ",{2}", ", {0.5} % both", "%"];
    let note = |row: usize| ["50% {2}", "a'b"][row % 2];
    let line =
        |row| format!("{},\"{}\",{}{}", flow(row), note(row), label(row), ends[noise(row, 9) % 5]);
    assert_reads_like(
        &table(header, ROWS, line),
        &flows_with("5% note", |row| note(row).to_owned()),
    );
}

#[test]
fn a_zeek_log_may_declare_its_own_marks_also_further_down() {
    let log = |rows: std::ops::Range<usize>, [unset, empty, separator]: [&str; 3]| {
        let header = format!(
            "#separator \\x09\n#set_separator\t{separator}\n#empty_field\t{empty}\n\
             #unset_field\t{unset}\n#fields\tbytes\ttags\tnote\tlabel\n\
             #types\tcount\tset[string]\tstring\tstring"
        );
        table(&header, rows.len(), |row: usize| {
            let row = rows.start + row;
            let bytes =
                if row.is_multiple_of(7) { unset.to_owned() } else { noise(row, 0).to_string() };
            let tags = [empty, unset, &format!("a{separator}b")][noise(row, 1) % 3].to_owned();
            format!("{bytes}\t{tags}\t{}\t{}", ["a|b", "a,b"][row % 2], label(row))
        })
    };
    let usual = ["-", "(empty)", ","];
    let own = ["UNSET", "EMPTY", "|"];
    assert_reads_like(&log(0..ROWS, own), &log(0..ROWS, usual));
    let joined = [log(0..100, usual), log(100..200, own), log(200..ROWS, usual)].concat();
    assert_reads_like(&joined, &log(0..ROWS, usual));
}

#[test]
fn the_summary_of_nfdump_is_no_row() {
    let summary = "Summary\nflows,bytes,packets,avg_bps,avg_pps,avg_bpp\n400,9,9,1,1,1\n";
    let part = |start| table("proto,bytes,rate,label", ROWS / 2, |row| labelled_flow(start + row));
    let none = table("proto,bytes,rate,label", 0, flow) + "No matching flows\n";
    assert_reads_like(&([part(0), none, part(ROWS / 2)].join(summary) + summary), &flows());
}

#[test]
fn shortened_counts_are_numbers() {
    let encoder = train(flows()).encoder;
    let expected = read("proto,bytes,rate\ntcp,1200000,35000000000\n", &encoder);
    assert_eq!(read("proto,bytes,rate\ntcp,   1.2 M,35.0 G\n", &encoder), expected);
    assert_names(try_read("proto,bytes,rate\ntcp,1.2 m,1\n", &encoder), &["not a number"]);
}

fn objects() -> Vec<serde_json::Value> {
    let object = |row| {
        let line = labelled_flow(row);
        let cells: Vec<_> = line.split(',').collect();
        let [bytes, rate] = [1, 2].map(|column| cells[column].parse::<f64>().unwrap());
        let note = ["}\"{", "\\"][row % 2];
        serde_json::json!({"proto": cells[0], "bytes": bytes, "x": {"rate": rate, "note": note}, "label": cells[3]})
    };
    (0..ROWS).map(object).collect()
}

#[test]
fn json_may_be_an_array_or_indented() {
    let objects = objects();
    let lines: String = objects.iter().map(|object| format!("{object}\n")).collect();
    let arrays = objects.chunks(150).map(|part| serde_json::to_string_pretty(part).unwrap());
    assert_reads_like(&arrays.collect::<String>().replace('\n', "\r\n"), &lines);
    assert_reads_like(&serde_json::to_string(&objects).unwrap(), &lines);
    assert_reads_like(&objects.iter().map(|o| format!("{o:#}\n")).collect::<String>(), &lines);
}

#[test]
fn an_array_on_one_line_may_be_longer_than_a_line_but_not_cut_short() {
    let object = |row| format!(r#"{{"bytes":{},"pad":"{:999}"}}"#, noise(row, 0), "");
    let array = format!("[{}]", (0..5000).map(object).collect::<Vec<_>>().join(","));
    assert_eq!(inspected(&array, "").rows, 5000);
    assert_names(try_train(&array[..array.len() - 1], ""), &["never closed"]);
    assert_names(try_train("[\n{\"a\": 1},\n{\"a\":\n x}]", ""), &["line 3", "JSON object"]);
    assert_names(try_train(format!("[{{\"a\":\"{}", "x".repeat(5 << 20)), ""), &["4 MiB"]);
}

#[test]
fn runs_of_spaces_separate_columns() {
    let aligned = |text: String| -> String {
        let line =
            |line: &str| line.split(',').map(|cell| format!("{cell:>9}")).collect::<String>();
        text.lines().map(|cells| line(cells) + " \n").collect()
    };
    assert_reads_like(&flows().replace(',', " "), &flows());
    assert_reads_like(&aligned(flows()), &flows());
    assert_reads_like(&format!("# {}", flows().replace(',', " ")), &flows());
    let quoted = flows().replace("udp", "\"u dp\"");
    assert_reads_like(&quoted.replace(',', "  "), &quoted);
    let readings =
        table("", ROWS, |row| format!("{}.5,{},{}", noise(row, 0), noise(row, 1), row % 2));
    let trained = |text: &str| essence(&try_train(text, "data.label = '3'").unwrap());
    assert!(trained(&aligned(readings.clone()).replace('.', ",")) == trained(&readings));
    assert!(trained(&readings.replace(',', ", ")) == trained(&readings));
}

#[test]
fn a_row_of_column_numbers_above_the_header_is_a_title() {
    for numbers in ["0,1,2,3", "1,2,3,4"] {
        assert_reads_like(&format!("{numbers}\n{}", flows()), &flows());
    }
}

#[test]
fn the_status_words_of_a_historian_are_missing_readings() {
    let level = |row: usize, blank: &str| match row < 300 || row.is_multiple_of(9) {
        true => format!("{blank},{}", ["Good", "Bad"][noise(row, 7) % 2]),
        false => format!("{},Good", noise(row, 5)),
    };
    let words = ["Bad Input", "I/O Timeout", "SHUTDOWN"];
    let text = flows_with("level,quality", |row| level(row, words[row % 3]));
    assert_reads_like(&text, &flows_with("level,quality", |row| level(row, "")));
    assert_eq!(categories(&train(text).encoder, "quality"), ["good", "bad"]);
}
