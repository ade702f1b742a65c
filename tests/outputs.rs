//! What the commands will write over, and what they will not.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};
use std::process::Command;

use dbso::demo::Part;

use crate::support::Folder;

const TRAIN: &str = "train --train flows.csv --recipe paper --individual 1,4,0";
/// Each command that writes one file, up to that file's name.
const WRITERS: [&str; 3] = [
    "train --train flows.csv --recipe paper --individual 1,4,0 --out",
    "calibrate run flows.csv --false-alarms 0.05 --out",
    "export run --onnx",
];

/// A folder with `flows.csv`, and with a model in the run folder `run`.
fn with_model() -> Folder {
    let folder = Folder::new();
    folder.write("flows.csv", Part::Test.csv());
    fs::create_dir(folder.path("run")).unwrap();
    folder.run(&format!("{TRAIN} --out run/model.safetensors")).succeeded();
    folder
}

#[test]
fn only_a_file_of_the_same_kind_is_replaced_without_force_and_it_keeps_its_mode() {
    let folder = with_model();
    for command in WRITERS {
        folder.write("out", "SQLite format 3");
        fs::set_permissions(folder.path("out"), Permissions::from_mode(0o640)).unwrap();
        folder.run(&format!("{command} out")).failed_naming(&["out, which is not", "--force"]);
        assert_eq!(folder.read("out"), "SQLite format 3");
        folder.run(&format!("{command} out --force")).succeeded();
        folder.run(&format!("{command} out")).succeeded();
        let written = fs::metadata(folder.path("out")).unwrap();
        assert!(written.len() > 100 && written.permissions().mode() & 0o777 == 0o640);
    }
    folder.run(&format!("{TRAIN} --out out")).failed_naming(&["not a dbso model"]);
}

#[test]
fn an_input_is_kept_under_any_name_even_with_force() {
    let folder = with_model();
    symlink("flows.csv", folder.path("link")).unwrap();
    fs::hard_link(folder.path("flows.csv"), folder.path("twin")).unwrap();
    folder.write("settings.toml", "seed = 1");
    fs::create_dir(folder.path("c")).unwrap();
    fs::copy(folder.path("flows.csv"), folder.path("c/noise.csv")).unwrap();
    for command in [
        &format!("{TRAIN} --out link"),
        &format!("{TRAIN} --out twin"),
        &format!("{TRAIN} --config settings.toml --out settings.toml"),
        "calibrate run link --out flows.csv",
        "export run --onnx run/model.safetensors",
        "compare --train c/noise.csv --test flows.csv --out c",
        "compare --train flows.csv --test c/noise.csv --out c",
    ] {
        folder.run(&format!("{command} --force")).failed_naming(&["also an input"]);
    }
    let mut piped = folder.command("train --train - --out flows.csv --force");
    piped.stdin(File::open(folder.path("flows.csv")).unwrap());
    folder.spawn(&mut piped).fails("also an input");
    folder.run("compare --demo --out c").failed_naming(&["noise.csv", "--force"]);
    assert!(
        [folder.read("flows.csv"), folder.read("c/noise.csv")]
            == [(); 2].map(|()| Part::Test.csv())
    );
}

#[test]
fn links_and_pipes_are_written_through() {
    let folder = with_model();
    let model = fs::read(folder.path("run/model.safetensors")).unwrap();
    symlink("new", folder.path("run/link")).unwrap();
    for _ in ["while it dangles", "once it has a target"] {
        folder.run(&format!("{TRAIN} --out run/link")).succeeded();
        assert!(folder.path("run/link").is_symlink());
        assert!(fs::read(folder.path("run/new")).unwrap() == model);
    }
    assert!(Command::new("mkfifo").arg(folder.path("pipe")).status().unwrap().success());
    let writer = folder.start(&format!("{TRAIN} --out pipe"));
    let pipe = folder.path("pipe");
    let reader = std::thread::spawn(|| fs::read(pipe).unwrap());
    writer.succeeds();
    assert!(fs::metadata(folder.path("pipe")).unwrap().file_type().is_fifo());
    assert!(reader.join().unwrap() == model);
}

#[test]
fn a_right_to_left_override_reaches_no_log() {
    let folder = Folder::new();
    for format in ["text", "json"] {
        let log = folder.run(&format!("export a\u{202e}b --onnx x --log-format {format}")).log;
        assert!(log.contains(r"a\u202eb") && !log.contains('\u{202e}'), "{log}");
    }
}
