//! The model file: safetensors, with everything but the networks as JSON in its metadata.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use dbso_common::settings::MOST_WINDOW;
use dbso_common::{Individual, atomic_file};
use dbso_network::Layout;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::model::{Description, Model};
use crate::signals::{Classifier, Guard, Networks};
use dbso_network::kernels::Tensor;
use dbso_network::layer::Layer;

/// The version of the model file that this build writes. It reads all up to this one.
pub const FORMAT_VERSION: u32 = 1;
/// The only metadata key: safetensors writes several in no fixed order.
const KEY: &str = "dbso";
/// A tensor with the SHA-256 of the metadata and of the other tensors' names and bytes.
const CHECKSUM: &str = "sha256";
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

#[derive(Deserialize)]
struct Versioned {
    format_version: u32,
}

#[derive(Serialize)]
struct Metadata<'a> {
    format_version: u32,
    #[serde(flatten)]
    description: &'a Description,
}

fn damaged(cause: impl ToString) -> ModelError {
    ModelError::Damaged(cause.to_string())
}

fn checksum<'a>(metadata: &str, tensors: impl IntoIterator<Item = (&'a str, &'a [u8])>) -> Vec<u8> {
    let sorted: BTreeMap<_, _> =
        tensors.into_iter().filter(|(name, _)| *name != CHECKSUM).collect();
    let start = Sha256::new().chain_update(metadata);
    let add = |hash: Sha256, (name, bytes)| hash.chain_update(name).chain_update(bytes);
    sorted.into_iter().fold(start, add).finalize().to_vec()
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
        let metadata = Metadata { format_version: FORMAT_VERSION, description: &self.description };
        let metadata = serde_json::to_string(&metadata).expect("a description is plain data");
        let mut tensors = Vec::new();
        let mut add = |name: String, shape: Vec<usize>, values: &Tensor| {
            let bytes: Vec<_> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
            tensors.extend((!bytes.is_empty()).then_some((name, Dtype::F32, shape, bytes)));
        };
        let Networks { classifier, guard } = &self.networks;
        let classifier =
            classifier.iter().map(|net| ("classifier", &net.layers, "usual", &net.usual));
        let guard = guard.iter().map(|net| ("guard", &net.layers, "gains", &net.gains));
        for (network, layers, name, extra) in classifier.chain(guard) {
            add(format!("{network}.{name}"), vec![extra.len()], extra);
            for (depth, layer) in layers.iter().enumerate() {
                let Layer { weights, bias, decoder_bias } = layer;
                let name = |part| format!("{network}.{depth}.{part}");
                add(name("weights"), vec![layer.inputs(), layer.outputs()], weights);
                add(name("bias"), vec![bias.len()], bias);
                add(name("decoder_bias"), vec![decoder_bias.len()], decoder_bias);
            }
        }
        let sum =
            checksum(&metadata, tensors.iter().map(|(name, .., bytes)| (&name[..], &bytes[..])));
        tensors.push((CHECKSUM.to_owned(), Dtype::U8, vec![sum.len()], sum));
        let views = tensors.iter().map(|(name, dtype, shape, bytes)| {
            (name, TensorView::new(*dtype, shape.clone(), bytes).expect("shapes fit their bytes"))
        });
        safetensors::serialize(views, Some(HashMap::from([(KEY.to_owned(), metadata)])))
            .expect("valid tensors can be written")
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, ModelError> {
        let foreign = |error: safetensors::SafeTensorError| ModelError::Foreign(error.to_string());
        let (_, header) = SafeTensors::read_metadata(bytes).map_err(foreign)?;
        let metadata = header.metadata().as_ref().and_then(|metadata| metadata.get(KEY));
        let metadata = metadata.ok_or(ModelError::Foreign(format!("no `{KEY}` metadata")))?;
        let Versioned { format_version } = serde_json::from_str(metadata).map_err(damaged)?;
        if format_version > FORMAT_VERSION {
            return Err(ModelError::Newer(format_version));
        }
        let tensors = SafeTensors::deserialize(bytes).map_err(foreign)?;
        let sum = checksum(metadata, tensors.iter().map(|(name, view)| (name, view.data())));
        if tensors.tensor(CHECKSUM).map_err(damaged)?.data() != sum {
            return Err(damaged("its checksum is wrong"));
        }

        let description: Description = serde_json::from_str(metadata).map_err(damaged)?;
        let stored = Stored { tensors, layout: description.encoder.layout() };
        let networks = stored.networks(description.individual, description.attack_types.len())?;
        let thresholds = &description.thresholds;
        let sound = (1..=MOST_WINDOW).contains(&thresholds.window)
            && thresholds.quantiles.is_sound()
            && thresholds.merger.is_some() == networks.guard.is_some()
            && thresholds.merger.iter().all(|merger| merger.is_sound());
        if !sound {
            return Err(damaged("its thresholds make no sense"));
        }
        Self::new(description, networks).map_err(damaged)
    }
}

