//! Planned joins and gathers of columns. `ColumnPlan` explains units and laps.

use super::in_params::InParams;
use super::{SECTOR, VECTOR, await_vectors, fetch_vector, share_out, sized};
use crate::abi::{Param, Signature};
use crate::arch::cache::{DEFAULT, PREFETCH_128};
use crate::block::thread;
use crate::unroll::unroll;
use crate::{Block, Scratch, Team, arch};
use core::mem::offset_of;
use tilery_relayout::{ColumnPlan, Source};

/// A join, or a gather if it `GATHERS`, of elements of `ELEMENT` bytes (1, 2, 4, 8 or 16), in
/// which each block moves whole rows through a [`Scratch`] of `BYTES` bytes.
pub struct ColumnCopy<const ELEMENT: usize, const BYTES: usize, const GATHERS: bool> {
    plan: ColumnPlan,
    sources: InParams<Source>,
}

// SAFETY: the plan is `repr(C)`, and nothing here depends on the thread.
unsafe impl<const ELEMENT: usize, const BYTES: usize, const GATHERS: bool> Param
    for ColumnCopy<ELEMENT, BYTES, GATHERS>
{
    type Raw = ColumnPlan;
    const SIGNATURE: Signature = Signature::of::<Self>();

    #[inline(always)]
    unsafe fn from_raw(plan: &ColumnPlan, offset: usize) -> Self {
        const { assert!(matches!(ELEMENT, 1 | 2 | 4 | 8 | 16)) };
        Self {
            plan: *plan,
            // SAFETY: the plan is at `offset`, and `Source` has no padding.
            sources: unsafe { InParams::array(offset + offset_of!(ColumnPlan, sources)) },
        }
    }
}

/// The rows that a block has.
#[derive(Clone, Copy)]
struct Tile {
    stage: u32,
    first_row: u64,
    rows: u32,
}

/// Where an element is in shared memory, and how far on the one in the next row is.
#[derive(Clone, Copy, Default)]
struct Place {
    address: u32,
    pitch: u32,
}

