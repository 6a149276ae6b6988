//! Which thread holds which element of a tile.

use super::Shape;
use super::modes::{Modes, compose, pair};
use crate::error::{attempt, refuse};
use crate::text::Arg;
use crate::{Error, Layout, Leaf, unwrap};

/// A map from (thread, value) to the elements of a tile, which reaches every element. Only threads
/// that are whole replicas of each other, as in the operands of an MMA, hold an element twice.
#[derive(Clone, Copy, Debug)]
pub struct Distribution {
    pub(super) shape: Shape,
    pub(super) threads: Modes,
    pub(super) values: Modes,
}

impl Distribution {
    /// Deals `shape` out as CuTe's `make_tiled_copy` does. `threads` gives the thread at each
    /// place of a grid, and `values` the value at each place of one thread's block. That pattern
    /// repeats, first axis fastest, until it fills `shape`.
    pub const fn new(shape: &Shape, threads: &Layout, values: &Layout) -> Result<Self, Error> {
        let (tile, block) = (attempt!(pattern(threads, values)), Shape::of(values));
        let repeats = attempt!(shape.tile_origins(&tile));
        let (block, mut axis) = (attempt!(block), 0);
        let (mut thread_steps, mut value_steps) = ([0; 8], [0; 8]);
        while axis < tile.rank() {
            value_steps[axis] = shape.index_stride(axis);
            thread_steps[axis] = value_steps[axis] * block.extent(axis);
            axis += 1;
        }
        let mut values = attempt!(invert(values, &value_steps, "value"));
        values.extend(repeats.leaves());
        Ok(Self {
            shape: *shape,
            threads: attempt!(invert(threads, &thread_steps, "thread")),
            values,
        })
    }

    /// The extents of the tile.
    pub const fn shape(&self) -> &Shape {
        &self.shape
    }

    /// How many threads hold its elements.
    pub const fn threads(&self) -> usize {
        self.threads.size() as usize
    }

    /// How many elements each thread holds.
    pub const fn values(&self) -> usize {
        self.values.size() as usize
    }

    /// The map itself, to elements numbered with the first axis fastest.
    pub const fn layout(&self) -> Layout {
        unwrap(pair(&self.threads, &self.values))
    }

    /// The maps from a thread and from a value to their parts of an element's number.
    pub const fn maps(&self) -> [&Modes; 2] {
        [&self.threads, &self.values]
    }

    /// The coordinate along `axis` as the sum of a thread's part and a value's part.
    pub const fn coordinates(&self, axis: usize) -> Result<(Modes, Modes), Error> {
        let mut strides = [0; 8];
        strides[axis] = 1;
        let projection = attempt!(self.shape.with_strides(&strides));
        compose(&projection, &self.threads, &self.values)
    }

    /// The same values as elements of the tile with its first two axes swapped.
    pub const fn transposed(&self) -> Result<Self, Error> {
        let (rows, columns) = (self.shape.extent(0), self.shape.extent(1));
        let swapped = self.shape.with_extent(0, columns).with_extent(1, rows);
        self.renumbered(&swapped, &attempt!(self.shape.with_second_axis_fastest()))
    }

    pub(super) const fn renumbered(&self, shape: &Shape, map: &Layout) -> Result<Self, Error> {
        let (threads, values) = attempt!(compose(map, &self.threads, &self.values));
        Ok(Self {
            shape: *shape,
            threads,
            values,
        })
    }

    /// Proves that `other` puts every element in the same value of the same thread.
    pub const fn check_same(&self, other: &Distribution) -> Result<(), Error> {
        if self.shape.equals(&other.shape)
            && self.threads.equals(&other.threads)
            && self.values.equals(&other.values)
        {
            return Ok(());
        }
        refuse!(
            Tiling,
            "the two sides are dealt to threads differently: one is {} with the thread-value \
             layout {}, the other {} with {}\
             \n  help: partition both with one tiled copy, or pass through shared memory",
            Arg::Extents(&self.shape),
            Arg::Layout(&self.layout()),
            Arg::Extents(&other.shape),
            Arg::Layout(&other.layout())
        )
    }

    /// Proves that a block of `threads` can hold it.
    pub const fn check_threads(&self, threads: usize) -> Result<(), Error> {
        if self.threads() <= threads {
            return Ok(());
        }
        refuse!(
            Tiling,
            "the thread-value layout {} needs {} threads, but there are {}, so nobody would hold \
             element {}\n  help: give the kernel more threads, or the layout fewer",
            Arg::Layout(&self.layout()),
            Arg::Int(self.threads() as i64),
            Arg::Int(threads as i64),
            Arg::Element(&self.shape, self.threads.at(threads as i64))
        )
    }

    /// Gives 0 for the first of the threads that hold the same elements, and more for the others.
    pub const fn replicas(&self) -> Modes {
        let (mut replicas, leaves, mut i) = (Modes::EMPTY, self.threads.leaves(), 0);
        while i < leaves.len() {
            replicas.push(leaves[i].extent, (leaves[i].stride == 0) as i64);
            i += 1;
        }
        replicas
    }
}

/// The extents that a grid of `threads`, each with a block of `values`, covers.
pub(super) const fn pattern(threads: &Layout, values: &Layout) -> Result<Shape, Error> {
    let (grid, block) = (attempt!(Shape::of(threads)), attempt!(Shape::of(values)));
    if grid.size() > 1024 || block.size() > 1 << 16 {
        return refuse!(
            Tiling,
            "threads {} with values {} pass the limits of 1024 threads and 65536 values",
            Arg::Layout(threads),
            Arg::Layout(values)
        );
    }
    let (mut tile, mut axis) = (grid, 0);
    while axis < grid.rank() || axis < block.rank() {
        tile = tile.with_extent(axis, grid.extent(axis) * block.extent(axis));
        axis += 1;
    }
    Ok(tile)
}

/// Inverts a numbering of the places of a grid: the result takes a number to the sum over the
/// axes of its coordinate times that axis's step.
pub(super) const fn invert(
    numbering: &Layout,
    steps: &[i64; 8],
    what: &str,
) -> Result<Modes, Error> {
    let (mut inverse, mut reached, size) = (Modes::EMPTY, 1, numbering.size());
    'next: while reached < size {
        let mut axis = 0;
        while axis < numbering.rank() {
            let mode = numbering.mode(axis);
            let (mut step, mut i) = (steps[axis], 0);
            while i < mode.leaves().len() {
                let Leaf { extent, stride } = mode.leaves()[i];
                if extent > 1 && stride == reached {
                    inverse.push(extent, step);
                    reached *= extent;
                    continue 'next;
                }
                step *= extent;
                i += 1;
            }
            axis += 1;
        }
        return refuse!(
            Tiling,
            "the {} layout {} does not give each of 0..{} once: no mode has stride {}\
             \n  help: use a compact layout, whose strides are products of its extents",
            Arg::Str(what),
            Arg::Layout(numbering),
            Arg::Int(size),
            Arg::Int(reached)
        );
    }
    Ok(inverse)
}
