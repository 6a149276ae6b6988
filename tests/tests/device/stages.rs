use crate::matrix::Matrix;
use crate::{can_run, stream};
use tilery::{Result, Stream};
use tilery_test_kernels::stages::*;

/// Five steps, so that the ring goes round, and the last is ragged.
const SHAPE: [usize; 2] = [37, 32];

fn digits(stream: &Stream, seed: usize) -> Matrix<u32> {
    let digit = |row: usize, column: usize| ((row * seed + column * column + seed) % 10) as u32;
    Matrix::row_major(stream, SHAPE, 1).filled(stream, digit)
}

#[test]
fn threads_fill_a_stage_of_four() -> Result<()> {
    let stream = stream();
    let [a, b, out] = [1, 3, 7].map(|seed| digits(&stream, seed));
    if can_run(&stream, &four_members()) {
        stream.launch(four_members, 1, (a.view(), b.view(), out.view()))?;
        out.assert_is(&stream, "the sum", |i, j| {
            i as u32 / 8 + 10 * a.at(i, j) + 100 * b.at(i, j)
        });
    }
    Ok(())
}

#[test]
fn tma_fills_a_stage_of_three() -> Result<()> {
    let stream = stream();
    let [a, b, c, out] = [1, 3, 7, 9].map(|seed| digits(&stream, seed));
    if can_run(&stream, &three_members()) {
        stream.launch(three_members, 1, (a.view(), b.view(), c.view(), out.view()))?;
        out.assert_is(&stream, "the sum", |i, j| {
            a.at(i, j) + 10 * b.at(i, j) + 100 * c.at(i, j)
        });
    }
    Ok(())
}
