//! Attention, its gradients, and decoding from a paged cache.

use crate::{Object, optional, optional_view};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use tilery::{Stream, bf16, f16};
use tilery_attention::{Attention, Decode, Gradients, Packed};
use tilery_python::{Array, Call, Result};

/// `(query_starts, key_starts, most queries, most keys)`.
type PackedArgument<'py> = Option<(Object<'py>, Object<'py>, usize, usize)>;

/// The arrays of a [`Packed`].
struct Starts(Option<([Array; 2], [usize; 2])>);

impl Starts {
    fn take<'py>(call: &mut Call<'py>, packed: PackedArgument<'py>) -> Result<Self> {
        let Some((queries, keys, most_queries, most_keys)) = packed else {
            return Ok(Self(None));
        };
        let starts = [
            call.input("query_starts", &queries)?,
            call.input("key_starts", &keys)?,
        ];
        Ok(Self(Some((starts, [most_queries, most_keys]))))
    }

    fn view<'a>(&'a self, stream: &'a Stream) -> Result<Option<Packed<'a>>> {
        let Some(([queries, keys], longest)) = &self.0 else {
            return Ok(None);
        };
        Ok(Some(Packed {
            query_starts: queries.view(stream)?,
            key_starts: keys.view(stream)?,
            longest: *longest,
        }))
    }
}

/// Evaluates `$body` with `$T` as the element of the queries `$q`.
macro_rules! with_element {
    ($q:ident, $T:ident => $body:expr) => {
        if $q.holds::<bf16>() {
            type $T = bf16;
            Ok($body?)
        } else if $q.holds::<f16>() {
            type $T = f16;
            Ok($body?)
        } else {
            Err(PyTypeError::new_err("`q` must have dtype bfloat16 or float16").into())
        }
    };
}

/// Writes `softmax(scale * q @ k.T) @ v` to `out`, for each head.
///
/// The arrays are `[batch, head, token, dim]`, with a head size of 64 or 128. Several query heads
/// may share a key head. With `causal`, a query sees the keys up to its own place, counted from the
/// end. `packed` is `(query_starts, key_starts, most queries, most keys)`, and the arrays are then
/// `[token, head, dim]`. `log_sums` gets what `attention_backward` needs: a float32 for each query,
/// as `[batch, head, token]` or `[head, token]`. `portable` takes the kernel for sm_80.
#[pyfunction]
#[pyo3(signature = (q, k, v, out, log_sums=None, *, causal=false, scale=None, packed=None, portable=false))]
#[expect(clippy::too_many_arguments, reason = "Python names them")]
pub fn attention<'py>(
    q: &Object<'py>,
    k: &Object<'py>,
    v: &Object<'py>,
    out: &Object<'py>,
    log_sums: Option<&Object<'py>>,
    causal: bool,
    scale: Option<f32>,
    packed: PackedArgument<'py>,
    portable: bool,
) -> Result<()> {
    let mut call = Call::new(out.py());
    let (q, k, v) = (
        call.input("q", q)?,
        call.input("k", k)?,
        call.input("v", v)?,
    );
    let (out, starts) = (call.output("out", out)?, Starts::take(&mut call, packed)?);
    let log_sums = optional(log_sums, |array| call.output("log_sums", array))?;
    call.run(|stream| {
        let packed = starts.view(stream)?;
        let attention = Attention {
            scale,
            causal,
            packed,
            portable,
            deterministic: false,
        };
        let log_sums = optional_view(&log_sums, stream)?;
        with_element!(q, T => {
            let inputs = [q.view::<T>(stream)?, k.view(stream)?, v.view(stream)?];
            attention.forward(stream, inputs, out.view(stream)?, log_sums)
        })
    })
}

/// Writes the gradients of `q`, `k` and `v` to `d_q`, `d_k` and `d_v`, given that of `out`.
///
/// The other arguments are those that `attention` was given. With `deterministic`, every run gives
/// the same bits. It needs Hopper.
#[pyfunction]
#[pyo3(signature = (q, k, v, out, log_sums, d_out, d_q, d_k, d_v, *, causal=false, scale=None, packed=None, deterministic=false))]
#[expect(clippy::too_many_arguments, reason = "Python names them")]
pub fn attention_backward<'py>(
    q: &Object<'py>,
    k: &Object<'py>,
    v: &Object<'py>,
    out: &Object<'py>,
    log_sums: &Object<'py>,
    d_out: &Object<'py>,
    d_q: &Object<'py>,
    d_k: &Object<'py>,
    d_v: &Object<'py>,
    causal: bool,
    scale: Option<f32>,
    packed: PackedArgument<'py>,
    deterministic: bool,
) -> Result<()> {
    let mut call = Call::new(out.py());
    let (q, k, v) = (
        call.input("q", q)?,
        call.input("k", k)?,
        call.input("v", v)?,
    );
    let (out, d_out) = (call.input("out", out)?, call.input("d_out", d_out)?);
    let (log_sums, starts) = (
        call.input("log_sums", log_sums)?,
        Starts::take(&mut call, packed)?,
    );
    let (d_q, d_k, d_v) = (
        call.output("d_q", d_q)?,
        call.output("d_k", d_k)?,
        call.output("d_v", d_v)?,
    );
    call.run(|stream| {
        let packed = starts.view(stream)?;
        let attention = Attention { scale, causal, packed, portable: false, deterministic };
        with_element!(q, T => {
            let inputs = [q.view::<T>(stream)?, k.view(stream)?, v.view(stream)?];
            let outputs = [out.view(stream)?, d_out.view(stream)?];
            let gradients = Gradients { q: d_q.view(stream)?, k: d_k.view(stream)?, v: d_v.view(stream)? };
            attention.backward(stream, inputs, outputs, log_sums.view(stream)?, gradients)
        })
    })
}

/// Writes the attention of one query for each sequence to `out`. Both are `[sequence, head, dim]`.
///
/// `k` and `v` are a cache of `[page, token, head, dim]`, with 16 tokens a page. `table` is int32
/// `[sequence, page]`, and `lengths` has the int32 number of each sequence's tokens. A page that the
/// cache lacks holds zeros.
#[pyfunction]
#[pyo3(signature = (q, k, v, table, lengths, out, *, scale=None))]
pub fn decode(
    q: &Object,
    k: &Object,
    v: &Object,
    table: &Object,
    lengths: &Object,
    out: &Object,
    scale: Option<f32>,
) -> Result<()> {
    let mut call = Call::new(out.py());
    let (q, k, v) = (
        call.input("q", q)?,
        call.input("k", k)?,
        call.input("v", v)?,
    );
    let (table, lengths) = (call.input("table", table)?, call.input("lengths", lengths)?);
    let out = call.output("out", out)?;
    call.run(|stream| {
        let (table, lengths) = (table.view(stream)?, lengths.view(stream)?);
        with_element!(q, T => {
            let (k, v) = (k.view::<T>(stream)?, v.view(stream)?);
            Decode { k, v, table, lengths, scale }.run(stream, q.view(stream)?, out.view(stream)?)
        })
    })
}
