//! The geometry of a view, apart from its buffer.

use crate::{Error, Layout, Result};
use std::fmt;
use std::ops::RangeInclusive;
use tilery_relayout::Mode;

pub(crate) const MAX_RANK: usize = 32;
/// The most modes of a view that has a nested axis.
pub(crate) const MAX_MODES: usize = 16;

/// An offset and axes, each of one or more modes, the fastest first. An axis of several modes
/// has none of extent 0 or 1, and no two that merge.
#[derive(Clone, Copy)]
pub(crate) struct Strided {
    pub offset: i64,
    rank: usize,
    shape: [usize; MAX_RANK],
    /// Axis `k` has the modes from `starts[k]` to `starts[k + 1]`.
    starts: [u8; MAX_RANK + 1],
    modes: [Mode; MAX_RANK],
}

fn too_large() -> Error {
    Error::View("a view has fewer than 2^63 elements, and this one has not".into())
}

fn too_many() -> Error {
    Error::View(format!(
        "a view with nested axes has at most {MAX_MODES} modes in all"
    ))
}

fn check_rank(rank: usize) -> Result<()> {
    match rank <= MAX_RANK {
        true => Ok(()),
        false => Err(Error::View(format!("a view has at most {MAX_RANK} axes"))),
    }
}

fn check_size(shape: &[usize]) -> Result<()> {
    let mut extents = shape.iter();
    let size = extents.try_fold(1i64, |size, &e| size.checked_mul(e.max(1).try_into().ok()?));
    size.map(drop).ok_or_else(too_large)
}

fn check_flat(shape: &[usize], strides: &[i64]) -> Result<()> {
    if shape.len() != strides.len() {
        return Err(Error::View(format!(
            "shape {shape:?} and strides {strides:?} differ in length"
        )));
    }
    check_rank(shape.len())?;
    check_size(shape)
}

impl Strided {
    /// One element, to which axes can be pushed.
    #[inline]
    pub fn scalar(offset: i64) -> Self {
        Self {
            offset,
            rank: 0,
            shape: [0; MAX_RANK],
            starts: [0; MAX_RANK + 1],
            modes: [Mode::default(); MAX_RANK],
        }
    }

    fn start(offset: usize) -> Result<i64> {
        let past = |_| Error::View(format!("offset {offset} is past the end of any buffer"));
        offset.try_into().map_err(past)
    }

    #[inline(always)]
    pub fn flat(offset: usize, shape: &[usize], strides: &[i64]) -> Result<Self> {
        check_flat(shape, strides)?;
        let mut flat = Self::scalar(Self::start(offset)?);
        flat.rank = shape.len();
        for (axis, (&extent, &stride)) in shape.iter().zip(strides).enumerate() {
            flat.shape[axis] = extent;
            flat.modes[axis] = Mode { extent, stride };
            flat.starts[axis + 1] = axis as u8 + 1;
        }
        Ok(flat)
    }

    pub fn of_layout(offset: usize, layout: &Layout) -> Result<Self> {
        let mut strided = Self::scalar(Self::start(offset)?);
        for axis in 0..layout.rank() {
            strided.push(layout.mode(axis).leaves().iter().map(|leaf| Mode {
                extent: leaf.extent as usize,
                stride: leaf.stride,
            }))?;
        }
        Ok(strided)
    }

    pub fn row_major(shape: &[usize]) -> Result<Self> {
        let mut strided = Self::scalar(0);
        for (axis, &extent) in shape.iter().enumerate() {
            let inner = shape[axis + 1..].iter();
            // A stride that saturates belongs to a shape that `push` refuses.
            let stride = inner.fold(1i64, |stride, &e| stride.saturating_mul(e.max(1) as i64));
            strided.push([Mode { extent, stride }])?;
        }
        Ok(strided)
    }

