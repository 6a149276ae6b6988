//! Strided views of buffers.

pub(crate) mod overlap;
mod strided;

pub(crate) use overlap::Footprint;
#[cfg(feature = "tuner")]
pub(crate) use strided::offset;
pub(crate) use strided::{MAX_MODES, MAX_RANK, Strided};

use crate::memory::{ALIGNMENT, Stretch};
use crate::{Device, Error, Grid, Result};
use bytemuck::Pod;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};
use tilery_relayout::Mode;

/// An array laid over a [`Buffer`](crate::Buffer), or over [raw memory](Self::from_raw_parts), by
/// strides. Making one from another moves no data and allocates nothing, and every view lies inside
/// its buffer.
///
/// It has up to 32 axes. An axis is one mode (an extent and a stride) or, nested, several. A view
/// with a nested axis has at most 16 modes in all.
/// Strides count elements, and may be negative or zero. Any view can be read. One that is written
/// must not overlap itself or anything else that the call uses, which the call checks.
pub struct View<'a, T> {
    pub(crate) memory: Stretch<'a>,
    pub(crate) strided: Strided,
    element: PhantomData<T>,
}

impl<T> Clone for View<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for View<'_, T> {}

impl<'a, T> View<'a, T> {
    #[inline(always)]
    pub(crate) fn new(memory: Stretch<'a>, strided: Strided) -> Result<Self> {
        let mut view = Self {
            memory,
            strided,
            element: PhantomData,
        };
        view.settle()?;
        Ok(view)
    }

    /// A view of `rank` axes with no elements and no buffer, for a parameter that a launch does not
    /// use.
    ///
    /// # Errors
    /// If `rank` is 0, or more than a view can have.
    pub fn empty(device: &'a Device, rank: usize) -> Result<Self> {
        let Some(shape) = [0; MAX_RANK].get(..rank).filter(|_| rank > 0) else {
            return Err(Error::View(format!(
                "an empty view has 1 to {MAX_RANK} axes, not {rank}"
            )));
        };
        let memory = Stretch {
            device,
            owner: None,
            address: ALIGNMENT as u64,
            bytes: 0,
            writable: true,
        };
        Self::new(memory, Strided::flat(0, shape, &[0; MAX_RANK][..rank])?)
    }

    /// Checks that it lies in its memory. If it is empty, it is moved to where it suits a
    /// parameter of any alignment.
    fn settle(&mut self) -> Result<()> {
        let len = self.memory.bytes / size_of::<T>();
        match self.strided.span() {
            Some(span) if *span.start() < 0 || *span.end() >= len as i128 => {
                return Err(Error::View(format!(
                    "the view {self} reaches elements {span:?}, but its buffer has {len}"
                )));
            }
            Some(_) => {}
            None => {
                self.strided.offset = 0;
                self.memory.address -= self.memory.address % ALIGNMENT as u64;
                self.memory.bytes = 0;
            }
        }
        Ok(())
    }

