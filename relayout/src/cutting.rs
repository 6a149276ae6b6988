//! Cutting a mode into tiles.

use super::{VECTOR, alignment};

/// The fewest steps of `stride` that keep an address as `aligned` as it is, if that is worth it.
pub fn granule(aligned: usize, stride: i64) -> usize {
    match aligned >= VECTOR {
        true => aligned / alignment(aligned, [stride]),
        false => 1,
    }
}

/// A step of at most `most`, and at least 1, that cuts `extent` into pieces of about one size. It
/// is a multiple of `granule`, a power of two, or of as much of that as fits.
pub fn even_cut(extent: usize, most: usize, granule: usize) -> usize {
    if most >= extent {
        return extent;
    }
    let most = most.max(1);
    let granule = granule.min(1 << most.ilog2());
    let pieces = extent.div_ceil(most & !(granule - 1));
    extent.div_ceil(pieces).next_multiple_of(granule)
}
