//! Stand-in workers for `benches/cluster/scale.py`: `stand_ins JOIN_FILE WORKERS SLOTS SECONDS`.
//!
//! Each has its own connection, fetches the data, and answers every trial with made-up scores after
//! `SECONDS`, so the search must have no pilots. They end with the coordinator's session.

use std::time::Duration;

use dbso_common::{Outcome, Scores};
use dbso_proto::wire::{Empty, FetchRequest, FromWorker, Hello, from_worker, to_worker};
use dbso_proto::{Link, LinkError, Ticket, dial};
use dbso_training::{ARITHMETIC_VERSION, arithmetic_fingerprint};
use tokio::task::JoinSet;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [join, workers, slots, seconds] = &arguments[..] else {
        return Err("usage: stand_ins JOIN_FILE WORKERS SLOTS SECONDS".into());
    };
    rlimit::increase_nofile_limit(u64::MAX)?;
    let (ticket, fingerprint) = (Ticket::read(join.as_ref())?, arithmetic_fingerprint());
    let mut all = JoinSet::new();
    for number in 0..workers.parse()? {
        let arithmetic = (ARITHMETIC_VERSION, &*fingerprint);
        let hello = Hello::new(&format!("stand-in-{number}"), slots.parse()?, arithmetic, "none");
        all.spawn(stand_in(ticket.clone(), hello, Duration::from_secs_f64(seconds.parse()?)));
    }
    all.join_all().await;
    Ok(())
}

async fn stand_in(ticket: Ticket, hello: Hello, delay: Duration) -> Result<(), LinkError> {
    let (mut link, welcome) = Link::open(&ticket, hello).await?;
    let request = FetchRequest { data_sha256: welcome.data_sha256, offset: 0 };
    let mut chunks = dial(&ticket).await?.fetch(request).await?.into_inner();
    while chunks.message().await?.is_some() {}
    drop(chunks);
    link.send(from_worker::Kind::Ready(Empty {})).await;
    loop {
        let to_worker::Kind::Start(order) = link.receive().await? else { continue };
        let scores = Scores::new(order.masking, f64::from(order.nodes) / 128.0, 0.5);
        let report =
            FromWorker::delivery(order.attempt, &Outcome::Finished(scores).into()).remove(0);
        let outbox = link.outbox.clone();
        tokio::spawn(async move {
            if !delay.is_zero() {
                tokio::time::sleep(delay).await;
            }
            outbox.send(report).await.is_ok()
        });
    }
}
