//! The emulator's counts for a call, as Python objects.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use std::collections::BTreeMap;
use tilery::__private::with_reports;

/// Calls `function(*args, **kwargs)`, and gives the memory traffic of the kernels that it ran.
///
/// The arrays must be on the CPU, so that the kernels run on the emulator. A race or any other fault
/// raises `RuntimeError`, which names the lines. It sees only the kernels of its own package.
#[pyfunction]
#[pyo3(signature = (function, /, *args, **kwargs))]
pub fn report(
    function: &Bound<PyAny>,
    args: &Bound<PyTuple>,
    kwargs: Option<&Bound<PyDict>>,
) -> PyResult<Report> {
    let (outcome, reports) = with_reports(|| function.call(args, kwargs));
    outcome?;
    if reports.is_empty() {
        return Err(PyValueError::new_err(
            "the call ran no kernel of this package on the emulator: pass arrays that are on the CPU \
             and not empty, and use the `report` of the package that has the kernel",
        ));
    }
    let launches = reports.len();
    let mut by_line = BTreeMap::<_, tilery::LineCounts>::new();
    for line in reports.into_iter().flat_map(|report| report.lines) {
        let entry = by_line.entry(line.line.clone());
        entry
            .and_modify(|known| known.counts += line.counts)
            .or_insert(line);
    }
    let mut merged = tilery::Report::default();
    merged.lines.extend(by_line.into_values());
    Ok(Report { launches, merged })
}

/// The memory traffic of a call, summed over its launches. It prints as a table.
#[pyclass(frozen)]
pub struct Report {
    /// How many kernels ran.
    #[pyo3(get)]
    launches: usize,
    merged: tilery::Report,
}

#[pymethods]
impl Report {
    /// Each line of Rust that accessed memory, in source order.
    #[getter]
    fn lines(&self) -> Vec<LineCounts> {
        self.merged.lines.iter().cloned().map(LineCounts).collect()
    }

    /// The passes through shared memory that bank conflicts added.
    #[getter]
    fn bank_conflicts(&self) -> u64 {
        self.merged.total().bank_conflicts()
    }

    fn __repr__(&self) -> String {
        self.merged.to_string()
    }
}

/// The memory traffic of one line of Rust, over the whole grid.
#[pyclass(frozen)]
pub struct LineCounts(tilery::LineCounts);

#[pymethods]
impl LineCounts {
    /// The file, as the compiler was given it.
    #[getter]
    fn file(&self) -> &str {
        &self.0.line.file
    }

    /// The line, counted from 1.
    #[getter]
    fn line(&self) -> u32 {
        self.0.line.line
    }

    /// Passes through the banks of shared memory.
    #[getter]
    fn wavefronts(&self) -> u64 {
        self.0.counts.wavefronts
    }

    /// The passes that bank conflicts added.
    #[getter]
    fn bank_conflicts(&self) -> u64 {
        self.0.counts.bank_conflicts()
    }

    /// The aligned 32-byte sectors of global memory that it touched.
    #[getter]
    fn sectors(&self) -> u64 {
        self.0.counts.sectors
    }

    /// The sectors that the same bytes would fill if each warp's were contiguous.
    #[getter]
    fn ideal_sectors(&self) -> u64 {
        self.0.counts.ideal_sectors
    }

    fn __repr__(&self) -> String {
        format!(
            "<{}: {} wavefronts, {} bank conflicts, {} sectors, ideally {}>",
            self.0.line,
            self.wavefronts(),
            self.bank_conflicts(),
            self.sectors(),
            self.ideal_sectors()
        )
    }
}
