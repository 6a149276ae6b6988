//! The extents of a tile, one for each axis.

use super::modes::{Modes, flat};
use crate::error::{attempt, refuse};
use crate::text::{Arg, Buffer};
use crate::{Error, IntTuple, Layout, Leaf, right_inverse, unwrap};

const MAX_RANK: usize = 8;
/// Far above any tile, and low enough that byte offsets fit the GPU's 32-bit arithmetic.
pub(super) const MAX_TILE_ELEMENTS: i64 = 1 << 26;

/// The extents of a tile. Its elements are numbered with the first axis fastest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    extents: [i64; MAX_RANK],
    rank: usize,
}

impl Shape {
    /// The sizes of the top-level modes of `layout`: at most 8, and 2²⁶ elements in all.
    pub const fn of(layout: &Layout) -> Result<Self, Error> {
        let rank = layout.rank();
        if rank > MAX_RANK || layout.size() > MAX_TILE_ELEMENTS {
            return refuse!(
                Tiling,
                "{} is too large for a tile, which has at most 8 axes and 2^26 elements",
                Arg::Layout(layout)
            );
        }
        let (mut extents, mut axis) = ([1; MAX_RANK], 0);
        while axis < rank {
            extents[axis] = layout.mode(axis).size();
            axis += 1;
        }
        Ok(Self { extents, rank })
    }

    /// [`of`](Self::of) a layout that is to cut something into tiles, perhaps a known `whole`.
    ///
    /// A tile is always a block of neighbours. Strides that only order or pad its elements, or that
    /// are those of `whole`, say nothing else. Strides that would skip or repeat some are refused.
    pub const fn of_tiler(layout: &Layout, whole: Option<&Shape>) -> Result<Self, Error> {
        let shape = attempt!(Self::of(layout));
        if let Some(whole) = whole
            && Modes::of(layout).equals(&Modes::of(&attempt!(shape.within(whole))))
        {
            return Ok(shape);
        }
        let (leaves, mut i) = (layout.leaves(), 0);
        while i < leaves.len() {
            let (Leaf { extent, stride }, mut below, mut j) = (leaves[i], 1, 0);
            while j < leaves.len() {
                let span = leaves[j].extent * leaves[j].stride;
                if leaves[j].extent > 1 && leaves[j].stride < stride && span > below {
                    below = span;
                }
                j += 1;
            }
            if extent > 1 && (stride <= 0 || stride >= 2 * below) {
                return refuse!(
                    Tiling,
                    "a tile is a block of neighbours, so it cannot follow the stride {} of {}\
                     \n  help: give only the shape, {}, and put the strides in the tensor's view",
                    Arg::Int(stride),
                    Arg::Layout(layout),
                    Arg::Extents(&shape)
                );
            }
            i += 1;
        }
        Ok(shape)
    }

    pub(super) const fn matrix(rows: usize, columns: usize) -> Self {
        let mut extents = [1; MAX_RANK];
        (extents[0], extents[1]) = (rows as i64, columns as i64);
        Self { extents, rank: 2 }
    }

    /// How many axes it has.
    pub const fn rank(&self) -> usize {
        self.rank
    }

    pub(super) const fn check_axis(&self, axis: usize) -> Result<(), Error> {
        if axis < self.rank {
            return Ok(());
        }
        refuse!(
            Tiling,
            "a tile of {} has no axis {}",
            Arg::Extents(self),
            Arg::Int(axis as i64)
        )
    }

    /// The extent of `axis`, which is 1 past the rank.
    pub const fn extent(&self, axis: usize) -> i64 {
        if axis < self.rank {
            self.extents[axis]
        } else {
            1
        }
    }

    /// How many elements it has.
    pub const fn size(&self) -> i64 {
        self.index_stride(self.rank)
    }

    /// The coordinate of element `index` along `axis`.
    pub const fn coordinate(&self, index: i64, axis: usize) -> i64 {
        index / self.index_stride(axis) % self.extent(axis)
    }

    /// How far apart the numbers of neighbours along `axis` are.
    pub(super) const fn index_stride(&self, axis: usize) -> i64 {
        let (mut stride, mut below) = (1, 0);
        while below < axis {
            stride *= self.extent(below);
            below += 1;
        }
        stride
    }

    pub(super) const fn with_extent(mut self, axis: usize, extent: i64) -> Self {
        self.extents[axis] = extent;
        if self.rank <= axis {
            self.rank = axis + 1;
        }
        self
    }

    /// Whether the extents agree. Trailing axes of extent 1 do not count.
    pub const fn equals(&self, other: &Shape) -> bool {
        let mut axis = 0;
        while axis < MAX_RANK && self.extents[axis] == other.extents[axis] {
            axis += 1;
        }
        axis == MAX_RANK
    }

