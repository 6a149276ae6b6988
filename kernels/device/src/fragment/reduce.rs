//! Reductions along an axis, across values and lanes, and their way back.

use super::Fragment;
use super::distribution::Reduced;
use super::lanes::check_lanes;
use crate::digits::{Digits, Map};
use crate::unroll::unroll;
use crate::{Block, Distribution, Element, Team, arch};
use core::marker::PhantomData;
use tilery_layout::unwrap;

/// Takes a value of `D` to the one that it is reduced into.
impl<D: Distribution, const AXIS: usize> Map for Reduced<D, AXIS> {
    const DIGITS: &'static Digits = &Digits::of(&Self::REDUCTION.values);
}

/// Takes a value of `D` to 0 if it is the first of its line.
struct Repeats<D, const AXIS: usize>(PhantomData<D>);

impl<D: Distribution, const AXIS: usize> Map for Repeats<D, AXIS> {
    const DIGITS: &'static Digits = &Digits::of(&Reduced::<D, AXIS>::REDUCTION.repeats);
}

impl<T: Element, D: Distribution> Fragment<T, D> {
    /// Folds each line along `AXIS` with `f`, which should be associative and commutative. The
    /// order is fixed, so results repeat exactly. Each line must lie within one warp; for longer
    /// ones there is [`across_warps`](Self::across_warps).
    #[inline(always)]
    #[track_caller]
    #[must_use]
    pub fn reduce<const AXIS: usize>(
        &self,
        block: &Block<impl Team>,
        f: impl Fn(T, T) -> T + Copy + 'static,
    ) -> Fragment<T, Reduced<D, AXIS>> {
        const { unwrap(Reduced::<D, AXIS>::SHARERS.check_within_warp()) };
        let _site = arch::site();
        self.fold_lanes(block, f)
    }

    #[inline(always)]
    pub(super) fn fold_lanes<const AXIS: usize, G: Team>(
        &self,
        _: &Block<G>,
        f: impl Fn(T, T) -> T + Copy + 'static,
    ) -> Fragment<T, Reduced<D, AXIS>> {
        const { check_lanes::<D, G>() };
        let mut result = Fragment::<T, Reduced<D, AXIS>>::zeros();
        result.held = self.held;
        if self.held {
            unroll!(index in Self::VALUES => {
                let into = Reduced::<D, AXIS>::at(index);
                let folded = match Repeats::<D, AXIS>::at(index) {
                    0 => self.value(index),
                    _ => f(result.value(into), self.value(index)),
                };
                result.set(into, folded);
            });
        }
        unroll!(bit in 5 => if const { Reduced::<D, AXIS>::SHARERS.lanes } >> bit & 1 == 1 {
            let mut partner = result;
            unroll!(word in Fragment::<T, Reduced<D, AXIS>>::WORDS => {
                // SAFETY: the block is uniform and has whole warps, and the word holds values.
                unsafe {
                    let word = partner.words_mut().add(word);
                    *word = arch::shuffle_xor(*word, 1 << bit);
                }
            });
            result = result.zip(&partner, f);
        });
        result
    }
}

impl<T: Element, D: Distribution, const AXIS: usize> Fragment<T, Reduced<D, AXIS>> {
    /// Repeats each element along `AXIS`. Every thread has what it needs, so nothing moves.
    #[inline(always)]
    #[must_use]
    pub fn broadcast(&self) -> Fragment<T, D> {
        self.derive(|index| self.value(Reduced::<D, AXIS>::at(index)))
    }
}
