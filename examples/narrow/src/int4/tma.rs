//! From sm_90 on. One warp loads by TMA, so the others spend their instructions on unpacking alone.

use super::{GROUP, HEIGHT, Packed, Sums, add_group, total};
use core::ops::Add;
use tilery_device::prelude::*;
use tilery_device::{Prefetch, team::ClusterScratch, u4x2};
use tilery_layout::{Layout, unwrap};

type Tokens<const TOKENS: usize, const LENGTH: usize> =
    Panels<bf16, Matrix<TOKENS, LENGTH>, RowMajor>;

/// Some groups of `x`, of the weights, of their scales and of their zero points.
type Stage<X, const ROWS: usize, const GROUPS: usize> = (
    Shared<bf16, X>,
    Shared<u4x2, Packed<ROWS, GROUPS>>,
    Shared<bf16, Matrix<ROWS, GROUPS>>,
    Shared<bf16, Matrix<ROWS, GROUPS>>,
);

/// Columns with a gap between them, so that a warp writes its sums without a bank conflict.
#[derive(Clone, Copy, Debug, Default)]
struct Padded<const ROWS: usize, const COLUMNS: usize>;

impl<const ROWS: usize, const COLUMNS: usize> StaticLayout for Padded<ROWS, COLUMNS> {
    const LAYOUT: Layout = unwrap(Layout::flat(&[
        (ROWS as i64, 1),
        (COLUMNS as i64, ROWS as i64 + 4),
    ]));
}

/// A weight is `(q − zero) · scale`. `weights` is [`Packed`], and `scales` and `zeros` have a column for
/// each group. The grid is bands of `ROWS`, each for a cluster that shares out K, by tiles of `TOKENS`.
///
/// A stage has `GROUPS` groups, and `SETS` of warps take the stages in turn. Each of the `WARPS` has `TILES`
/// tiles of rows in one group. The other sizes follow from these, as the family says.
#[kernel(threads = 128 + 32 * WARPS, arch = sm_90, min_blocks = 1, cluster = CLUSTER, dependent_launch)]
pub fn product<
    X: StaticLayout,
    const TOKENS: usize,
    const ROWS: usize,
    const TILES: usize,
    const GROUPS: usize,
    const SETS: usize,
    const STAGES: usize,
    const CLUSTER: usize,
    const WARPS: usize,
    const OWN_ROWS: usize,
    const ALL_ROWS: usize,
    const SUMS: usize,
>(
    block: Block,
    x: TmaSource<bf16, RowMajor, X>,
    weights: TmaSource<u4x2, Contiguous<3, 0>, Packed<ROWS, GROUPS>>,
    scales: TmaSource<bf16, ColumnMajor, Matrix<ROWS, GROUPS>>,
    zeros: TmaSource<bf16, ColumnMajor, Matrix<ROWS, GROUPS>>,
    _first_weights: Prefetch<u4x2, 3>,
    _first_scales: Prefetch<bf16, 3>,
    mut out: GlobalMut<bf16, RowMajor, 1>,
    #[shared] mut operands: Channel<Stage<X, ROWS, GROUPS>, STAGES>,
    #[shared] mut shares: Channel<Shared<f32, Padded<ALL_ROWS, TOKENS>>, 1, ByThreads>,
    #[shared] mut cluster: ClusterScratch<f32, SUMS, CLUSTER>,
) {
    let ([band, rank], [_, tokens], [_, steps]) = (block.cluster_id(), block.id(), scales.tiles());
    let own_steps = move || (rank..steps).step_by(CLUSTER);
    let load_and_write = move |team: Block<_>| {
        for step in own_steps() {
            let (x, weights) = (x.tile([tokens, step]), weights.tile([0, band, step]));
            let stage = (
                x,
                weights,
                scales.tile([band, step]),
                zeros.tile([band, step]),
            );
            operands.sender.send(&team, stage);
        }
        let shares = shares.receiver.receive(&team);
        let sums = total::<ROWS, TOKENS, 128>(&team, shares.view(), GROUPS * SETS);
        let sums = cluster.reduce(&team, &sums, f32::add);
        if rank == 0 {
            let out = out.tile::<Matrix<TOKENS, ROWS>>([tokens, band]);
            team.copy(&sums.convert::<bf16>(), out.transpose());
        }
    };
    let resources = (
        operands.receiver,
        shares.sender.parts::<Matrix<OWN_ROWS, TOKENS>, WARPS>(),
    );
    let multiply = move |warps: Block<_>| {
        warps.divide(resources, move |warp, number, (mut operands, mut share)| {
            let counts = [SETS as u32, GROUPS as u32, (ROWS / OWN_ROWS) as u32];
            let [set, group, rows] = unravel(number, counts);
            let mut sums = Sums::<OWN_ROWS, TOKENS>::zeros();
            for turn in 0..own_steps().len() as u32 {
                let stage = operands.receive(&warp);
                if SETS > 1 && turn % SETS as u32 != set {
                    continue;
                }
                let (x, bytes, scales, zeros) = stage.view();
                let x = x.tile::<Matrix<TOKENS, GROUP>>([0, group]);
                let bytes = bytes.tile::<Packed<OWN_ROWS, 1>>([0, rows, group]);
                let scales =
                    [scales, zeros].map(|all| all.tile::<Matrix<OWN_ROWS, 1>>([rows, group]));
                add_group::<OWN_ROWS, TOKENS, TILES>(&warp, &mut sums, (x, bytes), scales);
            }
            share.send(&warp, &sums);
        });
    };
    block.split::<128>(load_and_write, multiply);
}

family! {
    /// Tall tiles come first. The best has nearly a block for each multiprocessor.
    pub int4_products = product<
        Tokens<TOKENS, { GROUPS * GROUP }>, TOKENS, ROWS, TILES, GROUPS, SETS, STAGES, CLUSTER,
        { ROWS / HEIGHT / TILES * GROUPS * SETS }, { HEIGHT * TILES }, { ROWS * GROUPS * SETS }, { ROWS * TOKENS }
    > for
        TOKENS in [8, 16],
        (ROWS, TILES, GROUPS, SETS, STAGES, CLUSTER) in [
            (256, 4, 2, 1, 4, 1),
            (192, 6, 2, 2, 5, 1),
            (160, 5, 4, 1, 3, 1),
            (128, 4, 4, 1, 3, 1),
            (96, 3, 4, 1, 4, 1),
            (80, 5, 4, 2, 4, 1),
            (64, 4, 4, 2, 5, 1),
            (48, 3, 4, 2, 6, 1),
            (32, 2, 4, 2, 8, 1),
            (48, 3, 2, 2, 6, 2),
            (32, 2, 4, 2, 8, 2),
        ];
}
