//! Splits a block into a producer warp and consumer warpgroups.

use super::{Consumer, Pipeline, Producer, Stage};
use crate::block::WARPGROUP;
use crate::channel::{Receiver, ring::Ring};
use crate::team::{Deal, part, trade_registers};
use crate::{Block, Scratch, Shared, Team, Tile, arch};
use core::marker::PhantomData;
use tilery_layout::__private::tiling::check_arch;
use tilery_layout::{Arch, unwrap};

/// Enough for a warp that only issues TMA loads.
const PRODUCER_REGISTERS: usize = 40;

part! {
    /// The `THREADS` threads of the block `G` that share a role.
    Role<THREADS>: THREADS, from: (G::THREADS - 1) / WARPGROUP * WARPGROUP, apart: WARPGROUP,
    |index| index % THREADS as u32
}

/// What a consumer can be given for its own: a [`Shared`], a [`Scratch`], a [`Tile`], a channel's
/// [`Receiver`], `()`, or a pair of them.
///
/// # Safety
/// Only this crate implements it. Two values never give write access to the same shared memory,
/// and it needs no drop.
pub unsafe trait Resource {}

// SAFETY: it gives access to nothing.
unsafe impl Resource for () {}
// SAFETY: each is the only owner of its memory.
unsafe impl<T, L, State> Resource for Shared<T, L, State> {}
// SAFETY: each is the only owner of its memory.
unsafe impl<const BYTES: usize> Resource for Scratch<BYTES> {}
// SAFETY: it only reads.
unsafe impl<T, P> Resource for Tile<'_, T, P> {}
// SAFETY: it only reads, and its share of the channel is its own.
unsafe impl<S, const STAGES: usize, By> Resource for Receiver<S, STAGES, By> {}
// SAFETY: both keep the promise.
unsafe impl<A: Resource, B: Resource> Resource for (A, B) {}

impl<G: Team> Block<G> {
    /// Splits the block for the rest of the kernel. One warp runs `produce`, which sends tiles
    /// through `pipeline`. A warpgroup for each of `resources` runs `consume`, with its index and
    /// its resource, and receives them all.
    ///
    /// The block has 128 threads for each consumer, and 32 or 128 more. With 128 more, `sm_90a` and
    /// `min_blocks`, the consumers also get the registers that the producer does not need.
    ///
    /// It is the usual use of [teams](crate::team) and a [channel](crate::channel), which can make
    /// any other arrangement.
    #[inline(always)]
    #[track_caller]
    pub fn specialize<S: Stage, const STAGES: usize, R: Resource, const CONSUMERS: usize>(
        self,
        pipeline: Pipeline<S, STAGES>,
        resources: [R; CONSUMERS],
        produce: impl FnOnce(&Block<Role<G, 32>>, &mut Producer<S, STAGES>),
        consume: impl FnOnce(&Block<Role<G, 128>>, &mut Consumer<S, STAGES>, u32, R) + Copy + 'static,
    ) {
        const { check::<G>(CONSUMERS) };
        // A pipeline that a cluster shares made its barriers with itself.
        if const { S::BLOCKS == 1 } {
            let _site = arch::site();
            // SAFETY: the block is uniform, and nothing has used the barriers.
            unsafe { Ring::<S, STAGES>::new(pipeline.address).initialize::<G>() };
        }
        let first = self.hand_over() as usize;
        let (group, ring) = (first / WARPGROUP, Ring::new(pipeline.address));
        // SAFETY: each branch takes whole warpgroups, whose threads then have one `Block` and one
        // end of the ring. Each consumer is dealt another resource, and `consume` can hold none.
        unsafe {
            if group == CONSUMERS {
                trade_registers::<G, WARPGROUP, PRODUCER_REGISTERS>(true);
                if first.is_multiple_of(WARPGROUP) {
                    let mut producer = Producer(ring);
                    produce(&Block::part(0), &mut producer);
                    // The block must not exit before they land, even if no consumer takes them.
                    let _site = arch::site();
                    producer.0.wait_for_loads();
                }
            } else {
                trade_registers::<G, WARPGROUP, PRODUCER_REGISTERS>(false);
                core::hint::assert_unchecked(group < CONSUMERS);
                let (group, mut consumer) =
                    (group as u32, Consumer(ring.share(group as u32, CONSUMERS)));
                let team = Block::part((first % WARPGROUP) as u32);
                consume(&team, &mut consumer, group, resources.deal(group));
            }
        }
    }
}

const fn check<G: Team>(consumers: usize) {
    unwrap(check_arch("TMA", Arch::Sm90, G::ARCH));
    assert!(
        consumers > 0
            && G::IS_ALIGNED
            && matches!(
                G::THREADS.saturating_sub(consumers * WARPGROUP),
                32 | WARPGROUP
            ),
        "a specialized block has 128 threads for each consumer, and 32 or 128 for the producer"
    );
}