impl<const ELEMENT: usize, const BYTES: usize, const GATHERS: bool>
    ColumnCopy<ELEMENT, BYTES, GATHERS>
{
    const UNIT: usize = ColumnPlan::unit(ELEMENT);
    /// Elements in a unit.
    const PACKED: usize = Self::UNIT / ELEMENT;
    const BATCH: usize = ColumnPlan::batch(ELEMENT);

    /// Moves this block's rows.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn run<K: Team>(self, _block: &Block<K>, stage: Scratch<BYTES>) {
        let _site = arch::site();
        let plan = &self.plan;
        let first_row = u64::from(arch::block_index()[0]) * u64::from(plan.tile_rows);
        let tile = Tile {
            stage: stage.address,
            first_row,
            rows: (plan.rows - first_row).min(plan.tile_rows.into()) as u32,
        };
        // SAFETY: the grid has a block for each tile, whose data and table lie in the stage, which
        // this copy owns. The whole block is here.
        unsafe {
            self.load::<K>(tile);
            await_vectors::<K>();
            self.store::<K>(tile);
        }
    }

    /// Groups of warps share out the sources, load their rows, and list the columns of a join.
    ///
    /// # Safety
    /// `tile` is this block's, and `await_vectors` precedes every read of its stage.
    #[inline(always)]
    unsafe fn load<K: Team>(&self, tile: Tile) {
        const { assert!(K::THREADS.is_power_of_two() && K::THREADS >= 32) };
        let (plan, threads) = (&self.plan, K::THREADS as u32);
        let groups = plan.source_count.next_power_of_two().min(threads / 32);
        let lanes = threads >> groups.trailing_zeros();
        let lane = thread::<K>() & (lanes - 1);
        let mut index = thread::<K>() >> lanes.trailing_zeros();
        while index < plan.source_count {
            // SAFETY: the plan has this source.
            let source = unsafe { self.sources.get(index) };
            let start = source.address + tile.first_row * u64::from(source.pitch);
            let phase = start as u32 % VECTOR;
            let end = phase + (tile.rows - 1) * source.pitch + source.bytes;
            let (shared, global) = (tile.stage + source.place, start - u64::from(phase));
            let mut byte = VECTOR * lane;
            while byte < end {
                // SAFETY: the vector is among the source's rows, and has a place of its own.
                unsafe { fetch_vector::<K, PREFETCH_128>(shared + byte, global + u64::from(byte)) };
                byte += VECTOR * lanes;
            }
            let mut column = lane;
            while !GATHERS && column * (ELEMENT as u32) < source.bytes {
                let offset = source.place + phase + column * ELEMENT as u32;
                let entry = tile.stage + plan.table + 4 * (source.first_column + column);
                // SAFETY: the table has room for every column.
                unsafe { arch::store_shared::<4>(entry, [source.pitch << 16 | offset, 0, 0, 0]) };
                column += lanes;
            }
            index += groups;
        }
    }

    /// The place of an `element` of the destination, counted from the tile's first.
    ///
    /// # Safety
    /// The tile has arrived.
    #[inline(always)]
    unsafe fn find(&self, tile: Tile, element: u32) -> Place {
        let plan = &self.plan;
        let (row, column) = plan.width.divide(element);
        let (offset, pitch) = if GATHERS {
            let (entry, piece) = plan.pieces.divide(column);
            // SAFETY: the list has an entry for every column. A valid index fits in its low word.
            let [index, ..] =
                unsafe { arch::load_global::<4, DEFAULT>(plan.list + u64::from(8 * entry)) };
            let Source { address, pitch, .. } = plan.sources[0];
            let phase = (address + tile.first_row * u64::from(pitch)) as u32 % VECTOR;
            let start = index.min(plan.last_index) * plan.index_stride;
            (phase + start + piece * ELEMENT as u32, pitch)
        } else {
            // SAFETY: so has the table.
            let [entry, ..] =
                unsafe { arch::load_shared::<4>(tile.stage + plan.table + 4 * column) };
            (entry & 0xffff, entry >> 16)
        };
        Place {
            address: tile.stage + offset + row * pitch,
            pitch,
        }
    }

    /// Stores whole units from the tile's first sector boundary on, and the rest by elements.
    ///
    /// # Safety
    /// As for `find`.
    #[inline(always)]
    unsafe fn store<K: Team>(&self, tile: Tile) {
        let (plan, size, packed) = (&self.plan, ELEMENT as u32, Self::PACKED as u32);
        let dst = plan.dst + tile.first_row * u64::from(plan.width.value * size);
        let elements = tile.rows * plan.width.value;
        let head = ((dst as u32).wrapping_neg() % SECTOR / size).min(elements);
        let units = (elements - head) / packed;
        let mut first = thread::<K>();
        while first < plan.lap_units.min(units) {
            // SAFETY: the caller's, and the units are the tile's.
            unsafe { self.store_laps::<K>(tile, dst, head, first, units) };
            first += (K::THREADS * Self::BATCH) as u32;
        }
        share_out::<K>(elements - units * packed, |index| {
            let element = index + if index < head { 0 } else { units * packed };
            // SAFETY: the caller's, and the element is the tile's.
            unsafe {
                let value = arch::load_shared::<ELEMENT>(self.find(tile, element).address);
                arch::store_global::<ELEMENT, DEFAULT>(dst + u64::from(element * size), value);
            }
        });
    }

    /// Stores a batch of units, from `first` on, in every lap.
    ///
    /// # Safety
    /// As for `find`. The tile starts at `dst`, and has `units` aligned units after `head` elements.
    #[inline(always)]
    unsafe fn store_laps<K: Team>(&self, tile: Tile, dst: u64, head: u32, first: u32, units: u32) {
        let plan = &self.plan;
        let (mut places, mut left) = ([[Place::default(); 4]; 4], [0; 4]);
        unroll!(k in Self::BATCH => {
            let unit = first + (k * K::THREADS) as u32;
            left[k] = if unit < plan.lap_units { units.saturating_sub(unit) } else { 0 };
            unroll!(j in Self::PACKED => {
                let element = head + unit * Self::PACKED as u32 + j as u32;
                // SAFETY: the caller's. The place of an element past the tile is never used.
                places[k][j] = unsafe { self.find(tile, element) };
            });
        });
        let mut address = dst + u64::from(head * ELEMENT as u32 + first * Self::UNIT as u32);
        let mut done = 0;
        while done < left[0] {
            let mut values = [[0; 4]; 4];
            unroll!(k in Self::BATCH => if done < left[k] {
                unroll!(j in Self::PACKED => {
                    // SAFETY: the element is in one of the tile's rows.
                    let value = unsafe { arch::load_shared::<ELEMENT>(places[k][j].address) };
                    let first = values[k][0] + (value[0] << (8 * ELEMENT * j));
                    values[k] = [first, value[1], value[2], value[3]];
                });
            });
            unroll!(k in Self::BATCH => {
                if done < left[k] {
                    let address = address + (k * K::THREADS * Self::UNIT) as u64;
                    // SAFETY: the unit is aligned, and this thread's alone.
                    unsafe { sized!(Self::UNIT, store_global::<DEFAULT>(address, values[k])) };
                }
                unroll!(j in Self::PACKED => {
                    places[k][j].address += places[k][j].pitch * plan.lap_rows;
                });
            });
            done += plan.lap_units;
            address += u64::from(plan.lap_units * Self::UNIT as u32);
        }
    }
}
