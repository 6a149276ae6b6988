//! Parts of a global tensor that are tensors again: a row, a block's share, an aligned stretch.

use super::form::{Axes, GlobalLayout, Linear, RowMajor};
use super::global::{Global, GlobalMut, RawTensor};
use crate::Element;
use crate::abi::Param;

macro_rules! portions {
    ($tensor:ident) => {
        impl<T: Element, L, const ALIGN: usize, const RANK: usize> $tensor<T, L, ALIGN>
        where
            L: GlobalLayout<Runtime = Axes<RANK>>,
        {
            /// One of `count` slices along `AXIS` that cover the tensor, as for each block of a grid
            /// or a cluster. All are equally long but the last ones, which may be short or empty. Along
            /// the contiguous axis that length is a multiple of 64 and of `ALIGN`.
            ///
            /// # Panics
            /// If `count` is 0.
            #[inline(always)]
            #[track_caller]
            #[must_use]
            pub fn portion<const AXIS: usize>(&self, index: u32, count: u32) -> Self {
                let is_contiguous = const { L::FORM.unit_axis() } == Some(AXIS);
                let grain = if is_contiguous { ALIGN.max(64) } else { 1 };
                let extent = self.shape()[AXIS];
                let each = extent.div_ceil(count.into()).next_multiple_of(grain as u64);
                let start = each.saturating_mul(index.into()).min(extent);
                self.slice::<AXIS>(start..start + each.min(extent - start))
            }
        }

        impl<T: Element, const ALIGN: usize> $tensor<T, RowMajor, ALIGN> {
            /// One row, as a vector. Past the last row it is empty.
            #[inline(always)]
            pub fn row(&self, index: u32) -> $tensor<T, Linear, ALIGN> {
                let Axes { extents, strides } = self.raw.runtime;
                let offset = u64::from(index).wrapping_mul(strides[0] as u64);
                let address =
                    (self.raw.address).wrapping_add(offset.wrapping_mul(size_of::<T>() as u64));
                let len = if u64::from(index) < extents[0] {
                    extents[1]
                } else {
                    0
                };
                // SAFETY: they are some of the same elements, and every row is aligned as the first is.
                unsafe { Param::from_raw(&vector(address, len), 0) }
            }
        }

        impl<T: Element, const ALIGN: usize> $tensor<T, Linear, ALIGN> {
            /// The elements before the first whose address is a multiple of `BYTES`, and the rest.
            ///
            /// A row that starts anywhere can so be moved in wide accesses, but for a short head.
            #[inline(always)]
            pub fn split_aligned<const BYTES: usize>(&self) -> (Self, $tensor<T, Linear, BYTES>) {
                let [head, rest] = split::<T, BYTES>(self.raw);
                // SAFETY: they are the same elements, and the rest starts at a multiple of `BYTES`.
                unsafe { (Param::from_raw(&head, 0), Param::from_raw(&rest, 0)) }
            }
        }
    };
}
portions!(Global);
portions!(GlobalMut);

#[inline(always)]
fn vector(address: u64, len: u64) -> RawTensor<Axes<1>> {
    let (extents, strides) = ([len], [1]);
    let runtime = Axes { extents, strides };
    RawTensor { address, runtime }
}

#[inline(always)]
fn split<T, const BYTES: usize>(whole: RawTensor<Axes<1>>) -> [RawTensor<Axes<1>>; 2] {
    const {
        assert!(
            BYTES.is_power_of_two() && size_of::<T>().is_power_of_two(),
            "an alignment and the size of an element must be powers of two"
        );
    }
    let (address, [len]) = (whole.address, whole.runtime.extents);
    // Every element is aligned to its size, so the gap is whole elements.
    let gap = address.wrapping_neg() % BYTES as u64;
    let head = len.min(gap / size_of::<T>() as u64);
    [
        vector(address, head),
        vector(address.wrapping_add(gap), len - head),
    ]
}
