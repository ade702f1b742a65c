//! One worker's session: it checks all that the worker sends and turns it into scheduler events.

use std::sync::Arc;
use std::time::Duration;

use dbso_common::job::Product;
use dbso_common::settings::ClusterSettings;
use dbso_proto::wire::{Empty, FromWorker, Hello, Progress, ToWorker, from_worker, to_worker};
use dbso_proto::{HEARTBEAT, Incoming, Senseless, one_line};
use dbso_sdae::Model;
use dbso_training::{Member, Predictions};
use tokio::sync::{mpsc, watch};
use tokio::time::{MissedTickBehavior, interval, timeout};
use tonic::{Code, Status, Streaming};
use tracing::{info, warn};

use super::Offer;
use crate::scheduler::{AttemptId, Departure, Event, Report, WorkerId};

const NAME_LIMIT: usize = 64;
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
        let slots = hello.slots as usize;
        let instruction_set = one_line(&hello.instruction_set, 16);
        info!(worker = name, slots, instruction_set, "worker joined");
        self.order(to_worker::Kind::Welcome(self.offer.welcome.clone()));
        let _ = self.inputs.send(Input::Opened(self.id, self.orders.clone())).await;
        self.pass_on(Event::Joined { name: name.into(), slots }).await;
        let departure = self.converse().await;
        self.pass_on(Event::Left(departure)).await;
    }

    async fn converse(&mut self) -> Departure {
        let mut incoming = Incoming::default();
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
                Ok(Some(message)) => interpret(message, &mut incoming),
                Err(status) if status.code() == Code::OutOfRange => {
                    Err(Senseless("its message is too large".into()))
                }
                Ok(None) | Err(_) => return Departure::Disconnected,
            };
            match event {
                Ok(Event::Left(departure)) => return departure,
                // While the driver waits for its disk, this side's heartbeats must still go out.
                Ok(event @ (Event::Heartbeat | Event::Progressed(..))) => {
                    drop(self.inputs.try_send(Input::Event(self.id, event)))
                }
                Ok(event) => self.pass_on(event).await,
                Err(Senseless(reason)) => return Departure::Misbehaved(reason),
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

/// The event that `message` stands for, or what is wrong with it.
fn interpret(message: FromWorker, incoming: &mut Incoming) -> Result<Event, Senseless> {
    Ok(match message.kind.ok_or_else(Senseless::message)? {
        from_worker::Kind::Heartbeat(_) => Event::Heartbeat,
        from_worker::Kind::Ready(_) => Event::Ready,
        from_worker::Kind::Goodbye(_) => Event::Left(Departure::Goodbye),
        from_worker::Kind::Part(part) => incoming.accept(part).map(|()| Event::Heartbeat)?,
        from_worker::Kind::Progress(Progress { attempt, share }) => {
            Event::Progressed(AttemptId(attempt), share)
        }
        from_worker::Kind::Report(report) => {
            let attempt = AttemptId(report.attempt);
            let report = Report::read(report, incoming)?;
            if let Report::Made(product) = &report {
                check_payload(product)?;
            }
            Event::Reported(attempt, report)
        }
        from_worker::Kind::Hello(_) => return Err(Senseless::message()),
    })
}

fn check_payload(product: &Product) -> Result<(), Senseless> {
    let damaged = match product {
        Product::Model(bytes) if Model::from_bytes(bytes).is_err() => "model is",
        Product::Member(bytes) if Member::from_bytes(bytes).is_err() => "member is",
        Product::Validated { predictions, .. }
            if Predictions::from_bytes(predictions).is_none() =>
        {
            "predictions are"
        }
        _ => return Ok(()),
    };
    Err(Senseless(format!("its {damaged} damaged")))
}
