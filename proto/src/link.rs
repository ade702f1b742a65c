//! A worker's end of a session: dialling, the greeting and heartbeats.

use std::error::Error;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_stream::wrappers::ReceiverStream;
use tonic::metadata::AsciiMetadataValue;
use tonic::service::{Interceptor, interceptor::InterceptedService};
use tonic::transport::Channel;
use tonic::{Code, Request, Status, Streaming};

use crate::wire::coordinator_client::CoordinatorClient;
use crate::wire::{Empty, FromWorker, Hello, ToWorker, Welcome, from_worker, to_worker};
use crate::{HEARTBEAT, MESSAGE_LIMIT, Ticket, one_line};

/// How long dialling may take, and then the greeting.
const OPENING: Duration = Duration::from_secs(10);

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum LinkError {
    /// Dialling again may help.
    #[error("{0}")]
    Broken(String),
    #[error("the coordinator refused this worker: {0}")]
    Refused(String),
    #[error(
        "the server at {0} is not the coordinator that the join file names: it does not hold \
         that certificate. Use the join.toml of the running search"
    )]
    WrongCoordinator(String),
}

impl From<Status> for LinkError {
    fn from(status: Status) -> Self {
        let message = one_line(status.message(), 1000);
        match status.code() {
            Code::Unauthenticated | Code::FailedPrecondition => Self::Refused(message),
            _ => Self::Broken(message),
        }
    }
}

/// Adds the secret to every call.
#[derive(Clone)]
pub struct Bearer(AsciiMetadataValue);

impl Interceptor for Bearer {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        request.metadata_mut().insert("authorization", self.0.clone());
        Ok(request)
    }
}

pub type Client = CoordinatorClient<InterceptedService<Channel, Bearer>>;

/// Opens a new connection. The secret is sent only after the coordinator has proved itself.
pub async fn dial(ticket: &Ticket) -> Result<Client, LinkError> {
    let endpoint = ticket.endpoint().map_err(LinkError::Broken)?;
    let channel = within(OPENING, endpoint.connect()).await?.map_err(|error| {
        let causes = || std::iter::successors(Some(&error as &dyn Error), |&cause| cause.source());
        let wrapped = causes().filter_map(|c| c.downcast_ref::<std::io::Error>()?.get_ref());
        let mut tls = wrapped.filter_map(|cause| cause.downcast_ref::<rustls::Error>());
        if tls.any(|cause| matches!(cause, rustls::Error::InvalidCertificate(_))) {
            return LinkError::WrongCoordinator(ticket.address.clone());
        }
        let root = causes().last().unwrap_or(&error);
        LinkError::Broken(format!("cannot reach {}: {root}", ticket.address))
    })?;
    let header = format!("Bearer {}", ticket.secret.reveal());
    let mut header: AsciiMetadataValue = header.parse().expect("a secret is letters and digits");
    header.set_sensitive(true);
    let client = CoordinatorClient::with_interceptor(channel, Bearer(header));
    Ok(client.max_decoding_message_size(MESSAGE_LIMIT))
}

/// An open session. Heartbeats go out until it is dropped.
pub struct Link {
    pub outbox: mpsc::Sender<FromWorker>,
    inbox: Streaming<ToWorker>,
    silence: Duration,
    _heart: JoinSet<()>,
}

impl Link {
    pub async fn open(ticket: &Ticket, hello: Hello) -> Result<(Self, Welcome), LinkError> {
        let mut client = dial(ticket).await?;
        let (outbox, outgoing) = mpsc::channel(16);
        outbox.try_send(from_worker::Kind::Hello(hello).into()).expect("the channel is new");
        let inbox = within(OPENING, client.work(ReceiverStream::new(outgoing))).await??;
        let mut heart = JoinSet::new();
        let pulse = outbox.clone();
        heart.spawn(async move {
            while pulse.send(from_worker::Kind::Heartbeat(Empty {}).into()).await.is_ok() {
                sleep(HEARTBEAT).await;
            }
        });
        let mut link = Self { outbox, inbox: inbox.into_inner(), silence: OPENING, _heart: heart };
        let to_worker::Kind::Welcome(welcome) = link.receive().await? else {
            return Err(LinkError::Broken("the coordinator sent no welcome".into()));
        };
        link.silence = Duration::from_secs(welcome.timeout);
        Ok((link, welcome))
    }

    /// Queues a message. If the session is broken, `receive` says so.
    pub async fn send(&self, message: impl Into<FromWorker>) {
        let _ = timeout(self.silence, self.outbox.send(message.into())).await;
    }

    /// The next message other than a heartbeat.
    pub async fn receive(&mut self) -> Result<to_worker::Kind, LinkError> {
        loop {
            match within(self.silence, self.inbox.message()).await??.map(|message| message.kind) {
                Some(Some(to_worker::Kind::Heartbeat(_)) | None) => {}
                Some(Some(kind)) => return Ok(kind),
                None => return Err(LinkError::Broken("the coordinator hung up".into())),
            }
        }
    }

    /// Says goodbye, and waits a moment for the coordinator to hang up in return.
    pub async fn close(mut self) {
        let farewell = async {
            self.send(from_worker::Kind::Goodbye(Empty {})).await;
            while self.receive().await.is_ok() {}
        };
        let _ = timeout(HEARTBEAT, farewell).await;
    }
}

async fn within<T>(limit: Duration, answer: impl Future<Output = T>) -> Result<T, LinkError> {
    let silent = |_| LinkError::Broken(format!("no answer for {} s", limit.as_secs()));
    timeout(limit, answer).await.map_err(silent)
}
