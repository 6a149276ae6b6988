//! Numbers of 4 bits, two to a byte.

use super::Pair;
use crate::arch::narrow::mask_and_flip;
use crate::{Element, Half};

byte! {
    /// Two integers from 0 to 15. See [`FourBit`].
    u4x2
}

byte! {
    /// Two integers from −8 to 7, in two's complement. See [`FourBit`].
    i4x2
}

byte! {
    /// Two floats with a sign and a magnitude of 0, ½, 1, 1½, 2, 3, 4 or 6. See [`FourBit`].
    e2m1x2
}

/// A byte of two 4-bit numbers, the first in its low half: [`u4x2`], [`i4x2`] or [`e2m1x2`].
///
/// Tensors, shared tiles and TMA move these bytes, so an N×K matrix of such numbers is stored as
/// N×K/2 of them. A fragment of them is distributed as [`Pairs`](crate::distribution::Pairs) or
/// [`Prepacked`](crate::distribution::Prepacked), and `unpack` widens it.
pub trait FourBit: Element + sealed::FourBit {
    /// The nearest numbers, with ties to even. What lies past the range becomes its end. A NaN becomes
    /// 0 in the integers, and 6 in `e2m1x2`.
    #[inline(always)]
    fn from_f32(values: Pair<f32>) -> Self {
        let Pair([low, high]) = values;
        bytemuck::cast(Self::encode(low) | Self::encode(high) << 4)
    }

    /// Their exact values.
    #[inline(always)]
    fn to_f32(self) -> Pair<f32> {
        let byte: u8 = bytemuck::cast(self);
        Pair([Self::decode(byte & 15), Self::decode(byte >> 4)])
    }
}

mod sealed {
    use super::{Half, Pair};

    pub trait FourBit {
        fn encode(value: f32) -> u8;
        fn decode(bits: u8) -> f32;
        /// The numbers in bits 0 to 3 and 16 to 19 of `word`.
        fn widen<H: Half>(word: u32) -> Pair<H>;
    }
}

macro_rules! integers {
    ($($name:ident $bias:literal)*) => {$(
        impl FourBit for $name {}

        impl sealed::FourBit for $name {
            #[inline(always)]
            fn encode(value: f32) -> u8 {
                /// Beside this, an `f32` has no bits left for a fraction.
                const ROUNDER: f32 = (3 << 22) as f32;
                let number = if value.is_nan() { 0.0 } else { value };
                let clamped = number.clamp(-f32::from($bias), f32::from(15 - $bias));
                (clamped + ROUNDER).to_bits() as u8 & 15
            }

            #[inline(always)]
            fn decode(bits: u8) -> f32 {
                f32::from(bits ^ $bias) - f32::from($bias)
            }

            #[inline(always)]
            fn widen<H: Half>(word: u32) -> Pair<H> {
                // The bits become the last of a float whose last place is worth 1.
                let zero = Pair::<H>::of_bits(if H::BRAIN { 0x4300 } else { 0x6400 } | u16::from($bias));
                Pair::of_word(mask_and_flip(word, 0x000f_000f, zero.word())) - zero
            }
        }
    )*};
}
integers!(u4x2 0u8 i4x2 8u8);

impl FourBit for e2m1x2 {}

impl sealed::FourBit for e2m1x2 {
    #[inline(always)]
    fn encode(value: f32) -> u8 {
        if value.is_nan() {
            return 7;
        }
        let x = value.abs();
        let past = [
            x > 0.25,
            x >= 0.75,
            x > 1.25,
            x >= 1.75,
            x > 2.5,
            x >= 3.5,
            x > 5.0,
        ];
        past.map(u8::from).iter().sum::<u8>() | u8::from(value.is_sign_negative()) << 3
    }

    #[inline(always)]
    fn decode(bits: u8) -> f32 {
        let bits = u32::from(bits);
        f32::from_bits((bits & 8) << 28 | (bits & 7) << 22) * f32::from_bits(253 << 23)
    }

    #[inline(always)]
    fn widen<H: Half>(word: u32) -> Pair<H> {
        // The exponent's bits go to the low end of the wider one, and a product mends the bias.
        let (shift, scale) = if H::BRAIN { (6, 0x7e80) } else { (9, 0x7400) };
        let signs = word << 12 & 0x8000_8000;
        Pair::of_word(mask_and_flip(word << shift, 0x0007_0007 << shift, signs))
            * Pair::of_bits(scale)
    }
}
