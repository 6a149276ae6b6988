//! Asks a library for its array through DLPack.

use crate::devices::Place;
use crate::library::Library;
use dlpark::DlpackFlags;
use dlpark::ffi::{DLDevice, DLDeviceType, DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
use dlpark::python::consumer::exchange::ExchangeApi;
use dlpark::python::{ImportedDlpack, from_dlpack};
use pyo3::exceptions::{PyBufferError, PyException, PyTypeError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyType};

/// CUDA's and DLPack's number for the legacy default stream, which CUDA also calls 0.
pub(crate) const DEFAULT_STREAM: usize = 1;

/// An array that its library keeps alive for us.
pub(crate) struct Export {
    pub tensor: ImportedDlpack,
    pub library: Option<Library>,
    /// The library's current stream. If it has none, the array is ready on [`DEFAULT_STREAM`].
    pub stream: Option<usize>,
    /// Why it may not be written.
    pub read_only: Option<&'static str>,
}

impl Export {
    pub fn of(name: &str, object: &Bound<PyAny>) -> PyResult<Self> {
        let py = object.py();
        let library = Library::of(object)?;
        if library.is_none()
            && (!object.hasattr(intern!(py, "__dlpack__"))? || object.is_instance_of::<PyType>())
        {
            return Err(PyTypeError::new_err(format!(
                "`{name}` must be an array that supports DLPack, such as PyTorch's, CuPy's, JAX's \
                 or NumPy's, not {}",
                object.get_type().name()?
            )));
        }
        let mut detached = None;
        if let Some(library) = library {
            detached = library.detached(name, object)?;
            library.refuse_hidden_state(name, object)?;
        }
        let object = detached.as_ref().unwrap_or(object);
        let (tensor, stream) = exchange(object, library).map_err(|error| blame(py, name, error))?;
        let read_only = match &tensor {
            // The first form of DLPack has no flags. These libraries use it only if writing is fine.
            ImportedDlpack::Legacy(_) if library.is_none() => {
                Some("its library does not mark it writable, and JAX's arrays never are")
            }
            _ if tensor.flags().contains(DlpackFlags::IS_COPIED) => {
                Some("its library gave out a copy of it")
            }
            _ if tensor.flags().contains(DlpackFlags::READ_ONLY) => Some("its library marks it so"),
            _ => None,
        };
        Ok(Self {
            tensor,
            library,
            stream: stream.map(|handle| handle.max(DEFAULT_STREAM)),
            read_only,
        })
    }
}

fn exchange(
    object: &Bound<PyAny>,
    library: Option<Library>,
) -> PyResult<(ImportedDlpack, Option<usize>)> {
    if let Some(api) = ExchangeApi::from_object(object.as_borrowed())? {
        let (tensor, stream) = api
            .import_managed_no_sync(object.as_borrowed())?
            .into_parts();
        return Ok((ImportedDlpack::Versioned(tensor), Some(stream.addr())));
    }
    let py = object.py();
    let device = object.call_method0(intern!(py, "__dlpack_device__"))?;
    let (kind, device_id) = device.extract()?;
    let device = DLDevice {
        device_type: DLDeviceType(kind),
        device_id,
    };
    let (options, mut stream) = (PyDict::new(py), None);
    let place = Place::of(device);
    if let Some(Place::Gpu(ordinal)) = place {
        if let Some(library) = library {
            stream = library.current_stream(py, ordinal)?;
        }
        match (stream, library) {
            // We take care of the order, which -1 tells the library.
            (Some(_), _) => options.set_item(intern!(py, "stream"), -1)?,
            // It has no streams, even for managed memory.
            (None, Some(Library::NumPy)) => {}
            (None, _) => options.set_item(intern!(py, "stream"), DEFAULT_STREAM)?,
        }
    }
    let export = || object.call_method(intern!(py, "__dlpack__"), (), Some(&options));
    let ask = || match (library, place) {
        (Some(library), Some(Place::Gpu(ordinal))) => library.export_from(py, ordinal, export),
        _ => export(),
    };
    let version = intern!(py, "max_version");
    options.set_item(version, (DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION))?;
    let capsule = match ask() {
        // The protocol's way to find a library from before it had versions.
        Err(error) if error.is_instance_of::<PyTypeError>(py) => {
            options.del_item(version).and_then(|()| ask())
        }
        answer => answer,
    }?;
    Ok((from_dlpack(capsule.as_borrowed(), None, None)?, stream))
}

/// Names the argument in a library's refusal.
fn blame(py: Python, name: &str, cause: PyErr) -> PyErr {
    if !cause.is_instance_of::<PyException>(py) {
        return cause;
    }
    // PyTorch adds a C++ backtrace.
    let text = cause.value(py).to_string();
    let reason = text.lines().next().unwrap_or_default();
    let error = PyBufferError::new_err(format!("`{name}` cannot be used through DLPack: {reason}"));
    error.set_cause(py, Some(cause));
    error
}
