//! Checked launches.

use crate::arg::Binder;
use crate::memory::GRANULE;
use crate::{Args, Device, Error, Report, Result, Stream};
use std::sync::PoisonError;
use tilery_device::Kernel;
use tilery_device::abi::{Config, Param};
use tilery_emulator::{Launch, Region};
use tilery_layout::Arch;

const MAX_GRID: [usize; 3] = [i32::MAX as usize, 65535, 65535];
const MAX_PARAM_BYTES: usize = 4096;

/// How many blocks a launch has along x, y and z. It converts from a `usize`, and from an array or
/// a tuple of two or three; the axes left out are 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid([usize; 3]);

impl From<usize> for Grid {
    fn from(x: usize) -> Self {
        Self([x, 1, 1])
    }
}

impl From<(usize, usize)> for Grid {
    fn from((x, y): (usize, usize)) -> Self {
        Self([x, y, 1])
    }
}

impl From<(usize, usize, usize)> for Grid {
    fn from((x, y, z): (usize, usize, usize)) -> Self {
        Self([x, y, z])
    }
}

impl<const N: usize> From<[usize; N]> for Grid {
    fn from(blocks: [usize; N]) -> Self {
        const { assert!(N <= 3, "a grid has at most three axes") };
        Self(std::array::from_fn(|axis| *blocks.get(axis).unwrap_or(&1)))
    }
}

/// A kernel, the name that `#[kernel]` gives to one, or a reference to a family's
/// [`Member`](crate::Member). Only Tilery implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a kernel",
    note = "name a `#[kernel]` function; a generic one needs an instance from `instantiate!`"
)]
pub trait IntoKernel<P> {
    #[doc(hidden)]
    fn into_kernel(self) -> Kernel<P>;
}

impl<P> IntoKernel<P> for Kernel<P> {
    fn into_kernel(self) -> Self {
        self
    }
}

impl<P, F: FnOnce() -> Kernel<P>> IntoKernel<P> for F {
    fn into_kernel(self) -> Kernel<P> {
        self()
    }
}

impl Stream {
    /// Runs `kernel` on a `grid` of blocks, whose size the kernel declares.
    ///
    /// Nothing runs unless the device can run the kernel, the grid is within the limits, and each
    /// argument has the shape, strides and alignment of its parameter. What the kernel writes must
    /// overlap no other argument. An empty grid does nothing. The first launch of a kernel on a
    /// GPU compiles its PTX.
    pub fn launch<P: Param>(
        &self,
        kernel: impl IntoKernel<P>,
        grid: impl Into<Grid>,
        args: impl Args<P>,
    ) -> Result<()> {
        self.launch_spread(kernel, grid, args, None)
    }

    /// [`launch`](Self::launch) with at most `most` blocks on each multiprocessor at a time.
    ///
    /// Blocks that start early crowd where the kernel before has left room. Asking for more shared
    /// memory than they use keeps them apart.
    pub(crate) fn launch_spread<P: Param>(
        &self,
        kernel: impl IntoKernel<P>,
        grid: impl Into<Grid>,
        args: impl Args<P>,
        most: Option<usize>,
    ) -> Result<()> {
        const {
            assert!(
                size_of::<P::Raw>() <= MAX_PARAM_BYTES,
                "a kernel's parameters take at most 4096 bytes"
            );
        }
        let (kernel, Grid(grid), device) = (kernel.into_kernel(), grid.into(), self.device());
        let (name, config) = (kernel.name(), kernel.config());
        let disagreement = kernel.check_builds_agree().err().map(|how| how.to_string());
        if let Some(reason) = disagreement.or_else(|| refusal(device, config, grid)) {
            return Err(Error::Launch {
                kernel: name,
                reason,
            });
        }
        let grid = grid.map(|blocks| blocks as u32);
        let _current = self.enter()?;
        let mut binder = Binder::new(device, name, kernel.parameter_names(), config, grid);
        binder.slots = kernel.slots();
        let raw = args.bind_all(&mut binder)?;
        if grid.contains(&0) {
            return Ok(());
        }
        let params = std::ptr::from_ref(&raw).cast::<u8>();
        let function = device.0.gpu.as_ref().map(|gpu| gpu.function(&kernel));
        let function = function.transpose()?;
        let kernel = match most.filter(|_| function.is_some()) {
            // The driver reserves 1 KiB more for each block, so one more block does not fit.
            Some(most) => kernel.padded((device.max_shared_bytes() / (most + 1)) as u32),
            None => kernel,
        };
        if let Some(recording) = &self.recording {
            return recording.push((kernel, function), &binder, regions(&binder), &raw);
        }
        let uses = binder.uses.iter().map(|used| (used.memory, used.writes));
        self.submit(uses, |cuda| {
            if let Some((function, cuda)) = function.zip(cuda) {
                // SAFETY: `submit` made the context current, and each argument vouches for itself.
                return unsafe { function.launch(cuda, &kernel, grid, params) };
            }
            // SAFETY: `submit` keeps the buffers from other threads, and `raw` has been checked.
            unsafe { self.emulate(&kernel, grid, &regions(&binder), &raw) }
        })
    }

