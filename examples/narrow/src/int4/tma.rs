//! From sm_90 on. One warp loads by TMA, so the others spend their instructions on unpacking alone.

use super::{BYTES, GROUP, SIDE, Sums, add_group, total};
use core::ops::Add;
use tilery_device::prelude::*;
use tilery_device::{team::ClusterScratch, u4x2};

type Tokens<const TOKENS: usize, const DEPTH: usize> =
    Panels<bf16, Matrix<TOKENS, DEPTH>, RowMajor>;
/// Some groups of `x`, of the weights, of their scales and of their zero points.
type Stage<X, Bytes, Scales> = (
    Shared<bf16, X>,
    Shared<u4x2, Bytes>,
    Shared<bf16, Scales>,
    Shared<bf16, Scales>,
);

layout! {
    /// The bytes of a stage for 96 rows, with a column for each 32 along K. TMA's time goes by the rows of
    /// its boxes, so these are as wide as it allows.
    pub type Bytes96 = ((256,6),16):((1,4096),256);
    /// The same for 128 rows.
    pub type Bytes128 = ((256,8),16):((1,4096),256);
    /// The same for 256 rows, and half as many groups.
    pub type Bytes256 = ((256,16),8):((1,2048),256);
}

/// A weight is `(q − zero) · scale`. `weights` has a column of tiles for each 32 along K, and `scales` and
/// `zeros` one for each group. The grid is bands of `ROWS`, each for a cluster that shares out K, by
/// tiles of `TOKENS`.
///
/// A stage has `GROUPS` groups. Each of the `WARPS` takes `TILES` tiles of rows in one of them. The other
/// sizes follow from these, as the family says.
#[kernel(threads = 128 + 32 * WARPS, arch = sm_90, min_blocks = 1, cluster = CLUSTER, dependent_launch)]
pub fn product<
    Bytes: StaticLayout,
    const TOKENS: usize,
    const ROWS: usize,
    const TILES: usize,
    const GROUPS: usize,
    const STAGES: usize,
    const CLUSTER: usize,
    const POOLED: usize,
    const WARPS: usize,
    const OWN_ROWS: usize,
    const ALL_ROWS: usize,
    const OWN_HEIGHT: usize,
    const DEPTH: usize,
>(
    block: Block,
    x: TmaSource<bf16, RowMajor, Tokens<TOKENS, DEPTH>>,
    weights: TmaSource<u4x2, ColumnMajor, Bytes>,
    scales: TmaSource<bf16, ColumnMajor, Matrix<ROWS, GROUPS>>,
    zeros: TmaSource<bf16, ColumnMajor, Matrix<ROWS, GROUPS>>,
    mut out: GlobalMut<bf16, RowMajor, 1>,
    #[shared] mut operands: Channel<
        Stage<Tokens<TOKENS, DEPTH>, Bytes, Matrix<ROWS, GROUPS>>,
        STAGES,
    >,
    #[shared] mut shares: Channel<Shared<f32, Matrix<ALL_ROWS, TOKENS>>, 1, ByThreads>,
    #[shared] mut cluster: ClusterScratch<f32, POOLED, CLUSTER>,
) {
    let ([band, rank], [_, tokens], [_, steps]) = (block.cluster_id(), block.id(), scales.tiles());
    let [first, end] = [rank, rank + 1].map(|at| at * steps / CLUSTER as u32);
    let load_and_write = move |team: Block<_>| {
        for step in first..end {
            let (x, at) = (x.tile([tokens, step]), [band, step]);
            let stage = (x, weights.tile(at), scales.tile(at), zeros.tile(at));
            operands.sender.send(&team, stage);
        }
        let sums = total::<ROWS, TOKENS, 128>(&team, shares.receiver.receive(&team).view(), GROUPS);
        // Eight tokens at a time keep the cluster's scratch small.
        sums.tile_coordinates::<Matrix<ROWS, 8>>().for_each(
            #[inline(always)]
            |at| {
                let sums = cluster.reduce(&team, &sums.tile::<Matrix<ROWS, 8>>(at), f32::add);
                if rank == 0 {
                    let out = out.tile::<Matrix<TOKENS, ROWS>>([tokens, band]).transpose();
                    team.copy(&sums.convert::<bf16>(), out.tile::<Matrix<ROWS, 8>>(at));
                }
            },
        );
    };
    let resources = (
        operands.receiver,
        shares.sender.parts::<Matrix<OWN_ROWS, TOKENS>, WARPS>(),
    );
    let multiply = move |warps: Block<_>| {
        warps.divide(resources, move |warp, number, (mut operands, mut share)| {
            let down = (WARPS / GROUPS) as u32;
            let (at, mut sums) = (
                [number % down, number / down],
                Sums::<OWN_ROWS, TOKENS>::zeros(),
            );
            for _ in first..end {
                let stage = operands.receive(&warp);
                let (x, bytes, scales, zeros) = stage.view();
                let x = x.tile::<Matrix<TOKENS, GROUP>>([0, at[1]]);
                let bytes = bytes.tile::<Matrix<OWN_HEIGHT, { GROUP / SIDE }>>(at);
                let scales = [scales, zeros].map(|all| all.tile::<Matrix<OWN_ROWS, 1>>(at));
                add_group::<OWN_ROWS, TOKENS, TILES>(&warp, &mut sums, (x, bytes), scales);
            }
            share.send(&warp, &sums);
        });
    };
    block.split::<128>(load_and_write, multiply);
}

family! {
    /// The best has nearly a block for each multiprocessor.
    pub int4_products = product<
        Bytes, TOKENS, ROWS, TILES, GROUPS, STAGES, CLUSTER, { 8 * ROWS }, { ROWS / SIDE / TILES * GROUPS }, { SIDE * TILES }, { ROWS * GROUPS },
        { BYTES * TILES }, { GROUPS * GROUP }
    > for
        TOKENS in [8, 16],
        (ROWS, Bytes, TILES, GROUPS, STAGES, CLUSTER) in [
            (128, Bytes128, 2, 4, 3, 1), (128, Bytes128, 2, 4, 3, 2), (128, Bytes128, 2, 4, 3, 3),
            (96, Bytes96, 1, 4, 4, 1), (96, Bytes96, 1, 4, 4, 2), (256, Bytes256, 2, 2, 4, 1),
        ];
}
