//! Accepts connections, and bounds how many of them may stay without showing a secret, and for
//! how long. Strangers then cannot use up the coordinator's memory or file descriptors.

use std::collections::VecDeque;
use std::io;
use std::net::{Shutdown, SocketAddr};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};
use tokio::time::{Instant, sleep, timeout};

const MOST_STRANGERS: usize = 128;
/// How long a stranger may stay.
const GRACE: Duration = Duration::from_secs(10);
/// How long a stranger may stay when others are waiting to get in.
const GRACE_IN_A_CROWD: Duration = Duration::from_secs(2);
const ROUND: Duration = Duration::from_millis(20);

struct Stranger {
    peer: SocketAddr,
    since: Instant,
    /// A second handle on the connection, by which it can be shut.
    socket: std::net::TcpStream,
}

/// The connections that have shown no secret yet, oldest first.
#[derive(Clone, Default)]
pub struct Lobby(Arc<Mutex<VecDeque<Stranger>>>);

impl Lobby {
    /// Lets the connection from `peer` stay.
    pub fn admit(&self, peer: SocketAddr) {
        self.strangers().retain(|stranger| stranger.peer != peer);
    }

    /// Shuts out those whose time is up, and says whether there is room for one more.
    fn make_room(&self) -> bool {
        let mut strangers = self.strangers();
        loop {
            let full = strangers.len() >= MOST_STRANGERS;
            let grace = if full { GRACE_IN_A_CROWD } else { GRACE };
            match strangers.pop_front_if(|oldest| oldest.since.elapsed() > grace) {
                Some(oldest) => drop(oldest.socket.shutdown(Shutdown::Both)),
                None => return !full,
            }
        }
    }

    fn strangers(&self) -> MutexGuard<'_, VecDeque<Stranger>> {
        self.0.lock().expect("nothing panics under this lock")
    }
}

pub struct Gate {
    listener: TcpListener,
    pub lobby: Lobby,
}

impl Gate {
    pub fn new(listener: TcpListener) -> Self {
        Self { listener, lobby: Lobby::default() }
    }

    pub async fn next(&self) -> (TcpStream, SocketAddr) {
        loop {
            if self.lobby.make_room() {
                match timeout(GRACE_IN_A_CROWD, self.try_next()).await {
                    Ok(Ok(connection)) => return connection,
                    Ok(Err(error)) => tracing::debug!("cannot accept a connection: {error}"),
                    Err(_) => continue,
                }
            }
            sleep(ROUND).await;
        }
    }

    async fn try_next(&self) -> io::Result<(TcpStream, SocketAddr)> {
        let (stream, peer) = self.listener.accept().await?;
        stream.set_nodelay(true)?;
        let socket = stream.into_std()?;
        let stream = TcpStream::from_std(socket.try_clone()?)?;
        self.lobby.strangers().push_back(Stranger { peer, since: Instant::now(), socket });
        Ok((stream, peer))
    }
}

impl axum::serve::Listener for Gate {
    type Io = TcpStream;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (TcpStream, SocketAddr) {
        self.next().await
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }
}
