//! Settings of the machines that run a search. None of them affects its results.

use serde::{Deserialize, Serialize};

use super::{SettingsError, within};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ClusterSettings {
    /// Trials that run at once on this machine; by default one for each usable core.
    pub slots: Option<usize>,
    /// The address to listen on; by default a free port on loopback.
    pub listen: Option<String>,
    /// The address that workers dial, if it is not the one listened on.
    pub advertise: Option<String>,
}

impl ClusterSettings {
    pub(super) fn check(&self) -> Result<(), SettingsError> {
        within("cluster.slots", self.slots.unwrap_or(1), 1..=4096)
    }
}
