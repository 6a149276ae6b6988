//! What Tilery's other crates need, mostly to run kernels written at run time. It is no public API.

use crate::gpu::{Attempt, Function, Gpu};
use crate::memory::{Memory, Stretch};
use crate::view::Strided;
use crate::{Buffer, Device, Error, Result, Stream, View};
use bytemuck::Pod;
use cudarc::driver::result;
use std::sync::Arc;

pub use crate::arg::Binder;
pub use crate::preflight::check_views;
pub use crate::reports::with_reports;
pub use tilery_emulator::__private::{PerProcess, install_handlers, interruptible};
pub use tilery_relayout::Mode;

/// A GPU that makes no streams, so that safe code can use borrowed memory only on a lent one.
pub fn gpu_without_streams(ordinal: usize) -> Result<Device> {
    let mut gpu = Gpu::open(ordinal)?;
    gpu.makes_streams = false;
    Device::of_gpu(gpu)
}

/// The peak rate of a device's memory, for each cycle of its multiprocessors' fastest clock.
pub fn memory_bytes_per_cycle(device: &Device) -> f32 {
    device.0.memory_bytes_per_cycle
}

/// Another handle to the queue of `stream`, which may outlive it. A stream of a
/// [`gpu_without_streams`] is lent for one call, and is refused.
pub fn share(stream: &Stream) -> Result<Stream> {
    if stream.on_gpu().is_some_and(|(gpu, _)| !gpu.makes_streams) {
        let message = "this stream is lent for one call, and cannot be kept";
        return Err(Error::Adoption(message.into()));
    }
    Ok(stream.share())
}

/// A share in the memory of a buffer.
#[derive(Clone)]
pub struct Storage(Arc<Memory>);

impl std::fmt::Debug for Storage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} bytes on {}", self.bytes(), self.device())
    }
}

impl Storage {
    /// The memory under `view`. It fails for a view from raw parts, which is only borrowed.
    pub fn of<T>(view: &View<T>) -> Result<Self> {
        if view.memory.owner.is_some() {
            return Ok(Self(view.memory.share()));
        }
        Err(Error::Adoption(format!(
            "an array may outlive the view {view}, which is from raw parts: copy it to a buffer, \
             or adopt its memory as one"
        )))
    }

    /// New memory, whose contents are arbitrary until a kernel writes them.
    pub fn uncleared(stream: &Stream, bytes: u128) -> Result<Self> {
        Ok(Self(Memory::allocate(stream, bytes)?))
    }

    /// Where it starts on its device.
    pub fn address(&self) -> u64 {
        self.0.address
    }

    /// Its size.
    pub fn bytes(&self) -> usize {
        self.0.bytes
    }

    /// The device that it is on.
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// What [`Buffer::strided`] would give, if it were a buffer of `T`.
    pub fn strided<T>(
        &self,
        offset: usize,
        shape: &[usize],
        strides: &[i64],
    ) -> Result<View<'_, T>> {
        View::new(self.0.stretch(), Strided::flat(offset, shape, strides)?)
    }

    /// Its elements at `geometry`.
    pub fn view<T>(&self, geometry: &Geometry) -> Result<View<'_, T>> {
        View::new(self.0.stretch(), geometry.0)
    }

    /// A copy of `len` elements from `start`. It waits for them.
    pub fn download<T: Pod>(&self, stream: &Stream, start: usize, len: usize) -> Result<Vec<T>> {
        self.view::<T>(&Geometry::dense(start, &[len])?)?;
        if (start, len * size_of::<T>()) == (0, self.0.bytes) {
            return stream.download(&Buffer::new(self.0.clone(), len));
        }
        let part = stream.zeros::<T>(len)?;
        let (from, to) = (start * size_of::<T>(), part.memory.stretch());
        let whole = self.0.stretch();
        // SAFETY: the view showed that the bytes are inside, and `submit` excludes writers.
        stream.submit([(whole, false), (to, true)], |cuda| unsafe {
            match cuda {
                _ if len == 0 => {}
                Some(cuda) => {
                    let from = self.0.address + from as u64;
                    result::memcpy_dtod_async(to.address, from, to.bytes, cuda)
                        .to("copy within the GPU")?
                }
                None => (whole.host_pointer().add(from)).copy_to(to.host_pointer(), to.bytes),
            }
            Ok(())
        })?;
        stream.download(&part)
    }
}

/// The most axes of an array, be it a fused one or Python's.
pub const MAX_ARRAY_RANK: usize = 8;
/// The most modes of a view that has a nested axis.
pub const MAX_MODES: usize = crate::view::MAX_MODES;

/// Refuses more than [`MAX_ARRAY_RANK`] axes.
pub fn check_array_rank(rank: usize) -> Result<()> {
    let refusal = || crate::Error::View(format!("an array has at most {MAX_ARRAY_RANK} axes"));
    (rank <= MAX_ARRAY_RANK).then_some(()).ok_or_else(refusal)
}

/// [`View::from_raw_parts`], for axes that each have several modes, the fastest first.
///
/// # Safety
/// As for that.
pub unsafe fn nested_view<'a, T: Pod>(
    device: &'a Device,
    address: u64,
    axes: &[&[Mode]],
    mutability: crate::Mutability,
) -> Result<View<'a, T>> {
    let mut strided = Strided::scalar(0);
    for modes in axes {
        strided.push(modes.iter().copied())?;
    }
    // SAFETY: the caller's contract.
    unsafe { View::adopt(device, address, strided, mutability) }
}

