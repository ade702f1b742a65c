//! Simulated network flows, for trying the tool without outside data.
//!
//! They are the same on every platform and for every `--seed`. Some attacks resemble normal
//! traffic, and one type occurs only in the test flows.

use std::f64::consts::TAU;
use std::fmt::Write;
use std::io::Cursor;

use dbso_common::random::{self, Stream};
use dbso_data::table::Input;
use rand::RngExt;

const HEADER: &str = "time,src_ip,src_port,dst_port,proto,service,state,duration,sent_bytes,\
    received_bytes,sent_packets,received_packets,recent_flows,recent_ports,error_rate,\
    failed_logins,ttl,label\n";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Train,
    Test,
}

/// One kind of traffic. Its quantities are medians, around which flows scatter log-normally.
struct Traffic {
    label: &'static str,
    /// How often it occurs in the training and the test flows.
    weight: [u32; 2],
    /// Port, protocol and service; port 0 stands for any.
    targets: &'static [(u16, &'static str, &'static str)],
    /// The share of flows that get no answer.
    unanswered: f64,
    seconds: f64,
    /// Sent and received.
    bytes: [f64; 2],
    /// The flows and the different ports that the same host opened just before.
    recent: [f64; 2],
    failed_logins: f64,
}

const WEB: (u16, &str, &str) = (80, "tcp", "http");
const TLS: (u16, &str, &str) = (443, "tcp", "tls");
const DNS: (u16, &str, &str) = (53, "udp", "dns");
const SSH: (u16, &str, &str) = (22, "tcp", "ssh");
const MAIL: (u16, &str, &str) = (25, "tcp", "smtp");
const MODBUS: (u16, &str, &str) = (502, "tcp", "modbus");
const ANY: (u16, &str, &str) = (0, "tcp", "-");

#[rustfmt::skip]
const TRAFFIC: [Traffic; 11] = [
    Traffic { label: "normal", weight: [32, 30], targets: &[WEB, TLS, TLS], unanswered: 0.04, seconds: 1.5, bytes: [900.0, 14e3], recent: [8.0, 2.0], failed_logins: 0.1 },
    Traffic { label: "normal", weight: [14, 13], targets: &[DNS], unanswered: 0.03, seconds: 0.03, bytes: [60.0, 140.0], recent: [10.0, 2.0], failed_logins: 0.0 },
    Traffic { label: "normal", weight: [7, 6], targets: &[SSH, MAIL], unanswered: 0.05, seconds: 12.0, bytes: [4e3, 3e3], recent: [4.0, 1.5], failed_logins: 0.4 },
    Traffic { label: "normal", weight: [8, 8], targets: &[MODBUS], unanswered: 0.02, seconds: 0.1, bytes: [70.0, 90.0], recent: [20.0, 1.0], failed_logins: 0.0 },
    Traffic { label: "normal", weight: [3, 3], targets: &[TLS, SSH, ANY], unanswered: 0.15, seconds: 25.0, bytes: [6e4, 3e3], recent: [4.0, 3.0], failed_logins: 0.1 },
    Traffic { label: "flood", weight: [13, 11], targets: &[WEB, TLS, DNS, MODBUS], unanswered: 0.7, seconds: 0.05, bytes: [120.0, 80.0], recent: [110.0, 1.2], failed_logins: 0.0 },
    Traffic { label: "scan", weight: [11, 9], targets: &[ANY, ANY, ANY, WEB, SSH, MODBUS], unanswered: 0.75, seconds: 0.02, bytes: [50.0, 45.0], recent: [40.0, 22.0], failed_logins: 0.0 },
    Traffic { label: "password guessing", weight: [7, 6], targets: &[SSH, SSH, MAIL, WEB], unanswered: 0.08, seconds: 4.0, bytes: [1500.0, 2e3], recent: [22.0, 1.2], failed_logins: 3.0 },
    Traffic { label: "exfiltration", weight: [5, 5], targets: &[TLS, TLS, SSH], unanswered: 0.02, seconds: 70.0, bytes: [7e5, 4e3], recent: [2.5, 1.2], failed_logins: 0.0 },
    Traffic { label: "dns tunnel", weight: [0, 6], targets: &[DNS], unanswered: 0.02, seconds: 20.0, bytes: [2e4, 3e4], recent: [35.0, 1.0], failed_logins: 0.0 },
    Traffic { label: "normal", weight: [0, 3], targets: &[WEB, TLS], unanswered: 0.04, seconds: 4.0, bytes: [1500.0, 4e4], recent: [12.0, 2.0], failed_logins: 0.1 },
];

