//! Decoding an index into the offsets of several layouts at once.

use super::Divisor;

const MAX_LEVELS: usize = 16;

/// One mode of a [`Walk`].
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Level {
    /// Its extent.
    pub extent: Divisor,
    /// Its stride in shared memory. In the walk over tiles, how many tiles it moves along the cut
    /// of the run if positive, -1 for the other cut, or [`SEQUEL`](Self::SEQUEL).
    pub local: i32,
    /// Its stride in the source.
    pub src: i64,
    /// Its stride in the destination.
    pub dst: i64,
}

impl Level {
    /// Marks the sequel in the walk over tiles.
    pub const SEQUEL: i32 = -2;
}

/// Modes that an index is decoded by, the fastest first.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Walk {
    /// How many of `levels` are used.
    pub len: u32,
    /// The product of their extents.
    pub count: u32,
    /// The modes.
    pub levels: [Level; MAX_LEVELS],
}

impl Walk {
    /// `None` if there are too many modes, or 2³¹ indices.
    pub(super) fn new(modes: impl IntoIterator<Item = (usize, i64, i64, i64)>) -> Option<Self> {
        let mut walk = Self {
            count: 1,
            ..Self::default()
        };
        for (extent, local, src, dst) in modes.into_iter().filter(|mode| mode.0 > 1) {
            let count = i32::try_from((walk.count as usize).checked_mul(extent)?).ok()?;
            *walk.levels.get_mut(walk.len as usize)? = Level {
                extent: Divisor::new(extent),
                local: local.try_into().ok()?,
                src,
                dst,
            };
            (walk.len, walk.count) = (walk.len + 1, count as u32);
        }
        Some(walk)
    }

    /// The offsets of `index` in shared memory and in the destination.
    pub(super) fn at(&self, mut index: u32) -> (i64, i64) {
        let mut offsets = (0, 0);
        for level in &self.levels[..self.len as usize] {
            let coordinate;
            (index, coordinate) = level.extent.divide(index);
            offsets.0 += i64::from(coordinate) * i64::from(level.local);
            offsets.1 += i64::from(coordinate) * level.dst;
        }
        offsets
    }
}
