//! What DLPack leaves out, for the libraries that are known by name.

use crate::fork::ForkDelay;
use pyo3::exceptions::{PyBufferError, PyImportError, PyTypeError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyType};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Library {
    Torch,
    CuPy,
    NumPy,
}

impl Library {
    /// It imports nothing: a library that is not loaded has made no array.
    pub fn of(object: &Bound<PyAny>) -> PyResult<Option<Self>> {
        static MODULES: PyOnceLock<Py<PyDict>> = PyOnceLock::new();
        static CLASSES: [PyOnceLock<Py<PyType>>; 3] = [const { PyOnceLock::new() }; 3];
        let (py, own) = (object.py(), object.get_type());
        for (library, module, class) in [
            (Self::Torch, intern!(py, "torch"), "Tensor"),
            (Self::CuPy, intern!(py, "cupy"), "ndarray"),
            (Self::NumPy, intern!(py, "numpy"), "ndarray"),
        ] {
            let known = &CLASSES[library as usize];
            if known.get(py).is_none()
                && let Some(module) = MODULES.import(py, "sys", "modules")?.get_item(module)?
                && let Some(Ok(class)) = module.getattr_opt(class)?.map(Bound::cast_into)
            {
                _ = known.set(py, class.unbind());
            }
            if let Some(class) = known.get(py)
                && (own.is(class) || own.is_subclass(class.bind(py))?)
            {
                return Ok(Some(library));
            }
        }
        Ok(None)
    }

    pub fn current_stream(self, py: Python, ordinal: usize) -> PyResult<Option<usize>> {
        static TORCH: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        static CUPY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let (function, handle) = match self {
            Self::Torch => (
                TORCH.import(py, "torch.cuda", "current_stream")?,
                intern!(py, "cuda_stream"),
            ),
            Self::CuPy => (
                CUPY.import(py, "cupy.cuda", "get_current_stream")?,
                intern!(py, "ptr"),
            ),
            Self::NumPy => return Ok(None),
        };
        let stream = function.call1((ordinal,)).map_err(|error| match self {
            // Earlier releases cannot be asked for the stream of a given GPU.
            Self::CuPy if error.is_instance_of::<PyTypeError>(py) => {
                PyImportError::new_err(format!("Tilery needs CuPy 13 or later ({error})"))
            }
            _ => error,
        });
        stream?.getattr(handle)?.extract()
    }

    /// Calls `export` for an array on the GPU `ordinal`.
    ///
    /// From 2.9, PyTorch exports only from its current GPU. A refusal is tried again with that one
    /// current, so that a call on it pays nothing.
    pub fn export_from<R>(
        self,
        py: Python,
        ordinal: usize,
        export: impl Fn() -> PyResult<R>,
    ) -> PyResult<R> {
        static DEVICE: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        match export() {
            Err(error) if self == Self::Torch && error.is_instance_of::<PyBufferError>(py) => {
                let context = DEVICE
                    .import(py, "torch.cuda", "device")?
                    .call1((ordinal,))?;
                context.call_method0("__enter__")?;
                let exported = export();
                context.call_method1("__exit__", (py.None(), py.None(), py.None()))?;
                exported
            }
            exported => exported,
        }
    }

    /// A tensor that requires grad, detached. That is refused unless autograd is off, as it is within a
    /// custom operator, since the gradient would be lost.
    pub fn detached<'py>(
        self,
        name: &str,
        array: &Bound<'py, PyAny>,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        static IS_GRAD_ENABLED: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let py = array.py();
        if self != Self::Torch || !array.getattr(intern!(py, "requires_grad"))?.is_truthy()? {
            return Ok(None);
        }
        let is_enabled = IS_GRAD_ENABLED.import(py, "torch", "is_grad_enabled")?;
        if is_enabled.call0()?.is_truthy()? {
            return Err(PyBufferError::new_err(format!(
                "`{name}` requires grad, which this call does not record: use `.detach()`, \
                 `torch.no_grad()`, or an operator that has a backward"
            )));
        }
        array.call_method0(intern!(py, "detach")).map(Some)
    }

    /// Refuses an array that would be exported as a plain one, and is not.
    pub fn refuse_hidden_state(self, name: &str, array: &Bound<PyAny>) -> PyResult<()> {
        let py = array.py();
        let (state, cure) = match self {
            Self::Torch if array.call_method0(intern!(py, "is_neg"))?.is_truthy()? => {
                ("has its negative bit set", "resolve_neg")
            }
            Self::NumPy if array.hasattr(intern!(py, "_mask"))? => ("is a masked array", "filled"),
            _ => return Ok(()),
        };
        Err(hidden_state(name, state, cure))
    }

    /// The same for what only a complex array can hide, which the others are spared the time of.
    pub fn refuse_conjugate(self, name: &str, array: &Bound<PyAny>) -> PyResult<()> {
        let is_conjugate = || array.call_method0(intern!(array.py(), "is_conj"));
        match self == Self::Torch && is_conjugate()?.is_truthy()? {
            true => Err(hidden_state(
                name,
                "has its conjugate bit set",
                "resolve_conj",
            )),
            false => Ok(()),
        }
    }

    /// How many elements it adds to the address of an array's storage, even to a null one.
    pub fn storage_offset(self, array: &Bound<PyAny>) -> PyResult<u64> {
        match self {
            Self::Torch => array
                .call_method0(intern!(array.py(), "storage_offset"))?
                .extract(),
            _ => Ok(0),
        }
    }
}

fn hidden_state(name: &str, state: &str, cure: &str) -> PyErr {
    PyBufferError::new_err(format!("`{name}` {state}: use `.{cure}()`"))
}

/// Makes autograd refuse a backward pass that needs the values which these tensors had.
pub(crate) fn mark_written(tensors: &[Bound<PyAny>]) -> PyResult<()> {
    static INCREMENT: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    for tensor in tensors {
        let _fork_delay = ForkDelay::new(tensor.py());
        let increment =
            INCREMENT.import(tensor.py(), "torch.autograd.graph", "increment_version")?;
        increment.call1((tensor,))?;
    }
    Ok(())
}
