//! A search from its start to its summary: a coordinator, and perhaps a worker in its process.

use std::future::pending;
use std::pin::pin;
use std::time::Duration;

use anyhow::Context;
use dbso_common::Settings;
use dbso_coordinator::{Coordinator, Error, ReadTest, Reservation, Status, Summary};
use dbso_data::{DataError, Prepared};
use dbso_worker::{Invitation, Worker};
use tokio::task::spawn_blocking;
use tracing::instrument::WithSubscriber;
use tracing::subscriber::NoSubscriber;

pub struct Search {
    pub settings: Settings,
    /// Whether files that the run did not write may be replaced.
    pub force: bool,
    pub local_worker: bool,
}

impl Search {
    /// Runs until the search ends or `stop` resolves. `progress` is called about once a second.
    pub async fn run(
        self,
        prepare: impl FnOnce(&Settings) -> Result<Prepared, DataError> + Send + 'static,
        read_test: ReadTest,
        stop: impl Future<Output = ()>,
        progress: impl Fn(&Status) + Send + 'static,
    ) -> anyhow::Result<Summary> {
        let Self { settings, force, local_worker } = self;
        dbso_sdae::instruction_set()?;
        let slots = settings.cluster.slots;
        let mut stop = pin!(stop);
        let reservation = Reservation::new(&settings, force)?;
        let reading = spawn_blocking(move || prepare(&settings));
        let prepared = tokio::select! {
            read = reading => read??,
            () = &mut stop => return Err(Error::Interrupted.into()),
        };
        let coordinator = Coordinator::open(reservation, prepared, read_test).await?;
        let (ticket, sha256, data) = coordinator.for_local_worker();
        let worker = async {
            if local_worker {
                let name = Some("local".into());
                let worker = Worker::new(Invitation::Known(ticket), name, slots, Duration::MAX)?;
                // The coordinator's log already tells all that this worker does.
                let work = worker.holding(sha256, data).run(pending());
                work.with_subscriber(NoSubscriber::new()).await?;
            }
            pending::<Result<_, dbso_worker::Error>>().await
        };
        tokio::select! {
            summary = coordinator.run(stop, progress) => Ok(summary?),
            failure = worker => failure.context("the local worker failed"),
        }
    }
}
