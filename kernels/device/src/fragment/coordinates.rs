//! Lets a closure know where in the tile each value lies.

use super::Fragment;
use crate::digits::{Digits, Map, evaluate};
use crate::{Block, Distribution, Element, Team, arch};
use core::marker::PhantomData;
use tilery_layout::unwrap;

/// Takes a thread, or else a value, to its part of the coordinate along `AXIS`.
pub(crate) struct Coordinates<D, const AXIS: usize, const THREAD: bool>(PhantomData<D>);

impl<D: Distribution, const AXIS: usize, const THREAD: bool> Map for Coordinates<D, AXIS, THREAD> {
    const DIGITS: &'static Digits = &{
        let (threads, values) = unwrap(D::DISTRIBUTION.coordinates(AXIS));
        Digits::of(if THREAD { &threads } else { &values })
    };
}

/// A thread's part of the coordinate. It is anchored, or LLVM would work out every value's
/// coordinate ahead of the loop that it is in, and keep each in a register.
#[inline(always)]
fn first<D: Distribution, const AXIS: usize>(thread: u32) -> u32 {
    if const { Coordinates::<D, AXIS, true>::DIGITS.is_zero() } {
        return 0;
    }
    let first = arch::anchored(evaluate::<Coordinates<D, AXIS, true>>(thread)[0]);
    // SAFETY: it is a coordinate in the tile.
    unsafe {
        core::hint::assert_unchecked(first < const { D::DISTRIBUTION.shape().extent(AXIS) as u32 })
    };
    first
}

impl<T: Element, D: Distribution> Fragment<T, D> {
    /// The tile whose element at each coordinate is `f` of it. It has at most three axes.
    #[inline(always)]
    pub fn from_fn<const RANK: usize, G: Team>(
        block: &Block<G>,
        f: impl Fn([u32; RANK]) -> T + Copy + 'static,
    ) -> Self {
        const { check::<D, G>(RANK) };
        Self::zeros().map_indexed(block, move |coordinate, _| f(coordinate))
    }

    /// `f` of each element's coordinate in the tile and of the element, as for a mask. The tile has
    /// at most three axes.
    #[inline(always)]
    #[must_use]
    pub fn map_indexed<U: Element, const RANK: usize, G: Team>(
        &self,
        block: &Block<G>,
        f: impl Fn([u32; RANK], T) -> U + Copy + 'static,
    ) -> Fragment<U, D> {
        const { check::<D, G>(RANK) };
        let (seat, held) = self.place(block);
        let thread = seat as u32;
        let first = [
            first::<D, 0>(thread),
            first::<D, 1>(thread),
            first::<D, 2>(thread),
        ];
        Fragment::compute(held, |value| {
            let all = [
                first[0] + Coordinates::<D, 0, false>::at(value) as u32,
                first[1] + Coordinates::<D, 1, false>::at(value) as u32,
                first[2] + Coordinates::<D, 2, false>::at(value) as u32,
            ];
            f(core::array::from_fn(|axis| all[axis]), self.value(value))
        })
    }
}

const fn check<D: Distribution, G: Team>(rank: usize) {
    unwrap(D::DISTRIBUTION.check_threads(G::THREADS));
    assert!(
        rank == D::DISTRIBUTION.shape().rank() && rank <= 3,
        "the closure takes one coordinate for each of the tile's axes, which are at most 3"
    );
}
