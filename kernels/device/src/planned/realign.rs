//! Moving a row's bytes between aligned vectors of different phase.

use super::{VECTOR, join};
use crate::arch::{self, cache::DEFAULT};

/// The part of an aligned destination vector that lies in a row: its bytes `start..end`.
#[derive(Clone, Copy, Default)]
pub struct Slot {
    /// How far the slot's source is past an aligned address.
    shift: u32,
    start: u32,
    end: u32,
}

impl Slot {
    /// The slot whose source is at `src`, in a row of at least 16 bytes that runs from `start` to
    /// `end`, counted from the slot.
    #[inline(always)]
    pub fn new(src: u64, start: i64, end: i64) -> Self {
        Self {
            shift: src as u32 % VECTOR,
            start: start.clamp(0, 16) as u32,
            end: end.clamp(0, 16) as u32,
        }
    }

    /// The two aligned vectors that its source spans.
    ///
    /// # Safety
    /// `src` is its source, and the launch may read every aligned vector that the row touches.
    #[inline(always)]
    pub unsafe fn load(self, src: u64) -> [[u32; 4]; 2] {
        let aligned = src & !u64::from(VECTOR - 1);
        let mut vectors = [[0; 4]; 2];
        // SAFETY: a vector is loaded only if it holds one of the slot's bytes.
        unsafe {
            if self.start < self.end && self.shift + self.start < VECTOR {
                vectors[0] = arch::load_global::<16, DEFAULT>(aligned);
            }
            if self.start < self.end && self.shift + self.end > VECTOR {
                vectors[1] = arch::load_global::<16, DEFAULT>(aligned.wrapping_add(16));
            }
        }
        vectors
    }

    /// # Safety
    /// `dst` is the slot's address, and the launch may write the row.
    #[inline(always)]
    pub unsafe fn store(self, dst: u64, vectors: [[u32; 4]; 2]) {
        let value = shifted(vectors, self.shift);
        let bytes = self.end.saturating_sub(self.start);
        // SAFETY: these are the slot's bytes, in aligned pieces.
        unsafe {
            if bytes == VECTOR {
                arch::store_global::<16, DEFAULT>(dst, value);
            } else if bytes != 0 {
                self.store_piece::<8>(dst, value, bytes);
                self.store_piece::<4>(dst, value, bytes);
                self.store_piece::<2>(dst, value, bytes);
                self.store_piece::<1>(dst, value, bytes);
            }
        }
    }

    /// A partial slot touches one end of its vector. Each set bit of its length is then an aligned
    /// piece, the largest nearest that end.
    #[inline(always)]
    unsafe fn store_piece<const BYTES: usize>(self, dst: u64, value: [u32; 4], bytes: u32) {
        let size = BYTES as u32;
        let larger = bytes & !(2 * size - 1);
        if bytes & size != 0 {
            let offset = match self.start {
                0 => larger,
                _ => VECTOR - larger - size,
            };
            let half = match offset & 8 {
                0 => join(value[0], value[1]),
                _ => join(value[2], value[3]),
            };
            let piece = half >> (8 * (offset & 7));
            let piece = [piece as u32, (piece >> 32) as u32, 0, 0];
            // SAFETY: the caller's contract.
            unsafe { arch::store_global::<BYTES, DEFAULT>(dst + u64::from(offset), piece) };
        }
    }
}

/// The 16 bytes that start `shift` bytes into two vectors. Registers cannot be indexed, so it
/// selects by one bit at a time.
#[inline(always)]
pub fn shifted([[a, b, c, d], [e, f, g, h]]: [[u32; 4]; 2], shift: u32) -> [u32; 4] {
    let (a, b, c, d, e, f) = match shift & 8 {
        0 => (a, b, c, d, e, f),
        _ => (c, d, e, f, g, h),
    };
    let (a, b, c, d, e) = match shift & 4 {
        0 => (a, b, c, d, e),
        _ => (b, c, d, e, f),
    };
    let word = |low, high| arch::bytes::extract_word(low, high, shift);
    [word(a, b), word(b, c), word(c, d), word(d, e)]
}