    /// The device that holds its buffer.
    pub fn device(&self) -> &'a Device {
        self.memory.device
    }

    /// Whether it may be an output, which only another library's memory may not.
    pub fn is_writable(&self) -> bool {
        self.memory.writable
    }

    /// The extent of each axis.
    pub fn shape(&self) -> &[usize] {
        self.strided.shape()
    }

    /// How many axes it has.
    pub fn rank(&self) -> usize {
        self.shape().len()
    }

    /// How many elements it has, repeats included.
    pub fn len(&self) -> usize {
        self.shape().iter().product()
    }

    /// Whether some axis has extent 0.
    pub fn is_empty(&self) -> bool {
        self.strided.is_empty()
    }

    /// Where its element `[0, 0, ..]` is in the buffer; 0 if it is empty.
    pub fn offset(&self) -> usize {
        self.strided.offset as usize
    }

    /// The device address of its element `[0, 0, ..]`.
    pub fn address(&self) -> u64 {
        self.memory.address + (self.offset() * size_of::<T>()) as u64
    }

    /// The modes of `axis`, the fastest first. It panics if there is no such axis.
    #[doc(hidden)]
    #[track_caller]
    pub fn modes(&self, axis: usize) -> &[Mode] {
        self.strided.axis(axis)
    }

    /// The stride of `axis`, or `None` if that is nested or absent.
    pub fn stride(&self, axis: usize) -> Option<i64> {
        match (axis < self.rank()).then(|| self.modes(axis))? {
            [mode] => Some(mode.stride),
            _ => None,
        }
    }

    /// Whether it is contiguous along `axis`, and every such line starts at a multiple of `bytes`:
    /// what a parameter with that unit axis and alignment needs. No axis may be nested. An axis of
    /// extent 1 may have any stride, and so may all of an empty view's.
    pub fn is_aligned_along(&self, axis: usize, bytes: usize) -> bool {
        let fits = |other: usize| match self.stride(other) {
            None => false,
            Some(_) if self.shape()[other] <= 1 || self.is_empty() => true,
            Some(stride) if other == axis => stride == 1,
            Some(stride) => (stride.unsigned_abs() as usize * size_of::<T>()).is_multiple_of(bytes),
        };
        let starts_well = self.address().is_multiple_of(bytes as u64);
        axis < self.rank() && starts_well && (0..self.rank()).all(fits)
    }

    /// Whether TMA can move its lines along `axis`: they are [aligned](Self::is_aligned_along) to 16
    /// bytes, and every stride is positive and under 2⁴⁰ bytes. An empty view passes, though TMA cannot
    /// read one.
    pub fn is_tma_aligned_along(&self, axis: usize) -> bool {
        let strides = 1..(1 << 40) / size_of::<T>().max(1) as i64;
        let rises = |axis: usize| {
            self.shape()[axis] <= 1 || self.stride(axis).is_some_and(|own| strides.contains(&own))
        };
        self.is_aligned_along(axis, 16) && (self.is_empty() || (0..self.rank()).all(rises))
    }

    /// The grid with one block for each tile of shape `tile`: along x as many as cover axis 0, and
    /// so on. It fails unless the view has `N` axes and the tile has elements.
    pub fn tiles<const N: usize>(&self, tile: [usize; N]) -> Result<Grid> {
        if self.rank() != N || tile.contains(&0) {
            return Err(Error::Shape(format!(
                "tiles of shape {tile:?} do not cover shape {:?}",
                self.shape()
            )));
        }
        let count = |axis: usize| self.shape()[axis].div_ceil(tile[axis]);
        Ok(std::array::from_fn::<_, N, _>(count).into())
    }

    /// The view whose axis `k` is this one's axis `order[k]`.
    #[inline]
    pub fn permute(mut self, order: &[usize]) -> Result<Self> {
        let rank = self.rank();
        if order.len() != rank || (0..rank).any(|axis| !order.contains(&axis)) {
            return Err(Error::View(format!(
                "{order:?} does not name each of the {rank} axes of {self} once"
            )));
        }
        self.strided.permute(order);
        Ok(self)
    }

    /// The view with its last two axes swapped.
    pub fn transpose(self) -> Result<Self> {
        let rows = self.row_axis()?;
        let mut order: [usize; MAX_RANK] = std::array::from_fn(|axis| axis);
        order.swap(rows, rows + 1);
        self.permute(&order[..self.rank()])
    }

    /// The part of `axis` in `range`. Of a nested axis it takes a part of one repeat, or whole
    /// repeats.
    pub fn slice(mut self, axis: usize, range: impl RangeBounds<usize>) -> Result<Self> {
        let extent = self.extent(axis)? as u128;
        let start = match range.start_bound() {
            Bound::Included(&start) => start as u128,
            Bound::Excluded(&start) => start as u128 + 1,
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&end) => end as u128 + 1,
            Bound::Excluded(&end) => end as u128,
            Bound::Unbounded => extent,
        };
        if start > end || end > extent {
            return Err(Error::View(format!(
                "{start}..{end} is not a range within axis {axis} of shape {:?}",
                self.shape()
            )));
        }
        let (start, count) = (start as usize, (end - start) as usize);
        if self.strided.narrow(axis, start, count) {
            self.settle()?;
            return Ok(self);
        }
        Self::new(self.memory, self.strided.pick(axis, start, count, 1)?)
    }

    /// Every `step`th index of `axis`, from its first.
    pub fn step_by(self, axis: usize, step: usize) -> Result<Self> {
        if step == 0 {
            return Err(Error::View(format!("the step along axis {axis} is 0")));
        }
        let count = self.extent(axis)?.div_ceil(step);
        Self::new(self.memory, self.strided.pick(axis, 0, count, step)?)
    }

    /// The block of `rows` and `columns` in its last two axes.
    pub fn submatrix(
        self,
        rows: impl RangeBounds<usize>,
        columns: impl RangeBounds<usize>,
    ) -> Result<Self> {
        let axis = self.row_axis()?;
        self.slice(axis, rows)?.slice(axis + 1, columns)
    }

    /// The view without `axis`, at one `index` of it.
    pub fn select(self, axis: usize, index: usize) -> Result<Self> {
        let one = self.slice(axis, index..=index)?;
        Self::new(self.memory, one.strided.replace(axis, None, 0)?)
    }

    /// The view with `axis` reversed.
    pub fn flip(self, axis: usize) -> Result<Self> {
        let last = self.extent(axis)?.saturating_sub(1);
        let modes = self.modes(axis);
        let mut flipped = [Mode::default(); MAX_MODES];
        for (flipped, mode) in flipped.iter_mut().zip(modes) {
            flipped.extent = mode.extent;
            flipped.stride = mode.stride.wrapping_neg();
        }
        let (flipped, shift) = (&flipped[..modes.len()], strided::offset(modes, last));
        Self::new(
            self.memory,
            self.strided.replace(axis, Some(flipped), shift)?,
        )
    }

    /// The view stretched to `shape` by NumPy's rule: axes are matched from the last, and one
    /// that is absent or of extent 1 repeats.
    #[inline]
    pub fn broadcast(self, shape: &[usize]) -> Result<Self> {
        if shape == self.shape() {
            return Ok(self);
        }
        let refusal = || {
            Error::Shape(format!(
                "shape {:?} does not broadcast to {shape:?}: counted from the last, each of its \
                 axes must be 1 or match",
                self.shape()
            ))
        };
        let added = shape.len().checked_sub(self.rank()).ok_or_else(refusal)?;
        let mut stretched = Strided::scalar(self.strided.offset);
        for (axis, &extent) in shape.iter().enumerate() {
            match axis.checked_sub(added).map(|own| (own, self.shape()[own])) {
                Some((own, same)) if same == extent => {
                    stretched.push(self.modes(own).iter().copied())?
                }
                None | Some((_, 1)) => stretched.push([Mode { extent, stride: 0 }])?,
                Some(_) => return Err(refusal()),
            }
        }
        Self::new(self.memory, stretched)
    }

    /// The view laid end to end `repeats[k]` times along each axis `k`.
    pub fn repeat(self, repeats: &[usize]) -> Result<Self> {
        if repeats.len() != self.rank() {
            return Err(Error::Shape(format!(
                "repeats {repeats:?} need one count for each axis of shape {:?}",
                self.shape()
            )));
        }
        let mut tiled = Strided::scalar(self.strided.offset);
        for (axis, &extent) in repeats.iter().enumerate() {
            let repeat = (extent != 1).then_some(Mode { extent, stride: 0 });
            tiled.push(self.modes(axis).iter().copied().chain(repeat))?;
        }
        Self::new(self.memory, tiled)
    }

    /// The same bits as elements of another type. Sizes that differ fail the build.
    pub fn cast<U: Pod>(self) -> View<'a, U> {
        const {
            assert!(size_of::<T>() == size_of::<U>(), "the sizes differ");
            assert!(align_of::<U>() <= ALIGNMENT);
        }
        self.retyped()
    }

    /// For a `U` that [`cast`](Self::cast) would take.
    pub(crate) fn retyped<U>(self) -> View<'a, U> {
        View {
            memory: self.memory,
            strided: self.strided,
            element: PhantomData,
        }
    }

    pub(crate) fn footprint(&self) -> Footprint<'_> {
        Footprint {
            base: self.memory.address,
            size: size_of::<T>(),
            strided: &self.strided,
        }
    }

    pub(crate) fn extent(&self, axis: usize) -> Result<usize> {
        let absent = || Error::View(format!("shape {:?} has no axis {axis}", self.shape()));
        self.shape().get(axis).copied().ok_or_else(absent)
    }

    fn row_axis(&self) -> Result<usize> {
        let flat = || Error::View(format!("shape {:?} has fewer than two axes", self.shape()));
        self.rank().checked_sub(2).ok_or_else(flat)
    }
}

/// CuTe's notation, then the offset: `(4,(2,3)):(1,(4,0)) at 8`.
impl<T> fmt::Display for View<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.strided.fmt(f)
    }
}

impl<T> fmt::Debug for View<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "View<{}>({self})", std::any::type_name::<T>())
    }
}
