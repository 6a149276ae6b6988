//! Rings of shared stages, through which [teams](crate::team) pass tiles, messages and signals.

mod receiver;
pub(crate) mod ring;
mod sender;

pub use receiver::{Received, Receiver};
pub use sender::{PartSender, Sender};

use crate::abi::SharedStorage;
use crate::block::{barrier, thread};
use crate::copy::instruction::{load_shared_element, store_shared_element};
use crate::pipeline::Stage;
use crate::{Arch, Block, Team, arch};
use core::marker::PhantomData;
use ring::Ring;
use tilery_layout::__private::tiling::check_arch;
use tilery_layout::unwrap;

/// A channel's stages are filled by TMA. Needs sm_90.
pub enum ByTma {}

/// A channel's stages are filled by the sending team itself, with `cp.async` or stores. Needs sm_80.
pub enum ByThreads {}

/// How a channel is filled: [`ByTma`] or [`ByThreads`].
pub trait Filling: sealed::Filling {}

impl Filling for ByTma {}
impl Filling for ByThreads {}

mod sealed {
    pub trait Filling: 'static {
        const TMA: bool;
    }

    impl Filling for super::ByTma {
        const TMA: bool = true;
    }

    impl Filling for super::ByThreads {
        const TMA: bool = false;
    }
}

/// A ring of `STAGES` stages of `S`, which a kernel takes as a `#[shared]` parameter.
///
/// The sender waits for a free stage and fills it, and each receiver gets the stages in that order.
/// Move each end to the team that uses it; one team may also hold both. A stage is a shared tile, a
/// [`Message`](crate::pipeline::Message), a tuple of stages, or `()` for a bare signal.
#[non_exhaustive]
pub struct Channel<S, const STAGES: usize, By = ByTma> {
    /// The end that fills stages.
    pub sender: Sender<S, STAGES, By>,
    /// The end that reads them.
    pub receiver: Receiver<S, STAGES, By>,
}

// SAFETY: it is a ring, and for TMA a word for each stage with the parity of its last load.
unsafe impl<S: Stage, const STAGES: usize, By: Filling> SharedStorage for Channel<S, STAGES, By> {
    const BYTES: usize = Ring::<S, STAGES>::BYTES + if By::TMA { 4 * STAGES } else { 0 };
    const ALIGN: usize = S::ALIGN;
    const LINGERS: bool = By::TMA;

    #[inline(always)]
    unsafe fn new<G: Team>(_: &Block<G>, address: u32) -> Self {
        const {
            unwrap(match By::TMA {
                true => check_arch("TMA", Arch::Sm90, G::ARCH),
                false => check_arch("a channel", Arch::Sm80, G::ARCH),
            });
            assert!(
                S::BLOCKS == 1 || S::BLOCKS == G::CLUSTER,
                "a multicast tile is shared by its whole cluster: set `#[kernel(cluster = ..)]` to match"
            );
        }
        // SAFETY: every thread of every block is here, and nothing has used the memory.
        unsafe {
            if By::TMA && thread::<G>() == 0 {
                for_each_stage::<S, STAGES>(address, |ring| {
                    store_shared_element(ring.mark().0, 1_u32);
                });
            }
            Ring::<S, STAGES>::new(address).initialize::<G>();
            barrier::<G>();
        }
        Self {
            sender: Sender(Ring::new(address), PhantomData),
            receiver: Receiver(Ring::new(address), PhantomData),
        }
    }

    /// Waits for the loads that nobody received, even if the sender has been forgotten.
    #[inline(always)]
    unsafe fn linger(address: u32) {
        // SAFETY: all sends are over, and each mark names its stage's last phase.
        for_each_stage::<S, STAGES>(address, |ring| unsafe {
            arch::mbarrier_wait(ring.full(), load_shared_element(ring.mark().0));
        });
    }
}

#[inline(always)]
fn for_each_stage<S: Stage, const STAGES: usize>(address: u32, f: impl Fn(&Ring<S, STAGES>)) {
    let mut ring = Ring::new(address);
    for _ in 0..STAGES {
        f(&ring);
        ring.advance();
    }
}
