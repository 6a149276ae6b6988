//! Running folds along an axis.
//!
//! A line's coordinate has [digits](Line) that count values, lanes and warps, in any order. A *run* is
//! the neighbours that one thread holds. The *group* at a level is the elements that differ only in the
//! digits below that level, and its *head* is the thread's first value in it, which keeps its total.
//!
//! A scan folds each run, and then goes up through the digits. At each it joins neighbouring groups
//! into one, and adds to what precedes each run.

use super::coordinates::Coordinates;
use super::distribution::Reduced;
use super::lanes::{Numbers, by_words, check_lanes, is_first_holder};
use super::{AcrossWarps, Fragment};
use crate::block::barrier;
use crate::copy::instruction::{load_shared_element, store_shared_element};
use crate::digits::Map;
use crate::unroll::unroll;
use crate::{Block, Distribution, Element, Team, arch};
use core::marker::PhantomData;
use tilery_layout::__private::tiling::{Digit, Holder, Line, check_scratch};
use tilery_layout::unwrap;

/// What [`Fragment::scan`] gives. A field that is not used costs next to nothing.
#[non_exhaustive]
pub struct Scan<T, D, const AXIS: usize> {
    /// The fold of each element's line up to that element, and with it.
    pub inclusive: Fragment<T, D>,
    /// The same without it, which for the first is the identity.
    pub exclusive: Fragment<T, D>,
    /// The fold of each whole line.
    pub totals: Fragment<T, Reduced<D, AXIS>>,
}

struct Levels<D, const AXIS: usize>(PhantomData<D>);

impl<D: Distribution, const AXIS: usize> Levels<D, AXIS> {
    const LINE: &'static Line = &unwrap(D::DISTRIBUTION.line(AXIS));
    /// How many neighbours make a run, which one thread holds.
    const RUN: usize = match Self::LINE.digits[0] {
        Digit {
            holder: Holder::Value,
            extent,
            ..
        } => extent,
        _ => 1,
    };
    const RUN_STEP: usize = if Self::RUN > 1 {
        Self::LINE.digits[0].step
    } else {
        1
    };
    const RUNS: usize = D::DISTRIBUTION.values() / Self::RUN;
    /// The first digit above a run's.
    const FIRST: usize = (Self::RUN > 1) as usize;
    /// The greatest extent of a digit that counts warps.
    const WARP_DIGIT_MOST: usize = {
        let (mut most, mut i) = (0, 0);
        while i < Self::LINE.count {
            let digit = Self::LINE.digits[i];
            if matches!(digit.holder, Holder::Warp) && digit.extent > most {
                most = digit.extent;
            }
            i += 1;
        }
        most
    };
    /// The most groups whose totals meet in shared memory.
    const SLOTS: usize = match Self::LINE.first_across_warps() {
        Some(digit) => D::DISTRIBUTION.shape().size() as usize / digit.stride,
        None => 0,
    };

    /// The first value of a run.
    #[inline(always)]
    fn start(run: usize) -> usize {
        run / Self::RUN_STEP * Self::RUN_STEP * Self::RUN + run % Self::RUN_STEP
    }

    /// The head of the group of `value`: that value, with its digits below `level` set to 0.
    #[inline(always)]
    fn head(value: usize, level: usize) -> usize {
        let mut head = value;
        unroll!(i in Self::LINE.count => {
            let Digit { holder, extent, step, .. } = Self::LINE.digits[i];
            if i < level && matches!(holder, Holder::Value) {
                head -= value / step % extent * step;
            }
        });
        head
    }

    /// Calls `visit` with the head of each group at `level`.
    #[inline(always)]
    fn heads(level: usize, mut visit: impl FnMut(usize)) {
        unroll!(run in Self::RUNS => if Self::head(Self::start(run), level) == Self::start(run) {
            visit(Self::start(run));
        });
    }
}

