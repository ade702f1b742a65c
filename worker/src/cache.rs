//! The worker's one copy of the data. A download outlives broken connections and sessions, and is
//! decoded as it arrives.

use std::io::{self, Cursor, Read};
use std::sync::Arc;
use std::time::Duration;

use dbso_data::TrainingData;
use dbso_proto::wire::{FetchRequest, Welcome};
use dbso_proto::{Ticket, Transfer, dial};
use tokio::sync::mpsc;
use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::{sleep, timeout};
use tracing::{info, warn};

use crate::Error;

/// A connection that brings no chunk for this long is replaced.
const STALL: Duration = Duration::from_secs(30);
const PAUSE: Duration = Duration::from_millis(500);

pub enum Cache {
    Empty,
    Fetching(Box<Download>),
    Held { sha256: Vec<u8>, data: Arc<TrainingData> },
}

impl Cache {
    /// The data that `welcome` names. Dropping the future loses nothing that has arrived.
    pub async fn get(
        &mut self,
        ticket: &Ticket,
        welcome: &Welcome,
    ) -> Result<Arc<TrainingData>, Error> {
        let wanted = &welcome.data_sha256;
        loop {
            match self {
                Self::Held { sha256, data } if sha256 == wanted => return Ok(data.clone()),
                Self::Fetching(download) if download.sha256 == *wanted => {
                    let data = Arc::new(download.complete(ticket).await?);
                    *self = Self::Held { sha256: wanted.clone(), data };
                }
                _ => {
                    info!(bytes = welcome.data_size, "fetching the data");
                    *self = Self::Fetching(Box::new(Download::new(welcome)));
                }
            }
        }
    }
}

pub struct Download {
    sha256: Vec<u8>,
    size: u64,
    transfer: Transfer,
    /// None once the decoder needs no more.
    to_decoder: Option<mpsc::Sender<Vec<u8>>>,
    decoder: JoinHandle<Result<TrainingData, String>>,
}

impl Download {
    fn new(welcome: &Welcome) -> Self {
        let (sender, chunks) = mpsc::channel(4);
        let arriving = Arriving { chunks, current: Cursor::default() };
        Self {
            sha256: welcome.data_sha256.clone(),
            size: welcome.data_size,
            transfer: Transfer::default(),
            to_decoder: Some(sender),
            decoder: spawn_blocking(|| {
                TrainingData::read_from(arriving).map_err(|e| e.to_string())
            }),
        }
    }

    async fn complete(&mut self, ticket: &Ticket) -> Result<TrainingData, Error> {
        while let Err(why) = self.fetch_rest(ticket).await {
            warn!("the download broke off at byte {} and will go on: {why}", self.transfer.size());
            sleep(PAUSE).await;
        }
        self.to_decoder = None;
        let unusable = |why| Error::Incompatible("data", why);
        let decoded = (&mut self.decoder).await.map_err(|error| unusable(error.to_string()))?;
        let data = decoded.map_err(unusable)?;
        if self.transfer.sha256() != self.sha256 {
            return Err(unusable("it does not match its hash".into()));
        }
        Ok(data)
    }

    async fn fetch_rest(
        &mut self,
        ticket: &Ticket,
    ) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
        let Some(to_decoder) = &self.to_decoder else { return Ok(()) };
        let request =
            FetchRequest { data_sha256: self.sha256.clone(), offset: self.transfer.size() };
        let mut client = dial(ticket).await?;
        let mut chunks = timeout(STALL, client.fetch(request)).await??.into_inner();
        while self.transfer.size() < self.size {
            // A decoder that has given up has its own error to tell.
            let Ok(room) = to_decoder.reserve().await else { break };
            let chunk =
                timeout(STALL, chunks.message()).await??.ok_or("the coordinator hung up")?;
            self.transfer.accept(&chunk)?;
            room.send(chunk.content);
        }
        Ok(())
    }
}

/// The chunks of a download as one blocking stream.
struct Arriving {
    chunks: mpsc::Receiver<Vec<u8>>,
    current: Cursor<Vec<u8>>,
}

impl Read for Arriving {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.current.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            let Some(chunk) = self.chunks.blocking_recv() else { return Ok(0) };
            self.current = Cursor::new(chunk);
        }
    }
}
