//! Where the elements of a tile lie in memory.

use super::modes::{Modes, compose};
use super::shape::MAX_TILE_ELEMENTS;
use super::{Shape, check_element_bytes};
use crate::algebra::composition::gcd;
use crate::error::{attempt, refuse};
use crate::text::{Arg, Buffer, Text};
use crate::{Error, Layout, Swizzle, SwizzledLayout, composition};
use core::fmt;

/// A tile with run-time strides is planned on stand-in strides that pack its coordinates into
/// fields of this many bits. Field 0 counts elements, and field `k + 1` the stride of axis `k`.
const FIELD_BITS: usize = 15;
const FIELD: i64 = 1 << FIELD_BITS;

/// A kind of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Space {
    /// The device's main memory.
    Global,
    /// A block's shared memory.
    Shared,
}

/// What the compiler knows of a tile in memory: its layout, element size and alignment.
#[derive(Clone, Copy, Debug)]
pub struct Placement {
    pub(super) layout: Layout,
    pub(super) shape: Shape,
    pub(super) swizzle: Swizzle,
    pub(super) space: Space,
    pub(super) element_bytes: i64,
    /// Bytes that the base address and all run-time strides are multiples of.
    pub(super) align: i64,
    /// Elements that the tile's offset from the base is a multiple of; 0 if it has none.
    pub(super) origin_step: i64,
    pub(super) run_time: bool,
    /// Whether its axes are no longer those of its tensor.
    pub(super) is_reshaped: bool,
}

impl Placement {
    /// How many fields [`position`](Self::position) gives.
    pub const FIELDS: usize = 4;

    /// A tile of static `layout`, aligned to 16 bytes, whose elements have 1 to 16 bytes.
    pub const fn new(
        space: Space,
        element_bytes: usize,
        swizzle: Swizzle,
        layout: &Layout,
    ) -> Result<Self, Error> {
        attempt!(check_element_bytes(element_bytes));
        let mut placement = Self {
            layout: *layout,
            shape: attempt!(Shape::of(layout)),
            swizzle,
            space,
            element_bytes: element_bytes as i64,
            align: 16,
            origin_step: 0,
            run_time: false,
            is_reshaped: false,
        };
        // A swizzle that reads only bits above the tile never acts.
        if swizzle.bits() == 0
            || (layout.min_offset() == 0 && layout.cosize() <= 1 << swizzle_source(swizzle))
        {
            placement.swizzle = Swizzle::IDENTITY;
        }
        Ok(placement)
    }

    /// As [`new`](Self::new), from a layout that holds its swizzle.
    pub const fn of(
        space: Space,
        element_bytes: usize,
        tile: &SwizzledLayout,
    ) -> Result<Self, Error> {
        if tile.offset() != 0 {
            return refuse!(
                Tiling,
                "the tensor {} must start at offset 0\
                 \n  help: give the whole tile, not a slice of it",
                Arg::Swizzled(tile)
            );
        }
        Self::new(space, element_bytes, tile.swizzle(), tile.layout())
    }

    /// A tile of a global tensor whose strides come at run time, but for a stride of 1 along
    /// `unit_axis`. It has at most 3 axes, of at most 16384 elements each, or 32768 if the others have 1.
    pub const fn strided(
        element_bytes: usize,
        shape: &Shape,
        unit_axis: Option<usize>,
    ) -> Result<Self, Error> {
        let (mut strides, mut axis, mut origin_step) = ([0; 8], 0, 0);
        while axis < shape.rank() {
            // An axis that filled its field would merge with the next one.
            let is_alone = shape.extent(axis) == shape.size();
            if axis + 1 == Self::FIELDS || shape.extent(axis) > FIELD >> !is_alone as u32 {
                return refuse!(
                    Tiling,
                    "a tile of a tensor with run-time strides has at most 3 axes, of at most \
                     16384 elements each, or is one line of at most 32768, not {}",
                    Arg::Extents(shape)
                );
            }
            strides[axis] = 1 << (FIELD_BITS * Self::field(axis, unit_axis));
            axis += 1;
        }
        if let Some(axis) = unit_axis {
            origin_step = shape.extent(axis);
        }
        let layout = attempt!(shape.with_strides(&strides));
        let plain = Self::new(Space::Global, element_bytes, Swizzle::IDENTITY, &layout);
        Ok(Self {
            origin_step,
            run_time: true,
            ..attempt!(plain)
        })
    }

