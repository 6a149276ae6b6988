//! From sm_90 on. One warp loads by TMA, so the others spend their instructions on unpacking alone.

use super::{BYTES, GROUP, SIDE, Sums, add_group, write_total};
use tilery_device::prelude::*;
use tilery_device::u4x2;

type Tokens<const TOKENS: usize, const DEPTH: usize> =
    Panels<bf16, Matrix<TOKENS, DEPTH>, RowMajor>;
type Scales<const ROWS: usize, const GROUPS: usize> = Shared<bf16, Matrix<ROWS, GROUPS>>;

layout! {
    /// The bytes of a stage, by its rows and its groups. It has a column for each 32 along K, and lies in
    /// the widest boxes that TMA has.
    pub type Bytes32 = ((256,2),32):((1,8192),256);
    /// See [`Bytes32`].
    pub type Bytes64 = ((256,4),16):((1,4096),256);
    /// See [`Bytes32`].
    pub type Bytes96 = ((256,6),16):((1,4096),256);
    /// See [`Bytes32`].
    pub type Bytes128 = ((256,8),16):((1,4096),256);
    /// See [`Bytes32`].
    pub type Bytes192 = ((256,12),8):((1,2048),256);
    /// See [`Bytes32`].
    pub type Bytes256 = ((256,16),8):((1,2048),256);
}

/// A weight is `(q − zero) · scale`. `weights` has a column of tiles for each 32 along K, and `scales` and
/// `zeros` one for each group. The grid is bands of `ROWS` by tiles of `TOKENS`.
///
/// A stage has `GROUPS` groups. Each of the `WARPS` takes `TILES` tiles of rows in one of them. The other
/// sizes follow from these, as the family says.
#[kernel(threads = 128 + 32 * WARPS, arch = sm_90, min_blocks = 1, dependent_launch)]
pub fn product<
    Bytes: StaticLayout,
    const TOKENS: usize,
    const ROWS: usize,
    const TILES: usize,
    const GROUPS: usize,
    const STAGES: usize,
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
        (
            (Shared<bf16, Tokens<TOKENS, DEPTH>>, Shared<u4x2, Bytes>),
            (Scales<ROWS, GROUPS>, Scales<ROWS, GROUPS>),
        ),
        STAGES,
    >,
    #[shared] mut shares: Channel<Shared<f32, Matrix<ALL_ROWS, TOKENS>>, 1, ByThreads>,
) {
    let ([band, tokens], [_, steps]) = (block.id(), scales.tiles());
    let load_and_write = move |team: Block<_>| {
        for step in 0..steps {
            let factors = (x.tile([tokens, step]), weights.tile([band, step]));
            operands.sender.send(
                &team,
                (
                    factors,
                    (scales.tile([band, step]), zeros.tile([band, step])),
                ),
            );
        }
        let out = out.tile::<Matrix<TOKENS, ROWS>>([tokens, band]);
        write_total::<ROWS, TOKENS>(&team, (shares.receiver.receive(&team).view(), GROUPS), out);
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
            for _ in 0..steps {
                let stage = operands.receive(&warp);
                let ((x, bytes), (scales, zeros)) = stage.view();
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
    /// The best has nearly a band for each multiprocessor.
    pub int4_products = product<
        Bytes, TOKENS, ROWS, TILES, GROUPS, STAGES, { ROWS / SIDE / TILES * GROUPS }, { SIDE * TILES }, { ROWS * GROUPS },
        { BYTES * TILES }, { GROUPS * GROUP }
    > for
        TOKENS in [8, 16],
        (ROWS, Bytes, TILES, GROUPS, STAGES) in [(128, Bytes128, 2, 4, 3), (64, Bytes64, 1, 4, 3), (32, Bytes32, 1, 8, 3), (96, Bytes96, 1, 4, 4), (192, Bytes192, 2, 2, 4), (256, Bytes256, 2, 2, 4)];
}