impl<T: Element, D: Distribution> Fragment<T, D> {
    /// The running folds of each line along `AXIS`, such as its prefix sums.
    ///
    /// `f` should be associative, and leave a value as it is when the other is `identity`. It gets the
    /// earlier part first, so it need not be commutative. Results repeat exactly. Each line must lie
    /// within one warp; for longer ones there is [`across_warps`](Self::across_warps).
    #[inline(always)]
    #[track_caller]
    #[must_use]
    pub fn scan<const AXIS: usize>(
        &self,
        block: &Block<impl Team>,
        identity: T,
        f: impl Fn(T, T) -> T + Copy + 'static,
    ) -> Scan<T, D, AXIS> {
        const {
            unwrap(check_scratch(
                "scan",
                Levels::<D, AXIS>::SLOTS * size_of::<T>(),
                None,
            ))
        };
        let _site = arch::site();
        // SAFETY: it needs no scratch.
        unsafe { self.scan_with(block, 0, identity, f) }
    }

    /// # Safety
    /// `scratch` has room for the `SLOTS`, and nothing else uses it.
    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    unsafe fn scan_with<const AXIS: usize, G: Team>(
        &self,
        block: &Block<G>,
        scratch: u32,
        identity: T,
        f: impl Fn(T, T) -> T + Copy,
    ) -> Scan<T, D, AXIS> {
        const { check_lanes::<D, G>() };
        let (seat, held) = self.place(block);
        let f = move |earlier, later| if held { f(earlier, later) } else { later };
        let (mut totals, mut before) = (*self, Self::splat(identity));
        unroll!(index in Levels::<D, AXIS>::RUNS * (Levels::<D, AXIS>::RUN - 1) => {
            let start = Levels::<D, AXIS>::start(index % Levels::<D, AXIS>::RUNS);
            let next = start + (index / Levels::<D, AXIS>::RUNS + 1) * Levels::<D, AXIS>::RUN_STEP;
            totals.set(start, f(totals.value(start), self.value(next)));
        });

        unroll!(above in Levels::<D, AXIS>::LINE.count - Levels::<D, AXIS>::FIRST => {
            let level = above + Levels::<D, AXIS>::FIRST;
            let mut groups = Groups::<T, D, AXIS> {
                totals: &mut totals,
                offsets: Self::splat(identity),
                level,
                seat,
            };
            match Levels::<D, AXIS>::LINE.digits[level].holder {
                Holder::Value => groups.join_values(f),
                // SAFETY: the block is uniform, and has whole warps.
                Holder::Lane => unsafe { groups.join_lanes(f) },
                // SAFETY: the same, and the caller's.
                Holder::Warp => unsafe { groups.join_warps::<G>(self, scratch, f) },
            }
            unroll!(run in Levels::<D, AXIS>::RUNS => {
                let start = Levels::<D, AXIS>::start(run);
                let offset = groups.offsets.value(Levels::<D, AXIS>::head(start, level));
                let joined = if above == 0 { offset } else { f(offset, before.value(start)) };
                // Unless it is anchored, LLVM delays this to its use, and keeps its inputs in registers.
                before.set(start, by_words(joined, |_, word| arch::anchored(word)));
            });
        });

        let mut scan = Scan {
            inclusive: *self,
            exclusive: before,
            totals: Fragment::zeros(),
        };
        unroll!(index in Self::VALUES => {
            if !(index / Levels::<D, AXIS>::RUN_STEP).is_multiple_of(Levels::<D, AXIS>::RUN) {
                scan.exclusive.set(index, scan.inclusive.value(index - Levels::<D, AXIS>::RUN_STEP));
            }
            scan.inclusive.set(index, f(scan.exclusive.value(index), self.value(index)));
        });
        Levels::<D, AXIS>::heads(
            Levels::<D, AXIS>::LINE.count,
            #[inline(always)]
            |head| {
                scan.totals
                    .set(Reduced::<D, AXIS>::at(head), totals.value(head))
            },
        );
        (scan.inclusive.held, scan.exclusive.held, scan.totals.held) = (held, held, held);
        scan
    }
}

/// The groups that differ in the digit at `level`, as they are joined. Each is kept at its head.
struct Groups<'a, T, D, const AXIS: usize> {
    totals: &'a mut Fragment<T, D>,
    /// What precedes each within the joined group.
    offsets: Fragment<T, D>,
    level: usize,
    seat: usize,
}