/// A file's tensors, which must fit its layout.
struct Stored<'a> {
    tensors: SafeTensors<'a>,
    layout: Layout,
}

impl Stored<'_> {
    fn networks(&self, individual: Individual, types: usize) -> Result<Networks, ModelError> {
        let (inputs, depth) = (self.layout.inputs(), individual.layers());
        let first = self.rows("classifier.0.weights").or(self.rows("guard.0.weights"));
        let flagged = inputs + self.layout.fields().len();
        let units = first.ok_or_else(|| damaged("it holds no network"))?;
        let units = if units == flagged { flagged } else { inputs };
        let hidden = |depth| [units].into_iter().chain(vec![individual.nodes(); depth]);

        let classifier = self.rows(&format!("classifier.{depth}.bias")).map(|classes| {
            let classes = if classes == types + 1 { classes.max(2) } else { 2 };
            let layers =
                self.layers("classifier", hidden(depth).chain([classes]).collect(), false)?;
            Ok::<_, ModelError>(Classifier {
                layers,
                usual: self.tensor("classifier.usual", &[inputs])?,
            })
        });
        let guard = self.rows("guard.gains").map(|_| {
            let depth = if classifier.is_some() { 1 } else { depth };
            let layers = self.layers("guard", hidden(depth).collect(), true)?;
            Ok::<_, ModelError>(Guard { layers, gains: self.tensor("guard.gains", &[inputs])? })
        });
        if classifier.is_none() && guard.is_none() {
            return Err(damaged("it holds no whole network"));
        }
        Ok(Networks { classifier: classifier.transpose()?, guard: guard.transpose()? })
    }

    fn layers(
        &self,
        network: &str,
        sizes: Vec<usize>,
        tied: bool,
    ) -> Result<Vec<Layer>, ModelError> {
        let layer = |(depth, sizes): (usize, &[usize])| {
            let part =
                |part, shape: &[usize]| self.tensor(&format!("{network}.{depth}.{part}"), shape);
            let rebuilt = if depth == 0 { self.layout.inputs() } else { sizes[0] };
            Ok(Layer {
                weights: part("weights", sizes)?,
                bias: part("bias", &sizes[1..])?,
                decoder_bias: if tied {
                    part("decoder_bias", &[rebuilt])?
                } else {
                    Tensor::zeros(0)
                },
            })
        };
        sizes.windows(2).enumerate().map(layer).collect()
    }

    fn rows(&self, name: &str) -> Option<usize> {
        self.tensors.tensor(name).ok()?.shape().first().copied()
    }

    fn tensor(&self, name: &str, shape: &[usize]) -> Result<Tensor, ModelError> {
        let view = self.tensors.tensor(name).map_err(damaged)?;
        let values: Vec<_> =
            view.data().as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
        if view.dtype() != Dtype::F32
            || view.shape() != shape
            || values.iter().any(|v| !v.is_finite())
        {
            return Err(damaged(format!("{name} is not {shape:?} finite 32-bit floats")));
        }
        Ok(Tensor::from(&values[..]))
    }
}
