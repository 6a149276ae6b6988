//! The two element types, and the kernels of each.

use super::operands::Factor;
use tilery::{Arch, Result, Stream, View};
use tilery_blas_kernels::gemm::NARROW_TILE;
use tilery_blas_kernels::reductions::{self, Cut};
use tilery_blas_kernels::{elementwise, gemm};
use tilery_device::math::Float;

/// `f32` or `f64`. Only this crate implements it.
pub trait Real: Float + std::fmt::Debug + Launch {}

impl Real for f32 {}
impl Real for f64 {}

/// The arguments of a kernel that computes `output = alpha·f(inputs) + beta·output`.
pub struct Update<'a, T, const N: usize> {
    pub alpha: Factor<'a, T>,
    pub inputs: [View<'a, T>; N],
    pub beta: Factor<'a, T>,
    pub output: View<'a, T>,
}

/// Launches the instance that the flags name. The callers have chosen those and the grid.
pub trait Launch: Float {
    const GEMM_TILE: [usize; 2];

    fn scal(on: On, packed: bool, alpha: Factor<Self>, x: View<Self>) -> Result<()>;
    fn axpby(on: On, packed: bool, update: Update<Self, 1>) -> Result<()>;
    fn ger(
        on: On,
        tile: [usize; 2],
        packed: bool,
        alpha: Factor<Self>,
        xya: [View<Self>; 3],
    ) -> Result<()>;
    fn dot(on: On, packed: bool, beta: Self, views: [View<Self>; 3]) -> Result<()>;
    fn gemv(on: On, cut: Cut, packed: bool, update: Update<Self, 2>) -> Result<()>;
    /// `axes` are the contiguous ones of A and B, if TMA can read both.
    fn gemm(
        on: On,
        tile: [usize; 2],
        axes: Option<[usize; 2]>,
        tf32: bool,
        update: Update<Self, 2>,
    ) -> Result<()>;
}

/// A stream and a grid.
pub type On<'a> = (&'a Stream, [usize; 2]);

/// Launches the kernel of the arm that matches. Each has a type of its own.
macro_rules! launch {
    ($on:expr, $args:expr, match $key:expr; $($pattern:pat => $kernel:path,)*) => {{
        let ((stream, grid), args) = ($on, $args);
        match $key {
            $($pattern => stream.launch($kernel, grid, args),)*
        }
    }};
}
pub(super) use launch;

macro_rules! flat {
    ($update:ident, $($input:ident),*) => {{
        let Update { alpha, inputs: [$($input),*], beta, output } = $update;
        (alpha.on_device, alpha.value, $($input,)* beta.on_device, beta.value, output)
    }};
}

macro_rules! real {
    (
        $type:ty, $tile:expr,
        scal: $scal:ident $scal_any:ident,
        axpby: $axpby:ident $axpby_any:ident,
        ger: $ger:ident $ger_any:ident $ger_short:ident,
        dot: $dot:ident $dot_any:ident,
        gemv: { $($cut:ident $packed:pat => $gemv:ident,)* }
        gemm: $($pattern:pat => $gemm:ident,)*
    ) => {
        impl Launch for $type {
            const GEMM_TILE: [usize; 2] = $tile;

            fn scal(on: On, packed: bool, alpha: Factor<Self>, x: View<Self>) -> Result<()> {
                launch!(on, (alpha.on_device, alpha.value, x), match packed;
                    true => elementwise::$scal, false => elementwise::$scal_any,)
            }

            fn axpby(on: On, packed: bool, update: Update<Self, 1>) -> Result<()> {
                launch!(on, flat!(update, x), match packed;
                    true => elementwise::$axpby, false => elementwise::$axpby_any,)
            }

            fn ger(on: On, tile: [usize; 2], packed: bool, alpha: Factor<Self>, [x, y, a]: [View<Self>; 3]) -> Result<()> {
                launch!(on, (alpha.on_device, alpha.value, x, y, a), match (tile, packed);
                    (elementwise::GER_SHORT_TILE, _) => elementwise::$ger_short,
                    (_, true) => elementwise::$ger, (_, false) => elementwise::$ger_any,)
            }

            fn dot(on: On, packed: bool, beta: Self, [x, y, sums]: [View<Self>; 3]) -> Result<()> {
                launch!(on, (x, y, beta, sums), match packed;
                    true => reductions::$dot, false => reductions::$dot_any,)
            }

            fn gemv(on: On, cut: Cut, packed: bool, update: Update<Self, 2>) -> Result<()> {
                launch!(on, flat!(update, a, x), match (cut, packed);
                    $((Cut::$cut, $packed) => reductions::$gemv,)*)
            }

            fn gemm(on: On, tile: [usize; 2], axes: Option<[usize; 2]>, tf32: bool, update: Update<Self, 2>) -> Result<()> {
                let tensor_cores = on.0.device().arch().includes(Arch::Sm80);
                launch!(on, flat!(update, a, b), match (axes, tile, tf32, tensor_cores);
                    $($pattern => gemm::$gemm,)*)
            }
        }
    };
}

