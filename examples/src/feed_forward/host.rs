//! Checks the shapes, and launches the two kernels.

use super::{TOKENS, UNITS, gated_projection};
use crate::gemm;
use std::format;
use tilery::{Error, Result, Stream, View, bf16};

/// Writes the layer's result for each row of `x` to `out`. Both are `[tokens, width]`, `gate` and
/// `up` are `[units, width]`, and `down` is `[width, units]`.
///
/// Every row must start at a multiple of 16 bytes. In dense matrices, `width` and `units` are
/// therefore multiples of 8.
pub fn run(
    stream: &Stream,
    x: View<bf16>,
    [gate, up, down]: [View<bf16>; 3],
    out: View<bf16>,
) -> Result<()> {
    let shapes = [&x, &gate, &up, &down, &out].map(View::shape);
    let (tokens, units) = match shapes {
        [&[tokens, width], &[units, taken], up, down, out]
            if taken == width
                && up == [units, width]
                && down == [width, units]
                && out == [tokens, width] =>
        {
            (tokens, units)
        }
        _ => {
            return Err(Error::Shape(format!(
                "a feed-forward layer takes x of [t, w], gate and up of [u, w], down of [w, u] and \
                 an output of [t, w], not {shapes:?}"
            )));
        }
    };
    let pitch = units.next_multiple_of(8);
    let workspace = stream.scratch::<bf16>(tokens.saturating_mul(pitch))?;
    let hidden = workspace.view(&[tokens, pitch])?.slice(1, ..units)?;
    let grid = hidden.tiles([TOKENS, UNITS])?;
    stream.launch(gated_projection, grid, (x, gate, up, hidden))?;
    stream.launch(gemm::pipeline, out.tiles([128, 128])?, (hidden, down, out))
}
