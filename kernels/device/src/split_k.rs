//! Cuts the K loops of a product's tiles among blocks, so that none stands idle.
//!
//! Think of the steps of all cut tiles as one row, in which a tile starts every `pitch` steps. That
//! row is cut into equal *runs*. The part of a run that lies in one tile is a *piece*.
//!
//! ```text
//! tiles   |     0     |     1     |
//! runs    |   0   |   1   |   2   |
//! pieces  |   0   | 1 | 2 |   3   |
//! ```

use crate::abi::{Param, Signature};
use crate::schedule::tile_of;
use crate::{Block, Scalar, Team, arch};
use core::ops::Range;

/// How a product's tiles, and the steps along K of some, are dealt to blocks.
///
/// The host makes one and passes it to two kernels. The first takes its [pieces](Block::pieces), and
/// writes the sums of each piece of a cut tile to that piece's slot in a workspace. The second adds
/// up the slots of [each cut tile](Self::cut_tile) in order. So no block waits for another, and every
/// run gives the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct SplitK {
    /// Rows, columns and batches of tiles. The tiles that one cluster takes together count as one.
    counts: [u32; 3],
    steps: u32,
    band: u32,
    cluster: u32,
    /// The tiles before the first that is cut.
    whole: u32,
    /// The steps from one cut tile's start to the next one's.
    pitch: u32,
    /// The steps in a run.
    run: u32,
    runs: u32,
}

// SAFETY: it is `u32`s alone.
unsafe impl bytemuck::Zeroable for SplitK {}
// SAFETY: it is `u32`s alone. Any values give coordinates, to which tiles are clipped, or a panic.
unsafe impl bytemuck::Pod for SplitK {}

impl Scalar for SplitK {
    const FIELD_SIGNATURES: &'static [Signature] = &[<[u32; 10] as Param>::SIGNATURE];
}

/// Some steps of one tile. See [`Block::pieces`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Piece {
    /// The tile's row, column and batch.
    pub tile: [u32; 3],
    /// The steps along K.
    pub steps: Range<u32>,
    /// Where its sums go, if the tile is cut.
    pub slot: Option<u32>,
}

/// Tiles, steps and slots are each counted below this.
const LIMIT: u64 = 1 << 31;

impl SplitK {
    /// Whole tiles, in the order of [`Block::schedule`] with this `band`, for a kernel with this
    /// `cluster`. There are `tiles` rows, columns and batches of them, each of `steps` along K.
    ///
    /// `None` if there are 2³¹ tiles or more.
    pub fn new(tiles: [u32; 3], steps: u32, band: u32, cluster: u32) -> Option<Self> {
        let cluster = cluster.max(1);
        let counts = [tiles[0].div_ceil(cluster), tiles[1], tiles[2]];
        let whole = (counts[0].checked_mul(counts[1]))?.checked_mul(counts[2])?;
        (u64::from(whole) * u64::from(cluster) < LIMIT).then_some(Self {
            counts,
            steps,
            band: (band / cluster).min(counts[0]).max(1),
            cluster,
            whole,
            pitch: 0,
            run: 1,
            runs: 0,
        })
    }

    /// Split K: the first `whole` tiles stay whole, and each of the others is cut into at most
    /// `parts` equal pieces. With `parts` of 1 they still pass through the workspace.
    ///
    /// `None` if the cut tiles have 2³¹ steps or more.
    pub fn in_parts(self, whole: usize, parts: usize) -> Option<Self> {
        let steps = self.steps.max(1);
        let run = steps.div_ceil(parts.clamp(1, steps as usize) as u32);
        self.cut(whole, steps.checked_next_multiple_of(run)?, run)
    }

    /// Stream-K, for a grid of `blocks` that are all resident: the tiles that fill whole waves stay
    /// whole, and the steps of the others are dealt evenly to all blocks, in up to two pieces each.
    ///
    /// `None` if the cut tiles have 2³¹ steps or more.
    pub fn streamed(self, blocks: usize) -> Option<Self> {
        let clusters = (blocks / self.cluster as usize).max(1);
        let (tiles, steps) = (self.tiles() as usize, self.steps.max(1));
        let run = (tiles % clusters * steps as usize)
            .div_ceil(clusters)
            .max(1);
        let whole = (tiles - tiles % clusters) * self.cluster as usize;
        self.cut(whole, steps, run as u32)
    }

