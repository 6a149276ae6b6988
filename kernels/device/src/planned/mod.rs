//! Copies between layouts that are planned at run time.
//!
//! Where shapes and strides are not known when a kernel is built, the host proves the copy instead
//! of the compiler. It plans from two checked views (`tilery::planned`) and passes the plan as a
//! parameter. Each block then loads its share and stores it.

mod columns;
mod direct;
mod early;
mod gather;
mod in_params;
mod realign;
mod staged;
mod tile;
mod transpose;

#[doc(hidden)]
pub use columns::ColumnCopy;
#[doc(hidden)]
pub use early::Early;
#[doc(hidden)]
pub use transpose::TransposeCopy;

pub use direct::{DirectCopy, Loaded};
pub use staged::{Loading, StagedCopy, StagedTile};

use crate::block::thread;
use crate::{Arch, Team, arch};

/// The grain of a [`DirectCopy`] that moves contiguous rows of any length and alignment by 16-byte
/// accesses, realigning them in registers.
pub const ROWS: usize = tilery_relayout::ROWS;

/// Bytes of the widest access.
const VECTOR: u32 = 16;

/// Bytes that the memory system writes at once.
const SECTOR: u32 = 32;

/// Calls an instruction of `arch` whose width is a constant expression, which stable Rust does not
/// accept as a generic argument.
macro_rules! sized {
    ($bytes:expr, $instruction:ident $(::<$hint:tt>)? ($($argument:expr),*)) => {
        match const { $bytes } {
            1 => $crate::arch::$instruction::<1 $(, $hint)?>($($argument),*),
            2 => $crate::arch::$instruction::<2 $(, $hint)?>($($argument),*),
            4 => $crate::arch::$instruction::<4 $(, $hint)?>($($argument),*),
            8 => $crate::arch::$instruction::<8 $(, $hint)?>($($argument),*),
            _ => $crate::arch::$instruction::<16 $(, $hint)?>($($argument),*),
        }
    };
}
use sized;

#[inline(always)]
fn join(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

/// Calls `each` with this thread's share of `0..count`.
#[inline(always)]
fn share_out<K: Team>(count: u32, mut each: impl FnMut(u32)) {
    let mut index = thread::<K>();
    while index < count {
        each(index);
        index += K::THREADS as u32;
    }
}

/// Starts to copy a vector to shared memory.
///
/// # Safety
/// Both addresses are aligned and in bounds, and [`await_vectors`] precedes every read of the copy.
#[inline(always)]
unsafe fn fetch_vector<K: Team, const HINT: u8>(shared: u32, global: u64) {
    // SAFETY: the caller's.
    unsafe {
        if const { K::ARCH.includes(Arch::Sm80) } {
            arch::cp_async::<16, HINT>(shared, global);
        } else {
            let vector = arch::load_global::<16, { arch::cache::PREFETCH_128 }>(global);
            arch::store_shared::<16>(shared, vector);
        }
    }
}

/// Waits until the whole block's vectors have arrived.
///
/// # Safety
/// A collective of `K`.
#[inline(always)]
unsafe fn await_vectors<K: Team>() {
    // SAFETY: the caller's. Waiting for every group upsets no count of them.
    unsafe {
        if const { K::ARCH.includes(Arch::Sm80) } {
            arch::cp_async_commit();
            arch::cp_async_wait::<0>();
        }
        crate::block::barrier::<K>();
    }
}
