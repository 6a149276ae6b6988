//! Who holds the places along one axis of a distribution, for scans and sorts.
//!
//! A coordinate is written in mixed radix, and each *digit* is one leaf of the distribution. If 64
//! threads each hold 4 neighbours of a line of 256, the coordinate is `value + 4·lane + 128·warp`.
//! Its digits have the extents 4, 32 and 2, and crossing them takes a register, a shuffle and shared
//! memory.

use super::Distribution;
use super::modes::Modes;
use crate::error::{attempt, refuse};
use crate::text::Arg;
use crate::{Error, Leaf};

/// A fragment has at most 2²⁰ elements, and a digit at least two values.
pub(super) const MAX_DIGITS: usize = 20;

/// What tells apart the elements that differ in one digit.
#[derive(Clone, Copy, Debug)]
pub enum Holder {
    /// They are values of one thread.
    Value,
    /// They lie in the lanes of one warp.
    Lane,
    /// They lie in different warps.
    Warp,
}

/// One digit of an element's coordinate.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Digit {
    /// What it counts.
    pub holder: Holder,
    /// How many values it has.
    pub extent: usize,
    /// What one more adds to the coordinate.
    pub stride: usize,
    /// What one more adds to the number of the value, or of the thread.
    pub step: usize,
}

/// The digits of a coordinate, from the least significant.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Line {
    /// The first `count` are in use.
    pub digits: [Digit; MAX_DIGITS],
    /// How many there are.
    pub count: usize,
}

/// Splits a map of threads into one of lanes and one of warps. A map that is 0 for every thread
/// needs no split.
pub(super) const fn lanes_and_warps(threads: &Modes) -> Option<(Modes, Modes)> {
    match threads.split(32) {
        None if threads.is_zero() => Some((*threads, Modes::EMPTY)),
        split => split,
    }
}

impl Line {
    pub(super) const EMPTY: Line = Line {
        digits: [Digit {
            holder: Holder::Value,
            extent: 1,
            stride: 1,
            step: 1,
        }; MAX_DIGITS],
        count: 0,
    };

    /// The digits of the sum of a thread's part and a value's, if the threads fall into warps.
    pub(super) const fn of(threads: &Modes, values: &Modes) -> Option<Line> {
        let Some((lanes, warps)) = lanes_and_warps(threads) else {
            return None;
        };
        let mut line = Line::EMPTY;
        line.insert(Holder::Value, values, 1);
        line.insert(Holder::Lane, &lanes, 1);
        line.insert(Holder::Warp, &warps, 32);
        Some(line)
    }

    const fn insert(&mut self, holder: Holder, modes: &Modes, mut step: usize) {
        let mut rest = modes.leaves();
        while let [Leaf { extent, stride }, later @ ..] = rest {
            let (extent, stride, mut at) = (*extent as usize, *stride as usize, self.count);
            if stride != 0 {
                while at > 0 && self.digits[at - 1].stride > stride {
                    self.digits[at] = self.digits[at - 1];
                    at -= 1;
                }
                self.digits[at] = Digit {
                    holder,
                    extent,
                    stride,
                    step,
                };
                self.count += 1;
            }
            (step, rest) = (step * extent, later);
        }
    }

    /// The least significant digit that counts warps.
    pub const fn first_across_warps(&self) -> Option<Digit> {
        let mut i = 0;
        while i < self.count {
            if matches!(self.digits[i].holder, Holder::Warp) {
                return Some(self.digits[i]);
            }
            i += 1;
        }
        None
    }
}

impl Distribution {
    /// The digits of the coordinate along `axis`.
    pub const fn line(&self, axis: usize) -> Result<Line, Error> {
        attempt!(self.shape.check_axis(axis));
        let (threads, values) = attempt!(self.coordinates(axis));
        match Line::of(&threads, &values) {
            Some(line) => Ok(line),
            None => refuse!(
                Tiling,
                "to work across lanes, the threads of {} must fall into whole warps\
                 \n  help: give the fastest thread modes extents that are powers of two",
                Arg::Layout(&self.layout())
            ),
        }
    }
}

/// Proves that `operation` has the `needed` bytes of scratch, where it was given `room`, if any.
pub const fn check_scratch(
    operation: &str,
    needed: usize,
    room: Option<usize>,
) -> Result<(), Error> {
    match room {
        None if needed > 0 => refuse!(
            Tiling,
            "elements would pass between warps, and `{}` stays within a warp\
             \n  help: add the parameter `#[shared] mut scratch: Scratch<{}>` and write \
             `.across_warps(&mut scratch).{}`",
            Arg::Str(operation),
            Arg::Int(needed as i64),
            Arg::Str(operation)
        ),
        Some(room) if needed > room => refuse!(
            Tiling,
            "this `{}` needs {} bytes of scratch, but has {}\n  help: write `Scratch<{}>`",
            Arg::Str(operation),
            Arg::Int(needed as i64),
            Arg::Int(room as i64),
            Arg::Int(needed as i64)
        ),
        _ => Ok(()),
    }
}
