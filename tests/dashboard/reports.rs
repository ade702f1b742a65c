//! What `evaluate --report` and `detect --report` write, and where they will not.

use serde_json::Value;

use crate::model::clocks::timed;
use crate::model::plant;
use crate::support::Folder;

fn pictures(site: &Folder) -> Value {
    let page = site.read("page.html");
    let data = page.split("id=\"snapshot\">").nth(1).unwrap().split("</script>").next().unwrap();
    serde_json::from_str::<Value>(data).unwrap()["pictures"].take()
}

#[test]
fn both_commands_draw_the_same_rows_and_replace_only_a_report() {
    let site = plant::trained("--window 3");
    let stuck = |hour, sensor| (700..760).contains(&hour) && sensor == 3;
    site.write(
        "stuck.csv",
        plant::later(|hour, sensor, value| if stuck(hour, sensor) { 20.0 } else { value }),
    );
    site.run("evaluate m stuck.csv --assume-normal --report page.html").succeeded();
    let evaluated = pictures(&site);
    site.run("detect m stuck.csv --report page.html").succeeded();
    let detected = pictures(&site);
    assert_eq!(detected["timeline"], evaluated["timeline"]);
    assert_eq!(detected["histogram"]["unlabelled"], evaluated["histogram"]["normal"]);
    let timeline = &detected["timeline"];
    assert_eq!(
        (&timeline["labels"][365]["row"], &timeline["has_incident"][365]),
        (&731.into(), &true.into())
    );
    let columns = timeline["columns"].as_array().unwrap();
    let leading = columns.iter().max_by_key(|column| column["shares"][365].as_u64()).unwrap();
    assert_eq!((&leading["name"], &leading["read"][365]), (&"pressure".into(), &20.0.into()));

    assert_eq!(
        detected["incidents"]["lines"][0]["first"],
        evaluated["incidents"]["lines"][0]["first"]
    );

    let raised = |hour, sensor| f64::from(hour >= 100 && sensor == 3);
    let (header, rows) = timed(&plant::later(|hour, at, value| value + 5.0 * raised(hour, at)), 1);
    site.write("raised.csv", header + &rows.concat());
    site.run("detect m raised.csv --report page.html").succeeded();
    let Value::Object(page) = pictures(&site) else { panic!("there are no pictures") };
    assert_eq!(page["timeline"]["labels"][12]["time"], "2030-01-02 00:00:00");
    let incident = &page["incidents"]["lines"][0];
    assert!(incident["first"]["time"].as_str().unwrap().starts_with("2030-01-05"), "{incident}");
    assert!(
        page["incidents"]["changes"][0]["baseline"].as_str().unwrap().starts_with("pressure +")
    );

    site.write("notes.html", "<!doctype html>\n<p>mine");
    for command in ["evaluate --assume-normal", "detect"] {
        site.run(&format!("{command} m stuck.csv --report notes.html")).failed_naming(&["--force"]);
        site.run(&format!("{command} m stuck.csv --report m --force")).failed_naming(&["input"]);
    }
}
