//! Turns one counter into several.

use crate::unroll::unroll;

/// The coordinate of `number` in a grid of `counts`, with the last axis fastest, as in nested loops.
///
/// It lets one counter, such as a block's id or a pipeline's step, run over several axes. Past the
/// grid's end the first axis goes on counting, so a tile taken there lies outside its tensor.
///
/// ```
/// assert_eq!(tilery_device::unravel(23, [2, 3, 5]), [1, 1, 3]);
/// assert_eq!(tilery_device::unravel(30, [2, 3, 5]), [2, 0, 0]);
/// ```
///
/// # Panics
/// If a count other than the first is 0.
#[inline(always)]
#[track_caller]
pub fn unravel<const RANK: usize>(number: u32, counts: [u32; RANK]) -> [u32; RANK] {
    const { assert!(RANK > 0, "a grid has at least one axis") };
    let mut is_empty = false;
    unroll!(axis in RANK - 1 => is_empty |= counts[axis + 1] == 0);
    assert!(!is_empty, "a grid of {counts:?} has no coordinates");
    let (mut coordinate, mut rest) = ([0; RANK], number);
    unroll!(from_last in RANK - 1 => {
        let axis = RANK - 1 - from_last;
        (coordinate[axis], rest) = (rest % counts[axis], rest / counts[axis]);
    });
    coordinate[0] = rest;
    coordinate
}
