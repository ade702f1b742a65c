//! One worker's session: it checks all that the worker sends and turns it into scheduler events.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use dbso_common::settings::ClusterSettings;
use dbso_common::{Outcome, Scores};
use dbso_proto::wire::report::Ending;
use dbso_proto::wire::{self, Empty, FromWorker, Hello, ToWorker, from_worker, to_worker};
use dbso_proto::{HEARTBEAT, Progress, one_line};
use dbso_sdae::Model;
use tokio::sync::{mpsc, watch};
use tokio::time::{MissedTickBehavior, interval, timeout};
use tonic::{Code, Status, Streaming};
use tracing::{info, warn};

use super::Offer;
use crate::scheduler::{AttemptId, Departure, Event, Product, Report, WorkerId};

const NAME_LIMIT: usize = 64;
const REASON_LIMIT: usize = 500;
/// The most bytes of unfinished models that one session may make the coordinator hold.
const UPLOAD_LIMIT: usize = 256 << 20;
const GREETING: Duration = Duration::from_secs(10);

/// The way to a worker. An error ends its session.
pub type Orders = mpsc::UnboundedSender<Result<ToWorker, Status>>;

/// What wakes the driver.
pub enum Input {
    Opened(WorkerId, Orders),
    Event(WorkerId, Event),
    Tick,
    Stop,
}

pub struct Session {
    pub id: WorkerId,
    pub offer: Arc<Offer>,
    pub inputs: mpsc::Sender<Input>,
    pub finished: watch::Receiver<bool>,
    pub orders: Orders,
    pub inbox: Streaming<FromWorker>,
}

impl Session {
    pub async fn run(mut self) {
        let first = timeout(GREETING, self.inbox.message()).await;
        let Ok(Ok(Some(FromWorker { kind: Some(from_worker::Kind::Hello(hello)) }))) = first else {
            return;
        };
        let name = one_line(&hello.name, NAME_LIMIT);
        if let Err(reason) = check_greeting(&hello, &self.offer.expected) {
            warn!(worker = name, "worker turned away: {reason}");
            return drop(self.orders.send(Err(Status::failed_precondition(reason))));
        }
        let (slots, instruction_set) = (hello.slots as usize, one_line(&hello.instruction_set, 16));
        info!(worker = name, slots, instruction_set, "worker joined");
        self.order(to_worker::Kind::Welcome(self.offer.welcome.clone()));
        let _ = self.inputs.send(Input::Opened(self.id, self.orders.clone())).await;
        self.pass_on(Event::Joined { name: name.into(), slots }).await;
        let departure = self.converse().await;
        self.pass_on(Event::Left(departure)).await;
    }

    async fn converse(&mut self) -> Departure {
        let mut uploads = Uploads::default();
        let mut pulse = interval(HEARTBEAT);
        pulse.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut told_the_end = false;
        loop {
            let message = tokio::select! {
                message = self.inbox.message() => message,
                _ = pulse.tick() => {
                    self.order(to_worker::Kind::Heartbeat(Empty {}));
                    continue;
                }
                true = async { self.finished.wait_for(|&over| over).await.is_ok() }, if !told_the_end => {
                    told_the_end = true;
                    self.order(to_worker::Kind::Finished(Empty {}));
                    continue;
                }
                () = self.orders.closed() => return Departure::Disconnected,
            };
            let event = match message {
                Ok(Some(message)) => uploads.interpret(message),
                Err(status) if status.code() == Code::OutOfRange => {
                    Err("its message is too large".into())
                }
                Ok(None) | Err(_) => return Departure::Disconnected,
            };
            match event {
                Ok(Event::Left(departure)) => return departure,
                // While the driver waits for its disk, this side's heartbeats must still go out.
                Ok(Event::Heartbeat) => {
                    drop(self.inputs.try_send(Input::Event(self.id, Event::Heartbeat)))
                }
                Ok(event) => self.pass_on(event).await,
                Err(reason) => return Departure::Misbehaved(reason),
            }
        }
    }

    fn order(&self, kind: to_worker::Kind) {
        let _ = self.orders.send(Ok(kind.into()));
    }

