//! The stateless dbso worker: it dials a coordinator, fetches the data and trains what it is sent.

mod attempt;
mod cache;
mod contact;
mod job;
mod session;

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use dbso_data::TrainingData;
use dbso_proto::wire::Hello;
use dbso_proto::{CredentialsError, LinkError};
use dbso_sdae::instruction_set;
use dbso_training::{ARITHMETIC_VERSION, arithmetic_fingerprint};
use tracing::{info, warn};

use crate::cache::Cache;
use crate::contact::Contact;
pub use crate::contact::Invitation;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Link(#[from] LinkError),
    #[error(transparent)]
    JoinFile(#[from] CredentialsError),
    #[error("{0}")]
    InstructionSet(String),
    #[error("gave up after {} s without a coordinator: {}", .0.as_secs(), .1)]
    GaveUp(Duration, String),
    #[error("cannot use the coordinator's {0}: {1}. Run the same release on both sides")]
    Incompatible(&'static str, String),
    #[error("cannot start a thread for a trial: {0}")]
    Thread(std::io::Error),
    #[error("stopped; its trials go to other workers. Run the same command to join again")]
    Interrupted,
}

pub struct Worker {
    hello: Hello,
    contact: Contact,
    cache: Cache,
}

impl Worker {
    /// A worker that gives up after `patience` without a coordinator. By default it is named after
    /// its machine and process, and has a slot for each core that the process may use.
    pub fn new(
        invitation: Invitation,
        name: Option<String>,
        slots: Option<usize>,
        patience: Duration,
    ) -> Result<Self, Error> {
        let name =
            name.unwrap_or_else(|| format!("{}-{}", dbso_proto::host_name(), std::process::id()));
        let slots =
            slots.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
        let vectors =
            instruction_set().map_err(|error| Error::InstructionSet(error.to_string()))?;
        let arithmetic = (ARITHMETIC_VERSION, &*arithmetic_fingerprint());
        let hello = Hello::new(&name, slots, arithmetic, &vectors.to_string());
        Ok(Self { hello, contact: Contact::new(invitation, patience), cache: Cache::Empty })
    }

    /// Saves the download of data that this process already holds.
    pub fn holding(self, sha256: Vec<u8>, data: Arc<TrainingData>) -> Self {
        Self { cache: Cache::Held { sha256, data }, ..self }
    }

    /// Works until the search ends or `stop` resolves.
    pub async fn run(mut self, stop: impl Future<Output = ()>) -> Result<(), Error> {
        let mut stop = pin!(stop);
        loop {
            let opened = tokio::select! {
                opened = self.contact.open(&self.hello) => opened?,
                () = &mut stop => return Err(Error::Interrupted),
            };
            let Some((ticket, mut link, welcome)) = opened else { break };
            info!(worker = self.hello.name, slots = self.hello.slots, "joined {}", ticket.address);
            let ending = tokio::select! {
                ending = session::work(&mut link, &ticket, &welcome, &mut self.cache) => ending,
                () = &mut stop => Err(Error::Interrupted),
            };
            link.close().await;
            match ending {
                Ok(()) => break,
                Err(Error::Link(LinkError::Broken(why))) => warn!("lost the coordinator: {why}"),
                Err(error) => return Err(error),
            }
        }
        info!("the search has ended");
        Ok(())
    }
}
