//! One session with the coordinator. Its attempts end with it.

use std::collections::HashMap;
use std::sync::Arc;

use dbso_common::settings::TrialSettings;
use dbso_proto::wire::{Empty, Welcome, from_worker, to_worker};
use dbso_proto::{Incoming, Link, Order, Senseless, Ticket};

use crate::Error;
use crate::attempt::Attempt;
use crate::cache::Cache;

/// Runs what the coordinator sends until the search ends.
pub async fn work(
    link: &mut Link,
    ticket: &Ticket,
    welcome: &Welcome,
    cache: &mut Cache,
) -> Result<(), Error> {
    let settings = serde_json::from_str::<TrialSettings>(&welcome.settings);
    let settings = Arc::new(settings.map_err(|e| Error::Incompatible("settings", e.to_string()))?);
    let data = tokio::select! {
        data = cache.get(ticket, welcome) => data?,
        // Until this worker is ready, the only news can be that the search has ended.
        end = link.receive() => return Ok(end.map(drop)?),
    };
    link.send(from_worker::Kind::Ready(Empty {})).await;

    let mut attempts = HashMap::<u64, Attempt>::new();
    let mut incoming = Incoming::default();
    let senseless = |Senseless(why)| Error::Incompatible("job", why);
    loop {
        match link.receive().await? {
            to_worker::Kind::Part(part) => incoming.accept(part).map_err(senseless)?,
            to_worker::Kind::Start(start) => {
                let order = Order::read(start, &mut incoming).map_err(senseless)?;
                let id = order.attempt;
                attempts.retain(|_, attempt| !attempt.has_ended());
                let attempt =
                    Attempt::start(order, data.clone(), settings.clone(), link.outbox.clone())?;
                attempts.insert(id, attempt);
            }
            to_worker::Kind::Cancel(attempt) => drop(attempts.remove(&attempt)),
            to_worker::Kind::Finished(_) => return Ok(()),
            to_worker::Kind::Welcome(_) | to_worker::Kind::Heartbeat(_) => {}
        }
    }
}
