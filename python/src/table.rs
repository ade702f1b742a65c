//! Tables in and out, through Arrow's C stream interface.

use std::ffi::CStr;
use std::path::PathBuf;
use std::sync::atomic::Ordering;

use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};
use dbso_data::DataError;
use dbso_data::table::Input;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::task::Stop;

const CAPSULE: &CStr = c"arrow_array_stream";
/// Ctrl-C is noticed between slices of this many rows.
const SLICE: usize = 1 << 16;

/// Rows from Python: a path, or the batches of a frame, whose buffers are shared and not copied.
#[derive(Clone)]
pub enum Table {
    File(PathBuf),
    Frame(SchemaRef, Vec<RecordBatch>),
}

impl FromPyObject<'_, '_> for Table {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        if !object.hasattr("__arrow_c_stream__")? {
            return Ok(Self::File(object.extract()?));
        }
        let capsule = object.call_method0("__arrow_c_stream__")?.cast_into::<PyCapsule>()?;
        let stream = capsule.pointer_checked(Some(CAPSULE))?.cast().as_ptr();
        // SAFETY: by Arrow's PyCapsule protocol, a capsule of this name holds a valid stream. It is
        // moved out, which leaves a released one for the capsule's destructor.
        #[allow(unsafe_code)]
        let reader = unsafe { RecordBatchStreamReader::from_raw(stream) };
        let unreadable = |error: ArrowError| PyValueError::new_err(error.to_string());
        let reader = reader.map_err(unreadable)?;
        Ok(Self::Frame(reader.schema(), reader.collect::<Result<_, _>>().map_err(unreadable)?))
    }
}

impl Table {
    pub fn path(&self) -> Option<PathBuf> {
        match self {
            Self::File(path) => Some(path.clone()),
            Self::Frame(..) => None,
        }
    }

    /// What a run's settings and a report call it.
    pub fn name(&self) -> PathBuf {
        match self {
            Self::File(path) => path.clone(),
            Self::Frame(schema, batches) => {
                let rows: usize = batches.iter().map(RecordBatch::num_rows).sum();
                format!("a frame of {rows} rows and {} columns", schema.fields().len()).into()
            }
        }
    }

    /// Messages call a frame by this `name`.
    pub fn open(self, name: &str, stop: Stop) -> Result<Input, DataError> {
        let (schema, batches) = match self {
            Self::File(path) => return Input::open(&path),
            Self::Frame(schema, batches) => (schema, batches),
        };
        let slices = batches.into_iter().flat_map(|batch| {
            let rows = batch.num_rows();
            (0..rows).step_by(SLICE).map(move |first| batch.slice(first, SLICE.min(rows - first)))
        });
        let until_stop = slices.map(move |slice| match stop.load(Ordering::Relaxed) {
            true => Err(ArrowError::ExternalError("interrupted".into())),
            false => Ok(slice),
        });
        Ok(Input::batches(name, RecordBatchIterator::new(until_stop, schema)))
    }
}

/// Rows for Python.
#[pyclass(frozen)]
pub struct Frame(pub RecordBatch);

#[pymethods]
impl Frame {
    /// The protocol lets a producer keep to its own schema.
    #[pyo3(signature = (requested_schema=None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        drop(requested_schema);
        let batches = RecordBatchIterator::new([Ok(self.0.clone())], self.0.schema());
        PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(Box::new(batches)), CAPSULE)
    }
}
