//! Finding the coordinator: waiting for the join file, dialling again, and knowing when to give up.

use std::hash::{BuildHasher, RandomState};
use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::Duration;

use dbso_proto::wire::{Hello, Welcome};
use dbso_proto::{CredentialsError, Link, LinkError, Ticket};
use tokio::time::{Instant, sleep};
use tracing::info;

use crate::Error;

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// How long a join file may stay unusable, as it is while it is being copied.
const COPYING: Duration = Duration::from_secs(2);
/// How long a new worker waits on a finished run, in case it is about to be extended.
const EXTENSION: Duration = Duration::from_secs(15);

/// Where a worker learns how to reach its coordinator.
pub enum Invitation {
    /// Read again before each dialling, since a restarted coordinator may have moved.
    JoinFile(PathBuf),
    Known(Ticket),
}

pub struct Contact {
    invitation: Invitation,
    patience: Duration,
    /// Whether the join file has named a search that was still going on.
    saw_it_open: bool,
}

impl Contact {
    pub fn new(invitation: Invitation, patience: Duration) -> Self {
        Self { invitation, patience, saw_it_open: false }
    }

    /// Opens a session, or returns None if the search turns out to have ended.
    pub async fn open(&mut self, hello: &Hello) -> Result<Option<(Ticket, Link, Welcome)>, Error> {
        let started = Instant::now();
        let mut pause = FIRST_PAUSE;
        let mut last_usable = started;
        let mut last_obstacle = String::new();
        loop {
            let obstacle = match self.ticket() {
                Ok(ticket) => {
                    self.saw_it_open |= !ticket.finished;
                    let opened = Link::open(&ticket, hello.clone()).await;
                    last_usable = Instant::now();
                    match opened {
                        Ok((link, welcome)) => return Ok(Some((ticket, link, welcome))),
                        Err(_) if ticket.finished => {
                            if self.saw_it_open || started.elapsed() >= EXTENSION.min(self.patience)
                            {
                                return Ok(None);
                            }
                            "the join file says that its search has ended".to_owned()
                        }
                        Err(LinkError::Broken(why)) => why,
                        Err(_) if self.ticket().is_ok_and(|fresh| fresh != ticket) => continue,
                        Err(refusal) => return Err(refusal.into()),
                    }
                }
                Err(CredentialsError::Unreadable(path, why))
                    if why.kind() == ErrorKind::NotFound =>
                {
                    last_usable = Instant::now();
                    format!("{} does not exist yet", path.display())
                }
                Err(error) if last_usable.elapsed() < COPYING => error.to_string(),
                Err(error) => return Err(error.into()),
            };
            if started.elapsed() >= self.patience {
                return Err(Error::GaveUp(self.patience, obstacle));
            }
            if obstacle != last_obstacle {
                let left = self.patience.saturating_sub(started.elapsed()).as_secs_f64();
                info!("waiting up to {left:.0} s for the coordinator: {obstacle}");
                last_obstacle = obstacle;
            }
            // Chance keeps a whole cluster from dialling in step.
            let chance = RandomState::new().hash_one(0) as f64 / u64::MAX as f64;
            sleep(pause.mul_f64(0.5 + chance)).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    fn ticket(&self) -> Result<Ticket, CredentialsError> {
        match &self.invitation {
            Invitation::JoinFile(path) => Ticket::read(path),
            Invitation::Known(ticket) => Ok(ticket.clone()),
        }
    }
}
