//! Hands out work to the blocks of a grid as they become free.

use super::words_param;
use crate::arch::{self, Combining};
use crate::block::{barrier, thread};
use crate::copy::instruction::{load_shared_element, store_shared_element};
use crate::distribution::{Coalesced, Reduced};
use crate::team::ClusterScratch;
use crate::{Block, Fragment, GlobalMut, Linear, Scratch, Team, Vector};
use tilery_layout::__private::tiling::{Combine, Number, Operation};

/// Hands out the numbers of pieces of work in order, each to one block.
///
/// The launch passes one `u32` that is zero. Once every block has been told that nothing is left, it
/// is zero again, and ready for the next launch on that stream.
pub struct Counter(GlobalMut<u32, Vector<1>, 4>);

words_param!(Counter(GlobalMut<u32, Vector<1>, 4>));

impl Combining for Counter {
    const COMBINE: Combine = Combine(Operation::Count, Number::U32);
}

impl Counter {
    /// The next number below `total`, if any is left. It is for a team of one warp.
    ///
    /// Every block gives the same `total`, and asks until it gets `None`, and then no more.
    #[inline(always)]
    #[track_caller]
    pub fn next<G: Team>(&mut self, block: &Block<G>, total: u32) -> Option<u32> {
        const {
            assert!(
                G::THREADS == 32,
                "`next` is for a team of one warp\n  help: add the parameter \
                 `#[shared] mut scratch: Scratch` and call `next_across_warps`"
            );
        }
        let _site = arch::site();
        // SAFETY: the warp is uniform, and all its lanes get the first one's number.
        let number = unsafe { arch::shuffle_index(self.draw(block, total, 1), 0) };
        (number < total).then_some(number)
    }

    /// [`next`](Self::next) for a team of any number of whole warps. It costs two barriers.
    #[inline(always)]
    #[track_caller]
    pub fn next_across_warps<G: Team, const BYTES: usize>(
        &mut self,
        block: &Block<G>,
        total: u32,
        scratch: &mut Scratch<BYTES>,
    ) -> Option<u32> {
        const {
            assert!(
                BYTES >= 4 && G::THREADS.is_multiple_of(32),
                "this takes whole warps, and 4 bytes of scratch"
            );
        }
        let _site = arch::site();
        let drawn = self.draw(block, total, 1);
        // SAFETY: the team is uniform. One barrier puts the write before the reads, and the other
        // the reads before the scratch's next use. The shuffle tells `ptxas` that the lanes agree.
        let number = unsafe {
            if thread::<G>() == 0 {
                store_shared_element(scratch.address, drawn);
            }
            barrier::<G>();
            let number = arch::shuffle_index(load_shared_element(scratch.address), 0);
            barrier::<G>();
            number
        };
        (number < total).then_some(number)
    }

    /// [`next`](Self::next) for one warp in each block of a cluster, which all get the same number.
    #[inline(always)]
    #[track_caller]
    pub fn next_for_cluster<G: Team, const BLOCKS: usize>(
        &mut self,
        block: &Block<G>,
        total: u32,
        scratch: &mut ClusterScratch<u32, 1, BLOCKS>,
    ) -> Option<u32> {
        type Single = Reduced<Coalesced<u32, Vector<32>, Linear, 32>, 0>;
        const {
            assert!(
                G::THREADS == 32,
                "`next_for_cluster` is for a team of one warp"
            )
        };
        let _site = arch::site();
        let drawn = match const { G::CLUSTER == 1 } || arch::cluster_rank() == 0 {
            true => self.draw(block, total, G::CLUSTER as u64),
            false => 0,
        };
        // SAFETY: the warp is uniform, and all its lanes get the first one's number.
        let number = unsafe {
            let drawn = Fragment::<u32, Single>::splat(arch::shuffle_index(drawn, 0));
            arch::shuffle_index(scratch.reduce(block, &drawn, u32::max).value(0), 0)
        };
        (number < total).then_some(number)
    }

    /// A number in the team's first thread, where one in every `sharing` blocks draws.
    #[inline(always)]
    fn draw<G: Team>(&mut self, block: &Block<G>, total: u32, sharing: u64) -> u32 {
        let [x, y, z] = block.grid().map(u64::from);
        let last = u64::from(total) + x * y * z / sharing - 1;
        assert!(
            last <= u32::MAX.into(),
            "the work and the blocks number more than 2^32"
        );
        if thread::<G>() != 0 {
            return 0;
        }
        // SAFETY: the launch checked that there is a word that it may write.
        unsafe { arch::combine::<Self>(false, true, self.0.address(), last) as u32 }
    }
}
