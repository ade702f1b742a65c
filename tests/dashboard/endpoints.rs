//! The token, the metrics and the health check.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};

use crate::support::{Folder, eventually};

/// The live page's address and token.
fn link(site: &Folder) -> (String, String) {
    let link = site.read("run/dashboard.url");
    let (address, token) =
        link.trim().strip_prefix("http://").unwrap().split_once("/?token=").unwrap();
    (address.into(), token.into())
}

/// The status and body of the answer to `request`, which is a method and a path.
fn ask(address: &str, request: &str, bearer: &str) -> (u16, String) {
    let (mut stream, mut answer) = (TcpStream::connect(address).unwrap(), String::new());
    let head = format!(
        "{request} HTTP/1.1\r\nHost: x\r\nConnection: close\r\nAuthorization: Bearer {bearer}\r\n\r\n"
    );
    stream.write_all(head.as_bytes()).unwrap();
    stream.read_to_string(&mut answer).unwrap();
    (answer[9..12].parse().unwrap(), answer.split_once("\r\n\r\n").unwrap().1.into())
}

#[test]
fn everything_but_the_health_check_needs_the_token_and_is_read_only() {
    let site = Folder::for_search();
    let mut coordinator = site.coordinator("--demo");
    let (address, token) = link(&site);
    assert!(address.starts_with("127.0.0.1:"));
    let secret = dbso_proto::Ticket::read(&site.path("run/join.toml")).unwrap().secret;
    for (path, content) in
        [("/", "<canvas"), ("/data", "\"trials_total\":18"), ("/metrics", "dbso_workers 0")]
    {
        for wrong in ["", &token[1..], secret.reveal()] {
            assert_eq!(ask(&address, &format!("GET {path}?token={wrong}"), wrong).0, 401);
        }
        assert!(ask(&address, &format!("GET {path}?token={token}"), "").1.contains(content));
        assert!(ask(&address, &format!("GET {path}"), &token).1.contains(content));
        assert_eq!(ask(&address, &format!("POST {path}"), &token).0, 405);
    }
    assert_eq!(ask(&address, "GET /healthz", ""), (200, "ok\n".into()));
    coordinator.kill();
    let _restarted = site.coordinator("--demo");
    assert_eq!(link(&site), (address, token));
}

#[test]
#[ignore = "needs promtool"]
fn the_metrics_pass_promtool() {
    let site = Folder::for_search();
    let search = site.search("--demo --slots 1 --generations 1000");
    search.logs("generation ended");
    let (address, token) = link(&site);
    let scrape =
        || Some(ask(&address, "GET /metrics", &token).1).filter(|text| text.contains("remaining"));
    let metrics = eventually(|| "every metric".into(), scrape);
    assert!(metrics.contains("\ndbso_workers 1\n") && metrics.contains("\ndbso_best_fitness 0."));
    let promtool =
        Command::new("promtool").args(["check", "metrics"]).stdin(Stdio::piped()).spawn();
    let mut promtool = promtool.expect("promtool is installed");
    promtool.stdin.take().unwrap().write_all(metrics.as_bytes()).unwrap();
    assert!(promtool.wait().unwrap().success(), "{metrics}");
}
