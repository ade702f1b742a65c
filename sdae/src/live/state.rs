//! All that a stream remembers between blocks, and the file that keeps it over a restart.

use std::hash::{BuildHasher, RandomState};
use std::io::ErrorKind;
use std::path::Path;

use dbso_common::atomic_file;
use dbso_data::derive::Watch;
use dbso_data::follow::Place;
use dbso_data::series::Tracks;
use serde::{Deserialize, Serialize};

use super::error::LiveError;
use super::incidents::Incidents;
use crate::series::{Histories, Levels};
use crate::{Model, Smoother};

/// Version 1 lacks the machines, the baseline, the hosts and the incidents that end by time, which then start out empty.
const VERSION: u32 = 2;

/// What the latest rows add to the score of the next. It is handed from block to block.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(from = "StoredRecent")]
pub(super) struct Recent {
    pub tracks: Tracks,
    pub histories: Histories,
    pub levels: Levels,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StoredRecent {
    tracks: Tracks,
    histories: Histories,
    levels: Levels,
    /// Version 1 has these in their place.
    past: Option<Vec<u32>>,
    smoother: Option<Smoother>,
}

impl From<StoredRecent> for Recent {
    fn from(StoredRecent { tracks, histories, levels, past, smoother }: StoredRecent) -> Self {
        Self {
            tracks,
            histories: past.map_or(histories, Histories::with_past),
            levels: smoother.map_or(levels, Levels::with_smoother),
        }
    }
}

/// How far the input has been read.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Position {
    pub rows: u64,
    pub place: Place,
}

#[derive(Serialize, Deserialize)]
pub(super) struct State {
    dbso_state: u32,
    /// Tells this stream's record ids from any other's.
    pub stream: String,
    model_sha256: String,
    pub position: Position,
    pub recent: Recent,
    pub incidents: Incidents,
    /// It does not depend on the model, and so outlasts a change of that.
    #[serde(default)]
    pub watch: Watch,
}

impl State {
    pub fn new(model_sha256: &str) -> Self {
        Self {
            dbso_state: VERSION,
            // The standard library seeds each hasher from the system's random source.
            stream: format!("{:016x}", RandomState::new().hash_one(0)),
            model_sha256: model_sha256.to_owned(),
            position: Position::default(),
            recent: Recent::default(),
            incidents: Incidents::default(),
            watch: Watch::default(),
        }
    }

    /// The state in `path`, or a new one if there is none yet. Another kind of file is refused.
    pub fn load(path: &Path, model: &Model, model_sha256: &str) -> Result<Self, LiveError> {
        let failed = |cause: String| {
            LiveError::State(format!("cannot use {} as the state: {cause}", path.display()))
        };
        if path.exists() && !path.is_file() {
            return Err(failed("it is not a file".into()));
        }
        let bytes = match std::fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            result => result.map_err(|error| failed(error.to_string()))?,
        };
        if bytes.is_empty() {
            return Ok(Self::new(model_sha256));
        }
        let mut state = match serde_json::from_slice::<Self>(&bytes) {
            Ok(state) if (1..=VERSION).contains(&state.dbso_state) => {
                Self { dbso_state: VERSION, ..state }
            }
            _ => return Err(failed("it holds something else, or is from a later dbso".into())),
        };
        tracing::info!("going on after row {}", state.position.rows);
        if state.model_sha256 != model_sha256 {
            tracing::info!("the model has changed, so it starts without the rows before");
            state.model_sha256 = model_sha256.to_owned();
            state.recent = Recent::default();
        }
        if !state.recent.histories.suit(model) || !state.recent.levels.suit(model) {
            return Err(failed("it is damaged".into()));
        }
        Ok(state)
    }

    pub fn save(&self, path: &Path) -> Result<(), LiveError> {
        let bytes = serde_json::to_vec(self).expect("a state fits in JSON");
        atomic_file::write(path, &bytes).map_err(|error| LiveError::State(error.to_string()))
    }
}
