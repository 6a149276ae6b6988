//! What can fill a stage.

use super::stage::Tuple;
use super::{Message, Multicast, Stage};
use crate::block::thread;
use crate::copy::instruction::store_shared_element;
use crate::tensor::place::{InShared, Place};
use crate::tma::TmaTile;
use crate::unroll::unroll;
use crate::{Block, CopyInto, Distribution, Element, Fragment, Shared, Team, Tile};
use tilery_layout::StaticLayout;

/// What a team can fill the stage `S` from.
///
/// | Stage | Source |
/// |---|---|
/// | [`Shared`] | a [`Tile`], an array of tiles that are its parts, a reference to a [`Fragment`], or [`Either`] of two of those |
/// | [`Message`] | the value |
/// | `()` | `()` |
/// | a tuple | a tuple |
///
/// # Safety
/// Only this crate implements it. It fills all of `S`.
#[diagnostic::on_unimplemented(message = "`{Self}` does not give one tile for each of `{S}`")]
pub unsafe trait Fill<S, G> {
    #[doc(hidden)]
    const PROOF: ();
    /// Whether it may use `cp.async`.
    #[doc(hidden)]
    const LOADS: bool = false;

    /// # Safety
    /// A collective of `G`, while the stage at `address` is free.
    #[doc(hidden)]
    unsafe fn start(self, block: &Block<G>, address: u32);
}

macro_rules! by_copy {
    ($([$($generic:tt)*] $source:ty, loads: $loads:literal;)*) => {$(
        // SAFETY: a copy covers its destination.
        unsafe impl<T: Element, L: StaticLayout, G: Team, $($generic)*> Fill<Shared<T, L>, G>
            for $source
        {
            const PROOF: () = <Self as CopyInto<Shared<T, L>, G>>::PROOF;
            const LOADS: bool = $loads;

            #[inline(always)]
            unsafe fn start(self, block: &Block<G>, address: u32) {
                // SAFETY: the free stage is an empty tile, and the ring sees to its next states.
                let _ = self.copy_into(unsafe { Shared::<T, L>::at(address) }, block);
            }
        }
    )*};
}
by_copy! {
    [P: Place] Tile<'_, T, P>, loads: true;
    [P: Place, const COUNT: usize] [Tile<'_, T, P>; COUNT], loads: true;
    [D: Distribution] &Fragment<T, D>, loads: false;
}

// SAFETY: there is nothing to fill.
unsafe impl<G> Fill<(), G> for () {
    const PROOF: () = ();

    #[inline(always)]
    unsafe fn start(self, _: &Block<G>, _: u32) {}
}

// SAFETY: it writes every word.
unsafe impl<T: bytemuck::Pod, G: Team> Fill<Message<T>, G> for T {
    const PROOF: () = assert!(
        G::THREADS.is_multiple_of(32),
        "a message is for whole warps"
    );

    #[inline(always)]
    unsafe fn start(self, _: &Block<G>, address: u32) {
        if thread::<G>() == 0 {
            // SAFETY: each word lies in both, and one thread writes it.
            unroll!(word in size_of::<T>() / 4 => unsafe {
                let value = (&raw const self).cast::<u32>().add(word).read_unaligned();
                store_shared_element(address + 4 * word as u32, value);
            });
        }
    }
}

/// One of two sources for a stage, chosen at run time, such as a tile that is aligned or is not.
#[derive(Clone, Copy, Debug)]
pub enum Either<A, B> {
    /// The first.
    Left(A),
    /// The second.
    Right(B),
}

// SAFETY: either fills the tile. Safe code makes the same choice in all the team's threads.
unsafe impl<T, L, A, B, G> Fill<Shared<T, L>, G> for Either<A, B>
where
    A: Fill<Shared<T, L>, G>,
    B: Fill<Shared<T, L>, G>,
{
    const PROOF: () = (A::PROOF, B::PROOF).0;
    const LOADS: bool = A::LOADS || B::LOADS;

    #[inline(always)]
    unsafe fn start(self, block: &Block<G>, address: u32) {
        // SAFETY: the caller's.
        unsafe {
            match self {
                Self::Left(source) => source.start(block, address),
                Self::Right(source) => source.start(block, address),
            }
        }
    }
}

/// Tiles that fill the stage `S` by TMA. Each of its own takes a [`TmaTile`] of the same layout, or
/// an array of them that are its parts.
///
/// # Safety
/// Only this crate implements it. It fills every tile of `S`, with `BYTES` bytes in all.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not give one TMA tile for each of `{S}`",
    note = "each `TmaSource` needs the element type, layout and multicast of its tile in the stage"
)]
pub unsafe trait TmaFill<S> {
    #[doc(hidden)]
    const BYTES: u32;
    #[doc(hidden)]
    const PROOF: () = ();