/// A view without its buffer.
#[derive(Clone)]
pub struct Geometry(Strided);

impl Geometry {
    /// That of `view`.
    pub fn of<T>(view: &View<T>) -> Self {
        Self(view.strided)
    }

    /// Row-major, from `offset`.
    pub fn dense(offset: usize, shape: &[usize]) -> Result<Self> {
        check_array_rank(shape.len())?;
        let mut strided = Strided::row_major(shape)?;
        strided.offset = offset as i64;
        Ok(Self(strided))
    }

    /// Where element `[0, 0, ..]` is.
    pub fn offset(&self) -> usize {
        self.0.offset as usize
    }

    /// The extent of each axis.
    pub fn shape(&self) -> &[usize] {
        self.0.shape()
    }

    /// The modes of `axis`, the fastest first.
    pub fn modes(&self, axis: usize) -> &[Mode] {
        self.0.axis(axis)
    }

    /// One from the same offset, whose `rank` axes each have their `modes`.
    pub fn with_axes(&self, rank: usize, modes: impl FnMut(usize) -> Vec<Mode>) -> Result<Self> {
        let mut strided = Strided::scalar(self.0.offset);
        (0..rank)
            .map(modes)
            .try_for_each(|axis| strided.push(axis))?;
        Ok(Self(strided))
    }

    /// What `change` makes of a view with this geometry.
    ///
    /// # Safety
    /// The view has no memory: `change` only derives views from it.
    pub unsafe fn change(
        &self,
        device: &Device,
        change: impl FnOnce(View<u8>) -> Result<View<u8>>,
    ) -> Result<Self> {
        let memory = Stretch {
            device,
            owner: None,
            address: 0,
            bytes: i64::MAX as usize,
            writable: false,
        };
        let view = change(View::new(memory, self.0)?)?;
        check_array_rank(view.rank()).map(|()| Self::of(&view))
    }
}

/// A kernel compiled from text. Dropping it waits for the GPU, which may still be running it.
pub struct Module {
    device: Device,
    function: Function,
}

// SAFETY: the driver's handles are valid on every thread, and launches only read them.
unsafe impl Sync for Module {}

impl Module {
    /// Compiles the entry `name`. `None` on the emulator.
    pub fn load(
        device: &Device,
        name: &'static str,
        ptx: impl FnOnce() -> String,
    ) -> Result<Option<Self>> {
        let function = device.0.gpu.as_ref().map(|gpu| gpu.load(name, &ptx(), 0));
        Ok(function.transpose()?.map(|function| Self {
            device: device.clone(),
            function,
        }))
    }

    /// Queues it, in order with all other work on `uses`, each of which says if it is written.
    ///
    /// # Safety
    /// The stream is of its device, and `words` is its one parameter. Given these, and blocks of
    /// `threads`, it is sound and reaches no memory but as `uses` says.
    pub unsafe fn launch(
        &self,
        stream: &Stream,
        [blocks, threads]: [u32; 2],
        words: &[u64],
        uses: &[(&Storage, bool)],
    ) -> Result<()> {
        stream.submit(memories(uses), |cuda| {
            let cuda = cuda.expect("a module is on a GPU");
            let (grid, block) = ((blocks, 1, 1), (threads, 1, 1));
            let mut params = [words.as_ptr().cast_mut().cast()];
            // SAFETY: the caller's contract. The driver copies the parameter before it returns.
            unsafe { result::launch_kernel(self.function.entry, grid, block, 0, cuda, &mut params) }
                .to("launch a generated kernel")
        })
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        if let Some(gpu) = &self.device.0.gpu {
            // SAFETY: no launch of it can follow.
            unsafe { gpu.unload([self.function]) };
        }
    }
}

/// [`View::cast`] for generic code in which only the branch that runs has equal sizes.
pub fn retyped<'a, T, U: Pod>(view: View<'a, T>) -> View<'a, U> {
    assert!(size_of::<T>() == size_of::<U>() && align_of::<T>() == align_of::<U>());
    view.retyped()
}

/// [`Stream::launch`] of a member, with at most `most` blocks on each multiprocessor, if that is given.
pub fn launch_spread(
    stream: &Stream,
    member: &crate::Member,
    blocks: usize,
    args: impl crate::Args<tilery_device::abi::AnyParams>,
    most: Option<std::num::NonZeroUsize>,
) -> Result<()> {
    stream.launch_spread(member, blocks, args, most.map(usize::from))
}

/// Runs `work` while nothing else uses the emulator's memory, whose addresses are the host's.
pub fn on_host(stream: &Stream, uses: &[(&Storage, bool)], work: impl FnOnce()) -> Result<()> {
    stream.submit(memories(uses), |cuda| {
        assert!(cuda.is_none(), "the host cannot reach a GPU's memory");
        work();
        Ok(())
    })
}

fn memories<'a>(uses: &[(&'a Storage, bool)]) -> impl Iterator<Item = (Stretch<'a>, bool)> {
    uses.iter()
        .map(|&(storage, writes)| (storage.0.stretch(), writes))
}
