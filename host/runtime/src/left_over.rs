//! Memory that the caller's graphs and captures hold past its owners, and devices that it holds.

use crate::Result;
use crate::device::Shared;
use crate::gpu::Attempt;
use crate::memory::Memory;
use cudarc::driver::sys;
use std::ffi::c_void;
use std::mem::take;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// What could not be freed when it was given up.
static MEMORY: Mutex<Vec<Arc<Memory>>> = Mutex::new(Vec::new());

/// The devices that nothing but such memory kept.
static DEVICES: Mutex<Vec<Shared>> = Mutex::new(Vec::new());

/// Drops `memory` at the next [`free_memory`].
pub(crate) fn drop_later(memory: Arc<Memory>) {
    lock(&MEMORY).push(memory);
}

/// Frees what graphs and captures no longer hold. Any thread may be capturing, so it closes no
/// device, which would wait for a whole context.
pub(crate) fn free_memory() {
    let left = take(&mut *lock(&MEMORY));
    for memory in left {
        let device = memory.device.clone();
        drop(memory);
        lock(&DEVICES).extend(Arc::into_inner(device.0));
    }
}

/// Frees that memory and closes its devices too, which may spoil a capture.
pub(crate) fn close_devices() {
    free_memory();
    let left = take(&mut *lock(&DEVICES));
    drop(left);
}

/// Keeps `memory` until `graph`, its copies and their launches are all gone.
///
/// # Safety
/// `graph` is alive.
pub(crate) unsafe fn keep_with(graph: sys::CUgraph, memory: Arc<Memory>) -> Result<()> {
    // The driver calls it on a thread of its own, which must not call the driver.
    unsafe extern "C" fn release(memory: *mut c_void) {
        // SAFETY: it is the share below, and is released once.
        drop_later(unsafe { Arc::from_raw(memory.cast()) });
    }
    let (memory, mut object) = (Arc::into_raw(memory).cast_mut().cast(), null_mut());
    let no_sync = sys::CUuserObject_flags::CU_USER_OBJECT_NO_DESTRUCTOR_SYNC as u32;
    // SAFETY: the object has one reference, which is given up once the graph has its own.
    unsafe {
        sys::cuUserObjectCreate(&mut object, memory, Some(release), 1, no_sync)
            .to("give a graph its buffers")?;
        let kept = sys::cuGraphRetainUserObject(graph, object, 1, 0);
        _ = sys::cuUserObjectRelease(object, 1);
        kept.to("give a graph its buffers")
    }
}

fn lock<T>(list: &Mutex<T>) -> MutexGuard<'_, T> {
    list.lock().unwrap_or_else(PoisonError::into_inner)
}
