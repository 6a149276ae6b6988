//! Reductions across the blocks of a cluster, through their shared memory.

use crate::abi::SharedStorage;
use crate::block::{barrier, thread};
use crate::copy::instruction::load_shared_element;
use crate::digits::Map;
use crate::fragment::lanes::{Numbers, by_words, is_first_holder};
use crate::unroll::unroll;
use crate::{Block, Distribution, Element, Fragment, Team, arch};
use core::marker::PhantomData;

/// The most blocks that a cluster has.
const MOST_BLOCKS: usize = 8;
/// Two `mbarrier`s come before the slots.
const HEADER: usize = 16;

/// Shared memory in which the blocks of a cluster pool fragments of `ELEMENTS` elements of `T`. A kernel
/// takes it as a `#[shared]` parameter.
///
/// An element has 4 bytes or more, and takes two slots for each of `BLOCKS`. Lower that to the size of the
/// cluster to save memory. A lone block needs no slots.
pub struct ClusterScratch<T, const ELEMENTS: usize = 1, const BLOCKS: usize = MOST_BLOCKS> {
    address: u32,
    /// How many reductions have ended. They take two sets of slots and barriers in turn, since a block
    /// may be one ahead of another.
    round: u32,
    marker: PhantomData<*mut T>,
}

// SAFETY: `slot` stays within it, and only a cluster of several blocks uses that.
unsafe impl<T: Element, const ELEMENTS: usize, const BLOCKS: usize> SharedStorage
    for ClusterScratch<T, ELEMENTS, BLOCKS>
{
    const BYTES: usize = {
        let elements = if BLOCKS == 1 { 0 } else { ELEMENTS };
        assert!(
            size_of::<T>() >= 4 && elements <= 8192 / size_of::<T>(),
            "a cluster pools elements of 4 bytes or more, and 8 KiB at most"
        );
        HEADER + 2 * BLOCKS * elements * size_of::<T>()
    };
    const ALIGN: usize = 16;

    #[inline(always)]
    unsafe fn new<G: Team>(_: &Block<G>, address: u32) -> Self {
        const {
            assert!(
                G::CLUSTER <= BLOCKS && BLOCKS <= MOST_BLOCKS,
                "a `ClusterScratch`'s third parameter must be from the size of the cluster up to 8"
            );
        }
        if const { G::CLUSTER > 1 } {
            // SAFETY: the bytes are its own, and every block of the cluster is here.
            unsafe {
                if thread::<G>() == 0 {
                    arch::mbarrier_init(address, 1);
                    arch::mbarrier_init(address + 8, 1);
                    arch::fence_mbarrier_init();
                }
                arch::cluster_arrive_relaxed();
                arch::cluster_wait();
            }
        }
        Self {
            address,
            round: 0,
            marker: PhantomData,
        }
    }
}

impl<T: Element, const ELEMENTS: usize, const BLOCKS: usize> ClusterScratch<T, ELEMENTS, BLOCKS> {
    /// Folds each element of `own` with those at the same place in the cluster's other blocks, in the order
    /// of the blocks. Every block calls it, and gets the same bits. With no cluster, it gives `own`.
    #[inline(always)]
    #[track_caller]
    #[must_use]
    pub fn reduce<D: Distribution, G: Team>(
        &mut self,
        block: &Block<G>,
        own: &Fragment<T, D>,
        f: impl Fn(T, T) -> T + Copy + 'static,
    ) -> Fragment<T, D> {
        const {
            assert!(
                D::DISTRIBUTION.shape().size() == ELEMENTS as i64,
                "the fragment must have as many elements as the `ClusterScratch`'s second parameter says"
            );
        }
        if const { G::CLUSTER == 1 } {
            return *own;
        }
        let _site = arch::site();
        let (set, parity, (seat, held)) = (self.round % 2, self.round / 2 % 2, own.place(block));
        self.round = self.round.wrapping_add(1);
        let mbarrier = self.address + 8 * set;
        let slot = |rank: u32, value| {
            let element = Numbers::<D, true>::at(seat) + Numbers::<D, false>::at(value);
            let index = (set as usize * BLOCKS + rank as usize) * ELEMENTS + element;
            self.address + (HEADER + index * size_of::<T>()) as u32
        };
        // SAFETY: the team is uniform. A block sends to this set again only once it has had every block's
        // next message, and each sends that after the barrier that ends its reads of this one. Every
        // message has the size that its phase expects, so no block exits with one on its way.
        unsafe {
            barrier::<G>();
            if thread::<G>() == 0 {
                let bytes = G::CLUSTER * ELEMENTS * size_of::<T>();
                arch::mbarrier_arrive_expect_tx(mbarrier, bytes as u32);
            }
            if is_first_holder::<D, G>() {
                own.expect_held();
                unroll!(value in Fragment::<T, D>::VALUES => {
                    let slot = slot(arch::cluster_rank(), value);
                    by_words(own.value(value), #[inline(always)] |at, word| {
                        unroll!(rank in G::CLUSTER => arch::store_remote(slot + 4 * at as u32, word, mbarrier, rank as u32));
                        word
                    });
                });
            }
            arch::mbarrier_wait_for_cluster(mbarrier, parity);
            Fragment::compute(
                held,
                #[inline(always)]
                |value| {
                    let mut folded = load_shared_element(slot(0, value));
                    unroll!(rank in G::CLUSTER - 1 => {
                        folded = f(folded, load_shared_element(slot(rank as u32 + 1, value)));
                    });
                    folded
                },
            )
        }
    }
}
