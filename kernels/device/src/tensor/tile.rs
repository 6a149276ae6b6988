//! Views of a static shape, which copies read and write.

use super::place::{Atomic, Part, Place, Reshaped, Shifted, Transposed, shape_of};
use crate::Element;
use crate::atomic::Operation;
use crate::digits::{Digits, Map, Position, evaluate};
use crate::unroll::unroll;
use core::marker::PhantomData;
use tilery_layout::__private::tiling::Placement;
use tilery_layout::{StaticLayout, unwrap};

/// The run-time part of a tile. What a kind of tile does not use is constant, and vanishes.
#[derive(Clone, Copy)]
pub struct Cursor {
    pub(crate) base: u64,
    /// Bytes to add before the swizzle.
    pub(crate) origin: u32,
    /// The bytes that each field of a position counts.
    pub(crate) strides: [i64; Placement::FIELDS],
    /// A position is inside the tensor if each of its fields is from its start up to its limit. No
    /// vector straddles a start.
    pub(crate) starts: Position,
    pub(crate) limits: Position,
}

impl Cursor {
    #[inline(always)]
    pub(crate) fn at(base: u64) -> Self {
        Self {
            base,
            origin: 0,
            strides: [0; Placement::FIELDS],
            starts: [0; Placement::FIELDS],
            limits: [1; Placement::FIELDS],
        }
    }

    /// The bytes from the base to `position`. Outside the tensor they mean nothing, and may wrap.
    #[inline(always)]
    pub(crate) fn distance(&self, position: Position) -> u64 {
        let mut bytes = 0_u64;
        unroll!(field in Placement::FIELDS => {
            let step = (position[field] as u64).wrapping_mul(self.strides[field] as u64);
            bytes = bytes.wrapping_add(step);
        });
        bytes
    }

    #[inline(always)]
    #[track_caller]
    fn part<P: Place, S: StaticLayout, const N: usize>(self, coordinate: [u32; N]) -> Self {
        let counts = const { part_counts::<P, S, N>() };
        let (mut index, mut inside) = (0_u32, true);
        unroll!(i in N => {
            let axis = N - 1 - i;
            inside &= coordinate[axis] < counts[axis];
            index = index.wrapping_mul(counts[axis]).wrapping_add(coordinate[axis]);
        });
        assert!(inside, "there is no tile {coordinate:?} among {counts:?}");
        self.numbered::<P, S>(index)
    }

    #[inline(always)]
    #[track_caller]
    fn window<P: Place, S: StaticLayout, const N: usize>(mut self, corner: [u32; N]) -> Self {
        let strides = const { Shifted::<P, S>::WINDOW.1 };
        const {
            assert!(
                N == P::PLACEMENT.shape().rank(),
                "give one coordinate for each axis"
            )
        };
        let (last, mut inside) = (const { last_corner::<P, S, N>() }, true);
        unroll!(axis in N => inside &= corner[axis] <= last[axis]);
        assert!(
            inside,
            "a tile at {corner:?} would reach outside, since the last is at {last:?}"
        );
        let bytes = const { P::PLACEMENT.element_bytes() as u32 };
        unroll!(axis in N => self.origin += corner[axis] * strides[axis] as u32 * bytes);
        self
    }

    /// That one of the tiles of shape `S` that fill `P`, first axis fastest.
    #[inline(always)]
    pub(crate) fn numbered<P: Place, S: StaticLayout>(mut self, index: u32) -> Self {
        let position = evaluate::<Part<P, S>>(index);
        if const { P::PLACEMENT.is_strided() } {
            self.base = self.base.wrapping_add(self.distance(position));
            unroll!(field in Placement::FIELDS => {
                self.starts[field] = self.starts[field].saturating_sub(position[field]);
                self.limits[field] = self.limits[field].saturating_sub(position[field]);
            });
        } else {
            self.origin += position[0];
        }
        self
    }
}

const fn part_counts<P: Place, S: StaticLayout, const N: usize>() -> [u32; N] {
    let (whole, part) = (P::PLACEMENT.shape(), Part::<P, S>::PLACEMENT.shape());
    assert!(N == whole.rank(), "give one coordinate for each axis");
    let (mut counts, mut axis) = ([0; N], 0);
    while axis < N {
        counts[axis] = (whole.extent(axis) / part.extent(axis)) as u32;
        axis += 1;
    }
    counts
}

const fn last_corner<P: Place, S: StaticLayout, const N: usize>() -> [u32; N] {
    let (whole, window) = (P::PLACEMENT.shape(), Shifted::<P, S>::PLACEMENT.shape());
    let (mut last, mut axis) = ([0; N], 0);
    while axis < N {
        last[axis] = (whole.extent(axis) - window.extent(axis)) as u32;
        axis += 1;
    }
    last
}

impl<P: Place, S: StaticLayout> Map for Part<P, S> {
    const DIGITS: &'static Digits = &Digits::new(
        &unwrap(P::PLACEMENT.tiles(&shape_of::<S>())).1,
        P::PLACEMENT.is_strided(),
        P::PLACEMENT.element_bytes(),
    );
}

/// A tile that the block may read, in global or shared memory.
///
/// If it reaches past the edge of its tensor, the elements outside read as zero.
pub struct Tile<'a, T, P> {
    pub(crate) cursor: Cursor,
    marker: PhantomData<(&'a (), *const (T, P))>,
}

