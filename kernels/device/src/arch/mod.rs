//! The bare instructions: inline PTX on the GPU, calls to the emulator on the host.
//!
//! Global addresses are `u64` and shared addresses `u32`. Every access to memory is assembly, so a
//! race gives a wrong value and never licenses the Rust compiler to assume anything.
//!
//! Two duties hold throughout, besides each function's own:
//! - The kernel's architecture has the instruction. Those newer than sm_75 say what they need.
//! - A *collective* is called by every thread of its warp, warpgroup or block, from the same place
//!   in the code.
//!
//! On the host, a broken duty is a fault of the launch, and all but plain arithmetic panics
//! outside one.

/// Defines an instruction from its two bodies, after optional checks of its constants.
macro_rules! instruction {
    ($(
        $(#[$attribute:meta])*
        pub $($keyword:ident)+ $(<$(const $constant:ident: $kind:ty),+>)?
        ($($argument:ident: $type:ty),* $(,)?) $(-> $output:ty)? {
            $(check: $check:expr;)?
            device: $device:expr;
            host: $host:expr;
        }
    )*) => {$(
        $(#[$attribute])*
        #[inline(always)]
        #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
        pub $($keyword)+ $(<$(const $constant: $kind),+>)? ($($argument: $type),*) $(-> $output)? {
            $(const { $check };)?
            #[cfg(target_arch = "nvptx64")]
            #[allow(unused_unsafe)]
            // SAFETY: the function's own contract is the instruction's.
            unsafe {
                $device
            }
            #[cfg(not(target_arch = "nvptx64"))]
            {
                $host
            }
        }
    )*};
}

/// `asm!` that touches no stack.
#[cfg(target_arch = "nvptx64")]
macro_rules! ptx {
    ($($token:tt)*) => {
        core::arch::asm!($($token)*, options(nostack))
    };
}

/// `ptx!` for a function of its operands alone, which the compiler may move, merge or drop.
#[cfg(target_arch = "nvptx64")]
macro_rules! pure {
    ($($token:tt)*) => {
        ptx!($($token)*, options(pure, nomem))
    };
}

/// `ptx!` for a collective.
#[cfg(target_arch = "nvptx64")]
macro_rules! collective {
    ($($token:tt)*) => {{
        $crate::arch::convergence::guard();
        ptx!($($token)*)
    }};
}

#[cfg(not(target_arch = "nvptx64"))]
use tilery_emulator::instructions as emulator;

mod arithmetic;
mod atomic;
mod barrier;
pub(crate) mod bytes;
pub mod cache;
#[cfg(target_arch = "nvptx64")]
mod convergence;
mod convert;
mod copy_async;
mod load_store;
mod matrix;
mod mbarrier;
mod mma;
pub(crate) mod narrow;
mod thread;
mod tma;
mod wgmma;

pub use arithmetic::*;
pub use atomic::*;
pub use barrier::*;
pub use convert::*;
pub use copy_async::*;
pub use load_store::*;
pub use matrix::*;
pub use mbarrier::*;
pub use mma::*;
pub use thread::*;
pub use tma::*;
pub use wgmma::*;

/// See [`site`].
#[derive(Debug)]
#[must_use = "the line is claimed only while the guard lives"]
pub struct Site {
    #[cfg(not(target_arch = "nvptx64"))]
    _site: emulator::Site,
}

/// Makes the emulator blame this thread's instructions on the caller's line while the guard lives.
///
/// A `#[track_caller]` library function calls it first, because that attribute does not reach
/// through closures. The outermost guard wins. On the GPU it is nothing.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn site() -> Site {
    Site {
        #[cfg(not(target_arch = "nvptx64"))]
        _site: emulator::Site::enter(),
    }
}
