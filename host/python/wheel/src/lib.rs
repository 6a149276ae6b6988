//! The native half of the `tilery` wheel. `python/tilery/_tilery.pyi` has its types.

mod dispatch;
mod indices;
mod layout;
mod moving;
mod operand;
mod products;
mod subscript;

#[pyo3::pymodule]
mod _tilery {
    #[pymodule_export]
    use crate::{
        indices::Indices,
        layout::Layout,
        moving::{concat, copy, gather, scatter_assign, slice_assign},
        products::{axpy, dot, gemm, gemv, ger, scal, strassen},
    };
    #[pymodule_export]
    use tilery_python::{LineCounts, Report, report};

    #[pymodule_export]
    #[expect(non_upper_case_globals, reason = "it is Python's name")]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
