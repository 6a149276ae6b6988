//! The kernels that memory bounds.

use crate::{Object, optional, optional_view};
use pyo3::prelude::*;
use tilery_python::{Call, Result};
use tilery_rows::host::{self, Gradient, Normed, RmsNorm};

/// Writes the softmax of each row to `out`, in bfloat16. A row has at most 262144 elements.
#[pyfunction]
pub fn row_softmax(x: &Object, out: &Object) -> Result<()> {
    let mut call = Call::new(out.py());
    let (x, out) = (call.input("x", x)?, call.output("out", out)?);
    call.run(|stream| Ok(host::softmax(stream, x.view(stream)?, out.view(stream)?)?))
}

/// Writes the float32 loss of each row of the bfloat16 `logits`, and perhaps the gradient of
/// `scale * (d_losses * losses).sum()`, where `d_losses` is float32, or else all ones.
///
/// `targets` is int64. A row whose target is not a column, such as -100, gets zeros.
#[pyfunction]
#[pyo3(signature = (logits, targets, losses, gradient = None, *, scale = 1.0, d_losses = None))]
pub fn cross_entropy(
    logits: &Object,
    targets: &Object,
    losses: &Object,
    gradient: Option<&Object>,
    scale: f32,
    d_losses: Option<&Object>,
) -> Result<()> {
    let mut call = Call::new(losses.py());
    let (logits, targets) = (
        call.input("logits", logits)?,
        call.input("targets", targets)?,
    );
    let losses = call.output("losses", losses)?;
    let gradient = optional(gradient, |array| call.output("gradient", array))?;
    let d_losses = optional(d_losses, |array| call.input("d_losses", array))?;
    call.run(|stream| {
        let inputs = (logits.view(stream)?, targets.view(stream)?);
        let d_losses = optional_view(&d_losses, stream)?;
        let gradient = optional_view(&gradient, stream)?.map(|d_logits| Gradient {
            d_logits,
            scale,
            d_losses,
        });
        Ok(host::cross_entropy(
            stream,
            inputs,
            losses.view(stream)?,
            gradient,
        )?)
    })
}

/// Writes the RMSNorm of `x + residual` to `out`, and that sum to `sums`.
///
/// All are bfloat16, unless there are float32 `scales`. Then `out` is float8_e4m3fn, and the norm is
/// `out * scales[:, None]`. A row has a multiple of 8 elements, and at most 16384.
#[pyfunction]
#[pyo3(signature = (x, weight, out, scales = None, *, residual = None, sums = None, epsilon = 1e-6))]
pub fn rms_norm(
    x: &Object,
    weight: &Object,
    out: &Object,
    scales: Option<&Object>,
    residual: Option<&Object>,
    sums: Option<&Object>,
    epsilon: f32,
) -> Result<()> {
    let mut call = Call::new(out.py());
    let (x, weight) = (call.input("x", x)?, call.input("weight", weight)?);
    let out = call.output("out", out)?;
    let scales = optional(scales, |array| call.output("scales", array))?;
    let residual = optional(residual, |array| call.input("residual", array))?;
    let sums = optional(sums, |array| call.output("sums", array))?;
    call.run(|stream| {
        let norm = RmsNorm {
            weight: weight.view(stream)?,
            epsilon,
        };
        let out = match optional_view(&scales, stream)? {
            Some(scales) => Normed::Scaled(out.view(stream)?, scales),
            None => Normed::Plain(out.view(stream)?),
        };
        let inputs = (x.view(stream)?, optional_view(&residual, stream)?);
        Ok(norm.forward(stream, inputs, (optional_view(&sums, stream)?, out))?)
    })
}

/// From the gradients of `rms_norm`'s result and of its `sums`, writes that of `x` and the residual, and
/// adds the weight's to the float32 `d_weight`.
#[pyfunction]
#[pyo3(signature = (sums, weight, d_out, d_x, d_weight, *, d_sums = None, epsilon = 1e-6))]
pub fn rms_norm_backward(
    sums: &Object,
    weight: &Object,
    d_out: &Object,
    d_x: &Object,
    d_weight: &Object,
    d_sums: Option<&Object>,
    epsilon: f32,
) -> Result<()> {
    let mut call = Call::new(d_x.py());
    let (sums, weight) = (call.input("sums", sums)?, call.input("weight", weight)?);
    let d_out = call.input("d_out", d_out)?;
    let d_sums = optional(d_sums, |array| call.input("d_sums", array))?;
    let (d_x, d_weight) = (call.output("d_x", d_x)?, call.output("d_weight", d_weight)?);
    call.run(|stream| {
        let norm = RmsNorm {
            weight: weight.view(stream)?,
            epsilon,
        };
        let d_sums = optional_view(&d_sums, stream)?;
        let outputs = (d_x.view(stream)?, d_weight.view(stream)?);
        Ok(norm.backward(
            stream,
            sums.view(stream)?,
            (d_out.view(stream)?, d_sums),
            outputs,
        )?)
    })
}

