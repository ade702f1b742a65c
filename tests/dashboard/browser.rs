//! The live page and the report in headless Chromium.

use std::process::Command;

use crate::model::plant;
use crate::support::Folder;

const MARKUP: &str = "</script><img src=x onerror=document.title=1>\u{202e}";
const AS_TEXT: &str = r"&lt;/script&gt;&lt;img src=x onerror=document.title=1&gt;\u";

/// Sorts the trials by number, backwards, and writes what the charts hold into the page.
const PROBE: &str = r##"<script>
  for (const _ of [1, 2]) document.querySelector("#trials th button").click();
  const points = (chart) => chart.data.datasets.reduce((sum, set) => sum + set.data.length, 0);
  const held = Object.fromEntries(Object.values(Chart.instances).map((c) => [c.canvas.id, points(c)]));
  const genes = Object.keys(held).filter((id) => id.startsWith("gene-")).length;
  const first = document.querySelector("#trials td").textContent;
  document.querySelector("main").append(`probe: ${held.fitness} ${held.size} ${genes} ${held.noise} ${first}.`);
</script>"##;

/// The page at `address` without its scripts, after they have run for five virtual seconds.
fn rendered(site: &Folder, address: &str) -> String {
    let mut chromium = Command::new("chromium");
    chromium.args([
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--disable-background-networking",
    ]);
    chromium.args([
        "--user-data-dir=profile",
        "--enable-logging=stderr",
        "--virtual-time-budget=5000",
    ]);
    let browser = site.spawn(chromium.args(["--dump-dom", address])).succeeds();
    assert!(!browser.log.contains("CONSOLE"), "{}", browser.log);
    let page = browser.out.split("<script").next().unwrap().to_owned();
    assert!(
        page.contains("<title>dbso ") && !page.contains("<img") && !page.contains('\u{202e}'),
        "{page}"
    );
    page
}

#[test]
#[ignore = "needs Chromium"]
fn the_live_page_and_the_report_show_the_run_and_keep_names_as_text() {
    let site = Folder::for_search();
    let flows = dbso::demo::Part::Train.csv();
    let (header, rows) = flows.split_once('\n').unwrap();
    let marked = |row: &str| {
        if row.ends_with("normal") { format!("{row}\n") } else { format!("{row}{MARKUP}\n") }
    };
    let (features, label) = header.rsplit_once(',').unwrap();
    let header =
        features.split(',').map(|name| format!("{name}{MARKUP},")).collect::<String>() + label;
    site.write(
        "flows.csv",
        format!("{header}\n{}", rows.lines().take(5000).map(marked).collect::<String>()),
    );

    let coordinator =
        site.coordinator("--train flows.csv --test flows.csv --set cluster.worker_timeout=600");
    let worker = site.worker(MARKUP);
    coordinator.logs("trial finished");
    worker.signal("STOP");
    let live = rendered(&site, site.read("run/dashboard.url").trim());
    for text in ["class=\"running\">running", "1 of 1<meter", ">finished</td>", AS_TEXT] {
        assert!(live.contains(text), "no {text} in {live}");
    }
    worker.signal("CONT");
    coordinator.succeeds();

    site.write("probed.html", site.read("run/report.html") + PROBE);
    let report = rendered(&site, &format!("file://{}", site.path("probed.html").display()));
    let summary = site.json("run/summary.json");
    let finished = site.trials("run").iter().filter(|row| row[8] == "finished").count();
    let sizes = finished + summary["front"].as_array().unwrap().len();
    let probe =
        format!("probe: 6 {sizes} {} 30 17.", summary["importance"].as_object().unwrap().len());
    let confusion = format!(">{}</td>", summary["test"]["confusion"]["true_positives"]);
    let attack_type =
        summary["test"]["attack_types"][0]["name"].as_str().unwrap().replace(MARKUP, AS_TEXT);
    let column = format!("{AS_TEXT}202e”, has an accuracy");
    for text in
        ["class=\"finished\">finished", &probe, &confusion, &attack_type, &column, "(baseline)"]
    {
        assert!(report.contains(text), "no {text} in {report}");
    }
    assert!(!report.contains("hidden=\"\""));
    for text in ["ROC curve", "What each type was called", "training.rate", "Model's size"] {
        assert!(report.contains(text), "no {text} in {report}");
    }
}

#[test]
#[ignore = "needs Chromium"]
fn the_reports_of_a_plant_draw_its_sensors() {
    let site = plant::trained("");
    std::os::unix::fs::symlink("m", site.path("<img>")).unwrap();
    for command in ["detect", "evaluate --assume-normal"] {
        site.run(&format!("{command} <img> later.csv --report page.html")).succeeded();
        let page = rendered(&site, &format!("file://{}", site.path("page.html").display()));
        for text in
            ["&lt;img&gt; on later.csv", "id=\"timeline\"", "id=\"heat\"", "id=\"sensor-3\""]
        {
            assert!(page.contains(text), "no {text} in {page}");
        }
        assert!(!page.contains("ROC curve"), "there are no attacks");
    }
}
