//! Tensors in global memory, which are a kernel's parameters.

use super::form::{Axes, Contiguous, GlobalLayout, Strided};
use super::place::{InGlobal, Window, shape_of};
use super::tile::{Cursor, Tile, TileMut};
use crate::abi::{Form, Param, Signature, Slot, TensorParam};
use crate::copy::instruction::load_element;
use crate::unroll::unroll;
use crate::{Element, arch};
use core::marker::PhantomData;
use core::ops::{Bound, RangeBounds};
use tilery_layout::__private::tiling::Placement;
use tilery_layout::StaticLayout;

/// A tensor that the kernel reads.
///
/// `L` is a static layout, or [`RowMajor`](crate::RowMajor), [`ColumnMajor`](crate::ColumnMajor),
/// [`Linear`](crate::Linear), [`Contiguous`](crate::Contiguous) or [`Strided`](crate::Strided) for
/// extents and strides that come with the launch. The launch checks that the first element and
/// every run-time stride are multiples of `ALIGN` bytes, and copies use no wider access than that.
/// An element is always aligned to its size, so an `ALIGN` of 1 accepts any rows.
pub struct Global<T, L: GlobalLayout, const ALIGN: usize = 16> {
    pub(super) raw: RawTensor<L::Runtime>,
    element: PhantomData<*const T>,
}

/// A tensor that the kernel reads and writes. Its parameters are those of [`Global`].
///
/// Only a barrier orders one copy to it before another, and nothing orders two blocks. Where
/// unordered accesses meet, the element has an unspecified value, and the emulator reports a race.
pub struct GlobalMut<T, L: GlobalLayout, const ALIGN: usize = 16> {
    pub(super) raw: RawTensor<L::Runtime>,
    element: PhantomData<*mut T>,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct RawTensor<R> {
    pub(super) address: u64,
    pub(super) runtime: R,
}

macro_rules! tensor_param {
    ($tensor:ident, writable: $writable:literal) => {
        impl<T, L: GlobalLayout, const ALIGN: usize> Clone for $tensor<T, L, ALIGN> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<T, L: GlobalLayout, const ALIGN: usize> Copy for $tensor<T, L, ALIGN> {}

        impl<T, L: GlobalLayout, const ALIGN: usize> $tensor<T, L, ALIGN> {
            /// The address of its first element, for the bare instructions of [`arch`].
            #[inline(always)]
            pub fn address(&self) -> u64 {
                self.raw.address
            }
        }

        // SAFETY: `RawTensor` is `repr(C)` and holds only 64-bit integers.
        unsafe impl<T: Element, L: GlobalLayout, const ALIGN: usize> Param
            for $tensor<T, L, ALIGN>
        {
            type Raw = RawTensor<L::Runtime>;
            const SIGNATURE: Signature = Signature::of_tensor::<Self>().with_order(&L::ORDER);
            const SLOT: Slot = Slot::of_tensor::<Self>();

            #[inline(always)]
            unsafe fn from_raw(raw: &Self::Raw, _: usize) -> Self {
                Self {
                    raw: *raw,
                    element: PhantomData,
                }
            }
        }

        // SAFETY: tiles are made from `L` and `ALIGN`, and reach only elements that `FORM` names.
        unsafe impl<T: Element, L: GlobalLayout, const ALIGN: usize> TensorParam
            for $tensor<T, L, ALIGN>
        {
            type Element = T;
            const WRITABLE: bool = $writable;
            const ALIGN: usize = L::FORM.align(size_of::<T>(), ALIGN);
            const FORM: Form = L::FORM;

            fn raw(address: u64, extents: &[u64], strides: &[i64]) -> Self::Raw {
                let runtime = L::runtime(extents, strides);
                RawTensor { address, runtime }
            }
        }
    };
}
tensor_param!(Global, writable: false);
tensor_param!(GlobalMut, writable: true);

impl<T: Element, L: StaticLayout, const ALIGN: usize> Global<T, L, ALIGN> {
    /// The whole tensor, as a tile.
    #[inline(always)]
    pub fn view(&self) -> Tile<'static, T, InGlobal<T, L, ALIGN, true>> {
        // SAFETY: the launch checked that the buffer holds `L`.
        unsafe { Tile::new(Cursor::at(self.raw.address)) }
    }
}

