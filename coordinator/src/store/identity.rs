//! What makes a run the same run, and so decides whether it may be resumed.

use std::collections::BTreeSet;
use std::path::Path;

use dbso_common::Settings;
use dbso_common::settings::{SettingsError, flatten};
use serde::{Deserialize, Serialize};
use toml::{Table, Value};

use crate::Error;
use crate::task::TrialId;

/// These settings only decide where the search ends and what follows it, so they may change.
const OF_THE_END: [&str; 4] =
    ["search.max_trials", "search.time_limit", "search.finalists", "search.reruns"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    /// The release of dbso, for messages only.
    pub release: String,
    pub search_version: u32,
    /// The version of the arithmetic and its fingerprint.
    pub arithmetic: String,
    /// The hash of the encoded and split training data.
    pub data_sha256: String,
    /// The settings that affect results, as a plain table that any later version can read.
    pub settings: Table,
}

impl Identity {
    pub fn settings_of(settings: &Settings) -> Result<Table, SettingsError> {
        let mut table: Table = settings.to_toml()?.parse().expect("the settings are valid TOML");
        table.retain(|name, _| !matches!(name, "files" | "cluster"));
        Ok(table)
    }

    /// The `I_max` that the run started with.
    pub fn bso_horizon(&self) -> Option<usize> {
        self.settings.get("search")?.get("bso_horizon")?.as_integer()?.try_into().ok()
    }

    /// Checks that `now` continues this run, whose `last` stored trial is given.
    pub fn admit(&self, now: &Self, last: Option<TrialId>, folder: &Path) -> Result<(), Error> {
        let other_version = || Error::OtherVersion(folder.into(), self.version());
        if (self.search_version, &self.arithmetic) != (now.search_version, &now.arithmetic) {
            return Err(other_version());
        }
        // A setting that was added since counts as having had its default.
        let then = Settings::from_layers([self.settings.clone()]).map_err(|_| other_version())?;
        let reached = last.map_or(0, |trial| trial.0 / then.search.population);
        let mut then = flatten(&Self::settings_of(&then)?);
        let mut given = flatten(&now.settings);

        let mut differences = Vec::new();
        then.remove("search.generations");
        if let Some(Value::Integer(generations)) = given.remove("search.generations")
            && generations < reached as i64
        {
            differences.push(format!(
                "search.generations is {generations}, but the run has reached {reached}"
            ));
        }
        let show = |value: Option<&Value>| value.map_or("unset".into(), Value::to_string);
        for name in then.keys().chain(given.keys()).collect::<BTreeSet<_>>() {
            let was = then.get(name);
            let is = given.get(name);
            if was != is && !OF_THE_END.contains(&name.as_str()) {
                differences.push(format!("{name} was {} and is now {}", show(was), show(is)));
            }
        }
        if self.data_sha256 != now.data_sha256 {
            differences.push("the training data, as split and encoded, is not the same".into());
        }
        if differences.is_empty() {
            Ok(())
        } else {
            Err(Error::OtherRun(folder.into(), differences))
        }
    }

    fn version(&self) -> String {
        format!("{}, search {}, arithmetic {}", self.release, self.search_version, self.arithmetic)
    }
}
