//! Random numbers that depend only on a seed and a coordinate.
//!
//! They come from Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011), and are the same for every tile
//! size and distribution, on the host and on the GPU. So a backward pass can make its forward pass's
//! dropout mask again. They are not for cryptography.

use crate::digits::Map;
use crate::fragment::coordinates::Coordinates;
use crate::unroll::unroll;
use crate::{Block, Distribution, Fragment, Team};
use tilery_layout::unwrap;

/// The 32 random bits of the element at `coordinate`, which has one to three axes.
///
/// The key is `seed`. The counter is the last coordinate over 4, in two words, and then the low words of
/// the others from last to first. The last coordinate's remainder picks one of the four results.
#[inline(always)]
#[must_use]
pub fn bits<const RANK: usize>(seed: u64, coordinate: [u64; RANK]) -> u32 {
    const { assert!(RANK >= 1 && RANK <= 3, "a coordinate has one to three axes") };
    let before_last = |count| {
        RANK.checked_sub(count)
            .map_or(0, |axis| coordinate[axis] as u32)
    };
    let last = coordinate[RANK - 1];
    let counter = [
        (last >> 2) as u32,
        (last >> 34) as u32,
        before_last(2),
        before_last(3),
    ];
    let [a, b, c, d] = philox([seed as u32, (seed >> 32) as u32], counter);
    let [even, odd] = if last & 2 == 0 { [a, b] } else { [c, d] };
    if last & 1 == 0 { even } else { odd }
}

/// Random `bits` as one of 2²⁴ evenly spaced numbers from 0 up to 1, which is left out.
#[inline(always)]
#[must_use]
pub fn uniform(bits: u32) -> f32 {
    (bits >> 8) as f32 * (1.0 / (1 << 24) as f32)
}

#[inline(always)]
fn philox(mut key: [u32; 2], mut words: [u32; 4]) -> [u32; 4] {
    unroll!(_round in 10 => {
        let (x, y) = (0xd251_1f53 * u64::from(words[0]), 0xcd9e_8d57 * u64::from(words[2]));
        words = [(y >> 32) as u32 ^ words[1] ^ key[0], y as u32, (x >> 32) as u32 ^ words[3] ^ key[1], x as u32];
        key = [key[0].wrapping_add(0x9e37_79b9), key[1].wrapping_add(0xbb67_ae85)];
    });
    words
}

impl<D: Distribution> Fragment<u32, D> {
    /// The tile at `coordinate`, counted in tiles, of the tensor whose elements are [`bits`] of `seed`.
    ///
    /// Four neighbours along the last axis cost no more than one, if a thread holds them all.
    #[inline(always)]
    pub fn random<const RANK: usize>(
        block: &Block<impl Team>,
        seed: u64,
        coordinate: [u32; RANK],
    ) -> Self {
        const {
            assert!(
                RANK == D::DISTRIBUTION.shape().rank(),
                "give one coordinate for each axis"
            );
        }
        let (seat, held) = Self::zeros().place(block);
        Self::compute(
            held,
            #[inline(always)]
            |index| {
                bits(
                    seed,
                    core::array::from_fn::<_, RANK, _>(
                        #[inline(always)]
                        |axis| match axis {
                            0 => place::<D, 0>(coordinate[axis], seat, index),
                            1 => place::<D, 1>(coordinate[axis], seat, index),
                            _ => place::<D, 2>(coordinate[axis], seat, index),
                        },
                    ),
                )
            },
        )
    }
}

/// The coordinate along `AXIS` of a thread's value in the tile numbered `tile`, written so that the
/// compiler sees which values share a counter.
#[inline(always)]
fn place<D: Distribution, const AXIS: usize>(tile: u32, seat: usize, value: usize) -> u64 {
    let extent = const { D::DISTRIBUTION.shape().extent(AXIS) as u64 };
    let low = const {
        let mut multiples = 4 | D::DISTRIBUTION.shape().extent(AXIS);
        let (threads, _) = unwrap(D::DISTRIBUTION.coordinates(AXIS));
        let mut rest = threads.leaves();
        while let [leaf, later @ ..] = rest {
            (multiples, rest) = (multiples | leaf.stride, later);
        }
        (1 << multiples.trailing_zeros()) - 1_u64
    };
    let first = u64::from(tile) * extent + Coordinates::<D, AXIS, true>::at(seat) as u64;
    let own = Coordinates::<D, AXIS, false>::at(value) as u64;
    (first + (own & !low)) & !low | own & low
}
