//! `C = alpha·A·Bᵀ + beta·C`, where A is M×K, B is N×K, and C has any strides.
//!
//! The TMA instances are named for the contiguous axes of A and B. There is no `_kn`, since that is
//! `_mk` with the factors swapped and C transposed.

use crate::{Input, Output, blend, factor};
use tilery_device::mma::{MmaAtom, Tiling};
use tilery_device::prelude::*;

/// The rows and columns of a tile of C in [`gemm_tma`], for true `f32`.
pub const FMA_TILE: [usize; 2] = [256, 128];
/// The same on tensor cores.
pub const TENSOR_TILE: [usize; 2] = [128, 128];
/// The same in the `_narrow` instances, for products whose large tiles would not fill the GPU.
pub const NARROW_TILE: [usize; 2] = [128, 64];
/// The rows and columns of a tile of C in the kernels for any strides.
pub const SMALL: usize = 64;

const DEPTH: usize = 16;
/// Rows of tiles that run together, and so share B in L2.
const BAND: u32 = 12;

type Slab<T, const ROWS: usize, const AXIS: usize> =
    Panels<T, Matrix<ROWS, DEPTH>, Contiguous<2, AXIS>>;
type Stored<T, const ROWS: usize, const AXIS: usize> = Shared<T, Slab<T, ROWS, AXIS>>;

/// A tiled MMA whose factors and sums are all of `T`.
pub trait Multiplies<T>: Tiling<Atom: MmaAtom<Input = T, Output = T>> {}

impl<T, M: Tiling<Atom: MmaAtom<Input = T, Output = T>>> Multiplies<T> for M {}

