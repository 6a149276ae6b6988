//! Storing a staged tile: each aligned vector of a run is gathered from shared memory.

use super::staged::StagedTile;
use super::{SECTOR, VECTOR, join, share_out, sized};
use crate::Team;
use crate::arch::{self, cache::DEFAULT};
use crate::block::thread;
use tilery_relayout::StagedPlan;

/// An entry in the table of runs.
struct Run {
    address: u64,
    /// What it adds to the offsets in the table of positions.
    local: u32,
    /// The bytes that this tile stores.
    start: u32,
    end: u32,
}

impl Run {
    /// Where its whole sectors start.
    #[inline(always)]
    fn body_start(&self) -> u32 {
        self.start
            + (self.address as u32)
                .wrapping_add(self.start)
                .wrapping_neg()
                % SECTOR
    }

    /// Where they end. If there are none, it is not above where they start.
    #[inline(always)]
    fn body_end(&self) -> u32 {
        let past = (self.address as u32).wrapping_add(self.end) % SECTOR;
        self.end.saturating_sub(past)
    }
}

impl<K: Team, const ELEMENT: usize> StagedTile<K, ELEMENT> {
    /// Elements in a vector.
    const LANES: usize = VECTOR as usize / ELEMENT;
    const TABLES: usize = StagedPlan::position_tables(ELEMENT);

    /// Writes the tile to the destination.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn store(self) {
        let _site = arch::site();
        // Swizzling is a third of the work for small elements, so it gets a loop of its own.
        if ELEMENT <= 2 && self.plan.swizzle_mask == 0 {
            self.store_vectors::<false>();
        } else {
            self.store_vectors::<true>();
        }
        if self.has_ends {
            self.store_ends();
        }
    }

    #[inline(always)]
    fn store_vectors<const SWIZZLED: bool>(&self) {
        share_out::<K>(self.plan.slots, |slot| {
            let (index, slot) = self.plan.slot(slot);
            if index >= self.run_count {
                return;
            }
            let run = self.run(index);
            let byte = run.body_start() + VECTOR * slot;
            if byte < run.body_end() {
                let vector = self.gather::<SWIZZLED>(&run, byte);
                // SAFETY: these aligned bytes are in the destination view, and this tile's.
                unsafe { arch::store_global::<16, DEFAULT>(run.address + u64::from(byte), vector) };
            }
        });
    }

    /// Stores the elements before a run's first whole sector and after its last, one a thread, so
    /// that each end is one transaction and the main loop never diverges for them.
    #[inline(always)]
    fn store_ends(&self) {
        let lanes = SECTOR / ELEMENT as u32;
        share_out::<K>(self.run_count * lanes, |item| {
            let (run, within) = (self.run(item / lanes), item % lanes * ELEMENT as u32);
            let head_end = run.body_start().min(run.end);
            self.store_element(&run, run.start + within, head_end);
            self.store_element(&run, run.body_end().max(head_end) + within, run.end);
        });
    }

    #[inline(always)]
    fn store_element(&self, run: &Run, byte: u32, end: u32) {
        if byte < end {
            let (base, position) = self.locate(run, byte);
            let entry = self.stage + self.plan.position_table + 2 * position;
            // SAFETY: the element is in the run, so the tables lead to it, and it is this tile's.
            unsafe {
                let offset = base.wrapping_add(arch::load_shared::<2>(entry)[0]);
                let value = arch::load_shared::<ELEMENT>(self.stage + self.plan.swizzle(offset));
                arch::store_global::<ELEMENT, DEFAULT>(run.address + u64::from(byte), value);
            }
        }
    }

    #[inline(always)]
    fn run(&self, index: u32) -> Run {
        // SAFETY: callers count runs by the plan, and the table was written before the barrier.
        let [low, high, local, bytes] =
            unsafe { arch::load_shared::<16>(self.stage + self.plan.run_table + 16 * index) };
        Run {
            address: join(low, high),
            local,
            start: bytes & 0xffff,
            end: bytes >> 16,
        }
    }

    /// The position of a run's `byte` in its period, and what to add to that position's offset.
    #[inline(always)]
    fn locate(&self, run: &Run, byte: u32) -> (u32, u32) {
        let (period, position) = self.plan.period.divide(byte / ELEMENT as u32);
        let shift = period.wrapping_mul(self.plan.period_pitch as u32);
        (run.local.wrapping_add(shift), position)
    }

    /// The vector at `byte` of a run, all of which is in the run.
    #[inline(always)]
    fn gather<const SWIZZLED: bool>(&self, run: &Run, byte: u32) -> [u32; 4] {
        let plan = &self.plan;
        let (base, position) = self.locate(run, byte);
        let table = position % Self::TABLES as u32;
        let start = self.stage + plan.position_table + table * plan.position_pitch;
        // Lanes that would meet in a bank take the halves of their vectors in opposite orders.
        let swap = if ELEMENT == 1 {
            thread::<K>() & plan.swap_bit
        } else {
            0
        };
        let mut vector = [0; 4];
        for batch in 0..Self::LANES / Self::TABLES {
            let entries = start + 2 * (position - table) + ((16 * batch as u32) ^ (2 * swap));
            // SAFETY: each table reaches a vector past the period, and this index is aligned.
            let pairs = unsafe { sized!(2 * Self::TABLES, load_shared(entries)) };
            for within in 0..Self::TABLES {
                // Both offsets of a word stay below 2¹⁶, so one sum and one swizzle serve the two.
                let both = if Self::TABLES > 1 { 0x1_0001 } else { 1 };
                let mut pair = pairs[within / 2].wrapping_add(base.wrapping_mul(both));
                if SWIZZLED {
                    pair ^= pair >> plan.swizzle_shift & (plan.swizzle_mask * both);
                }
                let offset = pair >> (16 * (within % 2)) & 0xffff;
                // SAFETY: the tables lead to an element that was loaded before the barrier.
                let value = unsafe { arch::load_shared::<ELEMENT>(self.stage + offset) };
                let at = (batch * Self::TABLES + within) * ELEMENT;
                for word in 0..ELEMENT.div_ceil(4) {
                    vector[at / 4 + word] += value[word] << (8 * (at % 4));
                }
            }
        }
        let [a, b, c, d] = vector;
        if swap == 0 { vector } else { [c, d, a, b] }
    }
}