    /// # Safety
    /// One thread of each block calls it, when the stage at `address` is free in all that share it.
    #[doc(hidden)]
    unsafe fn start(&self, address: u32, mbarrier: u32);
}

macro_rules! whole_tile {
    ($stage:ty, $blocks:expr $(, $parameter:ident)?) => {
        // SAFETY: the source is for this layout and these blocks.
        unsafe impl<T, L, const RANK: usize, const AXIS: usize $(, const $parameter: usize)?>
            TmaFill<$stage> for TmaTile<T, L, RANK, AXIS, $blocks>
        where
            T: Element,
            L: StaticLayout,
        {
            const BYTES: u32 = Self::BYTES;

            #[inline(always)]
            unsafe fn start(&self, address: u32, mbarrier: u32) {
                // SAFETY: the caller's.
                unsafe { TmaTile::start(self, address, mbarrier) }
            }
        }
    };
}
whole_tile!(Shared<T, L>, 1);
whole_tile!(Multicast<T, L, BLOCKS>, BLOCKS, BLOCKS);

// SAFETY: the parts are proved to cover the tile once, with boxes that fit their places.
unsafe impl<T, L, S, const RANK: usize, const AXIS: usize, const COUNT: usize> TmaFill<Shared<T, L>>
    for [TmaTile<T, S, RANK, AXIS, 1>; COUNT]
where
    T: Element,
    L: StaticLayout,
    S: StaticLayout,
{
    const BYTES: u32 = COUNT as u32 * TmaTile::<T, S, RANK, AXIS, 1>::BYTES;
    const PROOF: () = {
        tilery_layout::unwrap(InShared::<T, L>::PLACEMENT.check_writable());
        TmaTile::<T, S, RANK, AXIS, 1>::check_parts::<L>(COUNT)
    };

    #[inline(always)]
    unsafe fn start(&self, address: u32, mbarrier: u32) {
        // SAFETY: the caller's, for each part.
        unroll!(number in COUNT => unsafe {
            self[number].start_part::<L>(address, number, mbarrier);
        });
    }
}

macro_rules! tuple {
    ($stage:ty: $($index:tt $member:ident $source:ident),+) => {
        // SAFETY: each source fills its member.
        unsafe impl<$($member: Stage,)+ $($source: Fill<$member, G>,)+ G> Fill<$stage, G>
            for ($($source,)+)
        {
            const PROOF: () = ($($source::PROOF,)+).0;
            const LOADS: bool = $($source::LOADS)||+;

            #[inline(always)]
            unsafe fn start(self, block: &Block<G>, address: u32) {
                // SAFETY: the caller's, for each member.
                unsafe { $(self.$index.start(block, address + const { <$stage>::OFFSETS[$index] });)+ }
            }
        }

        // SAFETY: each source fills its member.
        unsafe impl<$($member: Stage,)+ $($source: TmaFill<$member>),+> TmaFill<$stage>
            for ($($source,)+)
        {
            const BYTES: u32 = 0 $(+ $source::BYTES)+;
            const PROOF: () = ($($source::PROOF,)+).0;

            #[inline(always)]
            unsafe fn start(&self, address: u32, mbarrier: u32) {
                // SAFETY: the caller's, for each member.
                unsafe { $(self.$index.start(address + const { <$stage>::OFFSETS[$index] }, mbarrier);)+ }
            }
        }
    };
}
tuple!((A, B): 0 A X, 1 B Y);
tuple!((A, B, C): 0 A X, 1 B Y, 2 C Z);
tuple!((A, B, C, D): 0 A W, 1 B X, 2 C Y, 3 D Z);
