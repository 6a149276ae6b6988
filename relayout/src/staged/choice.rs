//! Choosing a tile's box: each length of run is tried, with the rest of the room given to rows.

use super::super::cutting::{even_cut, granule};
use super::super::transfer::Pair;
use super::super::{SECTOR, alignment};
use super::shape::{BURST, Shape};

/// Lengths of a run that are tried, in bytes.
const RUNS: [usize; 11] = [64, 128, 192, 256, 320, 384, 512, 768, 1280, 4096, 16384];

impl<'a> Shape<'a> {
    /// The cheapest box of about `tile_bytes` that takes about `room` bytes of shared memory at most.
    pub fn choose(
        element: usize,
        pairs: &'a [Pair],
        addresses: [u64; 2],
        tile_bytes: usize,
        room: usize,
    ) -> Option<Self> {
        let mut shape = Self::new(element, pairs, addresses);
        let (mut best, mut least, mut tried) = (None, f32::INFINITY, 0);
        for run_bytes in RUNS {
            let reached = shape.grow_run(run_bytes);
            if reached <= tried {
                continue;
            }
            if shape.footprint() > room || (reached > tile_bytes && best.is_some()) {
                break;
            }
            shape.fill(tile_bytes.min(room), room);
            tried = shape.stored_run();
            if let Some(cost) = shape.cost().filter(|&cost| cost < least) {
                (best, least) = (Some(shape), cost);
            }
        }
        best
    }

    /// Starts afresh, and takes modes in the order of the destination until a run has about `most`
    /// bytes. It gives the bytes of a run that a tile stores.
    fn grow_run(&mut self, most: usize) -> usize {
        self.extents.fill(1);
        self.steps.fill(1);
        self.seam = false;
        let (mut mode, mut bytes) = (0, self.element);
        while mode < self.pairs.len() && self.continues_run(mode, bytes) {
            self.cut_run(mode, most / bytes, 1);
            bytes *= self.steps[mode];
            if self.is_cut(mode) {
                break;
            }
            mode += 1;
        }
        bytes
    }

    /// Takes modes in the order of the source while there is room.
    fn fill(&mut self, tile_bytes: usize, room: usize) {
        for rank in 0..self.pairs.len() {
            let mode = self.by_src[rank];
            let (pair, had) = (self.pairs[mode], self.extents[mode]);
            if !self.is_cut(mode) {
                continue;
            }
            let most = self.most_of(mode, tile_bytes, room);
            if most <= had && had < pair.extent {
                return;
            }
            let beyond = self.by_src[rank + 1..].iter().map(|&m| self.pairs[m].src);
            let aligned = alignment(BURST, beyond.chain([self.addresses[0] as i64]));
            let granule = granule(aligned, pair.src);
            if mode + 1 == self.run().modes {
                let halo = self.halo(mode) * usize::from(most < pair.extent);
                self.cut_run(mode, most.saturating_sub(halo), granule);
            } else {
                let step = even_cut(pair.extent, most, granule);
                (self.extents[mode], self.steps[mode]) = (step, step);
            }
            if self.is_cut(mode) {
                return;
            }
        }
    }

    /// The largest extent of `mode` that is worth having and fits.
    fn most_of(&mut self, mode: usize, tile_bytes: usize, room: usize) -> usize {
        let (pair, had) = (self.pairs[mode], self.extents[mode]);
        let wanted = pair.extent.min(had * tile_bytes / self.volume());
        if wanted <= had {
            return had;
        }
        let mut footprint = |extent: usize| {
            let more = extent - had;
            self.extents[mode] += more;
            self.steps[mode] += more;
            let bytes = self.footprint();
            self.extents[mode] -= more;
            self.steps[mode] -= more;
            bytes
        };
        let large = footprint(wanted);
        if large <= room {
            return wanted;
        }
        // From an extent of 2 on, the footprint is close to linear.
        let small = footprint(had + 1);
        match room.checked_sub(small) {
            Some(spare) => had + 1 + spare * (wanted - had - 1) / (large - small),
            None => had,
        }
    }

    /// Ends the run with a step of at most `most` along `mode`, and a seam if it needs one.
    fn cut_run(&mut self, mode: usize, most: usize, src_granule: usize) {
        let (pair, aligned) = (self.pairs[mode], self.alignment_beyond(mode));
        let step = even_cut(
            pair.extent,
            most,
            src_granule.max(granule(aligned, pair.dst)),
        );
        let splits_sectors = alignment(aligned, [step as i64 * pair.dst]) < SECTOR;
        self.seam = splits_sectors && step < pair.extent;
        let halo = if self.seam { self.halo(mode) } else { 0 };
        (self.extents[mode], self.steps[mode]) = (pair.extent.min(step + halo), step);
    }
}
