//! Bitonic networks that sort the lines of a distribution, or keep the first elements of each.

use super::line::{Digit, Holder, Line, MAX_DIGITS};
use super::modes::{Modes, compose};
use super::{Distribution, Shape};
use crate::error::{attempt, refuse};
use crate::text::Arg;
use crate::{Error, Leaf};

const MAX_ROUNDS: usize = MAX_DIGITS * (MAX_DIGITS + 1) / 2;

/// Compares each element with the one whose rank differs in one bit. A rank is a place in the order.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Round {
    /// That bit, whose `stride` is its mask.
    pub bit: Digit,
    /// A pair whose ranks have this bit is put in the opposite order.
    pub reversed: usize,
    /// Whether both places get the earlier element, and the later one is given up.
    pub halves: bool,
    /// A value whose rank has one of these bits was given up before.
    pub dropped: usize,
}

/// The rounds that put the first elements of each line in order.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Network {
    /// That of the elements that are kept.
    pub distribution: Distribution,
    /// Takes each of its values to the old one where it ends.
    pub kept: Modes,
    /// Takes a thread to its part of a rank.
    pub thread_ranks: Modes,
    /// Takes a value to its part.
    pub value_ranks: Modes,
    /// The bits of a rank that are the thread's.
    pub thread_bits: usize,
    /// The first `count` are in use.
    pub rounds: [Round; MAX_ROUNDS],
    /// How many there are.
    pub count: usize,
    /// The most elements that pass between warps in one round.
    pub exchanged: usize,
}

impl Distribution {
    /// The network that sorts each line along `axis` in place, or else keeps only its `first` elements.
    pub const fn network(&self, axis: usize, first: Option<usize>) -> Result<Network, Error> {
        let (line, extent) = (attempt!(self.line(axis)), self.shape.extent(axis) as usize);
        let length = match first {
            Some(length) => length,
            None => extent,
        };
        if !extent.is_power_of_two() || !length.is_power_of_two() || length > extent {
            return refuse!(
                Tiling,
                "cannot order {} of the {} elements of a line: both are powers of two, the first no greater\
                 \n  help: take a longer tile, and fill it by `load_or` with a value that comes last",
                Arg::Int(length as i64),
                Arg::Int(extent as i64)
            );
        }
        let (bits, ranks) = ranked_bits(&line, first.is_some());
        let (shape, all) = (self.shape.with_extent(axis, length as i64), extent - 1);
        let (threads, values) = attempt!(self.by_rank(axis, &ranks, length - 1, Some(&shape)));
        let (thread_ranks, value_ranks) = attempt!(self.by_rank(axis, &ranks, all, None));
        let (values, kept) = without_repeats(&values);
        let mut network = Network {
            distribution: Distribution {
                shape,
                threads,
                values,
            },
            kept,
            thread_ranks,
            value_ranks,
            thread_bits: thread_ranks.at(thread_ranks.size() - 1) as usize,
            rounds: [Round {
                bit: bits.digits[0],
                reversed: 0,
                halves: false,
                dropped: 0,
            }; MAX_ROUNDS],
            count: 0,
            exchanged: 0,
        };

        // Runs double until they have `length` elements. After that each two runs make one.
        let (kept_bits, mut level) = (length.ilog2() as usize, 0);
        while level < bits.count {
            let (mut bit, mut dropped) = (level + 1, 0);
            if level >= kept_bits {
                dropped = ((1 << level) - length) & !network.thread_bits;
                network.push(bits.digits[level], 0, true, dropped);
                (bit, dropped) = (kept_bits, ((2 << level) - length) & !network.thread_bits);
            }
            while bit > 0 {
                bit -= 1;
                network.push(bits.digits[bit], 2 << level, false, dropped);
            }
            level += 1;
        }
        Ok(network)
    }

    /// Its two maps to the `mask`ed rank of each element, or else to its number in a tile of `shape`
    /// where that rank is the coordinate along `axis`.
    const fn by_rank(
        &self,
        axis: usize,
        ranks: &[usize; MAX_DIGITS],
        mask: usize,
        shape: Option<&Shape>,
    ) -> Result<(Modes, Modes), Error> {
        let (mut map, mut own) = (Modes::EMPTY, 0);
        while own < self.shape.rank() {
            let (extent, mut bit) = (self.shape.extent(own), 0);
            let stride = match shape {
                Some(shape) => shape.index_stride(own),
                None => (own == axis) as i64,
            };
            if own != axis {
                map.push(extent, stride);
            }
            while own == axis && 1 << bit < extent {
                map.push(2, (ranks[bit] & mask) as i64 * stride);
                bit += 1;
            }
            own += 1;
        }
        compose(&attempt!(map.to_layout()), &self.threads, &self.values)
    }
}

impl Network {
    const fn push(&mut self, bit: Digit, reversed: usize, halves: bool, dropped: usize) {
        let values = self.value_ranks.size() as usize >> dropped.count_ones();
        let exchanged = values * self.distribution.threads();
        if matches!(bit.holder, Holder::Warp) && exchanged > self.exchanged {
            self.exchanged = exchanged;
        }
        self.rounds[self.count] = Round {
            bit,
            reversed,
            halves,
            dropped,
        };
        self.count += 1;
    }
}

/// The bits of a rank, and the mask in it of each bit of the coordinate.
///
/// Low bits are compared most often. So if the order `is_free`, they are those that are cheapest to cross.
const fn ranked_bits(line: &Line, is_free: bool) -> (Line, [usize; MAX_DIGITS]) {
    let (mut bits, mut ranks, mut turn) = (Line::EMPTY, [0; MAX_DIGITS], 0);
    while turn < 3 * line.count {
        let (pass, digit) = (turn / line.count, line.digits[turn % line.count]);
        let (is_due, mut unit) = (pass == is_free as usize * digit.holder as usize, 1);
        while is_due && unit < digit.extent {
            ranks[(digit.stride * unit).ilog2() as usize] = 1 << bits.count;
            bits.digits[bits.count] = Digit {
                holder: digit.holder,
                extent: 2,
                stride: 1 << bits.count,
                step: digit.step * unit,
            };
            (bits.count, unit) = (bits.count + 1, 2 * unit);
        }
        turn += 1;
    }
    (bits, ranks)
}

/// `values` less the leaves that do not move, and a map from its indices to the old ones.
const fn without_repeats(values: &Modes) -> (Modes, Modes) {
    let (mut moving, mut old) = (Modes::EMPTY, Modes::EMPTY);
    let (mut rest, mut step) = (values.leaves(), 1);
    while let [Leaf { extent, stride }, later @ ..] = rest {
        if *stride != 0 {
            moving.push(*extent, *stride);
            old.push(*extent, step);
        }
        (step, rest) = (step * *extent, later);
    }
    (moving, old)
}
