//! The exports of well-known tools and test beds need no options.

use dbso_data::Inspection;

use crate::support::*;

/// A table whose `columns` are written `name=value|value`, or `name` for varied numbers.
fn export(columns: &str) -> String {
    let columns: Vec<_> =
        columns.split(';').map(|c| c.split_once('=').unwrap_or((c, ""))).collect();
    let names: Vec<_> = columns.iter().map(|(name, _)| format!("\"{name}\"")).collect();
    table(&names.join(","), ROWS, |row| {
        let cell = |(column, (_, values)): (u64, &(&str, &str))| match *values {
            "" => (noise(row, column) % 12).to_string(),
            values => values.split('|').cycle().nth(row % 4).unwrap().to_owned(),
        };
        (0..).zip(&columns).map(cell).collect::<Vec<_>>().join(",")
    })
}

fn of_type<'a>(found: &'a Inspection, kind: &str) -> Vec<&'a str> {
    let columns = found.columns.iter().filter(|column| column.r#type == Some(kind));
    columns.map(|column| column.name.as_str()).collect()
}

#[test]
fn codes_are_categories_and_what_tells_the_row_is_left_out() {
    for (columns, numbers, categories) in [
        ("ts;td;sa;da;sp;dp;pr;stos;ibyt;exid", "td ibyt", "dp pr stos"),
        ("firstSeen;proto;srcAddr;srcPort;dstAddr;dstPort;bytes", "bytes", "proto dstPort"),
        ("cnt;export_sysid;first;in_packets;proto;src_port;src_as", "in_packets", "proto src_as"),
        (
            "L4_SRC_PORT;L4_DST_PORT;PROTOCOL;L7_PROTO;IN_BYTES;TCP_FLAGS;DNS_QUERY_ID",
            "IN_BYTES",
            "L4_DST_PORT PROTOCOL L7_PROTO TCP_FLAGS",
        ),
        (
            "StartTime;Dur;SrcAddr;Sport;Dport;sTos;TotPkts;TotBytes",
            "Dur TotPkts TotBytes",
            "Dport sTos",
        ),
        ("Date first seen;Src IP Addr;Src Pt;Dst Pt;Bytes;Tos;attackID", "Bytes", "Dst Pt Tos"),
        ("ts;conn_state=S0|SF;src_ip_bytes;dns_qclass", "src_ip_bytes", "conn_state dns_qclass"),
        ("pkSeqID;stime;proto=tcp;seq;state_number;rate;subcategory", "rate", "proto state_number"),
        ("P1_FT01;P2_SIT01;P3_LIT01;attack_P1", "P1_FT01 P2_SIT01 P3_LIT01", ""),
        (
            "Accelerometer1RMS;Thermocouple;Volume Flow RateRMS;changepoint",
            "Accelerometer1RMS Thermocouple Volume Flow RateRMS",
            "",
        ),
        (
            "flow_id;event_type=flow;flow.pkts_toserver;flow.alerted;tcp.tcp_flags=02|16;host=a",
            "flow.pkts_toserver",
            "tcp.tcp_flags",
        ),
    ] {
        let found = inspected(export(columns), "");
        let types = ["number", "category"].map(|kind| of_type(&found, kind).join(" "));
        assert_eq!(types, [numbers, categories], "{columns}");
    }
}

#[test]
fn a_layout_knows_its_own_labels() {
    for (columns, expected) in [
        ("1_AIT_001_PV;1_LT_001_PV;Attack LABLE (1:No Attack, -1:Attack)=1|1|1|-1", (300, 100, 0)),
        ("FIT101;LIT101;MV101;Normal/Attack=Normal|Normal|Attack|A ttack", (200, 200, 0)),
        ("Date first seen;Src Pt;Dst Pt;class=normal|attacker|victim|suspicious", (100, 200, 100)),
        (
            "Dur;TotPkts;TotBytes;Label=flow=Background|flow=Malware-TCP|flow=Odd|flow=Odd",
            (0, 300, 100),
        ),
        ("pkSeqID;proto;seq;attack=0|1;category=Normal|Theft", (200, 200, 0)),
    ] {
        let found = inspected(export(columns), "");
        assert_eq!((found.normal, found.attacks, found.unlabelled), expected, "{columns}");
    }
}

#[test]
fn one_model_reads_every_version_of_cicflowmeter() {
    let version = |names: &str| {
        export(&format!("Flow Duration;Flow IAT Mean;Fwd IAT Mean;{names};Label=BENIGN|DoS"))
    };
    let older = version("Total Fwd Packets;CWE Flag Count;Destination Port");
    let encoder = train(version("Total Fwd Packet;CWR Flag Count;Dst Port")).encoder;
    assert_eq!(
        read(version("Tot Fwd Pkts;CWE Flag Count;Dst Port"), &encoder),
        read(&older, &encoder)
    );
    let encoder = train(version("Total Fwd Packet;Fwd RST Flags")).encoder;
    assert!(try_read(&older, &encoder).unwrap().cells.values().iter().any(|cell| cell.is_nan()));
}

#[test]
fn a_row_of_column_numbers_may_stand_above_the_header() {
    assert!(essence(&train(format!("0,1,2,3\n{}", flows()))) == essence(&train(flows())));
}