    /// The same tile, with its base and run-time strides known to be multiples of `bytes`.
    pub const fn aligned(mut self, bytes: usize) -> Self {
        self.align = bytes as i64;
        self
    }

    /// The same memory with the first two axes swapped. One axis of N becomes a 1×N row.
    pub const fn transposed(&self) -> Result<Self, Error> {
        let rank = self.shape.rank();
        let (mut modes, mut axis) = ([Layout::UNIT; 8], 0);
        while axis < rank {
            modes[if axis < 2 { 1 - axis } else { axis }] = self.layout.mode(axis);
            axis += 1;
        }
        let rank = if rank < 2 { 2 } else { rank };
        self.with_layout(&attempt!(Layout::tuple(modes.split_at(rank).0)))
    }

    /// The same memory as a tile with the shape of `numbering`, which gives the old number of each
    /// element.
    pub const fn reshaped(&self, numbering: &Layout) -> Result<Self, Error> {
        attempt!(self.shape.invert_numbering(numbering, "tile"));
        // The algebra's own refusal would show the stand-in strides.
        let Ok(layout) = composition(&self.layout, numbering) else {
            return refuse!(
                Tiling,
                "{} cannot be reshaped to {}, which cuts across its axes\
                 \n  help: join whole axes, or split one evenly",
                Arg::Placement(self),
                Arg::Layout(numbering)
            );
        };
        // Composition may split the one mode of a vector, which must not count as several axes.
        let layout = match numbering.depth() {
            0 => attempt!(Layout::tuple(&[layout])),
            _ => layout,
        };
        Ok(Self {
            is_reshaped: true,
            ..attempt!(self.with_layout(&layout))
        })
    }

    /// Any one of the tiles of `shape` that fill it, and the offset of each, first axis fastest.
    pub const fn tiles(&self, shape: &Shape) -> Result<(Self, Modes), Error> {
        let origins = attempt!(self.shape.tile_origins(shape));
        let corner = attempt!(shape.within(&self.shape));
        // Composing both at once proves that every tile has the corner's layout.
        let (_, origins) = attempt!(compose(&self.layout, &Modes::of(&corner), &origins));
        let layout = attempt!(composition(&self.layout, &corner));
        let (mut tile, mut i) = (attempt!(self.with_layout(&layout)), 0);
        while i < origins.leaves().len() {
            tile.origin_step = gcd(tile.origin_step, origins.leaves()[i].stride);
            i += 1;
        }
        Ok((tile, origins))
    }

    /// A tile of `shape` that starts at any element of this static one, and the stride of each axis.
    pub const fn window(&self, shape: &Shape) -> Result<(Self, [i64; 8]), Error> {
        let (mut strides, mut origin_step, mut axis) = ([0; 8], self.origin_step, 0);
        while axis < self.shape.rank() || axis < shape.rank() {
            let mode = match self.along(axis) {
                Ok(mode) => mode,
                Err(_) => Modes::EMPTY,
            };
            if shape.extent(axis) > self.shape.extent(axis) || mode.leaves().len() > 1 {
                return refuse!(
                    Tiling,
                    "a tile of {} cannot start at any element of {}\
                     \n  help: take it from a larger one, with a single stride for each axis",
                    Arg::Extents(shape),
                    Arg::Placement(self)
                );
            }
            strides[axis] = mode.at(1);
            if shape.extent(axis) < self.shape.extent(axis) {
                origin_step = gcd(origin_step, strides[axis]);
            }
            axis += 1;
        }
        let window = attempt!(self.with_layout(&attempt!(shape.with_strides(&strides))));
        Ok((
            Self {
                origin_step,
                ..window
            },
            strides,
        ))
    }

    pub(super) const fn with_layout(&self, layout: &Layout) -> Result<Self, Error> {
        Ok(Self {
            layout: *layout,
            shape: attempt!(Shape::of(layout)),
            ..*self
        })
    }

    /// Its extents.
    pub const fn shape(&self) -> &Shape {
        &self.shape
    }

    /// Its offsets before the swizzle. They stand for coordinates if strides come at run time.
    pub const fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The swizzle of its element offsets.
    pub const fn swizzle(&self) -> Swizzle {
        self.swizzle
    }

