//! The layers of a transformer: RMSNorm, rotary embedding and SwiGLU.

use super::{expect_shape, extents_of, or_empty, resident_blocks, wide_enough};
use crate::{rms_norm, rms_norm_backward, rotary, swiglu};
use std::format;
use tilery::{Error, Result, Stream, View, bf16, e4m3};

/// Where an [`RmsNorm`] writes its result.
#[derive(Clone, Copy)]
#[expect(
    clippy::large_enum_variant,
    reason = "it is an argument, and never stored"
)]
pub enum Normed<'a> {
    /// In 16 bits.
    Plain(View<'a, bf16>),
    /// In 8 bits, times a scale for each row.
    Scaled(View<'a, e4m3>, View<'a, f32>),
}

/// An RMSNorm of aligned rows, which have at most 16384 elements.
#[derive(Clone, Copy)]
pub struct RmsNorm<'a> {
    /// One for each column.
    pub weight: View<'a, bf16>,
    /// What is added to each mean square.
    pub epsilon: f32,
}

impl RmsNorm<'_> {
    /// Writes `x + residual` to `sums`, and its norm to `out`.
    pub fn forward(
        &self,
        stream: &Stream,
        (x, residual): (View<bf16>, Option<View<bf16>>),
        (sums, out): (Option<View<bf16>>, Normed),
    ) -> Result<()> {
        let shape @ [rows, width] = extents_of("x", &x)?;
        expect_shape("weight", &self.weight, &[width])?;
        let (out, narrow, scales) = match out {
            Normed::Plain(out) => (Some(out), None, None),
            Normed::Scaled(narrow, scales) => (None, Some(narrow), Some(scales)),
        };
        let out = or_empty(stream, "out", out, shape)?;
        let narrow = or_empty(stream, "out", narrow, shape)?;
        let scales = or_empty(stream, "scales", scales, [rows])?;
        let residual = or_empty(stream, "residual", residual, shape)?;
        let sums = or_empty(stream, "sums", sums, shape)?;
        let member = wide_enough(rms_norm::rms_norms(), width)?;
        let arguments = (
            x,
            residual,
            self.weight,
            self.epsilon,
            sums,
            out,
            narrow,
            scales,
        );
        stream.launch(member, rows.div_ceil(member.number("ROWS")), arguments)
    }

    /// From the gradients of the norm and of `sums`, writes that of `x` and the residual, and adds the
    /// weight's to `d_weight`.
    pub fn backward(
        &self,
        stream: &Stream,
        sums: View<bf16>,
        (d_out, d_sums): (View<bf16>, Option<View<bf16>>),
        (d_x, d_weight): (View<bf16>, View<f32>),
    ) -> Result<()> {
        let shape @ [rows, width] = extents_of("sums", &sums)?;
        expect_shape("weight", &self.weight, &[width])?;
        expect_shape("d_out", &d_out, &shape)?;
        expect_shape("d_x", &d_x, &shape)?;
        expect_shape("d_weight", &d_weight, &[width])?;
        let d_sums = or_empty(stream, "d_sums", d_sums, shape)?;
        let member = wide_enough(rms_norm_backward::rms_norm_backwards(), width)?;
        let resident = resident_blocks(stream, member.config());
        let arguments = (
            sums,
            self.weight,
            self.epsilon,
            d_out,
            d_sums,
            d_x,
            d_weight,
        );
        stream.launch(member, rows.min(resident), arguments)
    }
}

/// Turns the pairs of `x`, which is `[batch, token, head, dim]` and aligned. `dim` is a multiple of 16, and
/// `cos` and `sin` are `[token, dim / 2]`.
pub fn rotary(
    stream: &Stream,
    x: View<bf16>,
    [cos, sin]: [View<f32>; 2],
    interleaved: bool,
    out: View<bf16>,
) -> Result<()> {
    let shape @ [batch, tokens, heads, dim] = extents_of("x", &x)?;
    if !dim.is_multiple_of(16) {
        return Err(Error::Shape(format!(
            "a head has a multiple of 16 elements, not {dim}"
        )));
    }
    expect_shape("cos", &cos, &[tokens, dim / 2])?;
    expect_shape("sin", &sin, &[tokens, dim / 2])?;
    expect_shape("out", &out, &shape)?;
    let pairs = if dim <= 64 { 32 } else { 64 };
    let wanted = [pairs, usize::from(interleaved)];
    let mut members = rotary::rotaries().iter();
    let member = members.find(|it| [it.number("PAIRS"), it.number("PAIRING")] == wanted);
    let member = member.expect("the family has both pairings of both sizes");
    // The heads of a block share its angles. Short blocks keep the accesses of the whole GPU close together.
    let portions = heads.div_ceil(4);
    let along_x = tokens.div_ceil(member.number("TOKENS")) * portions;
    let grid = [along_x, (dim / 2).div_ceil(pairs), batch];
    stream.launch(member, grid, (x, cos, sin, portions as u32, out))
}

/// Writes `silu(gate) · up`, for aligned matrices.
pub fn swiglu(stream: &Stream, [gate, up]: [View<bf16>; 2], out: View<bf16>) -> Result<()> {
    let blocks = swiglu_blocks(gate, [("up", up), ("out", out)])?;
    stream.launch(swiglu::swiglu, blocks, (gate, up, out))
}

/// From the gradient of [`swiglu()`]'s result, writes those of `gate` and `up`.
pub fn swiglu_backward(
    stream: &Stream,
    [gate, up, d_out]: [View<bf16>; 3],
    [d_gate, d_up]: [View<bf16>; 2],
) -> Result<()> {
    let others = [
        ("up", up),
        ("d_out", d_out),
        ("d_gate", d_gate),
        ("d_up", d_up),
    ];
    let blocks = swiglu_blocks(gate, others)?;
    stream.launch(
        swiglu::swiglu_backward,
        blocks,
        (gate, up, d_out, d_gate, d_up),
    )
}

fn swiglu_blocks<const N: usize>(
    gate: View<bf16>,
    others: [(&str, View<bf16>); N],
) -> Result<usize> {
    let shape @ [rows, columns] = extents_of("gate", &gate)?;
    for (name, view) in others {
        expect_shape(name, &view, &shape)?;
    }
    Ok(rows.div_ceil(swiglu::TILE[0]) * columns.div_ceil(swiglu::TILE[1]))
}
