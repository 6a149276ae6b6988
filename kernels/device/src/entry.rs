//! What the code that `#[kernel]` writes calls.

use crate::abi::{Agreed, Config, Kernel, Param};
use crate::signature::Expected;
use crate::{Block, Team, arch};

/// A kernel's code, with its generic arguments chosen.
///
/// # Safety
/// `CONFIG` holds the [`Team`]'s constants, and room for all that `run` takes from the [`Arena`].
pub unsafe trait Body: Team {
    /// The tuple of what a launch passes.
    type Params: Param;
    /// What a launch must give it.
    const CONFIG: Config;
    /// What the source calls each of `Params`.
    const NAMES: &'static [&'static str];
    /// Whether the build fails if `ptxas` spills its registers.
    const DENY_SPILLS: bool;

    /// # Safety
    /// Every thread of a launch that obeys `CONFIG` calls it once.
    unsafe fn run(params: Self::Params);
}

/// What a `#[shared]` parameter can be.
///
/// # Safety
/// It touches no shared memory but its own `BYTES`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a `#[shared]` parameter",
    note = "use a `Shared<Element, Layout>`, a `Scratch`, a pipeline, or an array of them"
)]
pub unsafe trait SharedStorage: Sized {
    /// Its size in shared memory.
    const BYTES: usize;
    /// Its alignment there, at most 1024.
    const ALIGN: usize;
    /// Whether the block must call [`linger`](Self::linger) before it exits.
    const LINGERS: bool = false;

    /// # Safety
    /// The whole block calls this together, with aligned memory that nothing else uses.
    unsafe fn new<G: Team>(block: &Block<G>, address: u32) -> Self;

    /// Waits for whatever may still be writing to it.
    ///
    /// # Safety
    /// It `LINGERS` and was made at `address`, and a barrier of the whole block has followed its last use.
    #[inline(always)]
    unsafe fn linger(_address: u32) {}
}

// SAFETY: each member has its own aligned part.
unsafe impl<S: SharedStorage, const N: usize> SharedStorage for [S; N] {
    const BYTES: usize = N * S::BYTES.next_multiple_of(S::ALIGN);
    const ALIGN: usize = S::ALIGN;
    const LINGERS: bool = S::LINGERS;

    #[inline(always)]
    unsafe fn linger(address: u32) {
        let mut arena = Arena::at(address);
        // SAFETY: the caller's, for each member.
        (0..N).for_each(|_| unsafe { arena.linger::<S>() });
    }

    #[inline(always)]
    unsafe fn new<G: Team>(block: &Block<G>, address: u32) -> Self {
        let mut arena = Arena::at(address);
        // SAFETY: the caller's memory holds all `N`.
        core::array::from_fn(
            #[inline(always)]
            |_| unsafe { arena.take(block) },
        )
    }
}

/// The size and alignment of a `#[shared]` parameter.
pub const fn footprint<S: SharedStorage>() -> (usize, usize) {
    (S::BYTES, S::ALIGN)
}

/// Where storage with these footprints ends, when an [`Arena`] hands it out in order.
pub(crate) const fn total_bytes(mut footprints: &[(usize, usize)]) -> usize {
    let mut end: usize = 0;
    while let [(bytes, align), rest @ ..] = footprints {
        (end, footprints) = (end.next_multiple_of(*align) + *bytes, rest);
    }
    end
}

/// The configuration of a kernel whose `#[shared]` parameters have these footprints.
pub const fn config<G: Team>(shared: &[(usize, usize)], dependent_launch: bool) -> Config {
    let shared_bytes = total_bytes(shared);
    Config {
        dependent_launch,
        ..Config::new(G::THREADS, G::ARCH, shared_bytes, G::CLUSTER, G::MIN_BLOCKS)
    }
}

/// Shared memory that is not handed out yet.
pub struct Arena {
    base: u32,
    used: u32,
}

impl Arena {
    /// `base` is as aligned as anything that will be taken.
    #[inline(always)]
    pub(crate) fn at(base: u32) -> Self {
        Self { base, used: 0 }
    }

    /// # Safety
    /// The whole block calls this together, and the memory has room.
    #[inline(always)]
    pub unsafe fn take<S: SharedStorage, G: Team>(&mut self, block: &Block<G>) -> S {
        // SAFETY: these bytes are aligned, and were not handed out before.
        unsafe { S::new(block, self.next::<S>()) }
    }

