//! The derived layout of a shared tile.

use super::GlobalLayout;
use super::place::shape_of;
use core::marker::PhantomData;
use tilery_layout::__private::marker;
use tilery_layout::__private::tiling::{self, Placement};
use tilery_layout::{Arch, Layout, StaticLayout, Swizzle, unwrap};

/// The shared layout for a tile of shape `S` on its way between two global tensors: swizzled, or
/// padded where no swizzle serves, so that `THREADS` threads fill and drain it without a bank
/// conflict.
///
/// `From` and `To` say which of the tile's axes is contiguous in each, and `ALIGN` is the tensors'.
/// A transpose of row-major matrices goes from [`RowMajor`](crate::RowMajor) to
/// [`ColumnMajor`](crate::ColumnMajor). `tilery suggest` prints the same choice.
pub struct Staging<T, S, From, To, const THREADS: usize, const ALIGN: usize = 16>(
    PhantomData<(T, S, From, To)>,
);

impl<T, S: StaticLayout, From: GlobalLayout, To: GlobalLayout, const N: usize, const A: usize>
    Staging<T, S, From, To, N, A>
{
    /// Later architectures have the same accesses under other names, so one answer serves all.
    const TILE: Placement = *unwrap(tiling::DerivedStaging::new(
        &From::TILED.tile(size_of::<T>(), &shape_of::<S>(), A),
        &To::TILED.tile(size_of::<T>(), &shape_of::<S>(), A),
        N,
        Arch::Sm80,
    ))
    .tile();
}

impl<T: 'static, S, From, To, const N: usize, const A: usize> StaticLayout
    for Staging<T, S, From, To, N, A>
where
    S: StaticLayout,
    From: GlobalLayout,
    To: GlobalLayout,
{
    const LAYOUT: Layout = *Self::TILE.layout();
    const SWIZZLE: Swizzle = Self::TILE.swizzle();
}

marker!(Staging[T, S, From, To, const N: usize, const A: usize][T, S, From, To, N, A]);