real! {
    f32, gemm::FMA_TILE,
    scal: sscal_packed sscal_strided,
    axpby: saxpby_packed saxpby_strided,
    ger: sger_packed sger_strided sger_short,
    dot: sdot_packed sdot_strided,
    gemv: {
        Down true => sgemv_down_packed,
        Down false => sgemv_down_strided,
        DownNarrow true => sgemv_narrow_packed,
        DownNarrow false => sgemv_narrow_strided,
        FewRows _ => sgemv_few_rows,
        FewColumns _ => sgemv_few_columns,
        LongRows true => sgemv_long_packed,
        LongRows false => sgemv_long_strided,
        MediumRows true => sgemv_medium_packed,
        MediumRows false => sgemv_medium_strided,
        ShortRows _ => sgemv_short,
    }
    gemm:
        (Some([0, 0]), _, true, _) => tf32_gemm_mn,
        (Some([0, _]), _, true, _) => tf32_gemm_mk,
        (Some(_), _, true, _) => tf32_gemm_kk,
        (Some([0, 0]), NARROW_TILE, ..) => sgemm_mn_narrow,
        (Some([0, _]), NARROW_TILE, ..) => sgemm_mk_narrow,
        (Some(_), NARROW_TILE, ..) => sgemm_kk_narrow,
        (Some([0, 0]), ..) => sgemm_mn,
        (Some([0, _]), ..) => sgemm_mk,
        (Some(_), ..) => sgemm_kk,
        (None, _, true, true) => tf32_gemm_strided,
        (None, ..) => sgemm_strided,
}

real! {
    f64, gemm::TENSOR_TILE,
    scal: dscal_packed dscal_strided,
    axpby: daxpby_packed daxpby_strided,
    ger: dger_packed dger_strided dger_short,
    dot: ddot_packed ddot_strided,
    gemv: {
        Down true => dgemv_down_packed,
        Down false => dgemv_down_strided,
        DownNarrow true => dgemv_narrow_packed,
        DownNarrow false => dgemv_narrow_strided,
        FewRows _ => dgemv_few_rows,
        FewColumns _ => dgemv_few_columns,
        LongRows true => dgemv_long_packed,
        LongRows false => dgemv_long_strided,
        MediumRows true => dgemv_medium_packed,
        MediumRows false => dgemv_medium_strided,
        ShortRows _ => dgemv_short,
    }
    gemm:
        (Some([0, 0]), NARROW_TILE, ..) => dgemm_mn_narrow,
        (Some([0, _]), NARROW_TILE, ..) => dgemm_mk_narrow,
        (Some(_), NARROW_TILE, ..) => dgemm_kk_narrow,
        (Some([0, 0]), ..) => dgemm_mn,
        (Some([0, _]), ..) => dgemm_mk,
        (Some(_), ..) => dgemm_kk,
        (None, .., true) => dgemm_strided,
        (None, .., false) => dgemm_strided_fma,
}