impl<T: Element, D: Distribution, const AXIS: usize> Groups<'_, T, D, AXIS> {
    #[inline(always)]
    fn join_values(&mut self, f: impl Fn(T, T) -> T) {
        Levels::<D, AXIS>::heads(
            self.level,
            #[inline(always)]
            |own| {
                let head = Levels::<D, AXIS>::head(own, self.level + 1);
                if head != own {
                    self.offsets.set(own, self.totals.value(head));
                    self.totals
                        .set(head, f(self.totals.value(head), self.totals.value(own)));
                }
            },
        );
    }

    /// # Safety
    /// A collective of the warp.
    #[inline(always)]
    unsafe fn join_lanes(&mut self, f: impl Fn(T, T) -> T) {
        let Digit { extent, step, .. } = Levels::<D, AXIS>::LINE.digits[self.level];
        unroll!(bit in 5 => if 1 << bit < extent {
            let mask = step << bit;
            Levels::<D, AXIS>::heads(self.level, #[inline(always)] |head| {
                let own = self.totals.value(head);
                // SAFETY: the caller's.
                let other = by_words(own, |_, word| unsafe { arch::shuffle_xor(word, mask as u32) });
                if self.seat & mask == 0 {
                    self.totals.set(head, f(own, other));
                } else {
                    self.totals.set(head, f(other, own));
                    self.offsets.set(head, f(other, self.offsets.value(head)));
                }
            });
        });
    }

    /// # Safety
    /// A collective of `G`, with the scratch of [`Fragment::scan_with`].
    #[inline(always)]
    unsafe fn join_warps<G: Team>(
        &mut self,
        scanned: &Fragment<T, D>,
        scratch: u32,
        f: impl Fn(T, T) -> T,
    ) {
        let Digit { extent, stride, .. } = Levels::<D, AXIS>::LINE.digits[self.level];
        let (seat, level) = (self.seat, self.level);
        let coordinate = Coordinates::<D, AXIS, true>::at(seat);
        let (own, per_line) = (
            coordinate / stride % extent,
            const { D::DISTRIBUTION.shape().extent(AXIS) as usize } / stride,
        );
        // The slot of the `warp`th of the groups that `head`'s is joined with.
        let slot = |head: usize, warp: usize| {
            let line = Numbers::<Reduced<D, AXIS>, true>::at(seat)
                + Numbers::<Reduced<D, AXIS>, false>::at(Reduced::<D, AXIS>::at(head));
            let first =
                coordinate / stride - own + Coordinates::<D, AXIS, false>::at(head) / stride;
            scratch + ((line * per_line + first + warp) * size_of::<T>()) as u32
        };
        // SAFETY: each slot is in the scratch and has one writer. The first barrier puts the writes
        // before the reads, and the second the reads before the scratch's next use.
        unsafe {
            if is_first_holder::<D, G>() && coordinate.is_multiple_of(stride) {
                scanned.expect_held();
                Levels::<D, AXIS>::heads(
                    level,
                    #[inline(always)]
                    |head| store_shared_element(slot(head, own), self.totals.value(head)),
                );
            }
            barrier::<G>();
            Levels::<D, AXIS>::heads(
                level,
                #[inline(always)]
                |head| {
                    let mut total = load_shared_element(slot(head, 0));
                    unroll!(warp in Levels::<D, AXIS>::WARP_DIGIT_MOST => if warp > 0 && warp < extent {
                        if warp == own {
                            self.offsets.set(head, total);
                        }
                        total = f(total, load_shared_element(slot(head, warp)));
                    });
                    self.totals.set(head, total);
                },
            );
            barrier::<G>();
        }
    }
}

impl<T: Element, D: Distribution, const BYTES: usize> AcrossWarps<'_, T, D, BYTES> {
    /// [`Fragment::scan`] for lines of any length. If they do span warps, it costs two barriers.
    #[inline(always)]
    #[track_caller]
    #[must_use]
    pub fn scan<const AXIS: usize>(
        self,
        block: &Block<impl Team>,
        identity: T,
        f: impl Fn(T, T) -> T + Copy + 'static,
    ) -> Scan<T, D, AXIS> {
        const {
            let bytes = Levels::<D, AXIS>::SLOTS * size_of::<T>();
            unwrap(check_scratch("scan", bytes, Some(BYTES)));
        }
        let _site = arch::site();
        // SAFETY: there is room, and the scratch is borrowed.
        unsafe { (self.fragment).scan_with(block, self.scratch.address, identity, f) }
    }
}
