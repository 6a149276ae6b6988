//! Where a matrix that a product copies or makes lies in its workspace.

use tilery::__private::Storage;
use tilery::{Result, View};

/// Each allotment starts on a line of the cache.
pub const ALIGNMENT: usize = 128;

/// The part of a workspace that holds a batch of matrices, with the batch as its last axis.
#[derive(Clone, Copy)]
pub struct Allotment {
    start: usize,
    pub end: usize,
    shape: [usize; 3],
    strides: [usize; 3],
}

impl Allotment {
    /// From the byte `start`, contiguous along `axis`, with elements of `size` bytes.
    pub fn new(start: usize, shape: [usize; 3], axis: usize, size: usize) -> Self {
        // Long lines start on cache lines, which TMA reads fastest.
        let unit = if shape[axis] > 1024 / size {
            ALIGNMENT
        } else {
            16
        };
        let pitch = shape[axis].next_multiple_of(unit / size);
        let mut strides = [pitch, pitch, pitch.saturating_mul(shape[1 - axis])];
        strides[axis] = 1;
        // An empty view too needs a workspace to lie in.
        let len = strides[2].saturating_mul(shape[2]).max(1);
        Self {
            start,
            end: start.saturating_add(len.saturating_mul(size)),
            shape,
            strides,
        }
    }

    pub fn view<'a, T>(&self, workspace: &'a Storage) -> Result<View<'a, T>> {
        let strides = self.strides.map(|stride| stride as i64);
        workspace.strided(self.start / size_of::<T>(), &self.shape, &strides)
    }
}
