//! Named tensors and JSON in one safetensors file, with a version and a checksum.

use std::collections::{BTreeMap, HashMap};

use dbso_network::kernels::{Activation, Tensor};
use dbso_network::layer::Layer;
use ndarray::{Array, ArrayView, Dimension};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{FORMAT_VERSION, ModelError, damaged};

/// The only metadata key: safetensors writes several in no fixed order.
const KEY: &str = "dbso";
/// A tensor with the SHA-256 of the metadata and of the other tensors' names and bytes.
const CHECKSUM: &str = "sha256";

#[derive(Serialize)]
struct Versioned<T> {
    format_version: u32,
    #[serde(flatten)]
    content: T,
}

fn checksum<'a>(metadata: &str, tensors: impl IntoIterator<Item = (&'a str, &'a [u8])>) -> Vec<u8> {
    let sorted: BTreeMap<_, _> =
        tensors.into_iter().filter(|(name, _)| *name != CHECKSUM).collect();
    let start = Sha256::new().chain_update(metadata);
    let add = |hash: Sha256, (name, bytes)| hash.chain_update(name).chain_update(bytes);
    sorted.into_iter().fold(start, add).finalize().to_vec()
}

/// The tensors of a file that is being written.
#[derive(Default)]
pub struct Tensors(Vec<(String, Dtype, Vec<usize>, Vec<u8>)>);

impl Tensors {
    pub fn add<'a, D: Dimension>(
        &mut self,
        name: impl ToString,
        values: impl Into<ArrayView<'a, f32, D>>,
    ) {
        let values = values.into();
        let bytes = Vec::from_iter(values.iter().flat_map(|value| value.to_le_bytes()));
        if !bytes.is_empty() {
            self.0.push((name.to_string(), Dtype::F32, values.shape().to_vec(), bytes));
        }
    }

    pub fn add_layers(&mut self, network: &str, layers: &[Layer]) {
        for (depth, layer) in layers.iter().enumerate() {
            self.add(format!("{network}.{depth}.weights"), layer.matrix());
            self.add(format!("{network}.{depth}.bias"), &layer.bias[..]);
            self.add(format!("{network}.{depth}.decoder_bias"), &layer.decoder_bias[..]);
        }
    }

    pub fn into_bytes(mut self, content: &impl Serialize) -> Vec<u8> {
        let metadata = Versioned { format_version: FORMAT_VERSION, content };
        let metadata = serde_json::to_string(&metadata).expect("metadata is plain data");
        let sum =
            checksum(&metadata, self.0.iter().map(|(name, .., bytes)| (&name[..], &bytes[..])));
        self.0.push((CHECKSUM.to_owned(), Dtype::U8, vec![sum.len()], sum));
        let views = self.0.iter().map(|(name, dtype, shape, bytes)| {
            (name, TensorView::new(*dtype, shape.clone(), bytes).expect("shapes fit their bytes"))
        });
        safetensors::serialize(views, Some(HashMap::from([(KEY.to_owned(), metadata)])))
            .expect("valid tensors can be written")
    }
}

/// A file whose version is known and whose checksum is right.
pub struct Stored<'a> {
    pub version: u32,
    metadata: String,
    tensors: SafeTensors<'a>,
}

impl<'a> Stored<'a> {
    pub fn open(bytes: &'a [u8]) -> Result<Self, ModelError> {
        #[derive(Deserialize)]
        struct Version {
            format_version: u32,
        }
        let foreign = |error: safetensors::SafeTensorError| ModelError::Foreign(error.to_string());
        let (_, header) = SafeTensors::read_metadata(bytes).map_err(foreign)?;
        let metadata = header.metadata().as_ref().and_then(|metadata| metadata.get(KEY));
        let metadata = metadata.ok_or(ModelError::Foreign(format!("no `{KEY}` metadata")))?;
        let Version { format_version } = serde_json::from_str(metadata).map_err(damaged)?;
        if format_version > FORMAT_VERSION {
            return Err(ModelError::Newer(format_version));
        }
        let tensors = SafeTensors::deserialize(bytes).map_err(foreign)?;
        let sum = checksum(metadata, tensors.iter().map(|(name, view)| (name, view.data())));
        if tensors.tensor(CHECKSUM).map_err(damaged)?.data() != sum {
            return Err(damaged("its checksum is wrong"));
        }
        Ok(Self { version: format_version, metadata: metadata.clone(), tensors })
    }

    /// The keys of the metadata that `T` has.
    pub fn metadata<T: DeserializeOwned>(&self) -> Result<T, ModelError> {
        serde_json::from_str(&self.metadata).map_err(damaged)
    }

    pub fn has(&self, name: &str) -> bool {
        self.tensors.tensor(name).is_ok()
    }

    pub fn array<D: Dimension>(&self, name: &str) -> Result<Array<f32, D>, ModelError> {
        let view = self.tensors.tensor(name).map_err(damaged)?;
        let values =
            Vec::from_iter(view.data().as_chunks().0.iter().copied().map(f32::from_le_bytes));
        if view.dtype() != Dtype::F32
            || values.is_empty()
            || values.iter().any(|value| !value.is_finite())
        {
            return Err(damaged(format!("{name} is not finite 32-bit floats")));
        }
        let array =
            Array::from_shape_vec(view.shape(), values).and_then(Array::into_dimensionality);
        array.map_err(|_| damaged(format!("{name} has the wrong number of axes")))
    }

    pub fn tensor(&self, name: &str, shape: &[usize]) -> Result<Tensor, ModelError> {
        let array = self.array::<ndarray::IxDyn>(name)?;
        match array.as_slice() {
            Some(values) if array.shape() == shape => Ok(Tensor::from(values)),
            _ => Err(damaged(format!("{name} does not have the shape {shape:?}"))),
        }
    }

    /// A stack of layers, each of which takes what the one before gives.
    pub fn layers(&self, network: &str, activation: Activation) -> Result<Vec<Layer>, ModelError> {
        let mut layers: Vec<Layer> = Vec::new();
        for depth in 0.. {
            let name = |part| format!("{network}.{depth}.{part}");
            if depth > 0 && !self.has(&name("weights")) {
                break;
            }
            let weights = self.array::<ndarray::Ix2>(&name("weights"))?;
            if layers.last().is_some_and(|below| below.outputs() != weights.nrows()) {
                return Err(damaged(format!("{} does not fit the layer before", name("weights"))));
            }
            let bias = self.tensor(&name("bias"), &[weights.ncols()])?;
            layers.push(Layer { activation, ..Layer::from_matrix(&weights, &bias) });
        }
        Ok(layers)
    }
}
