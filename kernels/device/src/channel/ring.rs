//! The barriers of a ring of stages, and one end's place in it.
//!
//! Each stage has an `mbarrier` that says it is full, and one that says every receiver has let go of
//! it. A phase takes [`WHOLE`] arrivals, however many threads there are: an end holds a share of
//! that number, and each warp of the team that uses it arrives with its part of the share.

use crate::block::thread;
use crate::pipeline::{Stage, TmaFill};
use crate::tensor::within_shared_memory;
use crate::{Arch, Team, arch};
use core::marker::PhantomData;

/// The arrivals that end a phase. The number has many small factors, so it divides evenly among
/// most teams, and 8 times it, for a cluster, still fits an `mbarrier`.
const WHOLE: u32 = 110_880;

pub(crate) struct Ring<S, const STAGES: usize> {
    address: u32,
    index: u32,
    /// Flips each time that this end goes round the ring.
    parity: u32,
    share: u32,
    marker: PhantomData<*mut S>,
}

impl<S: Stage, const STAGES: usize> Ring<S, STAGES> {
    pub(crate) const STAGE_BYTES: u32 = {
        assert!(STAGES > 0, "a ring has at least one stage");
        S::BYTES.next_multiple_of(S::ALIGN) as u32
    };
    /// The stages come first, then their barriers.
    pub(crate) const BYTES: usize =
        within_shared_memory(STAGES * (Self::STAGE_BYTES as usize + 16));

    /// An end with the whole share.
    #[inline(always)]
    pub(crate) fn new(address: u32) -> Self {
        Self {
            address,
            index: 0,
            parity: 0,
            share: WHOLE,
            marker: PhantomData,
        }
    }

    /// The one numbered `number` among `count` ends that together stand for this one.
    #[inline(always)]
    pub(crate) fn share(&self, number: u32, count: usize) -> Self {
        // Each of 32 warps must still have two arrivals to make.
        assert!(
            self.share as usize >= 64 * count,
            "an end of a channel has been shared too often"
        );
        let share = part_of(self.share, number == 0, count as u32);
        Self { share, ..*self }
    }

    #[inline(always)]
    pub(crate) fn stage(&self) -> u32 {
        self.address + self.index * Self::STAGE_BYTES
    }

    #[inline(always)]
    pub(crate) fn full(&self) -> u32 {
        self.address + STAGES as u32 * Self::STAGE_BYTES + 16 * self.index
    }

    #[inline(always)]
    fn empty(&self) -> u32 {
        self.full() + 8
    }

    /// The address of this stage's word just past the ring, and the parity to record there. A kernel's
    /// exit reads the word to wait for the stage's last load.
    #[inline(always)]
    pub(super) fn mark(&self) -> (u32, u32) {
        (
            self.address + Self::BYTES as u32 + 4 * self.index,
            self.parity,
        )
    }

    #[inline(always)]
    pub(crate) fn advance(&mut self) {
        self.index += 1;
        if self.index == STAGES as u32 {
            (self.index, self.parity) = (0, self.parity ^ 1);
        }
    }

    /// Makes the barriers, and waits until all that will use them can.
    ///
    /// # Safety
    /// A collective of `G`, and of the whole cluster if that shares the stages. It is the first use.
    #[inline(always)]
    pub(crate) unsafe fn initialize<G: Team>(mut self) {
        // SAFETY: these bytes of the ring have no other use.
        unsafe {
            if thread::<G>() == 0 {
                for _ in 0..STAGES {
                    arch::mbarrier_init(self.full(), WHOLE);
                    arch::mbarrier_init(self.empty(), WHOLE * S::BLOCKS as u32);
                    self.advance();
                }
                if const { G::ARCH.includes(Arch::Sm90) } {
                    arch::fence_mbarrier_init();
                }
            }
            if const { S::BLOCKS > 1 } {
                arch::cluster_arrive_relaxed();
                arch::cluster_wait();
            }
        }
    }

    /// This warp's arrivals.
    #[inline(always)]
    fn weight<G: Team>(&self) -> u32 {
        const {
            assert!(
                G::THREADS.is_multiple_of(32),
                "a channel is used by whole warps"
            );
        }
        part_of(self.share, thread::<G>() < 32, G::THREADS as u32 / 32)
    }

    /// Waits until the receivers have let go of the next stage.
    ///
    /// # Safety
    /// The barriers are made, and this is the sending end, which all of `G` hold.
    #[inline(always)]
    pub(crate) unsafe fn wait_until_free<G: Team>(&self) {
        // SAFETY: the caller's.
        unsafe { wait::<G>(self.empty(), self.parity ^ 1) }
    }

