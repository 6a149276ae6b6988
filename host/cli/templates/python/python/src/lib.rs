//! The kernels as Python functions.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use tilery_python::{Call, Result};

/// `out = a * x + y`, for float32 matrices whose rows are contiguous.
#[pyfunction]
fn scale_add(a: f32, x: &Bound<PyAny>, y: &Bound<PyAny>, out: &Bound<PyAny>) -> Result<()> {
    let mut call = Call::new(out.py());
    let (x, y) = (call.input("x", x)?, call.input("y", y)?);
    let out = call.output("out", out)?;
    if x.shape() != out.shape() || y.shape() != out.shape() {
        return Err(PyValueError::new_err("`x`, `y` and `out` must have one shape").into());
    }
    call.run(|stream| {
        // The kernel's signature gives each view its dtype, and the launch checks the strides.
        let (x, y, out) = (x.view(stream)?, y.view(stream)?, out.view::<f32>(stream)?);
        let grid = out.tiles(kernels::TILE)?;
        Ok(stream.launch(kernels::scale_add, grid, (a, x, y, out))?)
    })
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::scale_add;
    #[pymodule_export]
    use tilery_python::{LineCounts, Report, report};
}
