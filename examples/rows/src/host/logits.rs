//! Softmax and cross-entropy.

use super::{aligned_for, expect_shape, extents_of, or_empty, wide_enough};
use crate::cross_entropy::{ROWS, finish_rows, scale_rows};
use crate::long_softmax::long_softmaxes;
use crate::softmax::softmaxes;
use tilery::{Member, Result, Stream, View, bf16};

/// Writes the softmax of each row, which has at most 262144 elements. It needs sm_90 past 53248, or past
/// 8192 if the rows of `out` lie otherwise within their 16 bytes than those of `x`.
pub fn softmax(stream: &Stream, x: View<bf16>, out: View<bf16>) -> Result<()> {
    let [rows, width] = extents_of("x", &x)?;
    expect_shape("out", &out, &[rows, width])?;
    if let Ok(member) = wide_enough(aligned_for(softmaxes(), [x, out]), width) {
        return stream.launch(member, rows.div_ceil(member.number("ROWS")), (x, out));
    }
    let (member, blocks) = for_long_rows(x, out)?;
    let [scales, totals] = [1, 2].map(|rank| View::<f32>::empty(stream.device(), rank));
    stream.launch(member, blocks, (x, scales?, totals?, out))
}

/// Where [`cross_entropy`] writes the gradient of `scale · Σ d_losses · losses`.
#[derive(Clone, Copy)]
pub struct Gradient<'a> {
    /// It has the shape of the logits.
    pub d_logits: View<'a, bf16>,
    /// The factor of all rows.
    pub scale: f32,
    /// A factor for each row, or else 1.
    pub d_losses: Option<View<'a, f32>>,
}

/// Writes each row's loss, and perhaps the gradient. The rows are as for [`softmax()`]. One whose target
/// is not a column gets zeros.
pub fn cross_entropy(
    stream: &Stream,
    (logits, targets): (View<bf16>, View<i64>),
    losses: View<f32>,
    gradient: Option<Gradient>,
) -> Result<()> {
    let shape @ [rows, width] = extents_of("logits", &logits)?;
    expect_shape("targets", &targets, &[rows])?;
    expect_shape("losses", &losses, &[rows])?;
    let d_logits = or_empty(stream, "gradient", gradient.map(|it| it.d_logits), shape)?;
    let d_losses = or_empty(
        stream,
        "d_losses",
        gradient.and_then(|it| it.d_losses),
        [rows],
    )?;
    let (member, blocks) = for_long_rows(logits, d_logits)?;
    let (scales, totals) = (
        stream.scratch::<f32>(rows)?,
        stream.scratch::<f32>(2 * rows)?,
    );
    let (totals, bands) = (totals.view(&[rows, 2])?, rows.div_ceil(ROWS));

    let finish = (logits, targets, totals, &scales, losses, d_logits);
    // A grid of no blocks checks the last kernel's arguments before anything is written.
    stream.launch(finish_rows, 0, finish)?;
    if let Some(Gradient { scale, .. }) = gradient {
        stream.launch(
            scale_rows,
            bands,
            (targets, width as u64, scale, d_losses, &scales),
        )?;
    }
    stream.launch(member, blocks, (logits, &scales, totals, d_logits))?;
    stream.launch(finish_rows, bands, finish)
}

/// The member that takes these rows, and its grid.
fn for_long_rows(x: View<bf16>, out: View<bf16>) -> Result<(&'static Member, usize)> {
    let [rows, width] = extents_of("x", &x)?;
    let phase = |view: View<bf16>| {
        let stride = view.stride(0).filter(|_| rows > 1).unwrap_or(0);
        (view.address() % 16, stride.rem_euclid(8))
    };
    let are_alike = out.is_empty() || phase(x) == phase(out);
    let members = long_softmaxes().iter();
    let member = wide_enough(
        members.filter(|it| (it.number("ALIGN") == 16) == are_alike),
        width,
    )?;
    Ok((member, rows.saturating_mul(member.number("CLUSTER"))))
}
