//! Untyped device memory, Tilery's or the caller's.

use crate::gpu::{Gpu, Queue, Users};
use crate::{Device, Error, Result, Stream, left_over};
use cudarc::driver::sys::CUgraph;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

/// The driver aligns allocations to this, and the emulator does the same.
pub(crate) const ALIGNMENT: usize = 256;

/// The widest access. A kernel may load the whole aligned vector round any element that it reads.
pub(crate) const GRANULE: usize = 16;

/// No machine has more, and below it no sum of offsets can overflow.
pub(crate) const MAX_BYTES: u128 = 1 << 47;

/// The memory of a buffer.
pub(crate) struct Memory {
    pub device: Device,
    pub address: u64,
    pub bytes: usize,
    pub writable: bool,
    pub backing: Backing,
    /// Set, under the device's lock, when a loan ends.
    pub returned: AtomicBool,
    /// Lets a view, which only borrows it, become an owner.
    owners: Weak<Memory>,
}

pub(crate) enum Backing {
    /// Reached only through `address`, under the device's lock.
    Host(#[expect(dead_code, reason = "it owns the bytes")] Vec<u8>),
    /// Ordered by Tilery, and freed by it if `owned`.
    Gpu { users: Mutex<Users>, owned: bool },
    /// Ordered and freed by the caller.
    Raw,
}

/// The bytes that a view lies in.
#[derive(Clone, Copy)]
pub(crate) struct Stretch<'a> {
    pub device: &'a Device,
    /// `None` for a view from raw parts.
    pub owner: Option<&'a Memory>,
    pub address: u64,
    pub bytes: usize,
    pub writable: bool,
}

impl Memory {
    pub fn new(device: &Device, address: u64, bytes: usize, backing: Backing) -> Self {
        Self {
            device: device.clone(),
            address,
            bytes,
            writable: true,
            backing,
            returned: AtomicBool::new(false),
            owners: Weak::new(),
        }
    }

    /// On a GPU it holds whatever was there before, and on the emulator zeros. It is padded to
    /// whole vectors.
    pub fn allocate(stream: &Stream, bytes: u128) -> Result<Arc<Self>> {
        let device = stream.device();
        let no_room = || Error::OutOfMemory {
            bytes,
            place: device.to_string(),
        };
        if bytes > MAX_BYTES {
            return Err(no_room());
        }
        let padded = (bytes as usize).max(1).next_multiple_of(GRANULE);
        let (address, backing) = match stream.on_gpu() {
            Some((gpu, queue)) => {
                left_over::free_memory();
                let (address, users) = gpu.allocate(queue, padded)?.ok_or_else(no_room)?;
                (address, Backing::owned(users))
            }
            None => {
                let mut host: Vec<u8> =
                    bytemuck::try_zeroed_vec(padded + ALIGNMENT).map_err(|()| no_room())?;
                let start = host.as_mut_ptr().expose_provenance();
                let address = start.next_multiple_of(ALIGNMENT) as u64;
                (address, Backing::Host(host))
            }
        };
        device.0.allocations.fetch_add(1, Ordering::Relaxed);
        Ok(Self::new(device, address, bytes as usize, backing).share())
    }

    pub fn share(mut self) -> Arc<Self> {
        Arc::new_cyclic(|owners| {
            self.owners = owners.clone();
            self
        })
    }

    pub fn stretch(&self) -> Stretch<'_> {
        Stretch {
            device: &self.device,
            owner: Some(self),
            address: self.address,
            bytes: self.bytes,
            writable: self.writable,
        }
    }

    /// The streams that use it, if Tilery orders them.
    pub fn users(&self) -> Option<MutexGuard<'_, Users>> {
        match &self.backing {
            Backing::Gpu { users, .. } => {
                Some(users.lock().unwrap_or_else(PoisonError::into_inner))
            }
            _ => None,
        }
    }
}

impl Backing {
    pub fn owned(users: Users) -> Self {
        let users = Mutex::new(users);
        Self::Gpu { users, owned: true }
    }
}

impl Stretch<'_> {
    /// Where the emulator keeps it.
    pub fn host_pointer(&self) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut(self.address as usize)
    }

    /// Whether the two have a byte in common.
    pub fn meets(&self, other: &Stretch) -> bool {
        let end = |stretch: &Stretch| stretch.address + stretch.bytes as u64;
        self.address < end(other) && other.address < end(self)
    }

    /// A share in its memory, which stays the caller's if it came from raw parts.
    pub fn share(&self) -> Arc<Memory> {
        match self.owner {
            Some(memory) => memory.owners.upgrade().expect("a buffer owns it"),
            None => {
                let mut memory = Memory::new(self.device, self.address, self.bytes, Backing::Raw);
                memory.writable = self.writable;
                memory.share()
            }
        }
    }

    /// Whether work on `device` may use it so.
    pub fn admits(&self, device: &Device, writes: bool) -> Result<()> {
        if self.device != device {
            return Err(Error::WrongDevice("a buffer"));
        }
        if writes && !self.writable {
            return Err(Error::ReadOnly("the output is read-only memory".into()));
        }
        match self.owner {
            Some(memory) if memory.returned.load(Ordering::Relaxed) => Err(Error::Adoption(
                "a buffer was only lent to Tilery, and the loan has ended".into(),
            )),
            _ => Ok(()),
        }
    }

    /// Orders the next work on `queue` after the earlier work that it conflicts with. `capture`
    /// caches the driver's answer about `queue`, which raw memory never asks for.
    pub fn order(
        &self,
        (gpu, queue): (&Gpu, &Arc<Queue>),
        writes: bool,
        capture: &mut Option<Option<CUgraph>>,
    ) -> Result<()> {
        let Some(mut users) = self.owner.and_then(Memory::users) else {
            return Ok(());
        };
        let graph = match *capture {
            Some(known) => known,
            None => *capture.insert(queue.capture()?),
        };
        let Some(graph) = graph else {
            return users.order(queue, writes, gpu);
        };
        users.order_captured(queue, writes, gpu)?;
        // SAFETY: the graph lives at least until its capture ends.
        unsafe { left_over::keep_with(graph, self.share()) }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        let backing = std::mem::replace(&mut self.backing, Backing::Raw);
        let (Backing::Gpu { users, owned: true }, Some(gpu)) = (backing, &self.device.0.gpu) else {
            return;
        };
        let users = users.into_inner().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: it is Tilery's, and this was its last owner.
        // After any other failure the context is lost, and leaking is the safe course.
        if let Err(Error::Capture(_)) = unsafe { gpu.free(self.address, &users) } {
            let again = Self::new(&self.device, self.address, 0, Backing::owned(users));
            left_over::drop_later(again.share());
        }
    }
}
