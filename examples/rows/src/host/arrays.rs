//! Prefix sums, the histogram, the stencil and top-k.

use super::{aligned_for, expect_shape, extents_of, resident_blocks, wide_enough};
use crate::top_k::{long, short};
use crate::{histogram, prefix, stencil};
use std::format;
use tilery::{Error, Result, Stream, View};

/// Writes the inclusive prefix sums of an aligned vector, or of each row of a matrix.
pub fn prefix_sums(stream: &Stream, x: View<f32>, out: View<f32>) -> Result<()> {
    expect_shape("out", &out, x.shape())?;
    if let [len] = *x.shape() {
        let pieces = len.div_ceil(prefix::PIECE);
        let (counter, carry) = (stream.zeros::<u32>(1)?, stream.zeros::<u64>(pieces)?);
        let blocks = pieces.min(resident_blocks(stream, prefix::prefix_whole().config()));
        return stream.launch(prefix::prefix_whole, blocks, (x, out, &counter, &carry));
    }
    let [rows, width] = extents_of("x", &x)?;
    let member = wide_enough(
        aligned_for(prefix::row_prefixes(), [x, out]),
        width.min(2048),
    )?;
    stream.launch(member, rows.div_ceil(member.number("ROWS")), (x, out))
}

/// Adds the number of the aligned `bytes` that have each value to the 256 `counts`.
pub fn histogram(stream: &Stream, bytes: View<u8>, counts: View<i64>) -> Result<()> {
    let pieces = bytes.len().div_ceil(histogram::PIECE);
    // Six blocks fill a multiprocessor's shared memory.
    let blocks = (6 * stream.device().multiprocessors()).max(bytes.len() >> 31);
    stream.launch(histogram::histogram, pieces.min(blocks), (bytes, counts))
}

/// Writes the sum of each element's 3×3 neighbourhood times `weights`, with zeros outside the matrix.
pub fn stencil(
    stream: &Stream,
    x: View<f32>,
    weights: [[f32; 3]; 3],
    out: View<f32>,
) -> Result<()> {
    let shape @ [rows, columns] = extents_of("x", &x)?;
    expect_shape("out", &out, &shape)?;
    let grid = [
        columns.div_ceil(stencil::TILE[1]),
        rows.div_ceil(stencil::TILE[0]),
    ];
    match x.is_aligned_along(1, 16) {
        true => stream.launch(stencil::stencil_aligned, grid, (x, weights, out)),
        false => stream.launch(stencil::stencil_anywhere, grid, (x, weights, out)),
    }
}

/// Writes the greatest elements of each row, as many as `values` has columns, and where they lie. It takes
/// at most 64 of at most 262144.
pub fn top_k(stream: &Stream, x: View<f32>, values: View<f32>, columns: View<i64>) -> Result<()> {
    let ([rows, width], [_, k]) = (extents_of("x", &x)?, extents_of("values", &values)?);
    expect_shape("values", &values, &[rows, k])?;
    expect_shape("columns", &columns, &[rows, k])?;
    if k > width.min(64) || width > 64 * long::SETS {
        let message =
            format!("cannot take {k} elements of {width}: at most 64 are taken, of at most 262144");
        return Err(Error::Shape(message));
    }
    match k <= 8 && width <= 256 {
        true => stream.launch(short::top_of_short, rows.div_ceil(8), (x, values, columns)),
        false => stream.launch(long::top_of_long, rows, (x, values, columns)),
    }
}
