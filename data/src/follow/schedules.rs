//! The follower under seeded schedules of writes, rotations, stalls and kills, on real files.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use flate2::{Compression, write::GzEncoder};
use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};
use tempfile::TempDir;

use super::follower::{Bookmark, Follower, Loss, Step};

/// A program that writes a log, and logrotate beside it. Each change gets a later time.
struct Writer {
    folder: TempDir,
    written: Vec<u8>,
    rotations: usize,
    clock: SystemTime,
}

impl Writer {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let clock = SystemTime::now() + Duration::from_secs(3600);
        Self { folder, written: Vec::new(), rotations: 0, clock }
    }

    fn log(&self) -> PathBuf {
        self.folder.path().join("a.log")
    }

    fn rotated(&self, number: usize, suffix: &str) -> PathBuf {
        self.folder.path().join(format!("a.log.{number}{suffix}"))
    }

    fn touch(&mut self, file: &File) {
        self.clock += Duration::from_secs(1);
        file.set_modified(self.clock).unwrap();
    }

    fn append_to(&mut self, path: PathBuf, rows: usize) {
        let text: String = (0..rows).map(|row| format!("{},{row}\n", self.written.len())).collect();
        let mut file = File::options().append(true).create(true).open(path).unwrap();
        file.write_all(text.as_bytes()).unwrap();
        self.touch(&file);
        self.written.extend(text.as_bytes());
    }

    fn append(&mut self, rows: usize) {
        self.append_to(self.log(), rows);
    }

    fn shift(&mut self) {
        self.rotations += 1;
        for number in (1..self.rotations).rev() {
            for suffix in ["", ".gz"].into_iter().filter(|s| self.rotated(number, s).exists()) {
                fs::rename(self.rotated(number, suffix), self.rotated(number + 1, suffix)).unwrap();
            }
        }
    }

    fn rename(&mut self) {
        if self.log().exists() {
            self.shift();
            fs::rename(self.log(), self.rotated(1, "")).unwrap();
        }
    }

    fn copy(&mut self) {
        self.append(0);
        self.shift();
        fs::copy(self.log(), self.rotated(1, "")).unwrap();
        self.touch(&File::open(self.rotated(1, "")).unwrap());
    }

    fn truncate(&mut self) {
        self.touch(&File::create(self.log()).unwrap());
    }

    fn pack(&self, number: usize) {
        let plain = self.rotated(number, "");
        let Ok(bytes) = fs::read(&plain) else { return };
        let packed = File::create(self.rotated(number, ".gz")).unwrap();
        let mut encoder = GzEncoder::new(packed, Compression::fast());
        encoder.write_all(&bytes).unwrap();
        encoder
            .finish()
            .unwrap()
            .set_modified(plain.metadata().unwrap().modified().unwrap())
            .unwrap();
        fs::remove_file(plain).unwrap();
    }
}

/// Collects what a follower gives, and can be killed and started again from its last checkpoint.
struct Reader {
    follower: Follower,
    bytes: Vec<u8>,
    /// Where in `bytes` the current file starts.
    file_start: usize,
    checkpoint: (Bookmark, usize),
}

impl Reader {
    fn new(writer: &Writer) -> Self {
        let follower = Follower::new(&writer.log()).unwrap();
        let checkpoint = (follower.bookmark(), 0);
        Self { follower, bytes: Vec::new(), file_start: 0, checkpoint }
    }

    /// Returns whether there was something to do.
    fn step(&mut self, most: usize) -> bool {
        let mut buffer = vec![0; most];
        match self.follower.read(&mut buffer).unwrap() {
            Step::Bytes(count) => self.bytes.extend(&buffer[..count]),
            Step::Wait => return false,
            Step::End => {
                self.follower.next_file();
                self.file_start = self.bytes.len();
            }
        }
        true
    }

    fn catch_up(&mut self) {
        self.follower.poll().unwrap();
        while self.step(1 << 16) {}
    }

    fn save(&mut self) {
        self.checkpoint = (self.follower.bookmark(), self.file_start);
    }

    fn restart(&mut self, writer: &Writer) {
        let saved = serde_json::to_string(&self.checkpoint.0).unwrap();
        let bookmark = serde_json::from_str(&saved).unwrap();
        self.follower = Follower::resume(&writer.log(), bookmark).unwrap().0;
        self.file_start = self.checkpoint.1;
        self.bytes.truncate(self.file_start);
    }
}

#[test]
fn every_byte_comes_once_and_in_order_under_any_schedule() {
    for seed in 0..150 {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut writer = Writer::new();
        let mut reader = Reader::new(&writer);
        // From a watcher that misses whole rotations to one that sees each change.
        let attention = [0.05, 0.5, 1.0][seed as usize % 3];
        let mut events = Vec::new();
        for _ in 0..60 {
            let event = random.random_range(0..16);
            events.push(event);
            match event {
                0..5 => writer.append(random.random_range(0..400)),
                5 | 6 => writer.rename(),
                7 => {
                    writer.copy();
                    if random.random_bool(attention) {
                        reader.follower.poll().unwrap();
                    }
                    writer.truncate();
                }
                8 => writer.pack(random.random_range(1..4)),
                9..13 => drop(reader.step(random.random_range(1..6000))),
                13 | 14 => reader.save(),
                _ => reader.restart(&writer),
            }
            if random.random_bool(attention) {
                reader.follower.poll().unwrap();
            }
            assert_eq!(reader.follower.losses, [], "seed {seed}");
        }
        writer.append(1);
        reader.catch_up();
        let lengths = (reader.bytes.len(), writer.written.len());
        assert!(reader.bytes == writer.written, "seed {seed}: {lengths:?} after {events:?}");
    }
}

#[test]
fn a_held_file_is_read_even_after_it_is_deleted() {
    let mut writer = Writer::new();
    let mut reader = Reader::new(&writer);
    for _ in 0..4 {
        writer.append(500);
        reader.follower.poll().unwrap();
        fs::remove_file(writer.log()).unwrap();
    }
    reader.catch_up();
    assert!(reader.bytes == writer.written);
}

#[test]
fn rows_added_to_an_old_file_after_the_new_one_was_begun_come_late() {
    let mut writer = Writer::new();
    let mut reader = Reader::new(&writer);
    for late in [false, true] {
        writer.append(10);
        reader.catch_up();
        if late {
            writer.append_to(writer.rotated(1, ""), 3);
        }
        writer.rename();
    }
    writer.append(10);
    reader.catch_up();
    assert!(reader.bytes == writer.written);
}

#[test]
fn what_is_gone_is_counted() {
    let mut writer = Writer::new();
    writer.append(3000);
    let mut reader = Reader::new(&writer);
    reader.step(100);
    writer.truncate();
    reader.catch_up();
    assert_eq!(reader.follower.losses, [Loss::Bytes(writer.written.len() as u64 - 100)]);

    writer.append(3000);
    reader.follower.losses.clear();
    writer.copy();
    let copied = writer.written.len();
    writer.append(5);
    reader.follower.poll().unwrap();
    writer.truncate();
    reader.catch_up();
    assert_eq!(reader.follower.losses, [Loss::Bytes((writer.written.len() - copied) as u64)]);

    writer.append(10);
    reader.catch_up();
    reader.save();
    fs::remove_file(writer.log()).unwrap();
    reader.restart(&writer);
    assert_eq!(reader.follower.losses, [Loss::File]);
}