impl<T: Element, L: StaticLayout, const ALIGN: usize> GlobalMut<T, L, ALIGN> {
    /// The whole tensor, as a tile.
    #[inline(always)]
    pub fn view_mut(&mut self) -> TileMut<'_, T, InGlobal<T, L, ALIGN, false>> {
        // SAFETY: the launch checked that the buffer holds `L`.
        unsafe { TileMut::new(Cursor::at(self.raw.address)) }
    }
}

macro_rules! with_run_time_axes {
    ($tensor:ident, $self:ident: $receiver:ty => $tile:ident<$life:lifetime>, $read_only:literal) => {
        impl<T: Element, L, const ALIGN: usize, const RANK: usize> $tensor<T, L, ALIGN>
        where
            L: GlobalLayout<Runtime = Axes<RANK>>,
        {
            /// The extent of each axis.
            #[inline(always)]
            pub fn shape(&self) -> [u64; RANK] {
                self.raw.runtime.extents
            }

            /// How many tiles of shape `S` cover each axis.
            ///
            /// # Panics
            /// If an axis takes 2³² tiles or more.
            #[inline(always)]
            #[track_caller]
            pub fn tiles<S: StaticLayout>(&self) -> [u32; RANK] {
                tile_counts::<S, L, RANK>(self.shape())
            }

            /// The part of it in `range` along `AXIS`, whose ends clip tiles as a tensor's edges do.
            ///
            /// # Panics
            /// If the range is not within the extent, or starts at an element that is not aligned
            /// to `ALIGN`.
            #[inline(always)]
            #[track_caller]
            #[must_use]
            pub fn slice<const AXIS: usize>(&self, range: impl RangeBounds<u64>) -> Self {
                const { assert!(AXIS < RANK, "the axis to slice must be below the rank") };
                Self {
                    raw: slice::<T, L, RANK>(self.raw, AXIS, range, <Self as TensorParam>::ALIGN),
                    element: PhantomData,
                }
            }

            /// The same tensor with the alignment `BYTES`, if it has that. One kernel can then use wide
            /// accesses where they are allowed.
            #[inline(always)]
            pub fn try_aligned<const BYTES: usize>(&self) -> Option<$tensor<T, L, BYTES>> {
                let (raw, element) = (self.raw, PhantomData);
                let align = <$tensor<T, L, BYTES> as TensorParam>::ALIGN;
                is_aligned::<T, L, RANK>(&raw, align).then_some($tensor { raw, element })
            }

            /// The tile of shape `S` at `coordinate`, counted in tiles. `S` covers the leading axes,
            /// or those that [`Over`](crate::Over) names, and has extent 1 along the others. The
            /// tile may lie partly or wholly outside.
            #[inline(always)]
            pub fn tile<S: StaticLayout>(
                $self: $receiver,
                coordinate: [u32; RANK],
            ) -> $tile<$life, T, Window<T, L, S, ALIGN, $read_only>> {
                let mut first = const { tile_extents::<S, L, RANK>() };
                unroll!(axis in RANK => first[axis] *= u64::from(coordinate[axis]));
                // SAFETY: the limits cut the tile to the elements that the launch checked.
                unsafe { $tile::new(window::<T, L, S, RANK>(&$self.raw, first, [0; RANK])) }
            }

            /// The tile of shape `S` whose first element is at `corner`, counted in elements. It may
            /// be negative, and the tile may lie partly or wholly outside. Widen before you subtract,
            /// as in `i64::from(8 * row) - 1`.
            ///
            /// # Panics
            /// If that element is not aligned to `ALIGN`.
            #[inline(always)]
            #[track_caller]
            pub fn tile_at<S: StaticLayout>(
                $self: $receiver,
                corner: [i64; RANK],
            ) -> $tile<$life, T, Window<T, L, S, ALIGN, $read_only>> {
                let align = <Self as TensorParam>::ALIGN;
                // SAFETY: the limits cut the tile to the elements that the launch checked.
                unsafe { $tile::new(window_at::<T, L, S, RANK>(&$self.raw, corner, align)) }
            }
        }

        impl<T: Element, const ALIGN: usize, const RANK: usize> $tensor<T, Strided<RANK>, ALIGN> {
            /// The same tensor as one that is contiguous along `AXIS`, if it is. Copies then lay
            /// their threads along that axis.
            #[inline(always)]
            pub fn try_contiguous<const AXIS: usize>(
                &self,
            ) -> Option<$tensor<T, Contiguous<RANK, AXIS>, 1>> {
                const { assert!(AXIS < RANK, "the contiguous axis must be below the rank") };
                let (raw, element) = (self.raw, PhantomData);
                let is_unit = raw.runtime.extents[AXIS] <= 1 || raw.runtime.strides[AXIS] == 1;
                is_unit.then_some($tensor { raw, element })
            }
        }
    };
}
with_run_time_axes!(Global, self: &Self => Tile<'static>, true);
with_run_time_axes!(GlobalMut, self: &mut Self => TileMut<'_>, false);

impl<T: Element, L, const ALIGN: usize, const RANK: usize> Global<T, L, ALIGN>
where
    L: GlobalLayout<Runtime = Axes<RANK>>,
{
    /// One element, if `coordinate` is inside the tensor.
    #[inline(always)]
    #[track_caller]
    pub fn get(&self, coordinate: [u64; RANK]) -> Option<T> {
        let _site = arch::site();
        let Axes { extents, strides } = self.raw.runtime;
        let (mut offset, mut inside) = (0_u64, true);
        unroll!(axis in RANK => {
            inside &= coordinate[axis] < extents[axis];
            offset = offset.wrapping_add(coordinate[axis].wrapping_mul(strides[axis] as u64));
        });
        let bytes = offset.wrapping_mul(size_of::<T>() as u64);
        // SAFETY: the element is the tensor's. Nothing writes it, so all threads see one value.
        inside.then(|| unsafe { load_element(self.raw.address.wrapping_add(bytes)) })
    }
}

/// What the launch checks of a tensor's `align`, which is a power of 2.
#[inline(always)]
fn is_aligned<T, L: GlobalLayout, const RANK: usize>(
    tensor: &RawTensor<Axes<RANK>>,
    align: usize,
) -> bool {
    let mut bits = tensor.address;
    unroll!(axis in RANK => if const { L::FORM.unit_axis() } != Some(axis) {
        bits |= (tensor.runtime.strides[axis] as u64).wrapping_mul(size_of::<T>() as u64);
    });
    bits.is_multiple_of(align as u64)
}

/// The extents of a tile along the axes of its tensor.
pub(crate) const fn tile_extents<S: StaticLayout, L: GlobalLayout, const RANK: usize>()
-> [u64; RANK] {
    let (shape, mut extents, mut axis) = (shape_of::<S>(), [1; RANK], 0);
    assert!(
        shape.rank() <= RANK,
        "the tile has more axes than its tensor"
    );
    while axis < RANK {
        extents[L::ORDER[axis]] = shape.extent(axis) as u64;
        axis += 1;
    }
    extents
}

#[inline(always)]
#[track_caller]
pub(crate) fn tile_counts<S: StaticLayout, L: GlobalLayout, const RANK: usize>(
    extents: [u64; RANK],
) -> [u32; RANK] {
    let (tile, mut counts, mut fit) = (const { tile_extents::<S, L, RANK>() }, [0; RANK], true);
    unroll!(axis in RANK => {
        let count = extents[axis].div_ceil(tile[axis]);
        fit &= count <= u32::MAX as u64;
        counts[axis] = count as u32;
    });
    assert!(fit, "an axis takes 2^32 tiles or more");
    counts
}

#[inline(always)]
#[track_caller]
fn slice<T, L: GlobalLayout, const RANK: usize>(
    mut tensor: RawTensor<Axes<RANK>>,
    axis: usize,
    range: impl RangeBounds<u64>,
    align: usize,
) -> RawTensor<Axes<RANK>> {
    let extent = tensor.runtime.extents[axis];
    let start = match range.start_bound() {
        Bound::Included(&first) => first,
        Bound::Excluded(before) => before.saturating_add(1),
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(last) => last.saturating_add(1),
        Bound::Excluded(&end) => end,
        Bound::Unbounded => extent,
    };
    assert!(
        start <= end && end <= extent,
        "{start}..{end} is not within the extent {extent} of axis {axis}"
    );
    // An empty slice stays where the tensor is, which is aligned.
    let skipped = if start < end { start } else { 0 };
    let mut bytes = skipped.wrapping_mul(size_of::<T>() as u64);
    if const { L::FORM.unit_axis() } == Some(axis) {
        assert!(
            bytes.is_multiple_of(align as u64),
            "a slice from {start} on is not aligned to {align} bytes: give the tensor an ALIGN of 1"
        );
    } else {
        bytes = bytes.wrapping_mul(tensor.runtime.strides[axis] as u64);
    }
    tensor.address = tensor.address.wrapping_add(bytes);
    tensor.runtime.extents[axis] = end - start;
    tensor
}

#[inline(always)]
#[track_caller]
fn window_at<T, L: GlobalLayout, S: StaticLayout, const RANK: usize>(
    tensor: &RawTensor<Axes<RANK>>,
    corner: [i64; RANK],
    align: usize,
) -> Cursor {
    if let Some(axis) = const { L::FORM.unit_axis() } {
        let start = corner[axis];
        assert!(
            (start as u64)
                .wrapping_mul(size_of::<T>() as u64)
                .is_multiple_of(align as u64),
            "a tile from {start} on is not aligned to {align} bytes: give the tensor an ALIGN of 1"
        );
    }
    let (mut first, mut before) = ([0; RANK], [0; RANK]);
    unroll!(axis in RANK => {
        (first[axis], before[axis]) = (corner[axis].max(0) as u64, corner[axis].min(0).unsigned_abs());
    });
    window::<T, L, S, RANK>(tensor, first, before)
}

/// The tile that starts at `first`, or else `before` elements ahead of the tensor.
#[inline(always)]
fn window<T, L: GlobalLayout, S: StaticLayout, const RANK: usize>(
    tensor: &RawTensor<Axes<RANK>>,
    first: [u64; RANK],
    before: [u64; RANK],
) -> Cursor {
    let (tile, unit_axis) = const { (tile_extents::<S, L, RANK>(), L::TILED.unit_axis()) };
    let (mut cursor, mut inside) = (Cursor::at(tensor.address), true);
    unroll!(own in RANK => {
        let axis = const { L::ORDER }[own];
        let elements = if unit_axis == Some(own) { 1 } else { tensor.runtime.strides[axis] };
        let stride = elements.wrapping_mul(size_of::<T>() as i64);
        let before = before[axis].min(tile[axis]);
        let left = tensor.runtime.extents[axis].saturating_sub(first[axis]);
        let bytes = first[axis].wrapping_sub(before).wrapping_mul(stride as u64);
        cursor.base = cursor.base.wrapping_add(bytes);
        if own < const { S::LAYOUT.rank() } {
            let field = Placement::field(own, unit_axis);
            cursor.strides[field] = stride;
            cursor.starts[field] = before as u32;
            cursor.limits[field] = (left.min(tile[axis] - before) + before) as u32;
        } else {
            inside &= left > 0 && before == 0;
        }
    });
    if !inside {
        cursor.limits[0] = 0;
    }
    cursor
}
