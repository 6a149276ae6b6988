//! Planned copies through shared memory. `StagedPlan` explains rows, runs and cuts.

use super::in_params::Walker;
use super::tile::{Position, Tile};
use super::{SECTOR, VECTOR, await_vectors, fetch_vector, join, share_out};
use crate::abi::{Param, Signature};
use crate::arch;
use crate::arch::cache::{PREFETCH_128, PREFETCH_256};
use crate::block::barrier;
use crate::entry::await_here;
use crate::{Block, Scratch, Team};
use core::marker::PhantomData;
use core::mem::offset_of;
use tilery_relayout::StagedPlan;

/// A copy of elements of `ELEMENT` bytes (1, 2, 4, 8 or 16), in which each block moves a tile
/// through a [`Scratch`] of `BYTES` bytes, so that both sides are accessed along their own
/// contiguous modes. The host passes a `tilery::planned::Staged`.
pub struct StagedCopy<const ELEMENT: usize, const BYTES: usize> {
    plan: StagedPlan,
    tiles: Walker,
    rows: Walker,
    runs: Walker,
    positions: Walker,
}

// SAFETY: the plan is `repr(C)`, and nothing here depends on the thread.
unsafe impl<const ELEMENT: usize, const BYTES: usize> Param for StagedCopy<ELEMENT, BYTES> {
    type Raw = StagedPlan;
    const SIGNATURE: Signature = Signature::of::<Self>();

    #[inline(always)]
    unsafe fn from_raw(plan: &StagedPlan, offset: usize) -> Self {
        const {
            assert!(
                matches!(ELEMENT, 1 | 2 | 4 | 8 | 16),
                "a staged copy's element has 1, 2, 4, 8 or 16 bytes"
            );
        }
        // SAFETY: the plan is at `offset`.
        let walker = |walk, field| unsafe { Walker::new(walk, offset + field) };
        Self {
            plan: *plan,
            tiles: walker(&plan.tiles, offset_of!(StagedPlan, tiles)),
            rows: walker(&plan.rows, offset_of!(StagedPlan, rows)),
            runs: walker(&plan.runs, offset_of!(StagedPlan, runs)),
            positions: walker(&plan.positions, offset_of!(StagedPlan, positions)),
        }
    }
}

/// A tile on its way into shared memory.
#[must_use = "nothing is written until `wait` and `store`"]
pub struct Loading<K, const ELEMENT: usize>(StagedTile<K, ELEMENT>);

/// A tile in shared memory, which the whole block may read.
#[must_use = "nothing is written until `store`"]
pub struct StagedTile<K, const ELEMENT: usize> {
    team: PhantomData<*const K>,
    pub(super) plan: StagedPlan,
    pub(super) stage: u32,
    /// How many runs it stores.
    pub(super) run_count: u32,
    /// Whether a run may start or end within a sector.
    pub(super) has_ends: bool,
}