    fn cut(self, whole: usize, pitch: u32, run: u32) -> Option<Self> {
        let whole = (whole / self.cluster as usize).min(self.tiles() as usize) as u32;
        let total = u64::from(self.tiles() - whole) * u64::from(pitch);
        (total * u64::from(self.cluster) < LIMIT).then(|| Self {
            whole,
            pitch,
            run,
            runs: (total as u32).div_ceil(run),
            ..self
        })
    }

    /// The longest grid that has work for every block. Any shorter one does the same work.
    ///
    /// Unless it is [`streamed`](Self::streamed), each block of this grid has exactly one piece.
    pub fn blocks(&self) -> usize {
        (self.whole as usize + self.runs as usize) * self.cluster as usize
    }

    /// How many tiles of sums the workspace must hold.
    pub fn slots(&self) -> usize {
        let straddled = self.straddles() * (self.tiles() - self.whole).saturating_sub(1);
        (self.runs as usize + straddled as usize) * self.cluster as usize
    }

    /// How many tiles are cut.
    pub fn cut_tiles(&self) -> usize {
        (self.tiles() - self.whole) as usize * self.cluster as usize
    }

    /// The row, column and batch of the cut tile with this `number`, and the slots of its pieces.
    #[inline(always)]
    pub fn cut_tile(&self, number: u32) -> ([u32; 3], Range<u32>) {
        let (index, rank) = (number / self.cluster, number % self.cluster);
        let start = index * self.pitch;
        let [first, last] = [start, start + self.pitch - 1].map(|step| step / self.run);
        let slots = self.slot(first, index, rank)..self.slot(last, index, rank) + 1;
        (self.tile(self.whole + index, rank), slots)
    }

    #[inline(always)]
    fn tiles(&self) -> u32 {
        self.counts[0] * self.counts[1] * self.counts[2]
    }

    /// 1 if a run can reach into a second tile.
    #[inline(always)]
    fn straddles(&self) -> u32 {
        u32::from(!self.pitch.is_multiple_of(self.run))
    }

    /// From one piece to the next, the run or the tile goes up, so no two get the same slot. Each
    /// block of a cluster has slots of its own.
    #[inline(always)]
    fn slot(&self, run: u32, index: u32, rank: u32) -> u32 {
        let straddles = self.straddles();
        let for_each_rank = self.runs + straddles * (self.tiles() - self.whole - 1);
        rank * for_each_rank + run + straddles * index
    }

    #[inline(always)]
    fn tile(&self, index: u32, rank: u32) -> [u32; 3] {
        let [row, column, batch] = tile_of(index, self.counts, self.band);
        [row * self.cluster + rank, column, batch]
    }

    /// The pieces of the block of this `rank` in the cluster numbered `first` of `clusters`.
    #[inline(always)]
    fn pieces(self, first: u32, clusters: u32, rank: u32) -> impl Iterator<Item = Piece> + Copy {
        Pieces {
            split: self,
            next: first,
            done: 0,
            clusters,
            rank,
        }
    }
}

#[derive(Clone, Copy)]
struct Pieces {
    split: SplitK,
    /// Whole tiles are numbered first, and then runs.
    next: u32,
    /// How many steps of the current run earlier pieces have taken.
    done: u32,
    clusters: u32,
    rank: u32,
}

impl Iterator for Pieces {
    type Item = Piece;

    #[inline(always)]
    fn next(&mut self) -> Option<Piece> {
        let split = &self.split;
        let (mut index, mut steps, mut slot) = (self.next, 0..split.steps, None);
        if let Some(run) = self.next.checked_sub(split.whole) {
            if run >= split.runs {
                return None;
            }
            let start = run * split.run + self.done;
            let (cut, first) = (start / split.pitch, start % split.pitch);
            let length = (split.run - self.done).min(split.pitch - first);
            (index, steps) = (split.whole + cut, first..(first + length).min(split.steps));
            slot = Some(split.slot(run, cut, self.rank));
            let goes_on = self.done + length < split.run && index + 1 < split.tiles();
            self.done = if goes_on { self.done + length } else { 0 };
        }
        if self.done == 0 {
            self.next = self.next.saturating_add(self.clusters);
        }
        let tile = split.tile(index, self.rank);
        Some(Piece { tile, steps, slot })
    }
}

