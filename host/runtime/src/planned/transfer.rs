//! What a planned copy moves.

use crate::memory::GRANULE;
use crate::view::MAX_RANK;
use crate::{Error, Result, View};
use tilery_relayout::Mode;
use tilery_relayout::{self as relayout, Indexed, Operand, ROWS};

/// A movement of elements between views whose shapes have been checked.
pub struct Transfer<'a, T> {
    pub(super) dst: View<'a, T>,
    pub(super) sources: Vec<View<'a, T>>,
    pub(super) indices: Option<View<'a, u64>>,
    /// The normal form of each source that is not empty, with its place in `sources`.
    pub(super) parts: Vec<(usize, relayout::Transfer)>,
}

impl<'a, T> Transfer<'a, T> {
    /// From each element of `src` to the one with the same coordinates in `dst`.
    pub fn copy(src: View<'a, T>, dst: View<'a, T>) -> Result<Self> {
        if src.shape() != dst.shape() {
            return Err(Error::Shape(format!(
                "the source has shape {:?}, but the destination has {:?}",
                src.shape(),
                dst.shape()
            )));
        }
        let mut transfer = Self::to(dst, 1);
        transfer.push(src, &dst, Indexed::Neither, 0);
        Ok(transfer)
    }

    /// From `sources` to consecutive stretches of `axis` of `dst`, which they fill.
    pub fn concat(sources: &[View<'a, T>], axis: usize, dst: View<'a, T>) -> Result<Self> {
        let (extent, mut total) = (dst.extent(axis)?, 0u128);
        for (number, src) in sources.iter().enumerate() {
            agree_but_for(axis, src, &dst, format_args!("source {number}"))?;
            total += src.shape()[axis] as u128;
        }
        if total != extent as u128 {
            return Err(Error::Shape(format!(
                "along axis {axis} the sources add up to {total}, but the destination has {extent}"
            )));
        }
        let (mut transfer, mut start) = (Self::to(dst, sources.len()), 0);
        for src in sources {
            let end = start + src.shape()[axis];
            transfer.push(*src, &dst.slice(axis, start..end)?, Indexed::Neither, 0);
            start = end;
        }
        Ok(transfer)
    }

    /// From index `indices[k]` along `axis` of `src` to index `k` of `dst`. `indices` is
    /// contiguous, and an entry that is out of range moves nothing.
    pub fn gather(
        src: View<'a, T>,
        axis: usize,
        indices: View<'a, u64>,
        dst: View<'a, T>,
    ) -> Result<Self> {
        Self::indexed(src, dst, Indexed::Source, axis, indices)
    }

    /// From index `k` along `axis` of `src` to index `indices[k]` of `dst`. `indices` is
    /// contiguous, and an entry that is out of range moves nothing. Equal entries race.
    pub fn scatter(
        src: View<'a, T>,
        axis: usize,
        indices: View<'a, u64>,
        dst: View<'a, T>,
    ) -> Result<Self> {
        Self::indexed(src, dst, Indexed::Destination, axis, indices)
    }

    fn indexed(
        src: View<'a, T>,
        dst: View<'a, T>,
        indexed: Indexed,
        axis: usize,
        indices: View<'a, u64>,
    ) -> Result<Self> {
        dst.extent(axis)?;
        agree_but_for(axis, &src, &dst, format_args!("the source"))?;
        let (name, listed) = match indexed {
            Indexed::Source => ("destination", dst.shape()[axis]),
            _ => ("source", src.shape()[axis]),
        };
        if indices.rank() != 1 || (indices.len() > 1 && indices.stride(0) != Some(1)) {
            let message = format!("the index list {indices} is not one contiguous axis");
            return Err(Error::Index(message));
        }
        if indices.len() != listed {
            return Err(Error::Shape(format!(
                "there are {} indices, but axis {axis} of the {name} has extent {listed}",
                indices.len()
            )));
        }
        let mut transfer = Self::to(dst, 1);
        transfer.indices = Some(indices);
        transfer.push(src, &dst, indexed, axis);
        Ok(transfer)
    }

    fn to(dst: View<'a, T>, sources: usize) -> Self {
        Self {
            dst,
            sources: Vec::with_capacity(sources),
            indices: None,
            parts: Vec::with_capacity(sources),
        }
    }

    fn push(&mut self, src: View<'a, T>, dst: &View<T>, indexed: Indexed, axis: usize) {
        if !src.is_empty() && !dst.is_empty() {
            let (src_axes, dst_axes) = (axes(&src), axes(dst));
            let [src, dst] = [(&src, &src_axes), (dst, &dst_axes)].map(|(view, axes)| Operand {
                address: view.address(),
                axes: &axes[..view.rank()],
            });
            let part = relayout::Transfer::new(size_of::<T>(), src, dst, indexed, axis);
            self.parts.push((self.sources.len(), part));
        }
        self.sources.push(src);
    }

    /// The grain of the `DirectCopy` that moves it fastest.
    pub fn grain(&self) -> usize {
        let widest = self.widest();
        if widest < GRANULE && self.allows_rows() {
            ROWS
        } else {
            widest
        }
    }

    /// Whether it needs a `DirectCopy` that is `WIDE`.
    pub fn is_wide(&self) -> bool {
        self.parts.iter().any(|(_, part)| part.is_wide())
    }

    /// The element size of the `StagedCopy` that would move it faster than a direct copy, if any.
    pub fn staged_element(&self) -> Option<usize> {
        let part = self.stageable()?;
        part.wants_staging().then(|| part.widest())
    }

    /// The element size of the `ColumnCopy` that may move it faster than a direct copy, if any.
    #[doc(hidden)]
    pub fn column_element(&self) -> Option<usize> {
        let picks = self.indices.is_some() || self.parts.len() > 1;
        let has_short_rows = self.parts.iter().any(|(_, part)| !part.has_long_rows());
        (picks && has_short_rows).then(|| self.widest())
    }

    /// How many bytes it writes at most.
    #[doc(hidden)]
    pub fn bytes(&self) -> usize {
        self.dst.len().saturating_mul(size_of::<T>())
    }

    pub(super) fn widest(&self) -> usize {
        let widths = self.parts.iter().map(|(_, part)| part.widest());
        widths.min().unwrap_or(GRANULE)
    }

    pub(super) fn allows_rows(&self) -> bool {
        self.parts.iter().all(|(_, part)| part.has_long_rows()) && self.may_read_round()
    }

    pub(super) fn stageable(&self) -> Option<&relayout::Transfer> {
        match &self.parts[..] {
            [(_, part)] if self.indices.is_none() && self.may_read_round() => Some(part),
            _ => None,
        }
    }

    /// Whether the bytes near and between the sources' elements are left alone by the copy, so
    /// that loading them too is no race.
    pub(super) fn may_read_round(&self) -> bool {
        let vectors = |view: &View<T>| {
            let bounds = view.footprint().bounds()?;
            Some(bounds.map(|address| address / GRANULE as i64))
        };
        let written = vectors(&self.dst);
        self.sources
            .iter()
            .all(|src| match vectors(src).zip(written) {
                Some((src, dst)) => src[1] < dst[0] || dst[1] < src[0],
                None => true,
            })
    }
}

fn axes<'v, T>(view: &'v View<T>) -> [&'v [Mode]; MAX_RANK] {
    std::array::from_fn(|axis| match axis < view.rank() {
        true => view.modes(axis),
        false => &[],
    })
}

fn agree_but_for<T>(
    axis: usize,
    src: &View<T>,
    dst: &View<T>,
    name: std::fmt::Arguments,
) -> Result<()> {
    let (src, dst) = (src.shape(), dst.shape());
    if src.len() == dst.len() && (0..dst.len()).all(|k| k == axis || src[k] == dst[k]) {
        return Ok(());
    }
    Err(Error::Shape(format!(
        "{name} has shape {src:?} and the destination {dst:?}, but only axis {axis} may differ"
    )))
}
