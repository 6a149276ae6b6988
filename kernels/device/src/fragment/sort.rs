//! Sorting along an axis, and keeping the first elements of each line.

use super::distribution::Top;
use super::lanes::{by_words, check_lanes};
use super::{AcrossWarps, Fragment};
use crate::block::{barrier, thread};
use crate::copy::instruction::{load_shared_element, store_shared_element};
use crate::digits::{Digits, Map};
use crate::unroll::unroll;
use crate::{Block, Distribution, Element, Team, arch};
use core::marker::PhantomData;
use tilery_layout::__private::tiling::{Holder, Network, Round, check_scratch};
use tilery_layout::unwrap;

/// A type that stands for a network.
pub(super) trait Ordering {
    const NETWORK: &'static Network;
}

struct Whole<D, const AXIS: usize>(PhantomData<D>);

impl<D: Distribution, const AXIS: usize> Ordering for Whole<D, AXIS> {
    const NETWORK: &'static Network = &unwrap(D::DISTRIBUTION.network(AXIS, None));
}

impl<D: Distribution, const AXIS: usize, const K: usize> Ordering for Top<D, AXIS, K> {
    const NETWORK: &'static Network = &unwrap(D::DISTRIBUTION.network(AXIS, Some(K)));
}

// An element's rank, its place in the order, is the sum of its thread's part and its value's.
const THREAD_RANK: usize = 0;
const VALUE_RANK: usize = 1;
/// Takes a value of the result to the old value where it ends.
const KEPT: usize = 2;

/// One of those three maps of the network `N`.
struct Maps<N, const WHICH: usize>(PhantomData<N>);

impl<N: Ordering, const WHICH: usize> Map for Maps<N, WHICH> {
    const DIGITS: &'static Digits = &{
        let network = N::NETWORK;
        Digits::of([&network.thread_ranks, &network.value_ranks, &network.kept][WHICH])
    };
}

const fn check_room<T, N: Ordering>(operation: &str, room: Option<usize>) {
    let needed = N::NETWORK.exchanged * size_of::<T>();
    unwrap(check_scratch(operation, needed, room));
}

impl<T: Element, D: Distribution> Fragment<T, D> {
    /// Sorts each line along `AXIS`, whose extent is a power of two. `precedes` says whether its first
    /// argument must come before its second, as `|a, b| a < b` does.
    ///
    /// Ties may end in any order. If `precedes` is no order at all, as `<` is not with a NaN, each line
    /// still keeps its elements. Each must lie within one warp; for longer ones there is
    /// [`across_warps`](Self::across_warps).
    #[inline(always)]
    #[track_caller]
    #[must_use]
    pub fn sort<const AXIS: usize>(
        &self,
        block: &Block<impl Team>,
        precedes: impl Fn(T, T) -> bool + Copy + 'static,
    ) -> Self {
        const { check_room::<T, Whole<D, AXIS>>("sort", None) };
        let _site = arch::site();
        // SAFETY: it needs no scratch.
        unsafe { self.order::<Whole<D, AXIS>, D, _>(block, 0, precedes) }
    }

    /// The first `K` elements of each line after a [`sort`](Self::sort), for much less work. `K` is a
    /// power of two. With `|a, b| a > b` they are the greatest.
    #[inline(always)]
    #[track_caller]
    #[must_use]
    pub fn top<const AXIS: usize, const K: usize>(
        &self,
        block: &Block<impl Team>,
        precedes: impl Fn(T, T) -> bool + Copy + 'static,
    ) -> Fragment<T, Top<D, AXIS, K>> {
        const { check_room::<T, Top<D, AXIS, K>>("top", None) };
        let _site = arch::site();
        // SAFETY: it needs no scratch.
        unsafe { self.order::<Top<D, AXIS, K>, _, _>(block, 0, precedes) }
    }

    /// # Safety
    /// `N` goes from `D` to `E`. `scratch` has room for what it exchanges, and nothing else uses it.
    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    unsafe fn order<N: Ordering, E: Distribution, G: Team>(
        &self,
        block: &Block<G>,
        scratch: u32,
        precedes: impl Fn(T, T) -> bool + Copy,
    ) -> Fragment<T, E> {
        const { check_lanes::<D, G>() };
        let (seat, held) = self.place(block);
        let mut sorter = Sorter::<T, D, N, _> {
            elements: *self,
            seat,
            // The mask tells the compiler which bits it knows already.
            rank: Maps::<N, THREAD_RANK>::at(seat) & N::NETWORK.thread_bits,
            precedes: move |a, b| held && precedes(a, b),
            network: PhantomData,
        };
        unroll!(number in N::NETWORK.count => {
            let round = &N::NETWORK.rounds[number];
            match round.bit.holder {
                Holder::Value => sorter.compare_values(round),
                // SAFETY: the block is uniform, and has whole warps.
                Holder::Lane => unsafe { sorter.compare_lanes(round) },
                // SAFETY: the same, and the caller's.
                Holder::Warp => unsafe { sorter.compare_warps::<G>(round, scratch) },
            }
        });
        sorter.elements.held = held;
        (sorter.elements).derive(|index| sorter.elements.value(Maps::<N, KEPT>::at(index)))
    }
}

