//! Settings of the machines that run a search. None of them affects its results.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{SettingsError, within};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ClusterSettings {
    /// Trials that run at once on this machine; by default one for each usable core.
    pub slots: Option<usize>,
    /// The address to listen on; by default a free port on loopback.
    pub listen: Option<String>,
    /// The address that workers dial, if it is not the one listened on.
    pub advertise: Option<String>,
    /// Credentials made ahead of time; by default the run folder gets its own.
    pub credentials: Option<PathBuf>,
    /// The address of the live page, metrics and health check; by default a free port on loopback.
    pub dashboard: Option<String>,
    /// Seconds of silence after which a worker's trials go to others.
    pub worker_timeout: u64,
}

impl Default for ClusterSettings {
    fn default() -> Self {
        Self {
            slots: None,
            listen: None,
            advertise: None,
            credentials: None,
            dashboard: None,
            worker_timeout: 8,
        }
    }
}

impl ClusterSettings {
    /// The most slots that one worker may have.
    pub const MOST_SLOTS: usize = 4096;

    pub(super) fn check(&self) -> Result<(), SettingsError> {
        within("cluster.slots", self.slots.unwrap_or(1), 1..=Self::MOST_SLOTS)?;
        within("cluster.worker_timeout", self.worker_timeout, 3..=3600)
    }
}
