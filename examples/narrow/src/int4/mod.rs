//! The product of a few `bf16` rows by 4-bit weights.
//!
//! The time goes into reading the weights, so they are the MMA's A, which has the longer side, and go
//! from their bytes straight into its registers. Each warp is a team, with some rows of the weights and
//! a share of K. The two kernels differ in how the operands reach shared memory.

pub mod portable;
pub mod tma;

use tilery_device::distribution::Prepacked;
use tilery_device::prelude::*;
use tilery_device::u4x2;
use tilery_layout::{Layout, unwrap};

/// The weights are packed in tiles of this many rows.
pub const HEIGHT: usize = 16;
/// A tile's length along K.
pub const LENGTH: usize = 32;
/// The bytes of a tile.
pub const BYTES: usize = HEIGHT * LENGTH / 2;
/// The weights along K that share a scale and a zero point.
pub const GROUP: usize = 128;

layout! {
    /// Each thread gets eight neighbours along K, so that it reads `x` 16 bytes at a time.
    pub type Order = (1,1,(2,4,2,2)):(0,0,(1,8,2,4));
}

type Product = TiledMma<Mma<bf16, 16, 8, 16>, Matrix<1, 1>, Order>;
type Weights = OperandA<Product, Matrix<HEIGHT, LENGTH>>;
type Sums<const ROWS: usize, const TOKENS: usize> =
    Fragment<f32, Accumulator<Product, Matrix<ROWS, TOKENS>>>;
/// How a tile of the weights is stored.
pub type Stored = Prepacked<Weights>;

/// The weights of `ROWS` rows and `GROUPS` groups: a tile's bytes, the tiles down, and the tiles along K.
#[derive(Clone, Copy, Debug, Default)]
pub struct Packed<const ROWS: usize, const GROUPS: usize>;

impl<const ROWS: usize, const GROUPS: usize> StaticLayout for Packed<ROWS, GROUPS> {
    const LAYOUT: Layout = {
        let (down, along) = ((ROWS / HEIGHT) as i64, (GROUPS * GROUP / LENGTH) as i64);
        let bytes = BYTES as i64;
        unwrap(Layout::flat(&[
            (bytes, 1),
            (down, bytes),
            (along, bytes * down),
        ]))
    };
}

/// Adds one group to a warp's `sums`. `bytes` is [`Packed`], and the `ROWS` make this many `TILES`.
#[inline(always)]
fn add_group<const ROWS: usize, const TOKENS: usize, const TILES: usize>(
    warp: &Block<impl Team>,
    sums: &mut Sums<ROWS, TOKENS>,
    (x, bytes): (Tile<'_, bf16, impl Place>, Tile<'_, u4x2, impl Place>),
    [scales, zeros]: [Tile<'_, bf16, impl Place>; 2],
) {
    let x: Fragment<bf16, OperandB<Product, Matrix<TOKENS, GROUP>>> = warp.load(x);
    // The products of `x` by `q + 128`, which is the cheapest form to unpack, and by ones.
    let (mut raised, mut plain) = (
        Sums::<ROWS, TOKENS>::zeros(),
        Sums::<HEIGHT, TOKENS>::zeros(),
    );
    x.tile_coordinates::<Matrix<TOKENS, LENGTH>>().for_each(
        #[inline(always)]
        |at @ [_, k]| {
            let tiles = core::array::from_fn(
                #[inline(always)]
                |tile| {
                    let bytes: Fragment<u4x2, Stored> =
                        warp.load(bytes.tile::<Vector<BYTES>>([0, tile as u32, k]));
                    bytes.unpack_plus_128().retile()
                },
            );
            let weights = Fragment::<_, OperandA<Product, Matrix<ROWS, LENGTH>>>::join::<
                Matrix<HEIGHT, LENGTH>,
                TILES,
            >(tiles);
            let x = x
                .tile::<Matrix<TOKENS, LENGTH>>(at)
                .retile::<OperandB<Product, Matrix<TOKENS, LENGTH>>>();
            warp.mma(&mut raised, &weights, &x);
            warp.mma(&mut plain, &Fragment::<_, Weights>::splat(bf16::ONE), &x);
        },
    );
    // A group has far fewer sums than weights, so the zero point and the scale go on those.
    let plain = Sums::join::<Matrix<HEIGHT, TOKENS>, TILES>([plain.retile(); TILES]);
    let scales: Fragment<bf16, Reduced<_, 1>> = warp.load(scales);
    let zeros: Fragment<bf16, Reduced<_, 1>> = warp.load(zeros);
    let terms = plain.zip3(
        &(-zeros.convert::<f32>() - 128.0).broadcast(),
        &raised,
        Float::mul_add,
    );
    *sums = terms.zip3(&scales.convert().broadcast(), sums, Float::mul_add);
}

/// Adds up the `count` shares of K, which lie one below the other. The `team` has `THREADS`.
#[inline(always)]
fn total<const ROWS: usize, const TOKENS: usize, const THREADS: usize>(
    team: &Block<impl Team>,
    shares: Tile<'_, f32, impl Place>,
    count: usize,
) -> Fragment<f32, Coalesced<f32, Matrix<ROWS, TOKENS>, ColumnMajor, THREADS, 1>> {
    let share = |at| team.load(shares.tile::<Matrix<ROWS, TOKENS>>([at, 0]));
    (1..count as u32).fold(share(0), |sums, at| sums + share(at))
}
