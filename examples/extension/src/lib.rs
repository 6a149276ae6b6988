//! The examples' fused kernels as Python functions.

mod attention;
mod narrow;
mod rows;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use std::sync::LazyLock;
use tilery::{Stream, Tuner, View};
use tilery_examples::softmax::for_columns;
use tilery_python::{Array, Call, Element, Result};

type Object<'py> = Bound<'py, PyAny>;

static TUNER: LazyLock<Tuner> = LazyLock::new(Tuner::new);

/// Takes an argument that may be `None`.
fn optional<T>(given: Option<T>, take: impl FnOnce(T) -> Result<Array>) -> Result<Option<Array>> {
    given.map(take).transpose()
}

fn optional_view<'a, T: Element>(
    array: &'a Option<Array>,
    stream: &'a Stream,
) -> Result<Option<View<'a, T>>> {
    array.as_ref().map(|array| array.view(stream)).transpose()
}

/// A launch checks each array alone, so comparing their shapes is up to us.
fn wrong_shapes(wanted: &str, found: &[&[usize]]) -> Result<()> {
    Err(PyValueError::new_err(format!("the shapes must be {wanted}, not {found:?}")).into())
}

/// Writes the softmax of each row's first `lengths[row]` elements to `out`, and zeros after them.
///
/// A length is clamped to the row. A row that is empty or all -inf gives zeros.
#[pyfunction]
fn softmax(x: &Object, lengths: &Object, out: &Object) -> Result<()> {
    let mut call = Call::new(out.py());
    let (x, lengths) = (call.input("x", x)?, call.input("lengths", lengths)?);
    let out = call.output("out", out)?;
    let [rows, columns] = match [x.shape(), lengths.shape(), out.shape()] {
        shapes @ [&[m, n], ..] if shapes == [&[m, n][..], &[m], &[m, n]] => [m, n],
        shapes => return wrong_shapes("x [M, N], lengths [M] and out [M, N]", &shapes),
    };
    call.run(|stream| {
        let views = (x.view(stream)?, lengths.view(stream)?, out.view(stream)?);
        let (kernel, band) = for_columns(columns);
        Ok(stream.launch(kernel, rows.div_ceil(band), views)?)
    })
}

/// Writes `gelu(x @ w.T + bias)` to `out`, summed in float32 and rounded to bfloat16 once.
///
/// The first call with new shapes times a few kernels, and later calls take the fastest.
#[pyfunction]
fn linear_gelu(x: &Object, w: &Object, bias: &Object, out: &Object) -> Result<()> {
    let mut call = Call::new(out.py());
    let (x, w) = (call.input("x", x)?, call.input("w", w)?);
    let (bias, out) = (call.input("bias", bias)?, call.output("out", out)?);
    match [x.shape(), w.shape(), bias.shape(), out.shape()] {
        shapes @ [&[m, k], &[n, _], ..] if shapes == [&[m, k][..], &[n, k], &[n], &[m, n]] => {}
        shapes => return wrong_shapes("x [M, K], w [N, K], bias [N] and out [M, N]", &shapes),
    }
    call.run(|stream| {
        let inputs = [x.view(stream)?, w.view(stream)?, bias.view(stream)?];
        match out.view(stream)? {
            out if out.is_empty() => Ok(()),
            out => Ok(tilery_examples::linear_gelu::run(
                &TUNER, stream, inputs, out,
            )?),
        }
    })
}

#[pymodule]
mod _fused {
    #[pymodule_export]
    use super::attention::{attention, attention_backward, decode};
    #[pymodule_export]
    use super::narrow::{fp8_linear, grouped_linear, int4_linear, int4_order};
    #[pymodule_export]
    use super::rows::{
        cross_entropy, histogram, prefix_sums, rms_norm, rms_norm_backward, rotary, row_softmax,
        stencil, swiglu, swiglu_backward, top_k,
    };
    #[pymodule_export]
    use super::{linear_gelu, softmax};
    #[pymodule_export]
    use tilery_python::{LineCounts, Report, report};
}
