//! Downloads, from a server on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};

use dbso::fetch::{self, Download};
use dbso::tables::{prepare, read_test};
use dbso_common::Settings;

/// The SHA-256 of `abc`.
const HASH: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
const GOOD: &str = "HTTP/1.1 200 OK\r\nContent-Length: 3\r\nConnection: close\r\n\r\nabc";

#[track_caller]
fn assert_names(result: anyhow::Result<[PathBuf; 2]>, parts: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}

/// Fetches two files into `folder` from a server that gives these `answers`, and returns the
/// outcome with the requests that it got.
fn fetch(folder: &Path, answers: &[&str]) -> (anyhow::Result<[PathBuf; 2]>, Vec<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}/data/", listener.local_addr().unwrap());
    let serve = |answer: &&str| {
        let (mut connection, _) = listener.accept().unwrap();
        let lines = BufReader::new(&connection).lines().map(Result::unwrap);
        let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        connection.write_all(answer.as_bytes()).unwrap();
        request[0].clone()
    };
    std::thread::scope(|scope| {
        let server = scope.spawn(|| answers.iter().map(serve).collect());
        let source =
            Download { address: &address, files: [("train+.txt", HASH), ("test.txt", HASH)] };
        (source.fetch(folder, false), server.join().unwrap())
    })
}

#[test]
fn both_files_are_saved_and_not_downloaded_twice() {
    let folder = tempfile::tempdir().unwrap();
    let (paths, requests) = fetch(&folder.path().join("new"), &[GOOD; 2]);
    assert_eq!(requests, ["GET /data/train%2B.txt HTTP/1.1", "GET /data/test.txt HTTP/1.1"]);
    assert!(paths.iter().flatten().map(|path| std::fs::read(path).unwrap()).eq([b"abc"; 2]));
    assert_eq!(fetch(&folder.path().join("new"), &[]).0.unwrap(), paths.unwrap());
}

#[test]
fn a_wrong_hash_a_cut_connection_or_a_refusal_leaves_no_file() {
    for (answer, cause) in [
        (GOOD.replace("abc", "abd"), "SHA-256"),
        (GOOD.replace("abc", "ab"), "cannot download"),
        (GOOD.replace("200 OK", "404 Not Found"), "404"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        assert_names(fetch(folder.path(), &[&answer]).0, &["train%2B.txt", cause]);
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }
}

#[test]
fn a_file_of_the_user_is_replaced_only_by_force() {
    let folder = tempfile::tempdir().unwrap();
    let [train, _] = fetch::demo(folder.path(), false).unwrap();
    std::fs::write(&train, "mine").unwrap();
    assert_names(fetch::demo(folder.path(), false), &["demo-train.csv", "other content"]);
    assert_eq!(std::fs::read(&train).unwrap(), b"mine");
    fetch::demo(folder.path(), true).unwrap();
    assert!(std::fs::read(&train).unwrap().starts_with(b"time,"));
}

#[test]
fn the_demo_has_mixed_columns_and_a_type_that_only_its_test_flows_have() {
    let mut settings = Settings::from_layers(["files.demo = true".parse().unwrap()]).unwrap();
    let data = prepare(&settings).unwrap().data;
    let test = read_test(&settings, &data.encoder).unwrap().unwrap();
    assert_eq!((data.cells.rows(), test.cells.rows()), (6000, 3000));
    assert!(data.encoder.layout().inputs() > data.cells.width());
    assert!(test.attack_types.iter().any(|name| !data.attack_types.contains(name)));

    let folder = tempfile::tempdir().unwrap();
    let [train, _] = fetch::demo(folder.path(), false).unwrap();
    settings.files.demo = false;
    settings.files.train = vec![train];
    assert!(prepare(&settings).unwrap().data.byte_parts() == data.byte_parts());
}