    /// # Safety
    /// `params` starts with the kernel's checked parameters. The regions are the live buffers that
    /// those reach, and nothing else uses them meanwhile.
    pub(crate) unsafe fn emulate<P, Raw: ?Sized>(
        &self,
        kernel: &Kernel<P>,
        grid: [u32; 3],
        regions: &[Region],
        params: &Raw,
    ) -> Result<()> {
        let config = kernel.config();
        let launch = Launch::new(grid, config.threads)
            .cluster(config.cluster)
            .shared_bytes(config.shared_bytes)
            .arch(config.arch)
            .regions(regions)
            .params(params);
        // SAFETY: the caller's.
        let outcome = unsafe { launch.run(|| kernel.body()(std::ptr::from_ref(params).cast())) };
        let mut report = self.report.lock().unwrap_or_else(PoisonError::into_inner);
        *report = None;
        crate::reports::collect(report.insert(outcome.map_err(Error::Fault)?));
        Ok(())
    }

    /// What the emulator counted in the last kernel that ran on this stream, such as bank
    /// conflicts and sectors for each source line. `None` on a GPU, and after a fault.
    pub fn report(&self) -> Option<Report> {
        let report = self.report.lock();
        report.unwrap_or_else(PoisonError::into_inner).clone()
    }
}

fn refusal(device: &Device, config: Config, grid: [usize; 3]) -> Option<String> {
    let Config {
        arch,
        shared_bytes,
        cluster,
        ..
    } = config;
    let room = device.max_shared_bytes();
    Some(if !device.runs(arch) {
        let others = match arch {
            Arch::Sm90a => ", whose code runs only on Hopper",
            _ => " or later",
        };
        format!("it needs {arch}{others}, and the device is {device}")
    } else if shared_bytes as usize > room {
        format!("it needs {shared_bytes} bytes of shared memory, and {device} gives a block {room}")
    } else if grid
        .iter()
        .zip(MAX_GRID)
        .any(|(&blocks, most)| blocks > most)
    {
        format!("the grid {grid:?} passes the limit of {MAX_GRID:?} blocks")
    } else if !grid[0].is_multiple_of(cluster as usize) {
        format!("the grid {grid:?} does not split along x into clusters of {cluster} blocks")
    } else {
        return None;
    })
}

fn regions(binder: &Binder) -> Vec<Region> {
    let regions = binder.uses.iter().map(|used| {
        let name = binder.parameter_name(used.position).map(String::from);
        let name = name.unwrap_or_else(|| format!("argument {}", used.position));
        let region = Region::new(
            name,
            used.memory.address,
            used.memory.bytes as u64,
            used.writes,
        );
        if used.writes {
            region
        } else {
            region.read_round(GRANULE as u64)
        }
    });
    regions.collect()
}
