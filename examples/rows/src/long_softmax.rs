//! The softmax of long `bf16` rows. The blocks of a cluster share a row, which waits in their shared
//! memory, so it is read once.

use crate::softmax::{merge, weight};
use core::ops::Add;
use tilery_device::prelude::*;
use tilery_device::{Pair, team::ClusterScratch};

/// Writes each row's softmax times its scale, or 1 if it has none, and its greatest element and sum of
/// weights. `out` and `totals` may be empty. A row of `out` lies as far past a multiple of `ALIGN` as that of `x`.
#[kernel(
    threads = THREADS, cluster = CLUSTER, dependent_launch,
    arch = if CLUSTER > 1 { Arch::Sm90 } else { Arch::Sm80 }
)]
pub fn long_softmax<
    const COLUMNS: usize,
    const HALF: usize,
    const CHUNK: usize,
    const THREADS: usize,
    const CLUSTER: usize,
    const ALIGN: usize,
>(
    block: Block,
    x: Global<bf16, RowMajor, 1>,
    scales: Global<f32, Linear, 1>,
    mut totals: GlobalMut<f32, RowMajor, 1>,
    out: GlobalMut<bf16, RowMajor, 1>,
    #[shared] staged: Shared<bf16, Vector<COLUMNS>>,
    #[shared] mut scratch: Scratch,
    #[shared] mut cluster: ClusterScratch<Pair<f32>>,
) {
    let [row, rank] = block.cluster_id();
    let (head, x) = x.row(row).split_aligned::<ALIGN>();
    let x = x.portion::<0>(rank, CLUSTER as u32);
    // One tile of a tensor has at most 32768 elements.
    let staged = block.copy([0, 1].map(|at| x.tile::<Vector<HALF>>([at])), staged);
    let whole = (x.shape()[0] / CHUNK as u64) as u32;
    // The ragged ends stay in registers, where −∞ can fill them up. Only the first block has a head.
    let tail: Fragment<_, Coalesced<bf16, Vector<CHUNK>, Linear, THREADS>> =
        block.load_or(x.tile::<Vector<CHUNK>>([whole]), bf16::NEG_INFINITY);
    let head = block.load_or(head.tile::<Vector<CHUNK>>([rank]), bf16::NEG_INFINITY);
    let scale = scales.get([row.into()]).unwrap_or(1.0);
    let staged = block.sync(staged);
    let chunk = |at| block.load(staged.view().tile::<Vector<CHUNK>>([at]));

    let mut most = head.pairs::<0>().zip(&tail.pairs(), Pair::max);
    for at in 0..whole {
        most = most.zip(&chunk(at).pairs(), Pair::max);
    }
    // A part of a row may be all −∞, whose difference from itself is NaN.
    let most = most
        .unpair()
        .convert::<f32>()
        .map(|most| most.max(f32::MIN));
    let most = most
        .across_warps(&mut scratch)
        .reduce::<0>(&block, f32::max);
    let weights = |x: Fragment<bf16, _>| x.convert().zip(&most.broadcast(), weight);
    let mut sum = weights(head) + weights(tail);
    for at in 0..whole {
        sum += weights(chunk(at));
    }
    let sum = sum.across_warps(&mut scratch).reduce::<0>(&block, f32::add);
    let own = most.zip(&sum, |most, sum| Pair([most, sum]));
    let all = cluster.reduce(&block, &own, merge);
    if rank == 0 {
        let [most, sum] = [all.map(|both| both.0[0]), all.map(|both| both.0[1])];
        block.copy(&most, totals.tile::<Vector<1>>([row, 0]));
        block.copy(&sum, totals.tile::<Vector<1>>([row, 1]));
    }

    let factor = all.zip(&most, move |Pair([most, sum]), own| {
        scale * weight(own, most) / sum
    });
    let result = |x| (weights(x) * factor.broadcast()).convert();
    let (mut out_head, out) = out.row(row).split_aligned::<ALIGN>();
    let mut out = out.portion::<0>(rank, CLUSTER as u32);
    for at in 0..if out.shape() == [0] { 0 } else { whole } {
        block.copy(&result(chunk(at)), out.tile::<Vector<CHUNK>>([at]));
    }
    block.copy(&result(tail), out.tile::<Vector<CHUNK>>([whole]));
    block.copy(&result(head), out_head.tile::<Vector<CHUNK>>([rank]));
}

family! {
    /// From narrow to wide. A cluster waits for its slowest block, so a row is cut only where it must be.
    /// The last two are for rows that are not aligned alike.
    pub long_softmaxes = long_softmax<COLUMNS, { COLUMNS / 2 }, CHUNK, { CHUNK / 8 }, CLUSTER, ALIGN> for (COLUMNS, CHUNK, CLUSTER, ALIGN) in [
        (2048, 256, 1, 16), (4096, 256, 1, 16), (8192, 512, 1, 16), (16384, 1024, 1, 16),
        (24576, 2048, 1, 16), (32768, 2048, 1, 16), (53248, 2048, 1, 16),
        (32768, 2048, 2, 16), (16384, 1024, 5, 16), (53248, 2048, 2, 16), (16384, 1024, 8, 16),
        (20480, 1024, 8, 16), (32768, 2048, 6, 16), (32768, 2048, 8, 16),
        (8192, 2048, 1, 1), (32768, 4096, 8, 1),
    ];
}
