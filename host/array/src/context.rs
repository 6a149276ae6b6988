//! Where arrays are evaluated, and the kernels that are kept for them.

use crate::cache::Cache;
use crate::kernel::Kernel;
use crate::plan::{BoundArray, Class, Plan};
use crate::program::{Program, Role};
use crate::{cpu, ptx};
use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use tilery::__private::{Module, on_host, share};
use tilery::{Device, Error, Result, Stream};

const DEFAULT_CAPACITY: usize = 256;
/// The 4 KiB that a kernel's parameters may take.
const MAX_ARGUMENTS: usize = 512;

/// Makes arrays, whose work goes to one stream, and keeps the kernels generated for them. Clones
/// are the same context, and any thread may use them.
#[derive(Clone)]
pub struct Context(Arc<Shared>);

struct Shared {
    stream: Stream,
    kernels: Mutex<Cache<(Program, Class), Arc<Compiled>>>,
    generated: AtomicU64,
    launches: AtomicU64,
}

struct Compiled {
    kernel: Kernel,
    /// `None` on the emulator.
    module: Option<Module>,
}

/// What a [`Context`] has done so far.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Statistics {
    /// How many kernels it has launched.
    pub launches: u64,
    /// How many kernels it has generated, because its cache lacked them.
    pub generated: u64,
    /// How many kernels its cache holds.
    pub cached: usize,
}

pub enum Launched {
    Yes,
    TooManyParameters,
}

impl Context {
    /// One that works on `stream`, and keeps the 256 kernels that were used last.
    ///
    /// # Errors
    /// If the stream is lent only for one call from Python, since a context could outlive that.
    pub fn new(stream: &Stream) -> Result<Self> {
        Self::with_capacity(stream, DEFAULT_CAPACITY)
    }

    /// [`new`](Self::new), to keep this many `kernels`. Discarding one waits for the GPU.
    pub fn with_capacity(stream: &Stream, kernels: usize) -> Result<Self> {
        Ok(Self(Arc::new(Shared {
            stream: share(stream)?,
            kernels: Mutex::new(Cache::new(kernels)),
            generated: AtomicU64::new(0),
            launches: AtomicU64::new(0),
        })))
    }

    /// The stream that it works on.
    pub fn stream(&self) -> &Stream {
        &self.0.stream
    }

    /// The device of that stream.
    pub fn device(&self) -> &Device {
        self.stream().device()
    }

    /// Its counters.
    pub fn statistics(&self) -> Statistics {
        Statistics {
            launches: self.0.launches.load(Ordering::Relaxed),
            generated: self.0.generated.load(Ordering::Relaxed),
            cached: self.kernels().values().len(),
        }
    }

    /// The PTX module of each kernel in its cache, in no order. The emulator writes the same as
    /// a GPU of its architecture.
    pub fn ptx(&self) -> Vec<String> {
        let write = |compiled: &Arc<Compiled>| ptx::module(&compiled.kernel, self.device().arch());
        self.kernels().values().map(write).collect()
    }

    pub(crate) fn launch(
        &self,
        program: Program,
        plan: &Plan,
        operands: &[BoundArray],
        scalars: &[u64],
    ) -> Result<Launched> {
        let Ok(blocks) = i32::try_from(plan.blocks) else {
            let message = format!(
                "the array needs {} blocks, more than a grid has",
                plan.blocks
            );
            return Err(Error::Shape(message));
        };
        let key = (program, plan.class.clone());
        let Some(compiled) = self.compiled(&key)? else {
            return Ok(Launched::TooManyParameters);
        };
        let (Compiled { kernel, module }, roles) = (&*compiled, &key.0.operands);
        let word = |&argument| plan.word(argument, operands, scalars);
        let words: Vec<u64> = kernel.arguments.iter().map(word).collect();
        let uses = Vec::from_iter(
            operands
                .iter()
                .zip(roles)
                .filter_map(|(operand, (role, _))| {
                    Some((operand.storage.as_ref()?, matches!(role, Role::Output(_))))
                }),
        );
        match module {
            // SAFETY: the kernel was built for the plan's class, so with the plan's words it
            // reaches only the aligned vectors round its operands' elements.
            Some(module) => unsafe {
                let sizes = [blocks as u32, kernel.threads as u32];
                module.launch(self.stream(), sizes, &words, &uses)
            },
            // SAFETY: nothing else uses the operands' memory meanwhile.
            None => on_host(self.stream(), &uses, || unsafe {
                cpu::run(kernel, plan.blocks, &words, operands)
            }),
        }?;
        self.0.release(compiled);
        self.0.launches.fetch_add(1, Ordering::Relaxed);
        Ok(Launched::Yes)
    }

    /// Compiling takes milliseconds, so other threads may use the cache meanwhile.
    fn compiled(&self, key: &(Program, Class)) -> Result<Option<Arc<Compiled>>> {
        if let Some(compiled) = self.kernels().get(key) {
            return Ok(Some(compiled));
        }
        let kernel = Kernel::new(&key.0, &key.1);
        if kernel.arguments.len() > MAX_ARGUMENTS {
            return Ok(None);
        }
        let text = || ptx::module(&kernel, self.device().arch());
        let module = Module::load(self.device(), ptx::ENTRY, text)?;
        self.0.generated.fetch_add(1, Ordering::Relaxed);
        let compiled = Arc::new(Compiled { kernel, module });
        let discarded = self.kernels().insert(key.clone(), compiled.clone());
        self.0.release(discarded);
        Ok(Some(compiled))
    }

    fn kernels(&self) -> MutexGuard<'_, Cache<(Program, Class), Arc<Compiled>>> {
        let lock = self.0.kernels.lock();
        lock.unwrap_or_else(PoisonError::into_inner)
    }
}

impl Shared {
    /// Drops `kernels`, except during the caller's capture: its graph may run them at any time, and
    /// unloading one waits for the GPU, which would spoil the capture.
    fn release<T>(&self, kernels: T) {
        if !matches!(self.stream.is_capturing(), Ok(false)) {
            std::mem::forget(kernels);
        }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        let kernels = std::mem::replace(&mut self.kernels, Mutex::new(Cache::new(0)));
        self.release(kernels);
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Context({})", self.device())
    }
}