impl<G: Team> Block<G> {
    /// This block's share of the work that `split` describes, on a grid of any length along x. The
    /// blocks of a cluster get the same steps of tiles in neighbouring rows of one column.
    ///
    /// # Panics
    /// If `split` was made for another size of cluster.
    #[inline(always)]
    #[track_caller]
    pub fn pieces(&self, split: SplitK) -> impl Iterator<Item = Piece> + Copy + use<G> {
        let (cluster, [block], [blocks]) = (G::CLUSTER as u32, self.id(), self.grid());
        assert!(
            split.cluster == cluster,
            "the split is for clusters of {}, and the kernel's are of {cluster}",
            split.cluster
        );
        let rank = match const { G::CLUSTER > 1 } {
            true => arch::cluster_rank(),
            false => 0,
        };
        SplitK { cluster, ..split }.pieces(block / cluster, blocks / cluster, rank)
    }
}

#[cfg(test)]
mod tests {
    extern crate std;

    use super::*;
    use std::collections::BTreeMap;
    use std::vec::Vec;

    /// Every step of every tile is done once, and each cut tile's slots are those of its pieces.
    fn check(split: SplitK, blocks: u32) {
        let clusters = blocks / split.cluster;
        let mut found = BTreeMap::<_, Vec<_>>::new();
        for block in 0..blocks {
            for piece in split.pieces(block / split.cluster, clusters, block % split.cluster) {
                let steps = (piece.steps.start, piece.steps.end);
                found
                    .entry(piece.tile)
                    .or_default()
                    .push((steps, piece.slot));
            }
        }
        assert_eq!(
            found.len() as u32,
            split.tiles() * split.cluster,
            "{split:?}"
        );
        let cut = BTreeMap::from_iter((0..split.cut_tiles() as u32).map(|n| split.cut_tile(n)));
        for (tile, mut pieces) in found {
            pieces.sort();
            let follow = |at, ((start, end), _): &((u32, u32), _)| (at == *start).then_some(*end);
            assert_eq!(
                pieces.iter().try_fold(0, follow),
                Some(split.steps),
                "{split:?}"
            );
            let slots = pieces.iter().map(|(_, slot)| *slot);
            match cut.get(&tile) {
                Some(wanted) => assert!(slots.eq(wanted.clone().map(Some)), "{split:?}"),
                None => assert!(slots.eq([None]), "{split:?}"),
            }
        }
        let mut slots = Vec::from_iter(cut.into_values().flatten());
        slots.sort();
        assert!(slots.windows(2).all(|pair| pair[0] < pair[1]), "{split:?}");
        assert!(slots.iter().all(|&slot| (slot as usize) < split.slots()));
    }

    #[test]
    fn every_cut_covers_each_step_once() {
        for tiles in [[1, 1, 1], [3, 2, 1], [5, 3, 2], [0, 2, 1]] {
            for (steps, cluster) in [(0, 1), (1, 2), (7, 1), (12, 2), (50, 1)] {
                let whole = SplitK::new(tiles, steps, 2, cluster).unwrap();
                for blocks in [2, 4, 14] {
                    check(whole, blocks);
                    check(whole.streamed(blocks as usize).unwrap(), blocks);
                    for (kept, parts) in [(0, 1), (0, 3), (4, 5), (100, 2), (2, 99)] {
                        let split = whole.in_parts(kept, parts).unwrap();
                        check(split, blocks);
                        check(split, split.blocks().max(2) as u32);
                    }
                }
            }
        }
    }

    #[test]
    fn counts_past_the_limit_are_refused() {
        assert_eq!(SplitK::new([1 << 16, 1 << 15, 1], 1, 8, 1), None);
        let split = SplitK::new([1 << 10, 1 << 10, 1], 1 << 11, 8, 2).unwrap();
        assert_eq!(split.in_parts(0, 2), None);
        assert_eq!(split.streamed(132).unwrap().cut_tiles(), (1 << 20) % 132);
    }
}