    /// Once the driver has ended there is nobody left to tell.
    async fn pass_on(&mut self, event: Event) {
        let _ = self.inputs.send(Input::Event(self.id, event)).await;
    }
}

fn check_greeting(hello: &Hello, expected: &Hello) -> Result<(), String> {
    let differs = |what: &str, theirs: &str, ours: &str| {
        Err(format!(
            "its {what} ({}, from dbso {}) differs from the coordinator's ({ours}, from dbso {}). \
             Run the same release on both sides",
            one_line(theirs, 100),
            one_line(&hello.release, 32),
            expected.release,
        ))
    };
    if hello.protocol != expected.protocol {
        return differs(
            "protocol version",
            &hello.protocol.to_string(),
            &expected.protocol.to_string(),
        );
    }
    if hello.arithmetic != expected.arithmetic {
        return differs("arithmetic", &hello.arithmetic, &expected.arithmetic);
    }
    if !(1..=ClusterSettings::MOST_SLOTS).contains(&(hello.slots as usize)) {
        return Err(format!("it cannot have {} slots", hello.slots));
    }
    Ok(())
}

/// The models that are on their way, by attempt.
#[derive(Default)]
struct Uploads(HashMap<u64, (Progress, Vec<u8>)>);

impl Uploads {
    /// The event that `message` stands for, or what is wrong with it.
    fn interpret(&mut self, message: FromWorker) -> Result<Event, String> {
        match message.kind {
            Some(from_worker::Kind::Heartbeat(_)) => Ok(Event::Heartbeat),
            Some(from_worker::Kind::Ready(_)) => Ok(Event::Ready),
            Some(from_worker::Kind::Goodbye(_)) => Ok(Event::Left(Departure::Goodbye)),
            Some(from_worker::Kind::ModelPart(wire::ModelPart { attempt, chunk: Some(chunk) })) => {
                let held: usize = self.0.values().map(|(_, bytes)| bytes.len()).sum();
                if held + chunk.content.len() > UPLOAD_LIMIT
                    || self.0.len() > ClusterSettings::MOST_SLOTS
                {
                    return Err(format!("its model is larger than {} MiB", UPLOAD_LIMIT >> 20));
                }
                let (progress, bytes) = self.0.entry(attempt).or_default();
                progress.accept(&chunk).map_err(|error| format!("in its model, {error}"))?;
                bytes.extend(chunk.content);
                Ok(Event::Heartbeat)
            }
            Some(from_worker::Kind::Report(wire::Report { attempt, ending: Some(ending) })) => {
                Ok(Event::Reported(AttemptId(attempt), self.report(attempt, ending)?))
            }
            _ => Err("it sent a message that makes no sense here".into()),
        }
    }

    fn report(&mut self, attempt: u64, ending: Ending) -> Result<Report, String> {
        let (progress, bytes) = self.0.remove(&attempt).unwrap_or_default();
        let outcome = match ending {
            Ending::Finished(wire::Scores { ac_clean, ac_noise, fitness }) => {
                // The fitness is a weighted mean of the two accuracies.
                let between = ac_clean.min(ac_noise) - 1e-9..=ac_clean.max(ac_noise) + 1e-9;
                let shares = [ac_clean, ac_noise].iter().all(|share| (0.0..=1.0).contains(share));
                if !(shares && between.contains(&fitness)) {
                    return Err(format!(
                        "its scores {ac_clean}, {ac_noise} and {fitness} are impossible"
                    ));
                }
                Outcome::Finished(Scores { ac_clean, ac_noise, fitness })
            }
            Ending::Stopped(_) => Outcome::Stopped,
            Ending::Failed(reason) => Outcome::Failed(one_line(&reason, REASON_LIMIT)),
            Ending::Panicked(message) => {
                return Ok(Report::Panicked(one_line(&message, REASON_LIMIT)));
            }
            Ending::Cancelled(_) => return Ok(Report::Cancelled),
            Ending::ModelSha256(sha256) => {
                if progress.sha256() != sha256 || Model::from_bytes(&bytes).is_err() {
                    return Err("its model is damaged".into());
                }
                return Ok(Report::Made(Product::Model(bytes.into())));
            }
        };
        Ok(Report::Made(Product::Outcome(outcome)))
    }
}
