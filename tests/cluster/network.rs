//! Slow, breaking and partitioned networks.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, sleep};
use std::time::Duration;

use dbso_proto::Ticket;

use super::stand_in::ticket;
use crate::cluster::site::BASELINE;
use crate::support::Folder;

/// 10 MB once encoded.
fn wide_table() -> String {
    let columns = || 0..250_u64;
    let header: String = columns().map(|column| format!("c{column},")).collect();
    let row = |row: u64| {
        let cell =
            |column: u64| format!("{},", (row * 31 + column).pow(3) % 10_007 % 89 + row % 2 * 20);
        columns().map(cell).collect::<String>() + ["normal\n", "attack\n"][row as usize % 2]
    };
    format!("{header}label\n{}", (0..10_000).map(row).collect::<String>())
}

/// Copies at 2 MB a second, and breaks the connection after 6 MB.
fn trickle(mut from: &TcpStream, mut to: &TcpStream, total: &AtomicUsize) {
    let (mut buffer, mut passed) = ([0; 1 << 16], 0);
    while let Ok(count @ 1..) = from.read(&mut buffer)
        && passed < 6_000_000
        && to.write_all(&buffer[..count]).is_ok()
    {
        passed += count;
        total.fetch_add(count, Ordering::Relaxed);
        sleep(Duration::from_micros(count as u64 / 2));
    }
    let _ = [from, to].map(|stream| stream.shutdown(Shutdown::Both));
}

#[test]
fn large_data_crosses_a_slow_link_once_and_starves_no_heartbeat() {
    static PASSED: AtomicUsize = AtomicUsize::new(0);
    let site = Folder::for_search();
    site.write("wide.csv", wide_table());
    let options = "--train wide.csv --recipe paper --population 2 --generations 0 --set cluster.worker_timeout=3";
    let coordinator = site.coordinator(options);
    let (direct, proxy) = (ticket(&site), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = proxy.local_addr().unwrap().to_string();
    Ticket { address, ..direct.clone() }.write(&site.path("slow.toml")).unwrap();
    thread::spawn(move || {
        for near in proxy.incoming().take(20).map(Result::unwrap) {
            let far = TcpStream::connect(&direct.address).unwrap();
            thread::spawn(move || {
                thread::scope(|scope| {
                    scope.spawn(|| trickle(&near, &far, &AtomicUsize::new(0)));
                    trickle(&far, &near, &PASSED);
                });
            });
        }
    });
    let worker = site.start("worker --join slow.toml --slots 2").succeeds();
    worker.logged("the download broke off");
    assert!(!coordinator.succeeds().log.contains("worker lost"));
    let passed = PASSED.load(Ordering::Relaxed);
    assert!((10_000_000..14_000_000).contains(&passed), "{passed}");
    site.search(&format!("{options} --out local")).succeeds();
    site.assert_results(&site.results("local"));
}

/// A network namespace of the test's own.
struct Host(String);

impl Host {
    fn new(role: &str) -> Self {
        let host = Self(format!("dbso-{role}-{}", std::process::id()));
        shell(&format!("ip netns add {}", host.0));
        host.run("ip link set lo up");
        host
    }

    fn wrapper(&self) -> String {
        format!("ip netns exec {}", self.0)
    }

    fn run(&self, command: &str) {
        shell(&format!("{} {command}", self.wrapper()));
    }

    /// Drops this share of the packets that arrive over the cable, without a word to the sender.
    fn lose(&self, percent: u8) {
        let chosen = if percent < 100 {
            format!("numgen random mod 100 < {percent}")
        } else {
            String::new()
        };
        self.run(&format!(
            "nft 'flush ruleset; add table inet faults; \
             add chain inet faults arriving {{ type filter hook input priority 0; }}; \
             add rule inet faults arriving iifname cable {chosen} drop'"
        ));
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        let _ = Command::new("ip").args(["netns", "delete", &self.0]).status();
    }
}

fn shell(command: &str) {
    assert!(Command::new("sh").args(["-c", command]).status().unwrap().success(), "{command}");
}

#[test]
#[ignore = "needs root, iproute2 and nftables"]
fn a_partition_and_packet_loss_change_no_result() {
    let site = Folder::for_search();
    let hosts @ [head, node] = &[Host::new("head"), Host::new("node")];
    head.run(&format!("ip link add cable type veth peer name cable netns {}", node.0));
    for (host, number) in hosts.iter().zip(1..) {
        host.run(&format!("ip address add 10.77.0.{number}/24 dev cable"));
        host.run("ip link set cable up");
        host.lose(10);
    }
    let start = |host: &Host, arguments| site.spawn(&mut site.wrapped(&host.wrapper(), arguments));
    let coordinator = start(
        head,
        "coordinator --demo --config quick.toml --listen 0.0.0.0:7400 --advertise 10.77.0.1 \
         --set cluster.worker_timeout=4",
    );
    let worker = start(node, "worker --join run/join.toml --slots 2");
    coordinator.logs("trial finished");
    let count = |log: String, text| log.matches(text).count();
    let before = (
        count(coordinator.log(), "stopped answering"),
        count(worker.log(), "lost the coordinator"),
    );
    hosts.iter().for_each(|host| host.lose(100));
    coordinator.logs_times("stopped answering", before.0 + 1);
    worker.logs_times("lost the coordinator", before.1 + 1);
    hosts.iter().for_each(|host| host.lose(10));
    coordinator.succeeds().logged("lost its worker and will run again");
    worker.succeeds();
    site.assert_results(&BASELINE);
}
