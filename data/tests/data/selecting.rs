//! `--where`, `--rename`, and streams that mix kinds of record.

use dbso_data::inspect;

use crate::support::*;

fn with_sites(sites: &'static [&'static str]) -> String {
    flows_with("site", |row| sites[row / 5 % sites.len()].to_owned())
}

#[test]
fn only_rows_that_meet_every_condition_count() {
    let text = flows_with("site,port,host", |row| {
        format!("{},{},10.0.{}.1", ["East", "west"][row % 2], row % 4 * 100, row % 5)
    });
    for (conditions, rows) in [
        ("'site=east'", 200),
        ("'site=east', 'SITE=w*'", 400),
        ("'site=east', 'port=200.0'", 100),
        ("'port=100..200'", 200),
        ("'host=10.0.2.0/23'", 160),
    ] {
        let found = inspected(&text, &format!("data.where = [{conditions}]"));
        assert_eq!((found.rows, found.skipped), (rows, ROWS - rows), "{conditions}");
    }
    for (option, part) in [
        ("where = ['nope=1']", "`nope`"),
        ("where = ['site=north']", "`north`"),
        ("where = ['site']", "COLUMN=VALUE"),
        ("where = ['port=9..1']", "`9..1`"),
        ("rename = ['nope=new']", "`nope`"),
    ] {
        assert_names(inspect(&settings(&[file(&text).path()], &format!("data.{option}"))), &[part]);
    }
}

#[test]
fn a_model_remembers_its_conditions_but_for_those_on_the_label() {
    let options = "recipe = 'paper'\ndata.where = ['site=a']";
    let encoder = try_train(with_sites(&["a", "b"]), options).unwrap().encoder;
    assert_eq!(read(with_sites(&["a", "b", "c", "d"]), &encoder).1.len(), ROWS / 4);
    assert_eq!(read(flows(), &encoder).1.len(), ROWS);

    let encoder = try_train(flows(), "data.where = ['label=normal']").unwrap().encoder;
    assert_eq!(read(flows(), &encoder).1.len(), ROWS);
}

#[test]
fn a_model_reads_a_renamed_column_under_both_names() {
    let old = flows().replacen("bytes", "octets", 1);
    let data = try_train(&old, "data.rename = ['octets=bytes']").unwrap();
    assert!(essence(&data) == essence(&train(flows())));
    assert_eq!(read(&old, &data.encoder), read(flows(), &data.encoder));
}

#[test]
fn a_mixed_stream_gives_its_flows_even_if_they_come_late() {
    let dns =
        |row| format!(r#"{{"flow_id":{row},"event_type":"dns","dns":{{"ttl":{}}}}}"#, row % 7);
    let flow = |row| {
        let packets = noise(row, 1) % 900;
        format!(r#"{{"flow_id":{row},"event_type":"flow","flow":{{"pkts_toserver":{packets}}}}}"#)
    };
    let mixed = |row| if row < 2000 || row % 2 == 0 { dns(row) } else { flow(row) };
    let text: String = (0..3000).map(|row| mixed(row) + "\n").collect();
    let found = inspected(&text, "");
    assert_eq!((found.rows, found.skipped), (500, 2500));
    assert_eq!(found.features, ["flow.pkts_toserver"]);
    assert_eq!(inspected(&text, "data.where = ['event_type=dns']").features, ["dns.ttl"]);
    let only_dns: String = (0..50).map(|row| dns(row) + "\n").collect();
    assert_eq!(inspected(only_dns, "").rows, 50);
    let own = flows_with("event_type", |row| ["login", "flow"][row % 2].to_owned());
    assert_eq!(inspected(own, "").rows, ROWS);
}

#[test]
fn a_model_of_connections_skips_zeeks_other_logs() {
    let line = |row| format!("{},{}", ["S0", "SF"][row % 2], noise(row, 1) % 900);
    let text = table("conn_state,orig_ip_bytes", ROWS, line);
    let encoder = try_train(text, "data.assume_normal = true").unwrap().encoder;
    let stream = r#"{"_path":"conn","conn_state":"SF","orig_ip_bytes":5}
{"_path":"dns","query":"example.org"}
{"conn_state":"S0","orig_ip_bytes":7}
"#;
    assert_eq!(read(stream, &encoder).1.len(), 2);
}
