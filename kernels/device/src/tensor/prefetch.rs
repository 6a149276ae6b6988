//! A parameter that brings a tensor into L2 while the kernel before still runs.

use super::form::{GlobalLayout, Strided};
use crate::abi::{Form, Param, Signature, Slot, TensorParam};
use crate::{Element, arch};
use core::marker::PhantomData;

/// The bytes of a line of the cache.
const LINE: u64 = 128;

/// A tensor of `RANK` axes that the grid starts to bring into the L2 cache as it begins. It changes
/// speed and never results, and the kernel does nothing with it.
///
/// With `dependent_launch`, this happens while the kernel before still runs. So pass it the few
/// megabytes that the kernel reads first. A tensor with gaps between its elements is ignored.
pub struct Prefetch<T, const RANK: usize = 1>(PhantomData<*const T>);

// SAFETY: `Raw` is two integers, and the value holds nothing.
unsafe impl<T: Element, const RANK: usize> Param for Prefetch<T, RANK> {
    /// The lowest address, and the number of bytes.
    type Raw = [u64; 2];
    const SIGNATURE: Signature =
        Signature::of_tensor::<Self>().with_parts(&[Signature::of::<Self>()]);
    const SLOT: Slot = Slot::of_tensor::<Self>();

    #[inline(always)]
    unsafe fn from_raw(&[address, bytes]: &Self::Raw, _: usize) -> Self {
        let ([block, others @ ..], [blocks, ..]) = (arch::block_index(), arch::grid_size());
        // SAFETY: the index chooses only among hints, whose addresses lie in the tensor.
        unsafe {
            let lane = u64::from(arch::thread_index());
            if lane < 32 && matches!(others, [0, 0]) {
                let mut at = (32 * u64::from(block) + lane) * LINE;
                while at < bytes {
                    arch::prefetch_line(address + at);
                    at += 32 * u64::from(blocks) * LINE;
                }
            }
        }
        Self(PhantomData)
    }
}

// SAFETY: it reads and writes nothing, and hints only between the lowest element and the highest.
unsafe impl<T: Element, const RANK: usize> TensorParam for Prefetch<T, RANK> {
    type Element = T;
    const WRITABLE: bool = false;
    const ALIGN: usize = size_of::<T>();
    const FORM: Form = Strided::<RANK>::FORM;

    fn raw(address: u64, extents: &[u64], strides: &[i64]) -> Self::Raw {
        if extents.contains(&0) {
            return [address, 0];
        }
        let (mut below, mut span, mut len) = (0, 1, 1_u64);
        for (&extent, &stride) in extents.iter().zip(strides) {
            let reach = (extent - 1) * stride.unsigned_abs();
            below += if stride < 0 { reach } else { 0 };
            span += reach;
            len = len.saturating_mul(if stride == 0 { 1 } else { extent });
        }
        let size = size_of::<T>() as u64;
        [
            address - below * size,
            if span <= len { span * size } else { 0 },
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_spans_a_tensor_that_has_no_gaps() {
        let raw = |extents: [u64; 2], strides: [i64; 2]| {
            Prefetch::<u32, 2>::raw(1000, &extents, &strides)
        };
        assert_eq!(raw([3, 5], [5, 1]), [1000, 60]);
        assert_eq!(raw([3, 5], [-1, 3]), [992, 60]);
        assert_eq!(raw([3, 5], [0, 1]), [1000, 20]);
        assert_eq!(raw([3, 5], [6, 1]), [1000, 0]);
        assert_eq!(raw([0, 5], [5, -1]), [1000, 0]);
    }
}
