//! From the source's rows to runs in shared memory.

use super::super::in_params::Walker;
use super::super::{share_out, sized};
use super::Tile;
use crate::Team;
use crate::arch::bytes::{extract_word, permute_bytes};
use crate::arch::{self, cache::PREFETCH_128};
use crate::block::thread;
use crate::unroll::unroll;

impl<const ELEMENT: usize> Tile<'_, ELEMENT> {
    #[inline(always)]
    fn bands(&self) -> u32 {
        self.loaded.div_ceil(Self::BAND as u32)
    }

    /// Writes each row's offset in the source, of which the matrix has `matrix`. The last row is
    /// repeated to fill its band.
    ///
    /// # Safety
    /// Nothing else uses the table of rows meanwhile.
    #[inline(always)]
    pub(super) unsafe fn list_rows<K: Team>(&self, rows: Walker, matrix: u32) {
        let plan = self.plan;
        let first = plan.first_row.wrapping_add(matrix) + self.left * ELEMENT as u32;
        share_out::<K>(self.bands() * Self::BAND as u32, |index| {
            let row = self.top + index.min(self.loaded - 1);
            let (row, first) = match row < plan.height {
                true => (row, first),
                false => (row - plan.height, first + plan.sequel * ELEMENT as u32),
            };
            let entry = [first.wrapping_add(rows.narrow_at(row)[0]), 0, 0, 0];
            // SAFETY: the table has room for whole bands.
            unsafe { arch::store_shared::<4>(self.stage + plan.row_table + 4 * index, entry) };
        });
    }

    /// Each *item* is one word of every row of a band.
    ///
    /// # Safety
    /// A collective of `K`, after a barrier that follows `list_rows`.
    #[inline(always)]
    pub(super) unsafe fn load<K: Team>(&self) {
        let (plan, count) = (self.plan, self.bands() * self.plan.lanes.value);
        // SAFETY: the caller's, and the items are the tile's.
        unsafe {
            if const { ELEMENT < 4 } && plan.lanes.value != plan.words {
                return self.load_shifted::<K>(count);
            }
            share_out::<K>(count, |item| {
                let (band, word) = plan.lanes.divide(item);
                self.put(band, word, self.fetch::<false>(band, word));
            });
        }
    }

    /// Where rows may start within a word, a thread loads an aligned one, and gets the rest of its
    /// own from the next lane.
    ///
    /// # Safety
    /// As for `load`. The tile has `count` items.
    #[inline(always)]
    unsafe fn load_shifted<K: Team>(&self, count: u32) {
        let (plan, lane) = (self.plan, thread::<K>() % 32);
        // SAFETY: the whole warp is here. The shuffle tells `ptxas` that it stays together.
        let mut first = unsafe { arch::shuffle_index(thread::<K>() / 32, 0) } * plan.warp_lanes;
        while first < count {
            let (band, word) = plan.lanes.divide((first + lane).min(count - 1));
            // SAFETY: the item is the tile's. A warp's lanes have the same `first`, so all are here.
            unsafe {
                let (mut words, mut rows) = (self.fetch::<true>(band, word), [0; 4]);
                // Short of registers, `ptxas` would await some loads before it starts the rest.
                arch::keep_order();
                unroll!(k in 16 => {
                    if k.is_multiple_of(4) {
                        rows = self.four_rows(band, k);
                    }
                    let next = arch::shuffle_index(words[k], lane + 1);
                    words[k] = arch::anchored(extract_word(words[k], next, rows[k % 4]));
                });
                if first + lane < count && word < plan.words && lane < plan.warp_lanes {
                    self.put(band, word, words);
                }
            }
            first += K::THREADS as u32 / 32 * plan.warp_lanes;
        }
    }

    /// The offsets of a band's rows from `first` on, which is a multiple of 4.
    ///
    /// # Safety
    /// The tile has the rows, and a barrier has followed `list_rows`.
    #[inline(always)]
    unsafe fn four_rows(&self, band: u32, first: usize) -> [u32; 4] {
        let row = Self::BAND as u32 * band + first as u32;
        // SAFETY: the caller's.
        unsafe { arch::load_shared::<16>(self.stage + self.plan.row_table + 4 * row) }
    }

    /// Loads an item, from the aligned words that it starts in if it is `SHIFTED`.
    ///
    /// # Safety
    /// As for `four_rows`. If rows may start within a word, it is `SHIFTED`.
    #[inline(always)]
    unsafe fn fetch<const SHIFTED: bool>(&self, band: u32, word: u32) -> [u32; 16] {
        let last = (self.width - 1) / Self::PACKED as u32 + u32::from(SHIFTED);
        let column = (word * Self::WORD as u32).min(last * Self::WORD as u32);
        let (mut words, mut rows) = ([0; 16], [0; 4]);
        // SAFETY: each word is aligned, and between the source's lowest and its highest.
        unroll!(k in Self::BAND => unsafe {
            if k.is_multiple_of(4) {
                rows = self.four_rows(band, k);
            }
            let offset = (rows[k % 4] + column).min(self.plan.last_word);
            let address = self.plan.src + u64::from(if SHIFTED { offset & !3 } else { offset });
            let [low, high, ..] = sized!(Self::WORD, load_global::<PREFETCH_128>(address));
            match ELEMENT {
                8 => (words[2 * k % 16], words[2 * k % 16 + 1]) = (low, high),
                _ => words[k] = low,
            }
        });
        words
    }

    /// Writes an item to its runs.
    ///
    /// # Safety
    /// The tile has the band, `word` is below the plan's `words`, and no other thread has the item.
    #[inline(always)]
    unsafe fn put(&self, band: u32, word: u32, words: [u32; 16]) {
        let (vectors, each) = (Self::transposed(words), 4 / Self::PACKED);
        let start = self.stage + band * (Self::BAND * ELEMENT) as u32;
        unroll!(k in 4 => {
            let place = self.place(word, (k / each) as u32) + 16 * (k % each) as u32;
            // SAFETY: a run has room for every band.
            unsafe { arch::store_shared::<16>(start + place, vectors[k]) };
        });
    }

    /// The words of a band's rows as vectors of its runs, one run after another.
    #[inline(always)]
    fn transposed(words: [u32; 16]) -> [[u32; 4]; 4] {
        let halves = |a, b| (permute_bytes::<0x5410>(a, b), permute_bytes::<0x7632>(a, b));
        let bytes = |a, b| (permute_bytes::<0x5140>(a, b), permute_bytes::<0x7362>(a, b));
        let mut runs = [[0; 4]; 4];
        match ELEMENT {
            1 => unroll!(k in 4 => {
                let upper = bytes(words[4 * k], words[4 * k + 1]);
                let lower = bytes(words[4 * k + 2], words[4 * k + 3]);
                (runs[0][k], runs[1][k]) = halves(upper.0, lower.0);
                (runs[2][k], runs[3][k]) = halves(upper.1, lower.1);
            }),
            2 => unroll!(k in 8 => {
                (runs[k / 4][k % 4], runs[2 + k / 4][k % 4]) = halves(words[2 * k], words[2 * k + 1]);
            }),
            _ => unroll!(k in 16 => runs[k / 4][k % 4] = words[k]),
        }
        runs
    }
}