/// Blends `sum` into `c` one piece at a time, since there are no registers for all of the old C.
#[inline(always)]
#[track_caller]
fn write_out<T: Float, D: Distribution, P: Place>(
    block: &Block<impl Team>,
    (alpha, sum): (T, &Fragment<T, D>),
    (beta, mut c): (T, TileMut<'_, T, P>),
) {
    type Piece = Matrix<64, 32>;
    for at in sum.tile_coordinates::<Piece>() {
        let c = c.view_mut().tile::<Piece>(at);
        blend::<false, _, _, _>(block, (alpha, &sum.tile::<Piece>(at)), (beta, c));
    }
}

/// Each block takes one tile of `ROWS`×`COLUMNS`. One warp loads the factors by TMA, and two
/// warpgroups multiply `HALF` of the rows each, `UNROLLED` of the depth at a time. The grid is the
/// number of tiles.
#[kernel(threads = 384, arch = sm_90a, min_blocks = 1, deny_bank_conflicts)]
pub fn gemm_tma<
    T: Float,
    M: Multiplies<T>,
    const ROWS: usize,
    const HALF: usize,
    const COLUMNS: usize,
    const A_AXIS: usize,
    const B_AXIS: usize,
    const UNROLLED: usize,
>(
    block: Block,
    alpha_on_device: Input<T>,
    alpha: T,
    a: TmaSource<T, Contiguous<2, A_AXIS>, Slab<T, ROWS, A_AXIS>>,
    b: TmaSource<T, Contiguous<2, B_AXIS>, Slab<T, COLUMNS, B_AXIS>>,
    beta_on_device: Input<T>,
    beta: T,
    mut c: Output<T>,
    #[shared] pipeline: Pipeline<(Stored<T, ROWS, A_AXIS>, Stored<T, COLUMNS, B_AXIS>), 5>,
) {
    let ([rows, steps], [columns, _]) = (a.tiles(), b.tiles());
    // A loop over tiles would keep the addresses of C in registers that the product needs.
    let Some([row, column, _]) = block.schedule([rows, columns, 1], BAND).next() else {
        return;
    };
    block.specialize(
        pipeline,
        [(), ()],
        |_, producer| {
            for step in 0..steps {
                producer.send((a.tile([row, step]), b.tile([column, step])));
            }
        },
        #[inline(always)]
        move |block, consumer, half, ()| {
            let mut sum = Fragment::<T, Accumulator<M, Matrix<HALF, COLUMNS>>>::zeros();
            for _ in 0..steps {
                consumer.receive(
                    #[inline(always)]
                    |(a, b)| {
                        for k in 0..(DEPTH / UNROLLED) as u32 {
                            let a = a.tile::<Matrix<HALF, UNROLLED>>([half, k]);
                            block.mma(&mut sum, a, b.tile::<Matrix<COLUMNS, UNROLLED>>([0, k]));
                        }
                    },
                );
            }
            let alpha = factor(alpha_on_device, alpha);
            let beta = factor(beta_on_device, beta);
            let c = c.tile::<Matrix<HALF, COLUMNS>>([2 * row + half, column]);
            write_out(block, (alpha, &sum), (beta, c));
        },
    );
}

layout! {
    /// Padded so that the four columns that a tensor core's lanes read fall in different banks.
    pub type PaddedF32 = (64,16):(1,72);
    /// The same for `f64`.
    pub type PaddedF64 = (64,16):(1,68);
}

/// Takes factors with any strides. The grid has any length.
#[kernel(threads = 128, arch = if TENSOR { Arch::Sm80 } else { Arch::Sm75 })]
pub fn gemm_strided<T: Float, M: Multiplies<T>, L: StaticLayout, const TENSOR: bool>(
    block: Block,
    alpha_on_device: Input<T>,
    alpha: T,
    a: Input<T>,
    b: Input<T>,
    beta_on_device: Input<T>,
    beta: T,
    mut c: Output<T>,
    #[shared] a_tile: Shared<T, L>,
    #[shared] b_tile: Shared<T, L>,
) {
    let ([rows, steps], [columns, _]) = (a.tiles::<L>(), b.tiles::<L>());
    let mut empty = (a_tile, b_tile);
    for [row, column, _] in block.schedule([rows, columns, 1], 2 * BAND) {
        let mut sum = Fragment::<T, Accumulator<M, Matrix<SMALL, SMALL>>>::zeros();
        for step in 0..steps {
            let a = block.copy(a.tile::<L>([row, step]), empty.0);
            let b = block.copy(b.tile::<L>([column, step]), empty.1);
            let (a, b) = block.sync((a, b));
            block.mma(&mut sum, a.view(), b.view());
            empty = block.sync((a, b));
        }
        let alpha = factor(alpha_on_device, alpha);
        let beta = factor(beta_on_device, beta);
        let c = c.tile::<Matrix<SMALL, SMALL>>([row, column]);
        write_out(&block, (alpha, &sum), (beta, c));
    }
}

// The permutations give each thread neighbours along a factor's contiguous axis, so that its loads
// are wide, and choose the rows of a warp so that the swizzle spreads them over the banks.
layout! {
    /// Two lanes that differ in bit 0 read the same B, and in bit 1 the same A, which makes a wide
    /// load take half the cycles.
    pub type FmaLanes = ((2,2,4),(2,4)):((1,4,32),(2,8));
    /// The permutation for scalar FMAs, with A and B contiguous along M and N.
    pub type FmaMn = ((16,4),(8,4),1):((4,1),(4,1),0);
    /// The permutation for scalar FMAs, along M and K.
    pub type FmaMk = ((16,4),1,2):((4,1),0,1);
    /// The permutation for scalar FMAs, both along K.
    pub type FmaKk = (1,1,2):(0,0,1);
    /// The permutation for tensor cores of either type, along M and N.
    pub type TensorMn = ((8,2),1,(4,2)):((2,1),0,(2,1));
    /// The permutation for tf32, along M and K.
    pub type Tf32Mk = ((8,2),(2,2,2),(4,2)):((2,1),(1,4,2),(2,1));
    /// The permutation for tf32, both along K, which needs none.
    pub type Tf32Kk = (1,1,1):(0,0,0);
    /// The permutation for `f64`, along M and K.
    pub type F64Mk = ((8,2),(2,4),(4,2)):((2,1),(4,1),(2,1));
    /// The permutation for `f64`, both along K.
    pub type F64Kk = ((2,4),(2,4),(4,2)):((4,1),(4,1),(2,1));
}

type Warps = Matrix<2, 2>;
type Single<P> = TiledMma<Fma<f32>, FmaLanes, P>;
type Tf32<P> = TiledMma<Mma<f32, 16, 8, 8>, Warps, P>;
type Double<P> = TiledMma<Mma<f64, 16, 8, 8>, Warps, P>;
type FmaTma<P, const A: usize, const B: usize> =
    gemm_tma<f32, Single<P>, { FMA_TILE[0] }, { FMA_TILE[0] / 2 }, { FMA_TILE[1] }, A, B, 8>;
type TensorTma<T, M, const A: usize, const B: usize> =
    gemm_tma<T, M, { TENSOR_TILE[0] }, { TENSOR_TILE[0] / 2 }, { TENSOR_TILE[1] }, A, B, DEPTH>;
type NarrowTma<T, M, const A: usize, const B: usize> =
    gemm_tma<T, M, { NARROW_TILE[0] }, { NARROW_TILE[0] / 2 }, { NARROW_TILE[1] }, A, B, DEPTH>;

instantiate! {
    pub sgemm_mn = FmaTma<FmaMn, 0, 0>;
    pub sgemm_mk = FmaTma<FmaMk, 0, 1>;
    pub sgemm_kk = FmaTma<FmaKk, 1, 1>;
    pub sgemm_mn_narrow = NarrowTma<f32, Single<FmaMn>, 0, 0>;
    pub sgemm_mk_narrow = NarrowTma<f32, Single<FmaMk>, 0, 1>;
    pub sgemm_kk_narrow = NarrowTma<f32, Single<FmaKk>, 1, 1>;
    pub tf32_gemm_mn = TensorTma<f32, Tf32<TensorMn>, 0, 0>;
    pub tf32_gemm_mk = TensorTma<f32, Tf32<Tf32Mk>, 0, 1>;
    pub tf32_gemm_kk = TensorTma<f32, Tf32<Tf32Kk>, 1, 1>;
    pub dgemm_mn = TensorTma<f64, Double<TensorMn>, 0, 0>;
    pub dgemm_mk = TensorTma<f64, Double<F64Mk>, 0, 1>;
    pub dgemm_kk = TensorTma<f64, Double<F64Kk>, 1, 1>;
    pub dgemm_mn_narrow = NarrowTma<f64, Double<TensorMn>, 0, 0>;
    pub dgemm_mk_narrow = NarrowTma<f64, Double<F64Mk>, 0, 1>;
    pub dgemm_kk_narrow = NarrowTma<f64, Double<F64Kk>, 1, 1>;
    pub sgemm_strided = gemm_strided<f32, Single<FmaMn>, PaddedF32, false>;
    pub dgemm_strided_fma = gemm_strided<f64, TiledMma<Fma<f64>, FmaLanes>, PaddedF64, false>;
    pub dgemm_strided = gemm_strided<f64, TiledMma<Mma<f64, 8, 8, 4>, Warps>, PaddedF64, true>;
    pub tf32_gemm_strided = gemm_strided<f32, Tf32<Tf32Kk>, PaddedF32, true>;
}
