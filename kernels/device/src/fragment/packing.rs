//! Joins neighbouring elements into pairs, and widens 4-bit numbers. Nothing moves between threads.

use super::Fragment;
use super::distribution::{Pairs, Prepacked};
use crate::arch::narrow::mask_and_flip;
use crate::{Distribution, Element, FourBit, Half, Pair, bf16, u4x2};

impl<D: Distribution, const AXIS: usize> Pairs<D, AXIS> {
    /// How far the second value of a pair lies from the first, among those of `D`.
    const APART: usize = Self::PAIRING.apart;

    /// The value of `D` that is `side` 0 or 1 of `pair`.
    #[inline(always)]
    fn value(pair: usize, side: usize) -> usize {
        (2 * (pair / Self::APART) + side) * Self::APART + pair % Self::APART
    }

    /// Undoes [`value`](Self::value).
    #[inline(always)]
    fn pair_and_side(value: usize) -> (usize, usize) {
        let (run, within) = (value / Self::APART, value % Self::APART);
        (run / 2 * Self::APART + within, run % 2)
    }
}

impl<T: Element, D: Distribution> Fragment<T, D> {
    /// Joins the elements at `2i` and `2i + 1` along `AXIS`. If different threads hold them, the build
    /// fails.
    #[inline(always)]
    #[must_use]
    pub fn pairs<const AXIS: usize>(&self) -> Fragment<Pair<T>, Pairs<D, AXIS>> {
        if Pairs::<D, AXIS>::APART == 1 {
            return self.derive_words(|word| self.word(word));
        }
        self.derive(|pair| {
            let side = |side| self.value(Pairs::<D, AXIS>::value(pair, side));
            Pair([side(0), side(1)])
        })
    }

    /// The elements at even coordinates along `AXIS`, and those at odd ones. As for
    /// [`pairs`](Self::pairs), one thread holds both neighbours.
    #[inline(always)]
    #[must_use]
    pub fn deinterleave<const AXIS: usize>(&self) -> [Fragment<T, Pairs<D, AXIS>>; 2] {
        [
            self.derive(|pair| self.value(Pairs::<D, AXIS>::value(pair, 0))),
            self.derive(|pair| self.value(Pairs::<D, AXIS>::value(pair, 1))),
        ]
    }

    /// Undoes [`deinterleave`](Self::deinterleave).
    #[inline(always)]
    pub fn interleave<const AXIS: usize>(sides: [Fragment<T, Pairs<D, AXIS>>; 2]) -> Self {
        let mut whole = Self::generate(|index| {
            let (pair, side) = Pairs::<D, AXIS>::pair_and_side(index);
            sides[side].value(pair)
        });
        whole.held = sides[0].held & sides[1].held;
        whole
    }
}

impl<T: Element, D: Distribution, const AXIS: usize> Fragment<Pair<T>, Pairs<D, AXIS>> {
    /// Undoes [`pairs`](Fragment::pairs).
    #[inline(always)]
    #[must_use]
    pub fn unpair(&self) -> Fragment<T, D> {
        if Pairs::<D, AXIS>::APART == 1 {
            return self.derive_words(|word| self.word(word));
        }
        self.derive(|index| {
            let (pair, side) = Pairs::<D, AXIS>::pair_and_side(index);
            self.value(pair).0[side]
        })
    }
}

impl<Q: FourBit, D: Distribution, const AXIS: usize> Fragment<Q, Pairs<D, AXIS>> {
    /// Each 4-bit number as an `f16` or `bf16`, exactly. `bf16` needs sm_80.
    #[inline(always)]
    #[must_use]
    pub fn unpack<H: Half>(&self) -> Fragment<H, D> {
        let pairs: Fragment<Pair<H>, Pairs<D, AXIS>> = self.derive_words(|pair| {
            let byte = self.word(pair / 4) >> (8 * (pair % 4)) & 0xff;
            Q::widen::<H>(byte | byte << 12).word()
        });
        pairs.unpair()
    }
}

impl<Q: FourBit, D: Distribution> Fragment<Q, Prepacked<D>> {
    /// Each 4-bit number as an `f16` or `bf16`, exactly, in its place in `D`. `bf16` needs sm_80.
    #[inline(always)]
    #[must_use]
    pub fn unpack<H: Half>(&self) -> Fragment<H, D> {
        self.derive_words(|pair| Q::widen::<H>(self.word(pair / 4) >> (4 * (pair % 4))).word())
    }
}

impl<D: Distribution> Fragment<u4x2, Prepacked<D>> {
    /// Each number plus 128, exactly. That spares `unpack` a third of its instructions, for a kernel that
    /// takes off a zero point later anyway.
    #[inline(always)]
    #[must_use]
    pub fn unpack_plus_128(&self) -> Fragment<bf16, D> {
        // The last place of 128 is worth 1.
        let both = Pair([bf16::from_f32_const(128.0); 2]).word();
        self.derive_words(|pair| {
            mask_and_flip(self.word(pair / 4) >> (4 * (pair % 4)), 0x000f_000f, both)
        })
    }
}