    /// The memory that it lies in.
    pub const fn space(&self) -> Space {
        self.space
    }

    /// The size of an element.
    pub const fn element_bytes(&self) -> usize {
        self.element_bytes as usize
    }

    /// Whether it is a tile of a tensor whose extents and strides come at run time.
    pub const fn is_strided(&self) -> bool {
        self.run_time
    }

    /// Which field of a [`position`](Self::position) counts along `axis`.
    pub const fn field(axis: usize, unit_axis: Option<usize>) -> usize {
        match unit_axis {
            Some(unit_axis) if unit_axis == axis => 0,
            _ => axis + 1,
        }
    }

    /// Unpacks one coordinate from an offset. A static offset is all in field 0.
    #[inline(always)]
    pub const fn position(strided: bool, offset: i64, field: usize) -> u32 {
        match (strided, field) {
            (true, _) => (offset >> (FIELD_BITS * field)) as u32 % FIELD as u32,
            (false, 0) => offset as u32,
            (false, _) => 0,
        }
    }

    /// How many elements of storage hold it, counted from offset 0.
    pub const fn storage(&self) -> Result<usize, Error> {
        let block = match self.swizzle.bits() {
            0 => 1,
            bits => 1 << (swizzle_target(self.swizzle) + bits),
        };
        if self.layout.min_offset() < 0 {
            return refuse!(
                Tiling,
                "{} has a negative stride, so it would reach below its storage\
                 \n  help: give the tile positive strides, and flip a view of the tensor instead",
                Arg::Placement(self)
            );
        }
        if self.layout.cosize() > MAX_TILE_ELEMENTS || self.swizzle.period() > MAX_TILE_ELEMENTS {
            return refuse!(
                Tiling,
                "{} spans more than 2^26 elements\n  help: give the tensor run-time strides",
                Arg::Placement(self)
            );
        }
        Ok((self.layout.cosize() as usize).next_multiple_of(block))
    }

    /// The most elements that stay together and aligned under the swizzle, origin and base.
    pub(super) const fn max_vector(&self) -> i64 {
        let widest = gcd(gcd(16, self.align) / self.element_bytes, self.origin_step);
        match self.swizzle.bits() {
            0 => widest,
            _ => gcd(widest, 1 << self.swizzle.base()),
        }
    }

    /// The axis along which neighbours are neighbours in memory, if there is one.
    pub const fn unit_axis(&self) -> Option<usize> {
        let (leaves, mut i, mut index) = (self.layout.leaves(), 0, 1);
        while i < leaves.len() {
            if leaves[i].extent > 1 && leaves[i].stride == 1 {
                let mut axis = 0;
                while self.shape.index_stride(axis + 1) <= index {
                    axis += 1;
                }
                return Some(axis);
            }
            index *= leaves[i].extent;
            i += 1;
        }
        None
    }

    pub(crate) const fn write<const N: usize>(&self, text: &mut Buffer<N>) {
        if self.swizzle.bits() != 0 {
            text.push(Arg::Swizzle(self.swizzle));
            text.push(Arg::Str(" o "));
        }
        if !self.run_time {
            text.push(Arg::Layout(&self.layout));
            return;
        }
        let (leaves, mut i) = (self.layout.leaves(), 0);
        while i < 2 * leaves.len() {
            text.push(Arg::Str(match i {
                0 => "(",
                _ if i == leaves.len() => "):(",
                _ => ",",
            }));
            let leaf = leaves[i % leaves.len()];
            if i < leaves.len() {
                text.push(Arg::Int(leaf.extent));
            } else {
                text.push(Arg::Str(if leaf.stride == 1 { "1" } else { "?" }));
            }
            i += 1;
        }
        text.push(Arg::Str(")"));
    }
}

/// The lowest bit that the swizzle reads.
const fn swizzle_source(swizzle: Swizzle) -> i64 {
    let shift = swizzle.shift();
    swizzle.base() + if shift > 0 { shift } else { 0 }
}

/// The lowest bit that the swizzle changes.
const fn swizzle_target(swizzle: Swizzle) -> i64 {
    let shift = swizzle.shift();
    swizzle.base() - if shift < 0 { shift } else { 0 }
}

/// CuTe's notation, with `?` for a stride that comes at run time.
impl fmt::Display for Placement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Text::new();
        self.write(&mut text);
        f.pad(text.as_str())
    }
}