/// One thread's part in a network.
struct Sorter<T, D, N, F> {
    elements: Fragment<T, D>,
    seat: usize,
    /// The thread's part of each element's rank.
    rank: usize,
    precedes: F,
    network: PhantomData<N>,
}

impl<T: Element, D: Distribution, N: Ordering, F: Fn(T, T) -> bool> Sorter<T, D, N, F> {
    #[inline(always)]
    fn compare_values(&mut self, round: &Round) {
        unroll!(pair in Fragment::<T, D>::VALUES / 2 => {
            let low = pair / round.bit.step * 2 * round.bit.step + pair % round.bit.step;
            let (high, rank) = (low + round.bit.step, Maps::<N, VALUE_RANK>::at(low));
            if rank & round.dropped == 0 {
                let (a, b) = (self.elements.value(low), self.elements.value(high));
                let swaps = (self.precedes)(b, a) != ((self.rank | rank) & round.reversed != 0);
                self.elements.set(low, if swaps { b } else { a });
                self.elements.set(high, if swaps { a } else { b });
            }
        });
    }

    /// `partner` gives the other thread's element, from this one's and a count of those before it. Both
    /// threads ask the same question of the two, so they agree whatever the answer.
    #[inline(always)]
    fn compare_threads(&mut self, round: &Round, partner: impl Fn(T, usize) -> T) {
        let (is_high, mut count) = (self.rank & round.bit.stride != 0, 0);
        unroll!(index in Fragment::<T, D>::VALUES => {
            let (own, rank) = (self.elements.value(index), Maps::<N, VALUE_RANK>::at(index));
            if rank & round.dropped == 0 {
                let other = partner(own, count);
                let takes = match is_high != ((self.rank | rank) & round.reversed != 0) {
                    true => (self.precedes)(own, other) != round.halves,
                    false => (self.precedes)(other, own),
                };
                self.elements.set(index, if takes { other } else { own });
                count += 1;
            }
        });
    }

    /// # Safety
    /// A collective of the warp.
    #[inline(always)]
    unsafe fn compare_lanes(&mut self, round: &Round) {
        let mask = round.bit.step as u32;
        // SAFETY: the caller's.
        let shuffle = move |_, word| unsafe { arch::shuffle_xor(word, mask) };
        self.compare_threads(round, move |own, _| by_words(own, shuffle));
    }

    /// # Safety
    /// A collective of `G`, with the scratch of [`Fragment::order`].
    #[inline(always)]
    unsafe fn compare_warps<G: Team>(&mut self, round: &Round, scratch: u32) {
        let (threads, mut count) = (const { D::DISTRIBUTION.threads() }, 0);
        let slot = move |count, seat| scratch + ((count * threads + seat) * size_of::<T>()) as u32;
        let partner = match self.rank & round.bit.stride {
            0 => self.seat + round.bit.step,
            _ => self.seat - round.bit.step,
        };
        // SAFETY: each slot is in the scratch and has one writer. The first barrier puts the writes
        // before the reads, and the second the reads before the scratch's next use.
        unsafe {
            if (thread::<G>() as usize) < threads {
                self.elements.expect_held();
                unroll!(index in Fragment::<T, D>::VALUES => if Maps::<N, VALUE_RANK>::at(index) & round.dropped == 0 {
                    store_shared_element(slot(count, self.seat), self.elements.value(index));
                    count += 1;
                });
            }
            barrier::<G>();
            self.compare_threads(round, move |_, count| {
                load_shared_element(slot(count, partner))
            });
            barrier::<G>();
        }
    }
}

impl<T: Element, D: Distribution, const BYTES: usize> AcrossWarps<'_, T, D, BYTES> {
    /// [`Fragment::sort`] for lines of any length. If they span warps, the scratch holds the whole tile.
    #[inline(always)]
    #[track_caller]
    #[must_use]
    pub fn sort<const AXIS: usize>(
        self,
        block: &Block<impl Team>,
        precedes: impl Fn(T, T) -> bool + Copy + 'static,
    ) -> Fragment<T, D> {
        const { check_room::<T, Whole<D, AXIS>>("sort", Some(BYTES)) };
        let _site = arch::site();
        // SAFETY: there is room, and the scratch is borrowed.
        unsafe {
            (self.fragment).order::<Whole<D, AXIS>, D, _>(block, self.scratch.address, precedes)
        }
    }

    /// [`Fragment::top`] for lines of any length.
    #[inline(always)]
    #[track_caller]
    #[must_use]
    pub fn top<const AXIS: usize, const K: usize>(
        self,
        block: &Block<impl Team>,
        precedes: impl Fn(T, T) -> bool + Copy + 'static,
    ) -> Fragment<T, Top<D, AXIS, K>> {
        const { check_room::<T, Top<D, AXIS, K>>("top", Some(BYTES)) };
        let _site = arch::site();
        // SAFETY: there is room, and the scratch is borrowed.
        unsafe {
            (self.fragment).order::<Top<D, AXIS, K>, _, _>(block, self.scratch.address, precedes)
        }
    }
}
