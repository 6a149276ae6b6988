//! Plans as kernel arguments.

use super::{Transfer, cache};
use crate::arg::Binder;
use crate::{Arg, Error, Result};
use std::ops::Range;
use tilery_device::planned::{DirectCopy, Early, ROWS, StagedCopy};
use tilery_relayout::{DirectPlan, StagedPlan};

/// The argument for a `DirectCopy` parameter: as much of a [`Transfer`] as one launch can take.
pub struct Direct<'a, T, const GRAIN: usize, const COUNT: usize, const WIDE: bool> {
    transfer: &'a Transfer<'a, T>,
    parts: Range<usize>,
    plan: Box<DirectPlan>,
    threads: u32,
    blocks: usize,
}

impl<'a, T, const GRAIN: usize, const COUNT: usize, const WIDE: bool>
    Direct<'a, T, GRAIN, COUNT, WIDE>
{
    /// The first launch of a transfer, for blocks of `threads` threads. It fails if the views are
    /// not aligned to `GRAIN`; [`Transfer::grain`] always serves.
    pub fn new(transfer: &'a Transfer<'a, T>, threads: u32) -> Result<Self> {
        let suits = match GRAIN {
            ROWS => transfer.allows_rows(),
            _ => GRAIN.is_power_of_two() && GRAIN <= transfer.widest(),
        };
        if !suits {
            return Err(Error::View(format!(
                "these views cannot be copied with a grain of {GRAIN}, but {} would serve",
                transfer.grain()
            )));
        }
        if transfer.is_wide() && !WIDE {
            let message = "these views span 2 GiB or more, so their copy must be `WIDE`";
            return Err(Error::View(message.into()));
        }
        Self::starting_at(0, transfer, threads)
    }

    /// The next launch, if this one could not take all the sources of a concatenation.
    pub fn rest(&self) -> Result<Option<Self>> {
        let more = self.parts.end < self.transfer.parts.len();
        let rest = || Self::starting_at(self.parts.end, self.transfer, self.threads);
        more.then(rest).transpose()
    }

    /// The grid to launch.
    pub fn blocks(&self) -> usize {
        self.blocks
    }

    fn starting_at(start: usize, transfer: &'a Transfer<'a, T>, threads: u32) -> Result<Self> {
        let mut plan = Box::new(DirectPlan::new(GRAIN));
        let left = &transfer.parts[start..];
        let taken = left.iter().map_while(|(_, part)| plan.push(part)).count();
        if let (0, Some((source, _))) = (taken, left.first()) {
            return Err(Error::View(format!(
                "the views {} and {} split each other into more modes than a launch can describe",
                transfer.sources[*source], transfer.dst
            )));
        }
        plan.list = transfer.indices.map_or(0, |indices| indices.address());
        let blocks = plan.schedule((threads as usize * COUNT).max(1));
        Ok(Self {
            transfer,
            parts: start..start + taken,
            plan,
            threads,
            blocks,
        })
    }
}

// SAFETY: the plan was made from the views that are declared, for this grain, block and grid.
unsafe impl<T, const GRAIN: usize, const COUNT: usize, const WIDE: bool>
    Arg<DirectCopy<GRAIN, COUNT, WIDE>> for &Direct<'_, T, GRAIN, COUNT, WIDE>
{
    #[inline(always)]
    fn bind<'a>(&'a self, binder: &mut Binder<'a>) -> Result<DirectPlan> {
        let (transfer, threads) = (self.transfer, self.threads);
        if binder.config().threads != threads {
            return Err(binder.refuse(format_args!("was planned for {threads} threads a block")));
        }
        check_grid(binder, self.blocks)?;
        // The first launch answers for every source, so that a refusal comes before any write.
        let sources = match &transfer.parts[self.parts.clone()] {
            parts @ [(first, _), ..] if self.parts.start > 0 => {
                &transfer.sources[*first..=parts[parts.len() - 1].0]
            }
            _ => &transfer.sources,
        };
        for src in sources {
            binder.read(src)?;
        }
        if let Some(indices) = &transfer.indices {
            binder.read(indices)?;
        }
        binder.write(&transfer.dst)?;
        Ok(*self.plan)
    }
}

