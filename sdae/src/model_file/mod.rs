//! The model file: safetensors, with everything but the networks as JSON in its metadata.

mod container;
mod networks;
mod released;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use dbso_common::atomic_file;
use dbso_common::settings::MOST_WINDOW;
use serde::{Deserialize, Serialize};

pub use self::container::{Stored, Tensors};
pub use self::networks::EnsembleShape;
use self::networks::NetworksShape;
use crate::model::{Description, Model};
use crate::score::Scorer;
use dbso_network::kernels::InstructionSet;

/// The version of the model file that this build writes. It reads all up to this one.
pub const FORMAT_VERSION: u32 = 3;
/// Far above any model, and small enough to refuse a stray large file before reading it.
const MOST_BYTES: u64 = 512 << 20;

/// Why some bytes are not a model.
#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    #[error("it is not a dbso model, or it is cut short ({0})")]
    Foreign(String),
    #[error("the model is damaged ({0}): copy or train it again")]
    Damaged(String),
    #[error(
        "the model has format version {0}, but this dbso reads only up to {FORMAT_VERSION}: \
         upgrade dbso"
    )]
    Newer(u32),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("cannot open {}: {cause}", path.display())]
    File { path: PathBuf, cause: Box<ModelError> },
}

#[derive(Serialize)]
struct Metadata<'a> {
    #[serde(flatten)]
    description: &'a Description,
    networks: NetworksShape,
}

#[derive(Deserialize)]
struct StoredShape {
    networks: NetworksShape,
}

fn damaged(cause: impl ToString) -> ModelError {
    ModelError::Damaged(cause.to_string())
}

impl Model {
    pub fn load(path: impl AsRef<Path>) -> Result<Self, ModelError> {
        let read = || {
            let (file, mut bytes) = (File::open(&path)?, Vec::new());
            if file.metadata()?.len() > MOST_BYTES {
                return Err(ModelError::Foreign(format!("larger than {} MiB", MOST_BYTES >> 20)));
            }
            file.take(MOST_BYTES).read_to_end(&mut bytes)?;
            Self::from_bytes(&bytes)
        };
        read().map_err(|cause| ModelError::File { path: path.as_ref().into(), cause: cause.into() })
    }

    /// Writes the file whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> io::Result<()> {
        atomic_file::write(path.as_ref(), &self.to_bytes())
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut tensors = Tensors::default();
        let networks = NetworksShape::write(&self.networks, &mut tensors);
        tensors.into_bytes(&Metadata { description: &self.description, networks })
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, ModelError> {
        let stored = Stored::open(bytes)?;
        let (description, networks) = if stored.version < FORMAT_VERSION {
            released::read(&stored)?
        } else {
            let description: Description = stored.metadata()?;
            let StoredShape { networks: shape } = stored.metadata()?;
            let Description { individual, attack_types, encoder, .. } = &description;
            let networks = shape.read(&stored, *individual, attack_types, encoder)?;
            (description, networks)
        };
        let Description { encoder, thresholds, .. } = &description;
        let layout = encoder.layout();
        let names = Scorer::new(InstructionSet::SCALAR, &networks, encoder, &layout, None).names();
        let sound = (1..=MOST_WINDOW).contains(&thresholds.window)
            && thresholds.quantiles.is_sound()
            && thresholds.score.is_some() == networks.guard.is_some()
            && thresholds.score.iter().all(|score| score.suits(&names, encoder.columns().len()));
        if !sound {
            return Err(damaged("its thresholds make no sense"));
        }
        Self::new(description, networks).map_err(damaged)
    }
}
