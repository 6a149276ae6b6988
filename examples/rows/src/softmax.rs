//! The softmax of short `bf16` rows, which wait in registers. Long ones go to [`long_softmax`](crate::long_softmax).

use core::f32::consts::LOG2_E;
use core::ops::Add;
use tilery_device::Pair;
use tilery_device::prelude::*;

/// `exp(x - most)`.
pub(crate) fn weight(x: f32, most: f32) -> f32 {
    fast::exp2((x - most) * LOG2_E)
}

/// Joins the greatest elements and the sums of weights of two parts of a row.
pub(crate) fn merge(Pair([a, sum_a]): Pair<f32>, Pair([b, sum_b]): Pair<f32>) -> Pair<f32> {
    let most = a.max(b);
    Pair([most, sum_a * weight(a, most) + sum_b * weight(b, most)])
}

/// A block takes `ROWS` rows of up to `COLUMNS`.
#[kernel(threads = 128, arch = sm_80)]
pub fn softmax<const ROWS: usize, const COLUMNS: usize, const ALIGN: usize>(
    block: Block,
    x: Global<bf16, RowMajor, ALIGN>,
    mut out: GlobalMut<bf16, RowMajor, ALIGN>,
    #[shared] mut scratch: Scratch,
) {
    let [band] = block.id();
    let x = x.tile::<Matrix<ROWS, COLUMNS>>([band, 0]);
    let x = block.load_coalesced_or(x, bf16::NEG_INFINITY).convert();
    let most = x.across_warps(&mut scratch).reduce::<1>(&block, f32::max);
    let weights = x.zip(&most.broadcast(), weight);
    let sum = weights
        .across_warps(&mut scratch)
        .reduce::<1>(&block, f32::add);
    let result = (weights * sum.map(f32::recip).broadcast()).convert();
    block.copy(&result, out.tile::<Matrix<ROWS, COLUMNS>>([band, 0]));
}

family! {
    /// From narrow to wide, and first those for aligned rows.
    pub softmaxes = softmax<ROWS, COLUMNS, ALIGN> for
        (ROWS, COLUMNS, ALIGN) in [(16, 256, 16), (4, 1024, 16), (2, 2048, 16), (1, 4096, 16), (8, 128, 1), (4, 512, 1)];
}
