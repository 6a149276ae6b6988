//! What one stage of a ring holds.

use crate::abi::SharedStorage;
use crate::copy::instruction::load_shared_element;
use crate::tensor::place::InShared;
use crate::tensor::tile::Cursor;
use crate::tensor::within_shared_memory;
use crate::unroll::unroll;
use crate::{Element, Shared, Tile, arch};
use core::marker::PhantomData;
use tilery_layout::StaticLayout;

/// A shared tile that all `BLOCKS` blocks of a cluster hold alike. Each loads a share of it, and
/// TMA multicasts that to the others. With `BLOCKS` of 1 it is an ordinary tile.
pub struct Multicast<T, L, const BLOCKS: usize>(PhantomData<(T, L)>);

/// A stage that holds one value of plain data, such as the number of a piece of work. Its size is a
/// multiple of 4 bytes. Every thread that receives it sees the same value.
pub struct Message<T>(PhantomData<T>);

/// One stage of a [`Pipeline`](crate::pipeline::Pipeline) or a [`Channel`](crate::channel::Channel):
/// a [`Shared`], a [`Multicast`], a [`Message`], a tuple of two to four stages, or `()`.
///
/// # Safety
/// Only this crate implements it. Its tiles lie within `BYTES`, and do not overlap.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a stage of a pipeline or a channel",
    note = "a stage is a `Shared`, a `Multicast`, a `Message`, `()`, or a tuple of two to four stages"
)]
pub unsafe trait Stage {
    /// Its tiles, to read.
    type Tiles<'a>;
    #[doc(hidden)]
    const BYTES: usize;
    #[doc(hidden)]
    const ALIGN: usize;
    /// How many blocks write to it.
    #[doc(hidden)]
    const BLOCKS: usize;
    /// Whether TMA or `wgmma` could read any of it.
    #[doc(hidden)]
    const HAS_TILES: bool = true;

    /// # Safety
    /// A collective of the warp. The stage at `address` is full, and stays so for `'a`.
    #[doc(hidden)]
    unsafe fn tiles<'a>(address: u32) -> Self::Tiles<'a>;
}

macro_rules! single_tile {
    ($stage:ty, $blocks:expr $(, $parameter:ident)?) => {
        // SAFETY: it has the storage of one shared tile.
        unsafe impl<T: Element, L: StaticLayout $(, const $parameter: usize)?> Stage for $stage {
            type Tiles<'a> = Tile<'a, T, InShared<T, L>>;
            const BYTES: usize = <Shared<T, L> as SharedStorage>::BYTES;
            const ALIGN: usize = <Shared<T, L> as SharedStorage>::ALIGN;
            const BLOCKS: usize = $blocks;

            #[inline(always)]
            unsafe fn tiles<'a>(address: u32) -> Self::Tiles<'a> {
                // SAFETY: the caller's.
                unsafe { Tile::new(Cursor::at(address as u64)) }
            }
        }
    };
}
single_tile!(Shared<T, L>, 1);
single_tile!(Multicast<T, L, BLOCKS>, BLOCKS, BLOCKS);

// SAFETY: it has no memory.
unsafe impl Stage for () {
    type Tiles<'a> = ();
    const BYTES: usize = 0;
    const ALIGN: usize = 8;
    const BLOCKS: usize = 1;
    const HAS_TILES: bool = false;

    #[inline(always)]
    unsafe fn tiles<'a>(_: u32) -> Self::Tiles<'a> {}
}

// SAFETY: it has the storage of one value.
unsafe impl<T: bytemuck::Pod> Stage for Message<T> {
    type Tiles<'a> = T;
    const BYTES: usize = {
        assert!(
            size_of::<T>().is_multiple_of(4) && size_of::<T>() <= 256,
            "a message is whole words of 4 bytes, and at most 64 of them"
        );
        size_of::<T>()
    };
    const ALIGN: usize = 16;
    const BLOCKS: usize = 1;
    const HAS_TILES: bool = false;

    #[inline(always)]
    unsafe fn tiles<'a>(address: u32) -> Self::Tiles<'a> {
        let mut message = T::zeroed();
        // SAFETY: each word lies in both. The shuffle tells `ptxas` that the lanes agree.
        unroll!(word in size_of::<T>() / 4 => unsafe {
            let value = arch::shuffle_index(load_shared_element(address + 4 * word as u32), 0);
            (&raw mut message).cast::<u32>().add(word).write_unaligned(value);
        });
        message
    }
}

/// A stage made of other stages, its members.
pub(super) trait Tuple {
    /// Where each member starts, and then where the last one ends.
    const OFFSETS: [u32; 5];
}

/// Lays out members of these sizes and alignments, one after another.
const fn offsets(members: &[(usize, usize)]) -> [u32; 5] {
    let (mut offsets, mut end, mut i) = ([0; 5], 0_usize, 0);
    while i < members.len() {
        let (bytes, align) = members[i];
        let start = end.next_multiple_of(align);
        end = within_shared_memory(start + bytes);
        (offsets[i], offsets[4]) = (start as u32, end as u32);
        i += 1;
    }
    offsets
}

const fn shared_by(a: usize, b: usize) -> usize {
    match (a, b) {
        (1, blocks) | (blocks, 1) => blocks,
        _ if a == b => a,
        _ => panic!("a multicast tile is shared by the whole cluster"),
    }
}

macro_rules! tuple {
    ($($index:tt $member:ident),+) => {
        impl<$($member: Stage),+> Tuple for ($($member,)+) {
            const OFFSETS: [u32; 5] = offsets(&[$(($member::BYTES, $member::ALIGN)),+]);
        }

        // SAFETY: each member starts, aligned, where the one before it ends.
        unsafe impl<$($member: Stage),+> Stage for ($($member,)+) {
            type Tiles<'a> = ($($member::Tiles<'a>,)+);
            const BYTES: usize = Self::OFFSETS[4] as usize;
            // They are powers of two, so the highest bit is the greatest.
            const ALIGN: usize = 1 << ($($member::ALIGN)|+).ilog2();
            const BLOCKS: usize = {
                let mut blocks = 1;
                $(blocks = shared_by(blocks, $member::BLOCKS);)+
                blocks
            };
            const HAS_TILES: bool = $($member::HAS_TILES)||+;

            #[inline(always)]
            unsafe fn tiles<'a>(address: u32) -> Self::Tiles<'a> {
                // SAFETY: the caller's, for each member.
                unsafe { ($($member::tiles(address + const { Self::OFFSETS[$index] }),)+) }
            }
        }
    };
}
tuple!(0 A, 1 B);
tuple!(0 A, 1 B, 2 C);
tuple!(0 A, 1 B, 2 C, 3 D);