impl Part {
    pub fn file_name(self) -> &'static str {
        match self {
            Self::Train => "demo-train.csv",
            Self::Test => "demo-test.csv",
        }
    }

    /// The flows as CSV with a header.
    pub fn csv(self) -> String {
        let (index, rows) = match self {
            Self::Train => (0, 6000),
            Self::Test => (1, 3000),
        };
        let mut random = random::stream(0, "demo", &[index as u64]);
        let weighted = |traffic| std::iter::repeat_n(traffic, Traffic::weight(traffic, index));
        let urn: Vec<&Traffic> = TRAFFIC.iter().flat_map(weighted).collect();
        let mut text = HEADER.to_owned();
        for row in 0..rows {
            let hour = 8 + row / 1200;
            let minute = row / 20 % 60;
            let second = row * 3 % 60;
            let flow = pick(&mut random, &urn).flow(&mut random);
            let day = index + 1;
            writeln!(text, "2024-05-0{day}T{hour:02}:{minute:02}:{second:02}Z,{flow}")
                .expect("a string takes any text");
        }
        text
    }

    pub fn input(self) -> Input {
        Input::stream("simulated flows", Cursor::new(self.csv()))
    }
}

impl Traffic {
    fn weight(&self, part: usize) -> usize {
        self.weight[part] as usize
    }

    /// The cells of one flow, after its time.
    fn flow(&self, random: &mut Stream) -> String {
        let (mut port, proto, mut service) = pick(random, self.targets);
        if port == 0 {
            port = random.random_range(1024..10_000);
        }
        let answered = random.random::<f64>() >= self.unanswered;
        let size = scattered(random, 1.0, 0.7);
        let [mut sent, mut received] =
            self.bytes.map(|median| scattered(random, median * size, 0.6));
        let mut duration = format!("{:.3}", scattered(random, self.seconds * size, 0.8));
        let mut state = pick(random, &["closed", "closed", "closed", "closed", "reset", "open"]);
        if !answered {
            (sent, received, service) = (scattered(random, 60.0, 0.3), 0.0, "-");
            duration.clear();
            state = pick(random, &["no reply", "no reply", "rejected"]);
        }
        let [sent_packets, received_packets] =
            [sent, received].map(|bytes| (bytes / scattered(random, 500.0, 0.4)).ceil());
        let [flows, ports] = self.recent.map(|median| scattered(random, median, 0.75).ceil());
        let ports = ports.min(flows);
        let error_rate = (scattered(random, self.unanswered + 0.05, 0.7) - 0.05).clamp(0.0, 1.0);
        let failed_logins =
            (scattered(random, self.failed_logins, 0.8) * f64::from(answered)).floor();
        let ttl = pick(random, &[64, 64, 128]) - random.random_range(0..12_u8);
        let host = random.random_range(2..250_u8);
        let source_port = random.random_range(32_768..61_000_u16);
        format!(
            "192.0.2.{host},{source_port},{port},{proto},{service},{state},{duration},{sent:.0},\
             {received:.0},{sent_packets},{received_packets},{flows},{ports},{error_rate:.2},\
             {failed_logins},{ttl},{}",
            self.label
        )
    }
}

fn pick<T: Copy>(random: &mut Stream, choices: &[T]) -> T {
    choices[random.random_range(0..choices.len() as u32) as usize]
}

/// A log-normal draw, by the Box-Muller transform.
fn scattered(random: &mut Stream, median: f64, spread: f64) -> f64 {
    let radius = libm::sqrt(-2.0 * libm::log(1.0 - random.random::<f64>()));
    median * libm::exp(spread * radius * libm::cos(TAU * random.random::<f64>()))
}