    /// # Safety
    /// That of [`SharedStorage::linger`], for what an arena at the same place handed out next.
    #[inline(always)]
    pub unsafe fn linger<S: SharedStorage>(&mut self) {
        let address = self.next::<S>();
        if const { S::LINGERS } {
            // SAFETY: the caller's.
            unsafe { S::linger(address) }
        }
    }

    #[inline(always)]
    fn next<S: SharedStorage>(&mut self) -> u32 {
        let start = self.used.next_multiple_of(S::ALIGN as u32);
        self.used = start + S::BYTES as u32;
        self.base + start
    }
}

/// Waits for the whole block, and gives its first thread an arena to linger in.
///
/// # Safety
/// Every thread of the block calls this once, as it ends.
#[inline(always)]
pub unsafe fn leave() -> Option<Arena> {
    // SAFETY: the caller's. No team uses the block's own barrier.
    unsafe {
        arch::sync_block();
        (arch::thread_index() == 0).then(|| Arena::at(arch::shared_base()))
    }
}

/// # Safety
/// Every thread of a block of `G` calls this once.
#[inline(always)]
pub unsafe fn enter<G: Team>() -> (Block<G>, Arena) {
    // SAFETY: it is the block's only `Block`.
    (unsafe { Block::new() }, Arena::at(arch::shared_base()))
}

/// Marks where a kernel that may have started early must wait for those before it. The runtime puts
/// the wait there if the GPU has one, so that one build serves every GPU.
#[inline(always)]
pub fn await_earlier_kernels<K: Body>() {
    if const { K::CONFIG.dependent_launch && !K::Params::AWAITS } {
        await_here();
    }
}

/// The mark itself.
#[inline(always)]
pub(crate) fn await_here() {
    // SAFETY: a comment is no instruction. No access to memory is moved across it.
    #[cfg(target_arch = "nvptx64")]
    unsafe {
        core::arch::asm!("// tilery-await", options(nostack))
    }
}

/// An entry's parameter. rustc cannot pass one aligned above 16, so `tilery-build` aligns it.
#[repr(C, packed(16))]
pub struct Wire<T>(pub T);

/// # Safety
/// As for [`Body::run`], with parameters that the runtime has checked.
#[inline(always)]
pub unsafe fn run<K: Body>(raw: &<K::Params as Param>::Raw) {
    // SAFETY: the comment, which `tilery-build` reads, is no instruction.
    #[cfg(target_arch = "nvptx64")]
    unsafe {
        core::arch::asm!(
            "// tilery-kernel threads={} arch={} min_blocks={} cluster={} shared_bytes={} deny_spills={}",
            const K::CONFIG.threads,
            const K::CONFIG.arch as u8,
            const K::CONFIG.min_blocks,
            const K::CONFIG.cluster,
            const K::CONFIG.shared_bytes,
            const K::DENY_SPILLS as u8,
            options(nomem, nostack)
        );
    }
    // SAFETY: the caller's contract is theirs, and every thread of the cluster gets to the end.
    unsafe {
        K::run(Param::from_raw(raw, 0));
        // The next kernel waits only for this one, which must wait even if it used no parameter.
        if const { K::Params::AWAITS } && arch::block_index() == [0; 3] {
            await_here();
        }
        // The block's shared memory must outlive its TMA stores, and its peers' arrivals.
        if const { K::CLUSTER > 1 } {
            arch::cluster_arrive();
        }
        if const { K::Params::USES_TMA } {
            arch::tma_store_wait_read::<0>();
        }
        if const { K::CLUSTER > 1 } {
            arch::cluster_wait();
        }
    }
}

/// # Safety
/// `ptx` has an entry `name` that calls `declare` and [`run`] for one `Body`, and no other kernel
/// has this `agreed`.
pub const unsafe fn kernel<K: Body>(
    name: &'static str,
    ptx: &'static str,
    origin: u64,
    agreed: &'static Agreed,
) -> Kernel<K::Params> {
    unsafe fn emulate<K: Body>(raw: *const u8) {
        if cfg!(not(target_arch = "nvptx64")) {
            // SAFETY: `Kernel::body` is called with the address of checked parameters.
            unsafe { run::<K>(&*raw.cast()) }
        }
    }
    // SAFETY: the runtime launches it only once the entry's `Body` has proved to be like `K`.
    let kernel = unsafe { Kernel::new(name, ptx, K::CONFIG, emulate::<K>) };
    kernel.described(K::NAMES, Expected::new::<K::Params>(origin, agreed))
}
