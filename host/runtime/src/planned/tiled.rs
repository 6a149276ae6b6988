//! The arguments of the copies that only the ready operations use.

use super::Transfer;
use super::args::declare;
use crate::arg::Binder;
use crate::{Arg, Result};
use tilery_device::planned::{ColumnCopy, Early, TransposeCopy};
use tilery_relayout::{ColumnPlan, TransposePlan};

/// The argument for a `TransposeCopy` parameter.
pub struct Transposed<'a, T, const ELEMENT: usize, const BYTES: usize> {
    transfer: &'a Transfer<'a, T>,
    plan: TransposePlan,
}

impl<'a, T, const ELEMENT: usize, const BYTES: usize> Transposed<'a, T, ELEMENT, BYTES> {
    /// A plan with tiles of about `tile_bytes`, which is fastest in blocks of `threads`. It is `None`
    /// unless `ELEMENT` is the transfer's [`staged_element`](Transfer::staged_element), and the
    /// transfer is a batch of transposes.
    pub fn new(transfer: &'a Transfer<'a, T>, threads: u32, tile_bytes: usize) -> Option<Self> {
        let part = transfer.stageable().filter(|p| p.widest() == ELEMENT)?;
        let plan = TransposePlan::new(part, threads as usize, tile_bytes, BYTES)?;
        Some(Self { transfer, plan })
    }

    /// The grid to launch.
    pub fn blocks(&self) -> usize {
        self.plan.blocks as usize
    }
}

// SAFETY: the plan was made from the views that are declared, for this element, stage and grid.
unsafe impl<T, const ELEMENT: usize, const BYTES: usize> Arg<TransposeCopy<ELEMENT, BYTES>>
    for &Transposed<'_, T, ELEMENT, BYTES>
{
    #[inline(always)]
    fn bind<'a>(&'a self, binder: &mut Binder<'a>) -> Result<TransposePlan> {
        declare(binder, self.transfer, self.blocks())?;
        Ok(self.plan)
    }
}

// SAFETY: as for the copy that it wraps.
unsafe impl<T, const ELEMENT: usize, const BYTES: usize> Arg<Early<TransposeCopy<ELEMENT, BYTES>>>
    for &Transposed<'_, T, ELEMENT, BYTES>
{
    #[inline(always)]
    fn bind<'a>(&'a self, binder: &mut Binder<'a>) -> Result<TransposePlan> {
        Arg::<TransposeCopy<ELEMENT, BYTES>>::bind(self, binder)
    }
}

/// The argument for a `ColumnCopy` parameter.
pub struct Columns<'a, T, const ELEMENT: usize, const BYTES: usize, const GATHERS: bool> {
    transfer: &'a Transfer<'a, T>,
    plan: ColumnPlan,
}

impl<'a, T, const ELEMENT: usize, const BYTES: usize, const GATHERS: bool>
    Columns<'a, T, ELEMENT, BYTES, GATHERS>
{
    /// A plan with tiles of about `tile_bytes`, which is fastest in blocks of `threads`. It is `None`
    /// unless `ELEMENT` is the transfer's [`column_element`](Transfer::column_element), it is a
    /// gather or a join as `GATHERS` says, the destination is packed, and a row of every source
    /// fits in `BYTES` bytes.
    ///
    /// An index that is out of range gets some element of its row.
    pub fn new(transfer: &'a Transfer<'a, T>, threads: u32, tile_bytes: usize) -> Option<Self> {
        let suits =
            transfer.column_element() == Some(ELEMENT) && transfer.indices.is_some() == GATHERS;
        if !suits || !transfer.may_read_round() {
            return None;
        }
        let parts = transfer.parts.iter().map(|(_, part)| part);
        let mut plan = ColumnPlan::new(
            parts,
            ELEMENT,
            threads.min(1024) as usize,
            tile_bytes,
            BYTES,
        )?;
        plan.list = transfer.indices.map_or(0, |indices| indices.address());
        Some(Self { transfer, plan })
    }

    /// The grid to launch.
    pub fn blocks(&self) -> usize {
        self.plan.blocks()
    }
}

// SAFETY: the plan was made from the views that are declared, for this element, stage and grid.
unsafe impl<T, const ELEMENT: usize, const BYTES: usize, const GATHERS: bool>
    Arg<ColumnCopy<ELEMENT, BYTES, GATHERS>> for &Columns<'_, T, ELEMENT, BYTES, GATHERS>
{
    #[inline(always)]
    fn bind<'a>(&'a self, binder: &mut Binder<'a>) -> Result<ColumnPlan> {
        declare(binder, self.transfer, self.blocks())?;
        Ok(self.plan)
    }
}
