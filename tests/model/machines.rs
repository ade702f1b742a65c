//! Several machines in one table.

use std::ops::Range;

use super::clocks::timed;
use super::plant::{SENSORS, readings};
use super::{alerts, json, number, share};
use crate::support::Folder;

const TRAIN: &str = "train --assume-normal --individual 1,32,0.1 --out m --train";

/// Three machines of different sizes, each at its own time of day, with these `names`. The pressure of
/// the second is off by what `fault` gives for the hour.
fn fleet(hours: Range<usize>, names: [&str; 3], fault: impl Fn(usize) -> f64) -> String {
    let machine = |index: usize| {
        let shift = 10_000 * index;
        let export = |hour: usize, at: usize, value: f64| match SENSORS[at] {
            "pressure" => {
                value * (1.0 + 0.1 * index as f64)
                    + if index == 1 { fault(hour - shift) } else { 0.0 }
            }
            _ => value,
        };
        timed(&readings(shift..shift + hours.end, export), 1)
    };
    let machines = [0, 1, 2].map(machine);
    let line = |row: usize| format!("{},{}", names[row % 3], machines[row % 3].1[row / 3]);
    format!("unit,{}", machines[0].0)
        + &String::from_iter((3 * hours.start..3 * hours.end).map(line))
}

#[test]
fn each_machine_is_judged_by_itself_whatever_its_name() {
    let folder = Folder::new();
    for names in [["east", "west", "north"], ["1", "2", "3"], ["10.0.0.1", "10.0.0.2", "10.0.0.3"]]
    {
        folder.write("year.csv", fleet(0..2000, names, |_| 0.0));
        folder.write("later.csv", fleet(2000..2600, names, |hour| 0.8 * f64::from(hour >= 2500)));
        folder.run(&format!("{TRAIN} year.csv")).succeeded().logged("each machine in `unit`");
        let raised = alerts(&folder, "m later.csv");
        let faulty = Vec::from_iter(raised[1501..].iter().step_by(3).copied());
        assert!(share(&raised[..1500]) < 0.06 && share(&faulty) > 0.9, "{names:?}");

        let incidents =
            folder.run("detect m later.csv --incidents --format jsonl").succeeded().json();
        let late = Vec::from_iter(incidents.iter().filter(|it| number(&it["last_row"]) > 1500.0));
        assert!(
            !late.is_empty() && late.iter().all(|it| it["input"]["unit"] == names[1]),
            "{incidents:?}"
        );
        let figures = json(&folder, "evaluate m later.csv --assume-normal");
        assert!((number(&figures["false_alarm_rate"]) - share(&raised)).abs() < 1e-9);
    }
}

#[test]
fn a_machine_has_its_own_baseline_and_a_stranger_is_named() {
    let (folder, names) = (Folder::new(), ["a", "b", "c"]);
    folder.write("year.csv", fleet(0..2000, names, |_| 0.0));
    folder.run(&format!("{TRAIN} year.csv")).succeeded();
    folder.write("later.csv", fleet(2000..4000, names, |_| 4.0));
    folder.run("detect m later.csv").succeeded().logged("the baseline of `b` is: pressure +");
    assert!(share(&alerts(&folder, "m later.csv")[3600..]) < 0.06);
    folder.write("new.csv", fleet(2000..2100, ["a", "b", "d"], |_| 0.0));
    folder.run("detect m new.csv").succeeded().logged("no machine that training had");
}

#[test]
fn machines_may_stand_one_after_another_and_a_key_names_those_without_times() {
    let (folder, names) = (Folder::new(), ["a", "b", "c"]);
    let year = fleet(0..2000, names, |_| 0.0);
    let mut lines = Vec::from_iter(year.split_inclusive('\n'));
    lines[1..].sort_by_key(|line| std::cmp::Reverse(&line[..1]));
    folder.write("stacked.csv", lines.concat());
    folder.write("later.csv", fleet(2000..2500, names, |_| 0.0));
    for options in ["", "--ignore time --key unit"] {
        folder
            .run(&format!("{TRAIN} stacked.csv {options}"))
            .succeeded()
            .logged("each machine in `unit`");
        assert!(share(&alerts(&folder, "m later.csv")) < 0.06, "{options}");
    }
    let alone = folder.run(&format!("{TRAIN} stacked.csv --key none")).succeeded();
    assert!(!alone.log.contains("each machine"), "{}", alone.log);
}

#[test]
#[ignore = "needs Python with onnxruntime"]
fn onnxruntime_agrees_on_the_rows_of_one_machine() {
    let (folder, names) = (Folder::new(), ["a", "b", "c"]);
    folder.write("year.csv", fleet(0..2000, names, |_| 0.0));
    folder.run(&format!("{TRAIN} year.csv")).succeeded();
    // Within one month, since these have 28 days and a graph sees no gaps.
    let later = fleet(2016..2400, names, |hour| f64::from(hour >= 2300));
    let own = later.split_inclusive('\n').filter(|line| !line.starts_with(['a', 'c']));
    folder.write("one.csv", String::from_iter(own));
    super::exporting::assert_runtimes_agree(&folder, "one.csv");
}