    /// The numbers in `self` of the first elements of all its `tile`s, if they fill it.
    pub const fn tile_origins(&self, tile: &Shape) -> Result<Modes, Error> {
        let (mut origins, mut axis) = (Modes::EMPTY, 0);
        while axis < self.rank || axis < tile.rank {
            let (whole, part) = (self.extent(axis), tile.extent(axis));
            if whole % part != 0 {
                return refuse!(
                    Tiling,
                    "tiles of {} do not fill {}: along axis {}, coordinate {} would be out of \
                     bounds\n  help: make that extent a multiple of {}, or use a smaller tile",
                    Arg::Extents(tile),
                    Arg::Extents(self),
                    Arg::Int(axis as i64),
                    Arg::Int(whole),
                    Arg::Int(part)
                );
            }
            origins.push(whole / part, part * self.index_stride(axis));
            axis += 1;
        }
        Ok(origins)
    }

    /// Proves that `count` tiles of the shape `part`, which fills it, are all of it.
    pub const fn check_parts(&self, part: &Shape, count: usize) -> Result<(), Error> {
        if part.size() * count as i64 == self.size() {
            return Ok(());
        }
        refuse!(
            Tiling,
            "it takes {} parts of {} to cover {}, and there are {}",
            Arg::Int(self.size() / part.size()),
            Arg::Extents(part),
            Arg::Extents(self),
            Arg::Int(count as i64)
        )
    }

    /// Proves that `numbering` gives the number of each element of this `noun` once, and inverts it.
    pub(super) const fn invert_numbering(
        &self,
        numbering: &Layout,
        noun: &str,
    ) -> Result<Layout, Error> {
        let inverse = attempt!(right_inverse(numbering));
        if inverse.size() == self.size() && numbering.size() == self.size() {
            return Ok(inverse);
        }
        refuse!(
            Tiling,
            "{} does not give each of the {} elements of a {} {} once\
             \n  help: use a compact layout, whose strides are products of its extents",
            Arg::Layout(numbering),
            Arg::Int(self.size()),
            Arg::Extents(self),
            Arg::Str(noun)
        )
    }

    /// What to tell the author of a copy between this shape and `other`: the `usual` help, unless
    /// they differ only in how the elements fall into axes.
    pub(super) const fn help_for_copy(&self, other: &Shape, usual: &'static str) -> &'static str {
        match self.rank != other.rank && self.size() == other.size() && !self.equals(other) {
            true => "`reshape` joins or splits the axes of a tile, and `transpose()` swaps two",
            false => usual,
        }
    }

    /// The compact layout of these extents, with the first axis fastest.
    pub const fn to_layout(self) -> Layout {
        unwrap(self.within(&self))
    }

    /// The compact layout of these extents in which the first two axes have changed places.
    pub(super) const fn with_second_axis_fastest(&self) -> Result<Layout, Error> {
        let (mut strides, mut axis) = ([self.extent(1), 1, 0, 0, 0, 0, 0, 0], 2);
        while axis < self.rank {
            strides[axis] = self.index_stride(axis);
            axis += 1;
        }
        self.with_strides(&strides)
    }

    /// The extents, as a flat tuple.
    pub const fn to_tuple(self) -> IntTuple {
        unwrap(IntTuple::flat(self.extents.split_at(self.rank).0))
    }

    pub(crate) const fn write<const N: usize>(&self, text: &mut Buffer<N>) {
        let mut axis = 0;
        while axis < self.rank {
            text.push(Arg::Str(if axis == 0 { "" } else { "x" }));
            text.push(Arg::Int(self.extents[axis]));
            axis += 1;
        }
    }

    pub(crate) const fn write_element<const N: usize>(&self, text: &mut Buffer<N>, index: i64) {
        let mut axis = 0;
        while axis < self.rank {
            text.push(Arg::Str(if axis == 0 { "(" } else { "," }));
            text.push(Arg::Int(self.coordinate(index, axis)));
            axis += 1;
        }
        text.push(Arg::Str(")"));
    }

    /// The flat layout of these extents with `strides`.
    pub(super) const fn with_strides(&self, strides: &[i64; MAX_RANK]) -> Result<Layout, Error> {
        let mut leaves = [Leaf {
            extent: 1,
            stride: 0,
        }; MAX_RANK];
        let mut axis = 0;
        while axis < self.rank {
            leaves[axis] = Leaf {
                extent: self.extents[axis],
                stride: strides[axis],
            };
            axis += 1;
        }
        flat(leaves.split_at(self.rank).0)
    }

    /// Maps the numbers of its elements to their numbers in the corner of `outer`.
    pub(super) const fn within(&self, outer: &Shape) -> Result<Layout, Error> {
        let (mut strides, mut axis) = ([0; MAX_RANK], 0);
        while axis < self.rank {
            strides[axis] = outer.index_stride(axis);
            axis += 1;
        }
        self.with_strides(&strides)
    }
}
