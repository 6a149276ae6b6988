//! From runs in shared memory to the destination.

use super::super::in_params::Walker;
use super::super::realign::shifted;
use super::super::{SECTOR, VECTOR, share_out};
use super::Tile;
use crate::Team;
use crate::arch::{self, cache::DEFAULT};
use crate::block::thread;

/// What a tile stores of a run, counted from the first sector boundary in it.
struct Run {
    /// Of that boundary in the destination.
    offset: u32,
    /// Of the same byte in the stage.
    place: u32,
    /// The bytes before it that no other tile or run stores.
    head: u32,
    /// The bytes after it.
    length: u32,
}

impl<const ELEMENT: usize> Tile<'_, ELEMENT> {
    /// Writes each run's entry. The matrix is at the offset `matrix` in the destination.
    ///
    /// # Safety
    /// Nothing else uses the table of runs meanwhile.
    #[inline(always)]
    pub(super) unsafe fn list_runs<K: Team>(&self, runs: Walker, matrix: u32) {
        let (plan, element) = (self.plan, ELEMENT as u32);
        let first = plan.first_run + matrix + self.top * element;
        let rest = (plan.height - self.top) * element;
        let own = rest.min(plan.tile_height * element);
        // The first threads are listing the rows.
        let mut index = K::THREADS as u32 - 1 - thread::<K>();
        while index < self.width {
            let start = first + runs.narrow_at(self.left + index)[1];
            let (_, phase) = plan.period.divide(self.left + index);
            let has_sequel = phase + plan.sequel < plan.period.value;
            let end = own + (start + own).wrapping_neg() % SECTOR;
            let end = if has_sequel { end } else { end.min(rest) };
            let lead = start.wrapping_neg() % SECTOR;
            let head = lead * u32::from(self.top == 0 && phase < plan.sequel);
            let packed = Self::PACKED as u32;
            let place = self.place(index / packed, index % packed) + lead;
            let entry = [
                start + lead + head,
                end.saturating_sub(lead) << 16 | place,
                0,
                0,
            ];
            // SAFETY: the table has room for every run.
            unsafe { arch::store_shared::<8>(self.stage + plan.run_table + 8 * index, entry) };
            index += K::THREADS as u32;
        }
    }

    /// # Safety
    /// `index` is below the tile's width, and a barrier has followed `list_runs`.
    #[inline(always)]
    unsafe fn run(&self, index: u32) -> Run {
        let entry = self.stage + self.plan.run_table + 8 * index;
        // SAFETY: the caller's.
        let [low, high, ..] = unsafe { arch::load_shared::<8>(entry) };
        Run {
            offset: low & !(SECTOR - 1),
            place: high & 0xffff,
            head: low % SECTOR,
            length: high >> 16,
        }
    }

    /// # Safety
    /// A barrier has followed `list_runs` and `load`.
    #[inline(always)]
    pub(super) unsafe fn store<K: Team>(&self) {
        // SAFETY: the caller's.
        unsafe {
            match self.plan.halo * ELEMENT as u32 % VECTOR {
                0 => self.store_sectors::<K, false>(),
                _ => self.store_sectors::<K, true>(),
            }
            if self.has_ends() {
                self.store_ends::<K>();
            }
        }
    }

    /// Each thread stores the same vector of several runs. If those are `SHIFTED`, it lies across
    /// two of the stage's.
    ///
    /// # Safety
    /// As for `store`.
    #[inline(always)]
    unsafe fn store_sectors<K: Team, const SHIFTED: bool>(&self) {
        let plan = self.plan;
        let (at_once, _) = plan.slots.divide(K::THREADS as u32);
        let (mut index, slot) = plan.slots.divide(thread::<K>());
        if index >= at_once {
            return;
        }
        let (byte, sector_end) = (VECTOR * slot, SECTOR * (slot / 2 + 1));
        while index < self.width {
            // SAFETY: the vector is in a whole sector of the run, which this tile loaded and stores.
            unsafe {
                let run = self.run(index);
                if sector_end <= run.length {
                    let place = self.stage + run.place + byte;
                    let load = |place: u32| arch::load_shared::<16>(place & !(VECTOR - 1));
                    let vector = match SHIFTED {
                        true => shifted([load(place), load(place + VECTOR - 1)], place),
                        false => arch::load_shared::<16>(place),
                    };
                    let address = plan.dst + u64::from(run.offset + byte);
                    arch::store_global::<16, DEFAULT>(address, vector);
                }
            }
            index += at_once;
        }
    }

    /// Whether it may have to store part of a sector: at the start of a run that is no sequel, or at
    /// the end of one that has none.
    #[inline(always)]
    fn has_ends(&self) -> bool {
        let plan = self.plan;
        let (_, first) = plan.period.divide(self.left);
        let end = first + self.width;
        let heads = self.top == 0 && (first < plan.sequel || end > plan.period.value);
        let is_last = self.top + plan.tile_height + plan.halo >= plan.height;
        let tails = is_last && end + plan.sequel > plan.period.value;
        plan.ragged != 0 && (heads || tails)
    }

    /// Stores those parts, one element a thread, so that each is one transaction.
    ///
    /// # Safety
    /// As for `store`.
    #[inline(always)]
    unsafe fn store_ends<K: Team>(&self) {
        let lanes = SECTOR / ELEMENT as u32;
        // SAFETY: both elements are in the run, and this tile loaded them and stores them.
        share_out::<K>(self.width * lanes, |item| unsafe {
            let (run, byte) = (self.run(item / lanes), item % lanes * ELEMENT as u32);
            let store = |from_boundary: u32| {
                let place = self.stage + run.place.wrapping_add(from_boundary);
                let address = self.plan.dst + u64::from(run.offset.wrapping_add(from_boundary));
                arch::store_global::<ELEMENT, DEFAULT>(
                    address,
                    arch::load_shared::<ELEMENT>(place),
                );
            };
            if byte < run.head {
                store(byte.wrapping_sub(run.head));
            }
            if byte < run.length % SECTOR {
                store((run.length & !(SECTOR - 1)) + byte);
            }
        });
    }
}
