//! Moving elements between views.

use crate::dispatch::run;
use crate::{Indices, Slice};
use tilery::planned::Transfer;
use tilery::{Result, Stream, View};

/// Copies each element of `src` to the one with the same coordinates in `dst`.
///
/// The two have one shape and any layouts. It is one launch and takes no memory.
///
/// # Errors
/// If the shapes differ, or `dst` overlaps itself or `src`. Nothing is written then.
pub fn copy<'a, T: 'a>(
    stream: &Stream,
    src: impl Into<View<'a, T>>,
    dst: impl Into<View<'a, T>>,
) -> Result<()> {
    run(stream, &Transfer::copy(src.into(), dst.into())?)
}

/// Lays `sources` end to end along `axis` of `dst`, which they must fill.
///
/// One launch takes up to 64 sources, or about 25 if no two have the same shape and strides.
///
/// # Errors
/// If the shapes do not fit, or `dst` overlaps itself or a source. Nothing is written then.
pub fn concat<'a, T>(
    stream: &Stream,
    sources: &[View<'a, T>],
    axis: usize,
    dst: impl Into<View<'a, T>>,
) -> Result<()> {
    run(stream, &Transfer::concat(sources, axis, dst.into())?)
}

/// Copies `src` to the part of `dst` that `slices` select, one for each of its first axes.
///
/// # Errors
/// As for [`copy`], and if a slice is not within its axis.
pub fn slice_assign<'a, T: 'a>(
    stream: &Stream,
    src: impl Into<View<'a, T>>,
    slices: impl IntoIterator<Item: Into<Slice>>,
    dst: impl Into<View<'a, T>>,
) -> Result<()> {
    let mut slices = slices.into_iter().enumerate();
    let part = slices.try_fold(dst.into(), |view, (axis, slice)| {
        slice.into().of(view, axis)
    })?;
    copy(stream, src, part)
}

/// Copies index `indices[k]` along `axis` of `src` to index `k` of `dst`.
///
/// # Errors
/// If an index is out of range, the shapes do not fit, or `dst` overlaps itself or `src`. Nothing
/// is written then.
pub fn gather<'a, T: 'a>(
    stream: &Stream,
    src: impl Into<View<'a, T>>,
    axis: usize,
    indices: &'a Indices,
    dst: impl Into<View<'a, T>>,
) -> Result<()> {
    let src = src.into();
    let transfer = Transfer::gather(src, axis, indices.all(), dst.into())?;
    indices.check(src.shape(), axis, "source")?;
    run(stream, &transfer)
}

/// Copies index `k` along `axis` of `src` to index `indices[k]` of `dst`. Of equal indices the
/// last one wins, as in a loop over `k`.
///
/// # Errors
/// As for [`gather`].
pub fn scatter_assign<'a, T: 'a>(
    stream: &Stream,
    src: impl Into<View<'a, T>>,
    axis: usize,
    indices: &'a Indices,
    dst: impl Into<View<'a, T>>,
) -> Result<()> {
    let dst = dst.into();
    let transfer = Transfer::scatter(src.into(), axis, indices.winners(), dst)?;
    indices.check(dst.shape(), axis, "destination")?;
    run(stream, &transfer)
}
