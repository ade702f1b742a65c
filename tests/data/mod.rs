//! `dbso inspect` and `dbso fetch`, as whole processes.

mod fetching;
mod public_data;

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::json;

use crate::support::Folder;

#[test]
fn the_demo_is_fetched_with_a_command_that_a_shell_can_run() {
    let folder = Folder::new();
    let fetched = folder.run("fetch demo --out it's").succeeded();
    let command =
        r"dbso search --train 'it'\''s/demo-train.csv' --test 'it'\''s/demo-test.csv' --out run";
    assert_eq!(fetched.out.trim(), command);
    assert!(fetched.log.contains("simulated") && folder.path("it's/demo-test.csv").is_file());
}

#[test]
fn a_mirror_with_other_content_is_refused() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        let (mut connection, _) = listener.accept().unwrap();
        BufReader::new(&connection).lines().find(|line| line.as_ref().unwrap().is_empty());
        connection.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\n0").unwrap();
    });
    let folder = Folder::new();
    folder.run(&format!("fetch nsl-kdd --mirror http://{address}")).failed_naming(&["SHA-256"]);
    assert!(!folder.path("data/KDDTrain+.txt").exists());
}

#[test]
fn inspect_shows_roles_types_and_counts() {
    let folder = Folder::new();
    folder.run("fetch demo").succeeded();
    let found =
        &folder.run("inspect data/demo-train.csv --json --ignore ttl").succeeded().json()[0];
    assert_eq!(
        [&found["rows"], &found["unlabelled"], &found["label"]],
        [&json!(6000), &json!(0), &json!("label")]
    );
    assert_eq!(found["normal"].as_u64().unwrap() + found["attacks"].as_u64().unwrap(), 6000);
    assert_eq!(found["ignored"], json!(["time", "src_ip", "src_port", "ttl"]));
    assert_eq!(found["features"][0], "dst_port");
    let text = folder.run("inspect data/demo-train.csv").succeeded().out;
    let line = |name: &str| text.lines().find(|line| line.starts_with(name)).unwrap();
    assert!(line("src_ip").contains("ignored") && line("src_ip").ends_with("an address"));
    assert!(line("duration").contains("number") && !line("duration").ends_with(" 0"));
}

#[test]
fn names_and_values_from_a_file_cannot_steer_the_terminal() {
    let folder = Folder::new();
    folder.write("a.csv", "x\u{1b}[2J,label\n1,normal\n2,bad\u{1b}[0m\n");
    folder.write("b.csv", "x,label\n1,normal\n2,normal\n\u{1b}[2J,normal\n");
    let shown = [folder.run("inspect a.csv").succeeded().out, folder.run("inspect b.csv").log];
    assert!(shown.iter().all(|text| text.contains(r"\u{1b}[2J") && !text.contains('\u{1b}')));
}

#[test]
fn a_file_that_cannot_be_read_is_named() {
    let folder = Folder::new();
    folder.run("inspect absent.csv").failed_naming(&["cannot open absent.csv"]);
    folder.write("cut.csv", "a,b,label\n1,2,0\n1,2\n");
    folder.run("inspect cut.csv").failed_naming(&["cut.csv, line 3", "`label`"]);
}