/// The argument for a `StagedCopy` parameter.
pub struct Staged<'a, T, const ELEMENT: usize, const BYTES: usize> {
    transfer: &'a Transfer<'a, T>,
    plan: Box<StagedPlan>,
}

impl<'a, T, const ELEMENT: usize, const BYTES: usize> Staged<'a, T, ELEMENT, BYTES> {
    /// `None` unless `ELEMENT` is the transfer's [`staged_element`](Transfer::staged_element) and
    /// some tile of it fits in `BYTES` bytes.
    pub fn new(transfer: &'a Transfer<'a, T>) -> Option<Self> {
        Self::with_tiles(transfer, 32 * 1024)
    }

    /// The same with tiles of about `tile_bytes` at most.
    #[doc(hidden)]
    pub fn with_tiles(transfer: &'a Transfer<'a, T>, tile_bytes: usize) -> Option<Self> {
        let part = transfer
            .stageable()
            .filter(|part| part.widest() == ELEMENT)?;
        let (src, dst) = (&transfer.sources[transfer.parts[0].0], &transfer.dst);
        let plan = || StagedPlan::new(part, tile_bytes, BYTES);
        let plan = cache::staged(src, dst, [tile_bytes, BYTES], plan)?;
        Some(Self { transfer, plan })
    }

    /// The grid to launch.
    pub fn blocks(&self) -> usize {
        self.plan.tiles.count as usize
    }

    /// The bytes that a tile reads or writes in one piece, whichever is less.
    #[doc(hidden)]
    pub fn stretch(&self) -> usize {
        let run = self.plan.run_cut.step * self.plan.run_cut.unit;
        self.plan.row_bytes.min(run) as usize
    }

    /// How much of the stage a tile takes.
    pub fn shared_bytes(&self) -> usize {
        self.plan.shared_bytes as usize
    }
}

// SAFETY: the plan was made from the views that are declared, for this element, stage and grid.
unsafe impl<T, const ELEMENT: usize, const BYTES: usize> Arg<StagedCopy<ELEMENT, BYTES>>
    for &Staged<'_, T, ELEMENT, BYTES>
{
    #[inline(always)]
    fn bind<'a>(&'a self, binder: &mut Binder<'a>) -> Result<StagedPlan> {
        declare(binder, self.transfer, self.blocks())?;
        Ok(*self.plan)
    }
}

// SAFETY: as for the copy that it wraps.
#[doc(hidden)]
unsafe impl<T, const ELEMENT: usize, const BYTES: usize> Arg<Early<StagedCopy<ELEMENT, BYTES>>>
    for &Staged<'_, T, ELEMENT, BYTES>
{
    #[inline(always)]
    fn bind<'a>(&'a self, binder: &mut Binder<'a>) -> Result<StagedPlan> {
        Arg::<StagedCopy<ELEMENT, BYTES>>::bind(self, binder)
    }
}

/// Checks the grid of a launch that does a whole transfer, and declares all of its views.
pub(super) fn declare<'a, T>(
    binder: &mut Binder<'a>,
    transfer: &'a Transfer<T>,
    blocks: usize,
) -> Result<()> {
    check_grid(binder, blocks)?;
    for src in &transfer.sources {
        binder.read(src)?;
    }
    if let Some(indices) = &transfer.indices {
        binder.read(indices)?;
    }
    binder.write(&transfer.dst).map(drop)
}

fn check_grid(binder: &Binder, blocks: usize) -> Result<()> {
    match binder.grid().map(|extent| extent as usize) == [blocks, 1, 1] {
        true => Ok(()),
        false => Err(binder.refuse(format_args!("was planned for a grid of {blocks} blocks"))),
    }
}
