//! Types that carry what the compiler knows of a tile. The library names them; authors rarely do.

use super::GlobalLayout;
use crate::Team;
use crate::atomic::Operation;
use core::marker::PhantomData;
use tilery_layout::__private::marker;
use tilery_layout::__private::tiling::{Combine, Placement, Shape, Space};
use tilery_layout::{Arch, Layout, StaticLayout, unwrap};

/// Where the elements of a [`Tile`](crate::Tile) lie. Only this crate implements it.
pub trait Place: 'static {
    /// Its layout, memory and alignment.
    #[doc(hidden)]
    const PLACEMENT: &'static Placement;
    /// Whether nothing writes it while the kernel runs.
    #[doc(hidden)]
    const READ_ONLY: bool;
    /// Whether its loads say that the data is used once.
    #[doc(hidden)]
    const STREAMING: bool = false;
    /// How a store joins its value with the one that is there, if it does.
    #[doc(hidden)]
    const COMBINE: Option<Combine> = None;
}

pub(crate) const fn shape_of<S: StaticLayout>() -> Shape {
    unwrap(Shape::of(&S::LAYOUT))
}

/// The shape of `S`, as that of the tiles which something of shape `whole` is cut into.
pub(crate) const fn tiler_of<S: StaticLayout>(whole: Option<&Shape>) -> Shape {
    unwrap(Shape::of_tiler(&S::LAYOUT, whole))
}

/// `L` in `space`, proved to lie within storage of a sane size.
const fn whole<T, L: StaticLayout>(space: Space) -> Placement {
    let placement = unwrap(Placement::new(
        space,
        size_of::<T>(),
        L::SWIZZLE,
        &L::LAYOUT,
    ));
    unwrap(placement.storage());
    placement
}

/// All of a shared tile.
pub struct InShared<T, L>(PhantomData<(T, L)>);

impl<T: 'static, L: StaticLayout> Place for InShared<T, L> {
    const PLACEMENT: &'static Placement = &whole::<T, L>(Space::Shared);
    const READ_ONLY: bool = false;
}

/// All of a global tensor with a static layout.
pub struct InGlobal<T, L, const ALIGN: usize, const READ_ONLY: bool>(PhantomData<(T, L)>);

impl<T: 'static, L: StaticLayout, const ALIGN: usize, const READ_ONLY: bool> Place
    for InGlobal<T, L, ALIGN, READ_ONLY>
{
    const PLACEMENT: &'static Placement =
        &whole::<T, L>(Space::Global).aligned(L::FORM.align(size_of::<T>(), ALIGN));
    const READ_ONLY: bool = READ_ONLY;
}

/// A tile of shape `S` in a global tensor with run-time extents.
pub struct Window<T, L, S, const ALIGN: usize, const READ_ONLY: bool>(PhantomData<(T, L, S)>);

impl<T: 'static, L: GlobalLayout, S: StaticLayout, const ALIGN: usize, const READ_ONLY: bool> Place
    for Window<T, L, S, ALIGN, READ_ONLY>
{
    const PLACEMENT: &'static Placement =
        &L::TILED.tile(size_of::<T>(), &tiler_of::<S>(None), ALIGN);
    const READ_ONLY: bool = READ_ONLY;
}

/// `P` with its first two axes swapped.
pub struct Transposed<P>(PhantomData<P>);

impl<P: Place> Place for Transposed<P> {
    const PLACEMENT: &'static Placement = &unwrap(P::PLACEMENT.transposed());
    const READ_ONLY: bool = P::READ_ONLY;
    const STREAMING: bool = P::STREAMING;
    const COMBINE: Option<Combine> = P::COMBINE;
}

/// The elements of `P` in the shape of `L`, which gives the old number of each.
pub struct Reshaped<P, L>(PhantomData<(P, L)>);

impl<P: Place, L: StaticLayout> Place for Reshaped<P, L> {
    const PLACEMENT: &'static Placement = &{
        assert!(L::SWIZZLE.bits() == 0, "`reshape` takes no swizzle");
        unwrap(P::PLACEMENT.reshaped(&L::LAYOUT))
    };
    const READ_ONLY: bool = P::READ_ONLY;
    const STREAMING: bool = P::STREAMING;
    const COMBINE: Option<Combine> = P::COMBINE;
}

/// `P`, with the hint that it is read once.
pub struct Streaming<P>(PhantomData<P>);

impl<P: Place> Place for Streaming<P> {
    const PLACEMENT: &'static Placement = P::PLACEMENT;
    const READ_ONLY: bool = P::READ_ONLY;
    const STREAMING: bool = true;
}

/// One of the tiles of shape `S` that fill `P`.
pub struct Part<P, S>(PhantomData<(P, S)>);

impl<P: Place, S: StaticLayout> Place for Part<P, S> {
    const PLACEMENT: &'static Placement = &{
        let part = tiler_of::<S>(Some(P::PLACEMENT.shape()));
        unwrap(P::PLACEMENT.tiles(&part)).0
    };
    const READ_ONLY: bool = P::READ_ONLY;
    const STREAMING: bool = P::STREAMING;
    const COMBINE: Option<Combine> = P::COMBINE;
}

impl<P: Place, S: StaticLayout> Part<P, S> {
    /// Proves that `count` of them are all of `P`.
    pub(crate) const fn check_count(count: usize) {
        unwrap(
            P::PLACEMENT
                .shape()
                .check_parts(Self::PLACEMENT.shape(), count),
        );
    }
}

/// A tile of shape `S` that starts at any element of `P`.
pub struct Shifted<P, S>(PhantomData<(P, S)>);

impl<P: Place, S: StaticLayout> Shifted<P, S> {
    /// Where it lies, and the stride of each axis.
    pub(crate) const WINDOW: &'static (Placement, [i64; 8]) = &{
        assert!(
            !P::PLACEMENT.is_strided(),
            "with run-time strides, call `tile_at` on the tensor, and not on one of its tiles"
        );
        unwrap(P::PLACEMENT.window(&tiler_of::<S>(None)))
    };
}

impl<P: Place, S: StaticLayout> Place for Shifted<P, S> {
    const PLACEMENT: &'static Placement = &Self::WINDOW.0;
    const READ_ONLY: bool = P::READ_ONLY;
    const STREAMING: bool = P::STREAMING;
}

/// The shape of `P`, as a layout.
pub(crate) struct ShapeOf<P>(PhantomData<P>);

marker!(ShapeOf[P][P]);

impl<P: Place> StaticLayout for ShapeOf<P> {
    const LAYOUT: Layout = P::PLACEMENT.shape().to_layout();
}

/// `P`, whose elements of `T` are written by the atomic operation `O`.
pub struct Atomic<P, T, O>(PhantomData<(P, T, O)>);

impl<P: Place, T: 'static, O: Operation<T>> Place for Atomic<P, T, O> {
    const PLACEMENT: &'static Placement = P::PLACEMENT;
    const READ_ONLY: bool = false;
    const COMBINE: Option<Combine> = Some(O::COMBINE);
}

/// The architecture whose atoms may store to `P`. An atomic access has only the plainest.
pub(crate) const fn store_arch<P: Place, G: Team>() -> Arch {
    match P::COMBINE {
        Some(_) => Arch::Sm75,
        None => G::ARCH,
    }
}