/// Writes the rotary embedding of `x`, which is `[batch, token, head, dim]` in bfloat16.
///
/// `cos` and `sin` are `[token, dim / 2]` in float32. A pair is one element from each half of a head, or
/// with `interleaved` two neighbours. With `-sin`, it gives the gradient.
#[pyfunction]
#[pyo3(signature = (x, cos, sin, out, *, interleaved = false))]
pub fn rotary(
    x: &Object,
    cos: &Object,
    sin: &Object,
    out: &Object,
    interleaved: bool,
) -> Result<()> {
    let mut call = Call::new(out.py());
    let (cos, sin) = (call.input("cos", cos)?, call.input("sin", sin)?);
    let (x, out) = (call.input("x", x)?, call.output("out", out)?);
    call.run(|stream| {
        let angles = [cos.view(stream)?, sin.view(stream)?];
        Ok(host::rotary(
            stream,
            x.view(stream)?,
            angles,
            interleaved,
            out.view(stream)?,
        )?)
    })
}

/// Writes `silu(gate) * up`, for bfloat16 matrices whose rows start at multiples of 16 bytes.
#[pyfunction]
pub fn swiglu(gate: &Object, up: &Object, out: &Object) -> Result<()> {
    let mut call = Call::new(out.py());
    let (gate, up) = (call.input("gate", gate)?, call.input("up", up)?);
    let out = call.output("out", out)?;
    call.run(|stream| {
        let inputs = [gate.view(stream)?, up.view(stream)?];
        Ok(host::swiglu(stream, inputs, out.view(stream)?)?)
    })
}

/// From the gradient of `swiglu`'s result, writes those of `gate` and `up`.
#[pyfunction]
pub fn swiglu_backward(
    gate: &Object,
    up: &Object,
    d_out: &Object,
    d_gate: &Object,
    d_up: &Object,
) -> Result<()> {
    let mut call = Call::new(d_gate.py());
    let (gate, up) = (call.input("gate", gate)?, call.input("up", up)?);
    let d_out = call.input("d_out", d_out)?;
    let (d_gate, d_up) = (call.output("d_gate", d_gate)?, call.output("d_up", d_up)?);
    call.run(|stream| {
        let inputs = [gate.view(stream)?, up.view(stream)?, d_out.view(stream)?];
        let outputs = [d_gate.view(stream)?, d_up.view(stream)?];
        Ok(host::swiglu_backward(stream, inputs, outputs)?)
    })
}

/// Writes `x.cumsum(-1)` of a float32 vector or matrix, with the same bits in every run.
#[pyfunction]
pub fn prefix_sums(x: &Object, out: &Object) -> Result<()> {
    let mut call = Call::new(out.py());
    let (x, out) = (call.input("x", x)?, call.output("out", out)?);
    call.run(|stream| {
        Ok(host::prefix_sums(
            stream,
            x.view(stream)?,
            out.view(stream)?,
        )?)
    })
}

/// Adds how often each value is in the uint8 vector `x` to the 256 int64 `counts`.
#[pyfunction]
pub fn histogram(x: &Object, counts: &Object) -> Result<()> {
    let mut call = Call::new(counts.py());
    let (x, counts) = (call.input("x", x)?, call.output("counts", counts)?);
    call.run(|stream| {
        Ok(host::histogram(
            stream,
            x.view(stream)?,
            counts.view(stream)?,
        )?)
    })
}

/// Writes the sum of each element's 3×3 neighbourhood times `weights`, with zeros outside the float32 matrix.
#[pyfunction]
pub fn stencil(x: &Object, weights: [[f32; 3]; 3], out: &Object) -> Result<()> {
    let mut call = Call::new(out.py());
    let (x, out) = (call.input("x", x)?, call.output("out", out)?);
    call.run(|stream| {
        Ok(host::stencil(
            stream,
            x.view(stream)?,
            weights,
            out.view(stream)?,
        )?)
    })
}

/// Writes the greatest elements of each float32 row to `values`, from the greatest down, and their int64
/// `columns`. It takes at most 64 of at most 262144.
#[pyfunction]
pub fn top_k(x: &Object, values: &Object, columns: &Object) -> Result<()> {
    let mut call = Call::new(values.py());
    let x = call.input("x", x)?;
    let (values, columns) = (
        call.output("values", values)?,
        call.output("columns", columns)?,
    );
    call.run(|stream| {
        Ok(host::top_k(
            stream,
            x.view(stream)?,
            values.view(stream)?,
            columns.view(stream)?,
        )?)
    })
}
