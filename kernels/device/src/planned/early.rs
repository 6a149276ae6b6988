//! Copies that prepare while the kernel before them is still running.

use super::{Loading, StagedCopy, TransposeCopy};
use crate::abi::{Param, Signature};
use crate::{Block, Scratch, Team, arch};

/// A copy that reads its plan and makes its tables first, and only then waits for the kernels
/// before. That work is half the time of a small copy. The kernel needs `dependent_launch`.
pub struct Early<C>(C);

// SAFETY: it is `C` on the wire. Only the methods below reach `C`, and they wait.
unsafe impl<C: Param> Param for Early<C> {
    type Raw = C::Raw;
    const SIGNATURE: Signature = Signature::of::<Self>().with_parts(&[C::SIGNATURE]);
    const AWAITS: bool = true;

    #[inline(always)]
    unsafe fn from_raw(raw: &C::Raw, offset: usize) -> Self {
        // SAFETY: the caller's.
        Self(unsafe { C::from_raw(raw, offset) })
    }
}

impl<const ELEMENT: usize, const BYTES: usize> Early<StagedCopy<ELEMENT, BYTES>> {
    /// As [`StagedCopy::load`].
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn load<K: Team>(
        self,
        _block: &Block<K>,
        stage: Scratch<BYTES>,
    ) -> Option<Loading<K, ELEMENT>> {
        let _site = arch::site();
        self.0.start::<K, true>(stage)
    }
}

impl<const ELEMENT: usize, const BYTES: usize> Early<TransposeCopy<ELEMENT, BYTES>> {
    /// As [`TransposeCopy::run`].
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn run<K: Team>(self, _block: &Block<K>, stage: Scratch<BYTES>) {
        let _site = arch::site();
        self.0.move_tile::<K, true>(stage);
    }
}
