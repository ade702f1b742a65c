//! A worker that a test speaks for, to do what a real one does only when it is broken.

use std::sync::LazyLock;

use dbso_common::job::{Job, Product};
use dbso_proto::wire::report::Ending;
use dbso_proto::wire::{Empty, FromWorker, Hello, from_worker, to_worker};
use dbso_proto::{Incoming, Link, LinkError, Order, Ticket};
use dbso_training::{ARITHMETIC_VERSION, arithmetic_fingerprint};
use tokio::runtime::Runtime;

use crate::support::{DEADLINE, Folder};

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

pub fn run<T>(work: impl Future<Output = T>) -> T {
    RUNTIME
        .block_on(async { tokio::time::timeout(DEADLINE, work).await })
        .expect("an answer in time")
}

pub fn hello(name: &str, slots: usize) -> Hello {
    Hello::new(name, slots, (ARITHMETIC_VERSION, &arithmetic_fingerprint()), "none")
}

pub fn ticket(site: &Folder) -> Ticket {
    Ticket::read(&site.path("run/join.toml")).unwrap()
}

/// It sends heartbeats until it is dropped.
pub struct StandIn(Link);

impl StandIn {
    pub fn join(site: &Folder, name: &str, slots: usize) -> Self {
        let stand_in = Self(run(Link::open(&ticket(site), hello(name, slots))).unwrap().0);
        stand_in.send(from_worker::Kind::Ready(Empty {}).into());
        stand_in
    }

    pub fn send(&self, message: FromWorker) {
        run(self.0.send(message));
    }

    /// Answers `order`, after a pilot that passed if it wants one.
    pub fn report(&self, order: &Order, product: impl Into<Product>) {
        let mut product = product.into();
        if let (Job::Trial { cutoff }, Product::Outcome { pilot, .. }) = (&order.job, &mut product)
        {
            *pilot = *cutoff;
        }
        FromWorker::delivery(order.attempt, &product).into_iter().for_each(|part| self.send(part));
    }

    pub fn panic(&self, order: &Order, message: &str) {
        self.send(FromWorker::report(order.attempt, Ending::Panicked(message.into())));
    }

    pub fn receive(&mut self) -> Result<to_worker::Kind, LinkError> {
        run(self.0.receive())
    }

    /// The next attempt, or None once the session ends.
    pub fn order(&mut self) -> Option<Order> {
        loop {
            match self.receive().ok()? {
                to_worker::Kind::Start(start) => {
                    return Order::read(start, &mut Incoming::default()).ok();
                }
                to_worker::Kind::Finished(_) => return None,
                _ => {}
            }
        }
    }
}
