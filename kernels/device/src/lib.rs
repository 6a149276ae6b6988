//! What a kernel author writes with. Most kernels need only the [`prelude`].
//!
//! | To | Start at |
//! |---|---|
//! | Define a kernel | [`kernel`], [`Block`], [`family!`] |
//! | Take tensors, and cut them into tiles | [`Global`], [`GlobalMut`], [`Tile`] |
//! | Move tiles | [`Block::copy`], [`Shared`], [`TiledCopy`] |
//! | Compute | [`Fragment`], [`math`], [`random`] |
//! | Scan, sort and index | [`Fragment::scan`], [`Fragment::sort`], [`Block::gather`] |
//! | Use tensor cores | [`Block::mma`], [`pipeline`], [`tma`] |
//! | Use 8-bit and 4-bit numbers | [`Float8`], [`FourBit`], [`Pair`] |
//! | Give warps their own jobs | [`team`], [`channel`] |
//! | Update memory that others update too | [`atomic`] |
//! | Issue single instructions | [`arch`] |
//!
//! A trait that says "only this crate implements it" may gain items in any release.
#![no_std]
#![cfg_attr(
    target_arch = "nvptx64",
    feature(asm_experimental_arch, const_type_name, link_llvm_intrinsics),
    allow(internal_features)
)]
// Deriving a tile that is no power of two is a long search, but a bounded one.
#![allow(long_running_const_eval)]

#[macro_use]
mod macros;

#[doc(hidden)]
pub mod abi;
pub mod arch;
pub mod atomic;
mod block;
#[cfg(target_arch = "nvptx64")]
mod builtins;
pub mod channel;
mod copy;
mod digits;
mod element;
mod entry;
mod fragment;
mod groups;
mod handle;
pub mod math;
mod member;
pub mod mma;
mod narrow;
mod numbering;
pub mod pipeline;
pub mod planned;
pub mod random;
mod schedule;
mod signature;
mod split_k;
pub mod team;
mod tensor;
pub mod tma;
mod unroll;

pub use block::{Block, Synchronize, Team};
pub use copy::atom::{self, CopyAtom};
pub use copy::{
    CopyInto, Destination, DstPartition, IndexDistribution, SrcPartition, ThreadSlice, TiledCopy,
};
pub use element::{Element, Half, Scalar};
pub use fragment::distribution::{self, Distribution};
pub use fragment::{AcrossWarps, Convert, Fragment, Scan, Scratch};
pub use groups::{GroupTile, GroupTiles};
pub use half::{bf16, f16};
pub use handle::{Config, Kernel};
pub use member::Member;
pub use narrow::{Float8, FourBit, Pair, e2m1x2, e4m3, e5m2, i4x2, u4x2};
pub use numbering::unravel;
pub use schedule::Schedule;
pub use split_k::{Piece, SplitK};
pub use tensor::place::{self, Place};
pub use tensor::{
    Along, ColumnMajor, Contiguous, Coordinate, DynamicLayout, Global, GlobalLayout, GlobalMut,
    Linear, Matrix, Over, Panels, Prefetch, RowMajor, Shared, SharedMatrix, SharedTranspose,
    Staging, Strided, Tile, TileMut, Vector, state,
};
pub use tilery_layout::{Arch, StaticLayout, layout};
pub use tilery_macros::{Scalar, family, instantiate, kernel};

/// Everything that most kernels name.
pub mod prelude {
    pub use crate::atom::*;
    pub use crate::atomic::{self, Counter, Turns};
    pub use crate::channel::{ByThreads, Channel};
    pub use crate::distribution::{Blocked, Coalesced, Distribution, Reduced};
    pub use crate::math::{Float, erf, fast};
    pub use crate::mma::{Accumulator, Fma, Mma, OperandA, OperandB, TiledMma, Wgmma};
    pub use crate::pipeline::{Message, Multicast, Pipeline};
    pub use crate::tma::{TmaBarrier, TmaSource, TmaTarget};
    pub use crate::{
        Arch, Block, ColumnMajor, Contiguous, DynamicLayout, Element, Fragment, Global, GlobalMut,
        Half, Linear, Matrix, Over, Panels, Place, RowMajor, Scratch, Shared, SharedMatrix,
        SharedTranspose, SplitK, Staging, StaticLayout, Strided, Team, Tile, TileMut, TiledCopy,
        Vector, bf16, f16, family, instantiate, kernel, layout, state, unravel,
    };
}
