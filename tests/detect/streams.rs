//! Verdicts for rows as they arrive, on a pipe or in a followed log.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use super::fixtures::*;
use crate::support::{DEADLINE, Folder};

/// A running `detect`, and the verdicts that it gives the demo flows in a file.
struct Live {
    child: Child,
    records: Receiver<String>,
    expected: String,
    folder: Folder,
}

impl Live {
    fn start(folder: Folder, arguments: &str) -> Self {
        let expected = folder.run("detect m flows.csv").out;
        let log = File::create(folder.path("log")).unwrap();
        let mut command = folder.command(arguments);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let (sender, records) = channel();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines().skip(1);
        std::thread::spawn(move || {
            lines.map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Self { child, records, expected, folder }
    }

    fn send(&mut self, text: &str) {
        self.child.stdin.as_ref().unwrap().write_all(text.as_bytes()).unwrap();
    }

    #[track_caller]
    fn next(&self) -> String {
        self.records.recv_timeout(DEADLINE).expect("no verdict came")
    }

    /// Waits for the next record, which must be that of flow `number`.
    #[track_caller]
    fn gives(&self, number: usize) {
        assert_eq!(verdict(&self.next()), verdict(self.expected.lines().nth(number).unwrap()));
    }

    /// Stops it as a service manager would, and returns its exit status and log.
    fn terminate(mut self) -> (Option<i32>, String) {
        let kill = format!("kill {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        let _open_until_it_ends = self.child.stdin.take();
        (self.child.wait().unwrap().code(), fs::read_to_string(self.folder.path("log")).unwrap())
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        drop(self.child.kill().and_then(|()| self.child.wait()));
    }
}

/// A flow or the header as a line of a Zeek log, with its columns `reversed` or not.
fn zeek(number: usize, reversed: bool) -> String {
    let mut cells: Vec<_> =
        line(number).split(',').map(|c| if c.is_empty() { "-" } else { c }).collect();
    if reversed {
        cells.reverse();
    }
    let start = if number == 0 { "#separator \\x09\n#fields\t" } else { "" };
    format!("{start}{}\n", cells.join("\t"))
}

#[test]
fn each_row_on_a_pipe_gets_its_verdict_before_the_next_is_sent() {
    let mut live = Live::start(demo(), "detect m");
    live.send(&format!("{}\n", line(0)));
    for number in 1..=20 {
        let (front, back) = line(number).split_at(30);
        live.send(front);
        live.send(&format!("{back}\n"));
        live.gives(number);
    }
    live.send(&format!("\"cut off,\n{}\n", line(21)));
    assert!(live.next().starts_with("21,error,"));
    live.gives(21);
    let (code, log) = live.terminate();
    assert!(code == Some(130) && log.contains(" rows: "), "{code:?} {log}");
}

#[test]
fn a_new_header_may_reorder_the_columns_but_not_lose_one() {
    let mut live = Live::start(demo(), "detect m -");
    live.send(&(zeek(0, false) + &zeek(1, false) + &zeek(0, true) + &zeek(2, true)));
    live.gives(1);
    live.gives(2);
    live.send(
        &(zeek(0, false).replace("ttl", "hops")
            + &zeek(3, false)
            + &zeek(0, false)
            + &zeek(4, false)),
    );
    assert!(live.next().contains("`ttl`"));
    live.gives(4);
}

#[test]
fn a_followed_log_survives_half_lines_rotation_and_truncation() {
    let folder = demo();
    let second = zeek(2, false);
    folder.write("conn.log", zeek(0, false) + &zeek(1, false) + &second[..40]);
    let live = Live::start(folder, "detect m conn.log --follow");
    live.gives(1);
    live.folder.append("conn.log", &second[40..]);
    live.gives(2);

    fs::rename(live.folder.path("conn.log"), live.folder.path("old.log")).unwrap();
    live.folder.append("old.log", &(zeek(3, false) + "#close\tnow\n"));
    live.folder.append("conn.log", &(zeek(0, true) + &zeek(4, true)));
    live.gives(3);
    live.gives(4);

    // Emptied in place, and at once longer than it was, with no header.
    live.folder.write("conn.log", (5..15).map(|number| zeek(number, true)).collect::<String>());
    (5..15).for_each(|number| live.gives(number));

    live.folder.append("conn.log", &second[..40]);
    live.folder.write("next.log", zeek(0, false) + &zeek(15, false));
    fs::rename(live.folder.path("next.log"), live.folder.path("conn.log")).unwrap();
    assert!(live.next().starts_with("15,error,"));
    live.gives(15);
    let (code, log) = live.terminate();
    assert!(
        code == Some(3) && log.contains("16 rows") && log.contains("1 errors"),
        "{code:?} {log}"
    );
}

#[test]
fn a_closed_output_ends_it_quietly_while_the_input_is_still_open() {
    let folder = demo();
    let mut command = folder.command("detect m --threads 3");
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut input, mut output) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()));
    writeln!(input, "{}", line(0)).unwrap();
    output.read_line(&mut String::new()).unwrap();
    drop(output);
    // A process that another test is starting can hold the pipe open for a moment.
    while writeln!(input, "{}", line(1)).is_ok() {
        std::thread::sleep(Duration::from_millis(50));
    }
    let ended = child.wait_with_output().unwrap();
    assert_eq!(
        (ended.status.code(), String::from_utf8_lossy(&ended.stderr).as_ref()),
        (Some(0), "")
    );
}
