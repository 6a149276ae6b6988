//! Planned transposes. `TransposePlan` explains rows, runs, bands, halos and sequels.

mod load;
mod store;

use super::in_params::Walker;
use crate::abi::{Param, Signature};
use crate::block::barrier;
use crate::entry::await_here;
use crate::{Block, Scratch, Team, arch};
use core::mem::offset_of;
use tilery_relayout::TransposePlan;

/// A copy of elements of `ELEMENT` bytes (1, 2, 4 or 8), in which each block transposes a tile in
/// its registers, and stores it through a [`Scratch`] of `BYTES` bytes.
pub struct TransposeCopy<const ELEMENT: usize, const BYTES: usize> {
    plan: TransposePlan,
    batch: Walker,
    rows: Walker,
    runs: Walker,
}

// SAFETY: the plan is `repr(C)`, and nothing here depends on the thread.
unsafe impl<const ELEMENT: usize, const BYTES: usize> Param for TransposeCopy<ELEMENT, BYTES> {
    type Raw = TransposePlan;
    const SIGNATURE: Signature = Signature::of::<Self>();

    #[inline(always)]
    unsafe fn from_raw(plan: &TransposePlan, offset: usize) -> Self {
        const { assert!(matches!(ELEMENT, 1 | 2 | 4 | 8)) };
        // SAFETY: the plan is at `offset`.
        let walker = |walk, field| unsafe { Walker::new(walk, offset + field) };
        Self {
            plan: *plan,
            batch: walker(&plan.batch, offset_of!(TransposePlan, batch)),
            rows: walker(&plan.rows, offset_of!(TransposePlan, rows)),
            runs: walker(&plan.runs, offset_of!(TransposePlan, runs)),
        }
    }
}

/// A block's part of a matrix. Only [`TransposeCopy::move_tile`] makes one, from the plan.
struct Tile<'a, const ELEMENT: usize> {
    plan: &'a TransposePlan,
    stage: u32,
    /// Its first run.
    left: u32,
    /// Its first row.
    top: u32,
    /// How many runs it has.
    width: u32,
    /// How many rows it loads, the halo included.
    loaded: u32,
}

impl<const ELEMENT: usize> Tile<'_, ELEMENT> {
    const WORD: usize = TransposePlan::word(ELEMENT);
    /// How many runs share a word.
    const PACKED: usize = Self::WORD / ELEMENT;
    const BAND: usize = TransposePlan::band(ELEMENT);

    /// The offset in the stage of the run that is element `within` of a row's `word`. Neighbouring
    /// words get neighbouring places, since neighbouring threads write them.
    #[inline(always)]
    fn place(&self, word: u32, within: u32) -> u32 {
        (within * self.plan.words + word) * self.plan.pitch
    }
}

impl<const ELEMENT: usize, const BYTES: usize> TransposeCopy<ELEMENT, BYTES> {
    /// Moves this block's tile.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn run<K: Team>(self, _block: &Block<K>, stage: Scratch<BYTES>) {
        let _site = arch::site();
        self.move_tile::<K, false>(stage);
    }

    /// [`run`](Self::run) for the whole block. If it is `EARLY`, it waits for the kernels before.
    #[inline(always)]
    pub(super) fn move_tile<K: Team, const EARLY: bool>(self, stage: Scratch<BYTES>) {
        const { assert!(K::THREADS >= TransposePlan::MAX_SLOTS && K::THREADS % 32 == 0) };
        let plan = &self.plan;
        let (rest, in_group) = plan.group.divide(arch::block_index()[0]);
        let (rest, across) = plan.across.divide(rest);
        let (matrix, group) = plan.groups.divide(rest);
        let [src, dst] = self.batch.narrow_at(matrix);
        let left = across * plan.tile_width;
        let top = (group * plan.group.value + in_group) * plan.tile_height;
        // A few blocks only round the grid up.
        if top >= plan.height {
            return;
        }
        let tile = Tile::<ELEMENT> {
            plan,
            stage: stage.address,
            left,
            top,
            width: plan.tile_width.min(plan.width - left),
            loaded: (plan.tile_height + plan.halo).min(plan.reach - top),
        };
        // SAFETY: the plan's runs and tables lie in the stage, which this copy owns. The whole
        // block is here, and a barrier parts each step from those whose writes it reads.
        unsafe {
            tile.list_rows::<K>(self.rows, src);
            tile.list_runs::<K>(self.runs, dst);
            barrier::<K>();
            if EARLY {
                await_here();
            }
            tile.load::<K>();
            barrier::<K>();
            tile.store::<K>();
        }
    }
}