    /// Says that this warp's part of the stage is written, and moves on.
    ///
    /// # Safety
    /// A collective of `G`, after [`wait_until_free`](Self::wait_until_free).
    #[inline(always)]
    pub(super) unsafe fn finish_stage<G: Team>(&mut self) {
        // SAFETY: the phase cannot end before this arrival.
        unsafe {
            arch::sync_warp();
            let is_first = arch::thread_index().is_multiple_of(32);
            arrive::<G>(is_first, self.full(), self.weight::<G>());
        }
        self.advance();
    }

    /// Waits until the next stage is free, starts loading `tiles` into it, and moves on. The thread
    /// that starts them also calls `started`.
    ///
    /// # Safety
    /// As for [`wait_until_free`](Self::wait_until_free). The block waits for the loads before it
    /// exits.
    #[inline(always)]
    pub(crate) unsafe fn load<G: Team, F: TmaFill<S>>(
        &mut self,
        tiles: F,
        started: impl FnOnce(&Self),
    ) {
        // SAFETY: once the wait is over, the receivers of every block that the loads write to have
        // released the stage.
        unsafe {
            self.wait_until_free::<G>();
            let is_elected = arch::elect();
            if is_elected && thread::<G>() < 32 {
                arch::mbarrier_expect_tx(self.full(), F::BYTES);
                tiles.start(self.stage(), self.full());
                started(self);
            }
            arrive::<G>(is_elected, self.full(), self.weight::<G>());
        }
        self.advance();
    }

    /// Waits for every stage that this sending end has started to load.
    ///
    /// # Safety
    /// The barriers are made.
    #[inline(always)]
    pub(crate) unsafe fn wait_for_loads(mut self) {
        for _ in 0..STAGES {
            // SAFETY: this is the stage's last phase, or one before its first.
            unsafe { arch::mbarrier_wait(self.full(), self.parity ^ 1) };
            self.advance();
        }
    }

    /// Waits until the next stage is full, and moves on.
    ///
    /// # Safety
    /// The barriers are made, and this is a receiving end, which all of `G` hold.
    #[inline(always)]
    pub(crate) unsafe fn receive<G: Team>(&mut self) -> Hold<S> {
        // SAFETY: the caller's.
        unsafe { wait::<G>(self.full(), self.parity) };
        let hold = Hold {
            stage: self.stage(),
            empty: self.empty(),
            weight: self.weight::<G>(),
            marker: PhantomData,
        };
        self.advance();
        hold
    }
}

/// One warp's claim on a full stage, which cannot be refilled meanwhile.
pub(crate) struct Hold<S> {
    pub(crate) stage: u32,
    empty: u32,
    weight: u32,
    marker: PhantomData<*mut S>,
}

impl<S: Stage> Hold<S> {
    /// # Safety
    /// A collective of the warp, made once, when it has finished with the stage. If TMA fills that,
    /// a proxy fence has followed the warp's loads from it.
    #[inline(always)]
    pub(crate) unsafe fn release<G: Team>(&self) {
        // SAFETY: the phase still lacks these arrivals.
        unsafe {
            arch::sync_warp();
            let lane = arch::thread_index() % 32;
            if const { S::BLOCKS == 1 } {
                arrive::<G>(lane == 0, self.empty, self.weight);
            } else {
                let (blocks, weight) = (S::BLOCKS as u32, self.weight);
                arch::mbarrier_arrive_many_remote(lane < blocks, self.empty, lane % blocks, weight);
            }
        }
    }
}

/// One of `count` parts of `whole`. The first takes what is left over.
#[inline(always)]
fn part_of(whole: u32, is_first: bool, count: u32) -> u32 {
    whole / count + if is_first { whole % count } else { 0 }
}

/// # Safety
/// That of [`arch::mbarrier_wait`].
#[inline(always)]
unsafe fn wait<G: Team>(barrier: u32, parity: u32) {
    // SAFETY: the caller's.
    unsafe {
        match const { G::ARCH.includes(Arch::Sm90) } {
            true => arch::mbarrier_wait(barrier, parity),
            false => arch::mbarrier_poll(barrier, parity),
        }
    }
}

/// # Safety
/// That of [`arch::mbarrier_arrive_many`].
#[inline(always)]
unsafe fn arrive<G: Team>(arrives: bool, barrier: u32, count: u32) {
    // SAFETY: the caller's.
    unsafe {
        match const { G::ARCH.includes(Arch::Sm90) } {
            true => arch::mbarrier_arrive_many::<false>(arrives, barrier, count),
            false => arch::mbarrier_arrive_many::<true>(arrives, barrier, count),
        }
    }
}
