//! From sm_80 on. Each warp loads its own operands by `cp.async`.

use super::{GROUP, HEIGHT, Packed, Sums, add_group, total};
use core::array::from_fn;
use tilery_device::prelude::*;
use tilery_device::{Prefetch, u4x2};

layout! {
    /// A group of 8 rows of `x`, as the MMA reads it without a bank conflict.
    pub type Tokens8 = Sw<1,5,2> o (8,128):(128,1);
    /// The same for 16 rows.
    pub type Tokens16 = Sw<1,5,2> o (16,128):(128,1);
}

/// A group of `x`, of the weights, and of their scales and zero points.
type Stage<X, const ROWS: usize> = (
    Shared<bf16, X>,
    Shared<u4x2, Packed<ROWS, 1>>,
    Shared<bf16, Matrix<ROWS, 2>>,
);

/// A weight is `(q − zero) · scale`. `weights` is [`Packed`], and `scales` is
/// `[group, scale or zero, row]`. The grid is bands of `ROWS` by tiles of `TOKENS`. Each of the `WARPS` takes
/// all the band's `TILES` of rows, and a share of K.
#[kernel(threads = 32 * WARPS, arch = sm_80, min_blocks = 1, dependent_launch)]
pub fn product<
    X: StaticLayout,
    const TOKENS: usize,
    const TILES: usize,
    const WARPS: usize,
    const STAGES: usize,
    const ROWS: usize,
    const ALL_ROWS: usize,
>(
    block: Block,
    x: Global<bf16, RowMajor>,
    weights: Global<u4x2, Contiguous<3, 0>>,
    scales: Global<bf16, Over<Contiguous<3, 2>, 2, 1>, 4>,
    _first_weights: Prefetch<u4x2, 3>,
    _first_scales: Prefetch<bf16, 3>,
    mut out: GlobalMut<bf16, RowMajor, 1>,
    #[shared] rings: [Pipeline<Stage<X, ROWS>, STAGES>; WARPS],
    #[shared] shares: Channel<
        Shared<f32, Panels<f32, Matrix<ALL_ROWS, TOKENS>, ColumnMajor>>,
        1,
        ByThreads,
    >,
) {
    let ([band, tokens], [groups, ..]) = (block.id(), scales.tiles::<Matrix<ROWS, 2>>());
    let senders = shares.sender.parts::<Matrix<ROWS, TOKENS>, WARPS>();
    let mut receiver = Some(shares.receiver);
    let resources = (rings, senders, from_fn::<_, WARPS, _>(|_| receiver.take()));
    block.divide(
        resources,
        move |warp, number, (mut ring, mut sender, receiver)| {
            let [first, end] = [number, number + 1].map(|at| at * groups / WARPS as u32);
            let mut sums = Sums::<ROWS, TOKENS>::zeros();
            // A plain load of `x` would wait behind the copies of later steps, which the GPU serves in order.
            let stage = |step| {
                let x = x.tile::<Matrix<TOKENS, GROUP>>([tokens, first + step]);
                let bytes = weights.tile::<Packed<ROWS, 1>>([0, band, first + step]);
                let scales = scales.tile::<Matrix<ROWS, 2>>([first + step, 0, band]);
                (x, bytes, scales)
            };
            ring.for_each(&warp, end - first, stage, |(x, bytes, scales)| {
                let scales = [0, 1].map(|at| scales.tile::<Matrix<ROWS, 1>>([0, at]));
                add_group::<ROWS, TOKENS, TILES>(&warp, &mut sums, (x, bytes), scales);
            });
            sender.send(&warp, &sums);
            if let Some(mut receiver) = receiver {
                let out = out.tile::<Matrix<TOKENS, ROWS>>([tokens, band]);
                let sums = total::<ROWS, TOKENS, 32>(&warp, receiver.receive(&warp).view(), WARPS);
                warp.copy(&sums.convert::<bf16>().transpose(), out);
            }
        },
    );
}

family! {
    /// The first of each width fits any GPU. The second is for fewer rows of weights.
    pub portable_int4_products = product<X, TOKENS, TILES, WARPS, STAGES, { HEIGHT * TILES }, { HEIGHT * TILES * WARPS }> for
        (TOKENS, X) in [(8, Tokens8), (16, Tokens16)],
        (TILES, WARPS, STAGES) in [(4, 4, 2), (2, 8, 3)];
}
