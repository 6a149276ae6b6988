//! Adds a residual to each row and normalizes it, to `bf16` or to 8 bits with a scale for the row.

use core::ops::Add;
use tilery_device::prelude::*;
use tilery_device::{Float8, e4m3};

/// `sums` is `x + residual`, and `out` is its norm times `weight`. If there are `scales`, that is written as
/// `narrow * scales` instead. `residual` and `sums` may be empty. A block takes `ROWS` rows of up to `COLUMNS`.
#[kernel(threads = THREADS, arch = sm_89, min_blocks = 1024 / THREADS)]
pub fn rms_norm<const ROWS: usize, const COLUMNS: usize, const THREADS: usize>(
    block: Block,
    x: Global<bf16, RowMajor>,
    residual: Global<bf16, RowMajor>,
    weight: Global<bf16, Linear>,
    epsilon: f32,
    mut sums: GlobalMut<bf16, RowMajor>,
    mut out: GlobalMut<bf16, RowMajor>,
    mut narrow: GlobalMut<e4m3, RowMajor, 8>,
    mut scales: GlobalMut<f32, Linear, 1>,
    #[shared] mut scratch: Scratch,
) {
    let ([band], width) = (block.id(), x.shape()[1] as f32);
    let x = block.load_coalesced(x.tile::<Matrix<ROWS, COLUMNS>>([band, 0]));
    let residual = block.load(residual.tile::<Matrix<ROWS, COLUMNS>>([band, 0]));
    let x = (x.pairs::<1>() + residual.pairs()).unpair();
    block.copy(&x, sums.tile::<Matrix<ROWS, COLUMNS>>([band, 0]));

    let weight = block.load(weight.tile::<Vector<COLUMNS>>([0]).transpose());
    let squares = x.convert::<f32>().map(|x| x * x);
    let squares = squares
        .across_warps(&mut scratch)
        .reduce::<1>(&block, f32::add);
    let norm = squares.map(move |sum| fast::rsqrt(sum / width + epsilon));
    let weighted = x.convert() * Fragment::<_, Reduced<_, 0>>::broadcast(&weight.convert::<f32>());
    if scales.shape() == [0] {
        let result = (weighted * norm.broadcast()).convert();
        return block.copy(&result, out.tile::<Matrix<ROWS, COLUMNS>>([band, 0]));
    }
    let sizes = weighted.map(f32::abs);
    let most = sizes
        .across_warps(&mut scratch)
        .reduce::<1>(&block, f32::max);
    let unit = most.map(|most| (most / e4m3::MAX).max(f32::MIN_POSITIVE));
    let result = (weighted * unit.map(f32::recip).broadcast()).saturate();
    block.copy(&result, narrow.tile::<Matrix<ROWS, COLUMNS>>([band, 0]));
    block.copy(&(unit * norm), scales.tile::<Vector<ROWS>>([band]));
}

family! {
    /// From narrow to wide.
    pub rms_norms = rms_norm<ROWS, COLUMNS, THREADS> for
        (ROWS, COLUMNS, THREADS) in [(2, 1024, 64), (1, 2048, 128), (1, 4096, 128), (1, 8192, 256), (1, 12288, 512), (1, 16384, 512)];
}
