//! Renamings of a distribution's values that move nothing between threads.

use super::modes::{Modes, compose};
use super::{Distribution, Shape};
use crate::algebra::composition::gcd;
use crate::error::{attempt, refuse};
use crate::text::Arg;
use crate::{Error, Layout, Leaf};

/// A distribution cut into equal tiles that every thread has a share of.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Parts {
    /// That of one tile.
    pub distribution: Distribution,
    /// Takes a value of a tile to the old one, counted from the tile's first.
    pub values: Modes,
    /// Goes through the tiles, giving each one's first old value.
    pub firsts: Modes,
    /// Goes through them in the same order, giving each one's number, first axis fastest.
    pub numbers: Modes,
}

impl Distribution {
    /// How the values fall into the tiles of shape `part` that fill it.
    pub const fn parts(&self, part: &Shape) -> Result<Parts, Error> {
        attempt!(self.shape.tile_origins(part));
        // Numbers each element by its place in its tile, plus `size` times the tile's number.
        let (size, mut zipped, mut next_tile, mut axis) =
            (part.size(), Modes::EMPTY, part.size(), 0);
        while axis < self.shape.rank() {
            let count = self.shape.extent(axis) / part.extent(axis);
            zipped.push(part.extent(axis), part.index_stride(axis));
            zipped.push(count, next_tile);
            (next_tile, axis) = (next_tile * count, axis + 1);
        }
        let zipped = attempt!(zipped.to_layout());
        let (threads, old) = attempt!(compose(&zipped, &self.threads, &self.values));
        let mut parts = Parts {
            distribution: Distribution {
                shape: *part,
                threads,
                values: Modes::EMPTY,
            },
            values: Modes::EMPTY,
            firsts: Modes::EMPTY,
            numbers: Modes::EMPTY,
        };
        let (leaves, mut number, mut i) = (old.leaves(), 1, 0);
        while i < leaves.len() {
            let Leaf { extent, stride } = leaves[i];
            let inside = if stride < size {
                gcd(extent, size / stride)
            } else {
                1
            };
            let inside = if extent * stride <= size {
                extent
            } else {
                inside
            };
            parts.distribution.values.push(inside, stride);
            parts.values.push(inside, number);
            parts.firsts.push(extent / inside, number * inside);
            parts.numbers.push(extent / inside, stride * inside / size);
            (number, i) = (number * extent, i + 1);
        }
        let last =
            threads.at(threads.size() - 1) + parts.distribution.values.at(parts.values.size() - 1);
        if last != size - 1 || parts.firsts.size() * size != self.shape.size() {
            return refuse!(
                Tiling,
                "not every thread has a share of each {} tile of the {} fragment, whose \
                 thread-value layout is {}\
                 \n  help: take tiles that are multiples of what the threads cover together",
                Arg::Extents(part),
                Arg::Extents(&self.shape),
                Arg::Layout(&self.layout())
            );
        }
        Ok(parts)
    }

    /// The same values as elements of a tile with the shape of `numbering`, which gives the old number
    /// of each.
    pub const fn reshaped(&self, numbering: &Layout) -> Result<Self, Error> {
        let inverse = attempt!(self.shape.invert_numbering(numbering, "fragment"));
        Ok(attempt!(
            self.renumbered(&attempt!(Shape::of(numbering)), &inverse),
            add(
                "\n  help: {} cuts across the threads and values, so `redistribute` the fragment first",
                &[Arg::Layout(numbering)]
            )
        ))
    }

    /// Takes each value of `other` to the one of `self` that is the same element.
    pub const fn retiling(&self, other: &Distribution) -> Result<Modes, Error> {
        if self.shape.equals(&other.shape)
            && self.threads.equals(&other.threads)
            && let Some(order) = find_in(&self.values, &other.values)
        {
            return Ok(order);
        }
        attempt!(self.check_same(other));
        Ok(Modes::single(self.values.size(), 1))
    }
}

/// The indices of `have` that give the offsets of `want`.
const fn find_in(have: &Modes, want: &Modes) -> Option<Modes> {
    let (mut order, mut rest) = (Modes::EMPTY, *want);
    'next: while let [wanted, ..] = rest.leaves() {
        let (leaves, mut number, mut i) = (have.leaves(), 1, 0);
        while i < leaves.len() {
            let steps = wanted.stride / leaves[i].stride;
            if steps > 0
                && steps * leaves[i].stride == wanted.stride
                && leaves[i].extent % steps == 0
            {
                let part = gcd(wanted.extent, leaves[i].extent / steps);
                if let (true, Some((_, later))) = (part > 1, rest.split(part)) {
                    order.push(part, number * steps);
                    rest = later;
                    continue 'next;
                }
            }
            (number, i) = (number * leaves[i].extent, i + 1);
        }
        return None;
    }
    Some(order)
}