/// A tile of global memory that the block may write.
///
/// If it reaches past the edge of its tensor, the elements outside are not written.
pub struct TileMut<'a, T, P> {
    pub(crate) cursor: Cursor,
    marker: PhantomData<(&'a mut (), *mut (T, P))>,
}

impl<T, P> Clone for Tile<'_, T, P> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, P> Copy for Tile<'_, T, P> {}

macro_rules! views {
    ($tile:ident) => {
        impl<'a, T, P: Place> $tile<'a, T, P> {
            /// # Safety
            /// Every element of `P` that is inside the cursor's limits may be used for `'a`.
            #[inline(always)]
            pub(crate) unsafe fn new(cursor: Cursor) -> Self {
                Self {
                    cursor,
                    marker: PhantomData,
                }
            }

            /// The same elements with the first two axes swapped, so a vector becomes a row.
            /// Nothing moves.
            #[inline(always)]
            pub fn transpose(self) -> $tile<'a, T, Transposed<P>> {
                // SAFETY: they are the same elements.
                unsafe { $tile::new(self.cursor) }
            }

            /// The same elements as a tile with the shape of `L`, as for
            /// [`Fragment::reshape`](crate::Fragment::reshape). Nothing moves.
            ///
            /// So a patch of 8×16 pixels by 64 channels becomes a `Matrix<128, 64>` with a row for
            /// each pixel. Every edge of the tensor still clips it.
            #[inline(always)]
            pub fn reshape<L: StaticLayout>(self) -> $tile<'a, T, Reshaped<P, L>> {
                // SAFETY: they are the same elements, at the same positions.
                unsafe { $tile::new(self.cursor) }
            }

            /// The one at `coordinate` among the tiles of shape `S` that fill this one.
            ///
            /// # Panics
            /// If there is no such tile.
            #[inline(always)]
            #[track_caller]
            pub fn tile<S: StaticLayout>(
                self,
                coordinate: impl Coordinate,
            ) -> $tile<'a, T, Part<P, S>> {
                // SAFETY: they are some of the same elements.
                unsafe { $tile::new(coordinate.part_of::<P, S>(self.cursor)) }
            }
        }
    };
}
views!(Tile);
views!(TileMut);

impl<'a, T, P: Place> Tile<'a, T, P> {
    /// The tile of shape `S` whose first element is at `corner` in this one, as for a stencil. This one
    /// is static, with one stride for each axis. Copies from the result move single elements.
    ///
    /// # Panics
    /// If it would reach outside.
    #[inline(always)]
    #[track_caller]
    pub fn tile_at<S: StaticLayout>(self, corner: impl Coordinate) -> Tile<'a, T, Shifted<P, S>> {
        // SAFETY: they are some of the same elements.
        unsafe { Tile::new(corner.window_of::<P, S>(self.cursor)) }
    }

    /// The same elements, with the hint that they are read once, so that the caches keep other data
    /// in their place. It changes only speed, and only that of loads from a `Global` to registers.
    #[inline(always)]
    pub fn streaming(self) -> Tile<'a, T, super::place::Streaming<P>> {
        // SAFETY: they are the same elements.
        unsafe { Tile::new(self.cursor) }
    }
}

impl<'a, T: Element, P: Place> Tile<'a, T, P> {
    /// The same bits as elements of `U`. Another size or a stricter alignment fails the build.
    #[inline(always)]
    pub fn cast<U: Element>(self) -> Tile<'a, U, P> {
        const { crate::element::check_cast::<T, U>() };
        // SAFETY: each `U` lies where a `T` does, and any bits are one.
        unsafe { Tile::new(self.cursor) }
    }
}

impl<'a, T, P: Place> TileMut<'a, T, P> {
    /// The same tile, to read.
    #[inline(always)]
    pub fn view(&self) -> Tile<'_, T, P> {
        // SAFETY: what may be written may be read.
        unsafe { Tile::new(self.cursor) }
    }

    /// The same tile, where a copy joins each element with the one that is there, atomically.
    ///
    /// So any number of threads and blocks may copy to it in any order. `operation` is from
    /// [`atomic`](crate::atomic).
    #[inline(always)]
    pub fn by<O: Operation<T>>(self, _operation: O) -> TileMut<'a, T, Atomic<P, T, O>>
    where
        T: 'static,
    {
        // SAFETY: they are the same elements.
        unsafe { TileMut::new(self.cursor) }
    }

    /// The same tile for a while, since a copy consumes the one that it is given.
    #[inline(always)]
    pub fn view_mut(&mut self) -> TileMut<'_, T, P> {
        // SAFETY: they are the same elements.
        unsafe { TileMut::new(self.cursor) }
    }
}

/// An array of `u32`, with an index for each axis.
pub trait Coordinate: sealed::Coordinate {}

impl<const N: usize> Coordinate for [u32; N] {}

mod sealed {
    use super::{Cursor, Place, StaticLayout};

    pub trait Coordinate {
        #[track_caller]
        fn part_of<P: Place, S: StaticLayout>(self, cursor: Cursor) -> Cursor;
        #[track_caller]
        fn window_of<P: Place, S: StaticLayout>(self, cursor: Cursor) -> Cursor;
    }

    impl<const N: usize> Coordinate for [u32; N] {
        #[inline(always)]
        fn part_of<P: Place, S: StaticLayout>(self, cursor: Cursor) -> Cursor {
            cursor.part::<P, S, N>(self)
        }

        #[inline(always)]
        fn window_of<P: Place, S: StaticLayout>(self, cursor: Cursor) -> Cursor {
            cursor.window::<P, S, N>(self)
        }
    }
}