impl<const ELEMENT: usize, const BYTES: usize> StagedCopy<ELEMENT, BYTES> {
    /// Starts to load this block's tile. It gives `None` to the few blocks that only round the
    /// grid up.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn load<K: Team>(
        self,
        _block: &Block<K>,
        stage: Scratch<BYTES>,
    ) -> Option<Loading<K, ELEMENT>> {
        let _site = arch::site();
        self.start::<K, false>(stage)
    }

    /// [`load`](Self::load) for the whole block. If it is `EARLY`, it waits for the kernels before.
    #[inline(always)]
    pub(super) fn start<K: Team, const EARLY: bool>(
        self,
        stage: Scratch<BYTES>,
    ) -> Option<Loading<K, ELEMENT>> {
        let plan = &self.plan;
        let position = Position::find(self.tiles);
        if position.is_spare(plan) {
            return None;
        }
        let tile = Tile::at(plan, position);
        // SAFETY: the plan's tiles lie in the views, and its data and tables in the stage, which
        // this copy owns. The whole block is here.
        unsafe {
            let rows = self.list_rows::<K>(stage.address, &tile);
            barrier::<K>();
            // The other tables are made while the block would be waiting anyway.
            if !EARLY {
                self.load_rows::<K>(stage.address, tile.src, rows);
            }
            self.list_runs::<K>(stage.address, &tile);
            self.list_positions::<K>(stage.address, &tile);
            if EARLY {
                await_here();
                self.load_rows::<K>(stage.address, tile.src, rows);
            }
        }
        Some(Loading(StagedTile {
            team: PhantomData,
            run_count: self.runs.count - tile.first_run,
            has_ends: tile.has_ends,
            plan: self.plan,
            stage: stage.address,
        }))
    }

    /// Writes where each row is and where it goes, and counts the rows.
    #[inline(always)]
    unsafe fn list_rows<K: Team>(&self, stage: u32, tile: &Tile) -> u32 {
        let (plan, src) = (&self.plan, tile.src);
        let (table, phase) = (stage + plan.row_table, src as u32 % SECTOR);
        let count = plan.row_count.min(tile.loaded * plan.rows_per_step);
        share_out::<K>(count, |row| {
            let (local, offset, _) = self.rows.at(row);
            let in_sequel = row >= tile.within * plan.rows_per_step;
            let jump = if in_sequel { plan.sequel_src } else { 0 };
            let (local, offset) = (local as u32 + phase + jump as u32 % SECTOR, offset + jump);
            let entry = (offset - i64::from(local % SECTOR)) << 16 | i64::from(local);
            let entry = [entry as u32, (entry >> 32) as u32, 0, 0];
            // SAFETY: the table has room for every row.
            unsafe { arch::store_shared::<8>(table + 8 * row, entry) };
        });
        count
    }

    /// Shares out the vectors of `count` rows, which were listed before a barrier.
    #[inline(always)]
    unsafe fn load_rows<K: Team>(&self, stage: u32, src: u64, count: u32) {
        let (plan, table) = (&self.plan, stage + self.plan.row_table);
        share_out::<K>(count * plan.row_slots.value, |slot| {
            let (row, slot) = plan.row_slots.divide(slot);
            // SAFETY: the barrier follows the table's writes.
            let [low, high, ..] = unsafe { arch::load_shared::<8>(table + 8 * row) };
            let column = slot * VECTOR;
            if column >= low & VECTOR && column < low % SECTOR + plan.row_bytes {
                let offset = join(low, high) as i64 >> 16;
                let global = src.wrapping_add_signed(offset) + u64::from(column);
                let shared = stage + plan.swizzle((low & 0xffe0) + column);
                // SAFETY: the vector holds part of the row, buffers are padded to whole vectors,
                // and no other row shares its place. `Loading::wait` precedes every read.
                unsafe {
                    match plan.looks_ahead {
                        0 => fetch_vector::<K, PREFETCH_128>(shared, global),
                        _ => fetch_vector::<K, PREFETCH_256>(shared, global),
                    }
                }
            }
        });
    }

    /// Writes each run's address, its offset in the stage, and which of its bytes this tile stores.
    #[inline(always)]
    unsafe fn list_runs<K: Team>(&self, stage: u32, tile: &Tile) {
        let (plan, unit) = (&self.plan, self.plan.run_cut.unit);
        let (count, spread) = (self.runs.count - tile.first_run, plan.run_spread);
        let low_bits = (1 << spread) - 1;
        share_out::<K>(count, |run| {
            let class = run & low_bits;
            let place = class * (count >> spread) + class.min(count & low_bits) + (run >> spread);
            let (local, _, offset) = self.runs.at(tile.first_run + run);
            let address = tile.dst.wrapping_add_signed(offset);
            let seam = |coordinate: u32, mask: u32| {
                let byte = coordinate * unit;
                let onward = (address as u32).wrapping_add(byte).wrapping_neg() & mask;
                (byte + onward).min(tile.loaded * unit)
            };
            let bytes = seam(tile.start, tile.start_mask) | seam(tile.end, plan.seam_mask) << 16;
            let local = (local as u32).wrapping_add(tile.src as u32 % SECTOR);
            let entry = [address as u32, (address >> 32) as u32, local, bytes];
            // SAFETY: the table has room for every run.
            unsafe { arch::store_shared::<16>(stage + plan.run_table + 16 * place, entry) };
        });
    }

    #[inline(always)]
    unsafe fn list_positions<K: Team>(&self, stage: u32, tile: &Tile) {
        let plan = &self.plan;
        let count = plan.period.value + VECTOR / ELEMENT as u32 - 1;
        share_out::<K>(count, |position| {
            let in_sequel = position * ELEMENT as u32 >= tile.within * plan.run_cut.unit;
            let jump = if in_sequel {
                plan.sequel_src as u32 % SECTOR
            } else {
                0
            };
            let offset = (self.positions.at(position).0 + (plan.origin + jump) as i32) as u32;
            for table in 0..StagedPlan::position_tables(ELEMENT) as u32 {
                if position >= table {
                    let start = stage + plan.position_table + table * plan.position_pitch;
                    let entry = start + 2 * (position - table);
                    // SAFETY: each table has room for `count` entries.
                    unsafe { arch::store_shared::<2>(entry, [offset, 0, 0, 0]) };
                }
            }
        });
    }
}

impl<K: Team, const ELEMENT: usize> Loading<K, ELEMENT> {
    /// Waits until every thread's loads have arrived.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn wait(self, _block: &Block<K>) -> StagedTile<K, ELEMENT> {
        let _site = arch::site();
        // SAFETY: the whole block is here.
        unsafe { await_vectors::<K>() };
        self.0
    }
}