    /// Appends an axis of these modes, the fastest first.
    pub fn push(&mut self, modes: impl IntoIterator<Item = Mode>) -> Result<()> {
        check_rank(self.rank + 1)?;
        let start = self.modes().len();
        let mut end = start + 1;
        let mut extent = 1usize;
        *self.modes.get_mut(start).ok_or_else(too_many)? = Mode { extent, stride: 0 };
        for mode in modes {
            let last = &mut self.modes[end - 1];
            let so_far = extent;
            extent = extent.checked_mul(mode.extent).ok_or_else(too_large)?;
            if so_far == 1 {
                *last = mode;
            } else if extent == 0 {
                end = start + 1;
                self.modes[start].extent = 0;
            } else if last.extent as i128 * last.stride as i128 == mode.stride as i128 {
                last.extent *= mode.extent;
            } else if mode.extent > 1 {
                *self.modes.get_mut(end).ok_or_else(too_many)? = mode;
                end += 1;
            }
        }
        if end > MAX_MODES.max(self.rank + 1) {
            return Err(too_many());
        }
        self.shape[self.rank] = extent;
        self.rank += 1;
        self.starts[self.rank] = end as u8;
        check_size(self.shape())
    }

    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.shape[..self.rank]
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.shape().contains(&0)
    }

    #[inline]
    pub fn modes(&self) -> &[Mode] {
        &self.modes[..self.starts[self.rank].into()]
    }

    #[inline]
    pub fn axis(&self, axis: usize) -> &[Mode] {
        assert!(axis < self.rank, "{self} has no axis {axis}");
        &self.modes[self.starts[axis].into()..self.starts[axis + 1].into()]
    }

    /// A number that tells which modes belong to which axis.
    #[inline]
    pub fn nesting(&self) -> u64 {
        let ends = self.starts[1..=self.rank].iter();
        ends.fold(0, |bits, end| bits | 1 << end)
    }

    /// The same elements, with axis `order[k]` as axis `k`. `order` names each axis once.
    #[inline]
    pub fn permute(&mut self, order: &[usize]) {
        let (before, mut end) = (*self, 0);
        for (axis, &source) in order.iter().enumerate() {
            for &mode in before.axis(source) {
                self.modes[end] = mode;
                end += 1;
            }
            self.shape[axis] = before.shape[source];
            self.starts[axis + 1] = end as u8;
        }
    }

    /// Keeps `count` indices of `axis` from `start`, all of which it has, unless it is nested.
    #[inline]
    pub fn narrow(&mut self, axis: usize, start: usize, count: usize) -> bool {
        let &[Mode { stride, .. }] = self.axis(axis) else {
            return false;
        };
        // It wraps only for an empty view, whose offset is unused.
        self.offset = self.offset.wrapping_add(stride.wrapping_mul(start as i64));
        self.modes[usize::from(self.starts[axis])].extent = count;
        self.shape[axis] = count;
        true
    }

    /// The lowest and the highest offset, unless it is empty.
    pub fn span(&self) -> Option<RangeInclusive<i128>> {
        let (mut low, mut high) = (self.offset as i128, self.offset as i128);
        for mode in self.modes() {
            let reach = mode.extent.checked_sub(1)? as i64 as i128 * mode.stride as i128;
            *(if mode.stride < 0 { &mut low } else { &mut high }) += reach;
        }
        Some(low..=high)
    }

    /// The same but for `axis`, which has `modes` instead, or is dropped if that is `None`.
    pub fn replace(&self, axis: usize, modes: Option<&[Mode]>, shift: i64) -> Result<Self> {
        let mut result = Self::scalar(self.offset.wrapping_add(shift));
        for other in 0..self.rank {
            let kept = (other != axis).then(|| self.axis(other));
            if let Some(modes) = kept.or(modes) {
                result.push(modes.iter().copied())?;
            }
        }
        Ok(result)
    }

    /// Every `step`th index of `axis`, `count` of them from `start`, all of which it has.
    pub fn pick(&self, axis: usize, start: usize, count: usize, step: usize) -> Result<Self> {
        let modes = self.axis(axis);
        if count <= 1 || self.is_empty() {
            let shift = if count == 0 { 0 } else { offset(modes, start) };
            let mode = Mode {
                extent: count,
                ..modes[0]
            };
            return self.replace(axis, Some(&[mode]), shift);
        }
        let mut picked = [Mode::default(); MAX_MODES];
        let Some(len) = progression(modes, start, count, step, &mut picked) else {
            return Err(Error::View(format!(
                "axis {axis} of {self} is nested, and no strides reach its {count} indices from \
                 {start} in steps of {step}: take whole repeats, or copy it to a plain view first"
            )));
        };
        self.replace(axis, Some(&picked[..len]), offset(modes, start))
    }
}

/// Where `index` lies along an axis. It wraps only for an empty view, whose offset is unused.
pub(crate) fn offset(modes: &[Mode], mut index: usize) -> i64 {
    modes.iter().fold(0, |sum, mode| {
        let coordinate = index % mode.extent.max(1);
        index /= mode.extent.max(1);
        sum.wrapping_add(mode.stride.wrapping_mul(coordinate as i64))
    })
}

/// Writes the modes that walk `count` indices from `start` in steps of `step`, and counts them.
fn progression(
    modes: &[Mode],
    mut start: usize,
    mut count: usize,
    mut step: usize,
    picked: &mut [Mode],
) -> Option<usize> {
    let mut len = 0;
    for mode in modes {
        let first = start % mode.extent;
        start /= mode.extent;
        if step.is_multiple_of(mode.extent) {
            step /= mode.extent;
            continue;
        }
        let period = mode.extent / step;
        let stays_inside = first + (count - 1) * step < mode.extent;
        let whole_periods =
            mode.extent.is_multiple_of(step) && first < step && count.is_multiple_of(period);
        if !stays_inside && !whole_periods {
            return None;
        }
        let extent = if stays_inside { count } else { period };
        let stride = mode.stride * step as i64;
        picked[len] = Mode { extent, stride };
        len += 1;
        (count, step) = (count / extent, 1);
        if count == 1 {
            break;
        }
    }
    Some(len)
}

/// CuTe's notation, then the offset: `(4,(2,3)):(1,(4,0)) at 8`.
impl fmt::Display for Strided {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tuple = |part: fn(&Mode) -> String| {
            let axes = (0..self.rank).map(|axis| match self.axis(axis) {
                [mode] => part(mode),
                modes => format!("({})", modes.iter().map(part).collect::<Vec<_>>().join(",")),
            });
            axes.collect::<Vec<_>>().join(",")
        };
        let shape = tuple(|mode| mode.extent.to_string());
        let strides = tuple(|mode| mode.stride.to_string());
        write!(f, "({shape}):({strides}) at {}", self.offset)
    }
}
