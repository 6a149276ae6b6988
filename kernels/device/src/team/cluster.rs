//! The blocks of a cluster, as a team.

use crate::abi::SharedStorage;
use crate::block::{barrier, thread};
use crate::{Arch, Block, Team, arch};
use core::marker::PhantomData;
use tilery_layout::__private::tiling::check_arch;
use tilery_layout::unwrap;

/// The barrier of the blocks in a cluster, which a kernel takes as a `#[shared]` parameter.
/// [`Block::cluster_id`] gives a block's place among them.
pub struct Cluster {
    address: u32,
    parity: u32,
    marker: PhantomData<*mut ()>,
}

// SAFETY: it is one `mbarrier`. The hardware's own barrier is kept for the kernel's start and end,
// which blocks that disagree on how often they meet could otherwise pass too soon.
unsafe impl SharedStorage for Cluster {
    const BYTES: usize = 8;
    const ALIGN: usize = 8;

    #[inline(always)]
    unsafe fn new<G: Team>(_: &Block<G>, address: u32) -> Self {
        const { unwrap(check_arch("a cluster", Arch::Sm90, G::ARCH)) };
        // SAFETY: the bytes are its own, and every block of the cluster is here.
        unsafe {
            if thread::<G>() == 0 {
                arch::mbarrier_init(address, G::CLUSTER as u32);
                arch::fence_mbarrier_init();
            }
            arch::cluster_arrive_relaxed();
            arch::cluster_wait();
        }
        Self {
            address,
            parity: 0,
            marker: PhantomData,
        }
    }
}

impl Cluster {
    /// Waits until every block of the cluster has called it. What the calling teams copied to and
    /// from global memory before then precedes what they copy afterwards.
    #[inline(always)]
    #[track_caller]
    pub fn sync<G: Team>(&mut self, block: &Block<G>) {
        let _site = arch::site();
        block.drain();
        // SAFETY: the team is uniform. No block exits before all are done, and none gets two phases
        // ahead of a thread here, since that takes this team's next arrival.
        unsafe {
            barrier::<G>();
            if thread::<G>() == 0 {
                arch::fence_device();
                for rank in 0..G::CLUSTER as u32 {
                    arch::mbarrier_arrive_remote(self.address, rank);
                }
                arch::mbarrier_wait(self.address, self.parity);
                arch::fence_device();
            }
            barrier::<G>();
        }
        self.parity ^= 1;
    }
}
