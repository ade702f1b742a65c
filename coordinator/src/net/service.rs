//! The gRPC service: it checks the secret, opens sessions and hands out the data.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use dbso_data::TrainingData;
use dbso_proto::wire::coordinator_server::{Coordinator, CoordinatorServer};
use dbso_proto::wire::{Chunk, FetchRequest, FromWorker, Hello, ToWorker, Welcome};
use dbso_proto::{Credentials, CredentialsError, MESSAGE_LIMIT, Secret, chunks};
use tokio::sync::{Semaphore, mpsc, watch};
use tokio_stream::wrappers::{ReceiverStream, UnboundedReceiverStream};
use tonic::service::interceptor::InterceptedService;
use tonic::transport::Server;
use tonic::{Request, Response, Status, Streaming};

use super::session::{Input, Session};
use super::{Gate, Lobby};
use crate::Error;
use crate::scheduler::WorkerId;

/// Each download holds buffers, so a large cluster takes turns.
const MOST_DOWNLOADS: usize = 64;
/// A download that takes no chunk for this long loses its turn, and resumes in a later one.
const STALL: Duration = Duration::from_secs(30);
/// Clears away connections whose other end has vanished. Sessions notice that much sooner.
const KEEPALIVE: Duration = Duration::from_secs(60);

/// What the coordinator expects of workers and gives to them.
pub struct Offer {
    /// The greeting of a worker of this very build.
    pub expected: Hello,
    pub welcome: Welcome,
    pub data: Arc<TrainingData>,
}

pub struct Service {
    offer: Arc<Offer>,
    inputs: mpsc::Sender<Input>,
    /// Turns true when the search is over. Each session holds a receiver.
    finished: watch::Sender<bool>,
    sessions: AtomicU64,
    downloads: Arc<Semaphore>,
}

impl Service {
    pub fn new(offer: Offer, inputs: mpsc::Sender<Input>, finished: watch::Sender<bool>) -> Self {
        let downloads = Arc::new(Semaphore::new(MOST_DOWNLOADS));
        Self { offer: Arc::new(offer), inputs, finished, sessions: AtomicU64::new(0), downloads }
    }

    /// The server, which runs until it is dropped.
    pub fn serve(
        self,
        gate: Gate,
        credentials: &Credentials,
    ) -> Result<impl Future<Output = ()> + use<>, Error> {
        let secret = credentials.secret.clone();
        let lobby = gate.lobby.clone();
        let service = CoordinatorServer::new(self).max_decoding_message_size(MESSAGE_LIMIT);
        let guarded = InterceptedService::new(service, move |call| admit(call, &secret, &lobby));
        let server = Server::builder()
            .tls_config(credentials.tls())
            .map_err(|_| CredentialsError::Mismatched)?
            .max_concurrent_streams(4)
            .initial_connection_window_size(4 * MESSAGE_LIMIT as u32)
            .http2_keepalive_interval(Some(KEEPALIVE))
            .http2_keepalive_timeout(Some(KEEPALIVE));
        Ok(async move {
            let (arrivals, incoming) = mpsc::channel::<std::io::Result<_>>(1);
            tokio::select! {
                _ = server.serve_with_incoming(guarded, ReceiverStream::new(incoming)) => {}
                () = async { while arrivals.send(Ok(gate.next().await.0)).await.is_ok() {} } => {}
            }
        })
    }
}

fn admit(call: Request<()>, secret: &Secret, lobby: &Lobby) -> Result<Request<()>, Status> {
    let header = call.metadata().get("authorization");
    match call.remote_addr() {
        Some(peer) if header.is_some_and(|header| secret.authorises(header.as_bytes())) => {
            lobby.admit(peer);
            Ok(call)
        }
        _ => Err(Status::unauthenticated("wrong secret. Use the join.toml of the running search")),
    }
}

#[tonic::async_trait]
impl Coordinator for Service {
    type WorkStream = UnboundedReceiverStream<Result<ToWorker, Status>>;
    type FetchStream = ReceiverStream<Result<Chunk, Status>>;

    async fn work(
        &self,
        call: Request<Streaming<FromWorker>>,
    ) -> Result<Response<Self::WorkStream>, Status> {
        let (orders, outgoing) = mpsc::unbounded_channel();
        let session = Session {
            id: WorkerId(self.sessions.fetch_add(1, Ordering::Relaxed)),
            offer: self.offer.clone(),
            inputs: self.inputs.clone(),
            finished: self.finished.subscribe(),
            orders,
            inbox: call.into_inner(),
        };
        tokio::spawn(session.run());
        Ok(Response::new(outgoing.into()))
    }

    async fn fetch(
        &self,
        call: Request<FetchRequest>,
    ) -> Result<Response<Self::FetchStream>, Status> {
        let FetchRequest { data_sha256, offset } = call.into_inner();
        if data_sha256 != self.offer.welcome.data_sha256 {
            return Err(Status::not_found("this coordinator has other data"));
        }
        let turn = self.downloads.clone().acquire_owned().await;
        let data = self.offer.data.clone();
        let (sender, outgoing) = mpsc::channel(1);
        tokio::spawn(async move {
            let parts = data.byte_parts();
            let _turn = turn;
            for chunk in chunks(&parts, offset) {
                if sender.send_timeout(Ok(chunk), STALL).await.is_err() {
                    break;
                }
            }
        });
        Ok(Response::new(outgoing.into()))
    }
}
