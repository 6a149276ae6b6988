//! A GPU's memory: the order in which streams use it, and when it is freed.

use super::{Attempt, Gpu, Queue, Relaxed};
use crate::Result;
use cudarc::driver::{DriverError, result, sys};
use std::ptr::null_mut;
use std::sync::{Arc, PoisonError};

/// How much freed memory a device keeps. The driver's own pool gives all of it back at each
/// synchronisation, and mapping it again takes longer than a small operation.
const KEPT_BYTES: u64 = 64 << 20;

/// The streams that have used some memory since it was last written, the writer first.
pub(crate) struct Users(Vec<Arc<Queue>>);

impl Users {
    pub fn of(queue: Arc<Queue>) -> Self {
        Self(vec![queue])
    }

    /// Makes the next work on `queue` wait for the last write, and if it `writes`, for the reads
    /// since. The caller holds the device's lock until that work is queued.
    pub fn order(&mut self, queue: &Arc<Queue>, writes: bool, gpu: &Gpu) -> Result<()> {
        let users = &mut self.0;
        if writes {
            users.iter().try_for_each(|user| queue.follow(user, gpu))?;
            users.clear();
            users.push(queue.clone());
        } else if !users.iter().any(|user| user.is(queue)) {
            (users.iter().take(1)).try_for_each(|writer| queue.follow(writer, gpu))?;
            // Readers that were dropped would pile up on a buffer that is never written again.
            // This stream stands for them once it has waited for them.
            while users.len() > 16 {
                queue.follow(&users[1], gpu)?;
                users.remove(1);
            }
            users.push(queue.clone());
        }
        Ok(())
    }

    /// The same for work that the caller captures. That does not run now, so it is no user.
    pub fn order_captured(&self, queue: &Queue, writes: bool, gpu: &Gpu) -> Result<()> {
        let mut earlier = self.0.iter().take(if writes { usize::MAX } else { 1 });
        earlier.try_for_each(|user| queue.follow_on_host(user, gpu))
    }
}

/// A pool of memory, which lasts until its last allocation is freed.
pub(crate) struct Pool(sys::CUmemoryPool);

// SAFETY: the driver's handles are valid on every thread.
unsafe impl Send for Pool {}

impl Pool {
    fn new(ordinal: usize) -> Result<Self> {
        // SAFETY: zero bytes are the default properties, once the two kinds are set. Each call gets
        // the type that it expects.
        unsafe {
            let mut properties = std::mem::MaybeUninit::<sys::CUmemPoolProps>::zeroed();
            let fields = properties.as_mut_ptr();
            (*fields).allocType = sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
            (*fields).location.type_ = sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE;
            (*fields).location.id = ordinal as i32;
            let mut handle = null_mut();
            sys::cuMemPoolCreate(&mut handle, fields).to("make a memory pool")?;
            let (pool, mut kept) = (Self(handle), KEPT_BYTES);
            let threshold = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
            sys::cuMemPoolSetAttribute(handle, threshold, (&raw mut kept).cast())
                .to("make a memory pool")?;
            Ok(pool)
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // SAFETY: nothing more is allocated from it.
        _ = unsafe { sys::cuMemPoolDestroy(self.0) };
    }
}

impl Gpu {
    /// Uninitialised memory and its first user, or `None` if there is no room.
    pub fn allocate(&self, queue: &Arc<Queue>, bytes: usize) -> Result<Option<(u64, Users)>> {
        let (_current, _relaxed) = (self.enter()?, Relaxed::enter()?);
        // A captured allocation would exist only while the caller's graph runs.
        let aside = queue.capture()?.map(|_| Queue::aside(self)).transpose()?;
        let handle = aside.as_ref().unwrap_or(queue).handle;
        // SAFETY: the context is current, and the stream and the pool are alive.
        let address = unsafe {
            if !self.context.has_async_alloc() {
                result::malloc_sync(bytes)
            } else if bytes as u64 > KEPT_BYTES {
                result::malloc_async(handle, bytes)
            } else {
                let mut address = 0;
                let status =
                    sys::cuMemAllocFromPoolAsync(&mut address, bytes, self.pool()?, handle);
                status.result().map(|()| address)
            }
        };
        if address == Err(DriverError(sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY)) {
            return Ok(None);
        }
        let address = address.to("allocate")?;
        Ok(Some((address, Users::of(aside.unwrap_or(queue.clone())))))
    }

    /// Frees memory after its users' work. It fails while one of them is being captured.
    ///
    /// # Safety
    /// `address` is an allocation in this context that only `users` have used, and none will again.
    pub unsafe fn free(&self, address: u64, users: &Users) -> Result<()> {
        let (_current, _relaxed) = (self.enter()?, Relaxed::enter()?);
        // SAFETY: the caller's contract; the memory goes only once the stream has got here.
        let free_on = |queue: &Queue| unsafe {
            match self.context.has_async_alloc() {
                true => result::free_async(address, queue.handle).to("free memory"),
                false => (queue.synchronize()).and_then(|()| result::free_sync(address).to("free")),
            }
        };
        // On its own stream, the next allocation there can reuse it at once.
        if let [only] = &users.0[..]
            && let Some(freed) = only.if_running(|| free_on(only))
        {
            return freed;
        }
        let aside = Queue::aside(self)?;
        (users.0.iter()).try_for_each(|user| aside.follow(user, self))?;
        free_on(&aside)
    }

    fn pool(&self) -> Result<sys::CUmemoryPool> {
        let mut pool = self.pool.lock().unwrap_or_else(PoisonError::into_inner);
        match &*pool {
            Some(pool) => Ok(pool.0),
            None => Ok(pool.insert(Pool::new(self.context.ordinal())?).0),
        }
    }
}
