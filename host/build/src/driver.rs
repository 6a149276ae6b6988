//! What NVIDIA's driver says of itself and its GPUs.
//!
//! This asks the driver directly, so that the calculator and `xtask` need not build the runtime.
//! A build never loads it.

use std::ffi::{CStr, c_int, c_uint};
use std::mem::ManuallyDrop;

use crate::Result;
use libloading::Library;

const LIBRARY: &str = if cfg!(windows) {
    "nvcuda.dll"
} else {
    "libcuda.so.1"
};

/// `CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR` and `_MINOR`.
const CAPABILITY: [c_int; 2] = [75, 76];

const NO_GPU: &str = "the driver sees no GPU";

/// The driver's library, which is never unloaded.
pub struct Driver(ManuallyDrop<Library>);

/// A GPU that the driver sees.
pub struct Gpu {
    /// Its model.
    pub name: String,
    /// Major and minor: `[9, 0]` is sm_90.
    pub capability: [c_int; 2],
}

/// Calls a function of `cuda.h`, and fails unless it succeeds. The caller vouches for the signature.
macro_rules! call {
    ($driver:expr, $name:ident($($argument:expr => $type:ty),*)) => {{
        let name = stringify!($name);
        let function = $driver.0.get::<unsafe extern "C" fn($($type),*) -> c_int>(name);
        let function = function.map_err(|error| error.to_string())?;
        match function($($argument),*) {
            0 => {}
            // `CUDA_ERROR_NO_DEVICE`
            100 => return Err(NO_GPU.into()),
            status => return Err(format!("the driver fails: {name} gives CUDA error {status}")),
        }
    }};
}

impl Driver {
    /// Fails if none is installed.
    pub fn load() -> Result<Driver> {
        // SAFETY: NVIDIA's driver may be loaded by any process.
        let library = unsafe { Library::new(LIBRARY) };
        let library = library.map_err(|_| format!("NVIDIA's {LIBRARY} cannot be loaded"))?;
        Ok(Driver(ManuallyDrop::new(library)))
    }

    /// The newest CUDA that it runs, major and minor.
    pub fn cuda_version(&self) -> Result<[c_int; 2]> {
        let mut version = 0;
        // SAFETY: the signature is that of `cuda.h`.
        unsafe { call!(self, cuDriverGetVersion(&mut version => *mut c_int)) };
        Ok([version / 1000, version % 1000 / 10])
    }

    /// At least one, in the order of their ordinals.
    pub fn gpus(&self) -> Result<Vec<Gpu>> {
        let mut count = 0;
        // SAFETY: the signatures are those of `cuda.h`.
        unsafe {
            call!(self, cuInit(0 => c_uint));
            call!(self, cuDeviceGetCount(&mut count => *mut c_int));
        }
        if count == 0 {
            return Err(NO_GPU.into());
        }
        (0..count).map(|ordinal| self.gpu(ordinal)).collect()
    }

    fn gpu(&self, ordinal: c_int) -> Result<Gpu> {
        let (mut device, mut name, mut capability) = (0, [0u8; 256], [0; 2]);
        // SAFETY: the signatures are those of `cuda.h`, and `name` has more room than is promised.
        unsafe {
            call!(self, cuDeviceGet(&mut device => *mut c_int, ordinal => c_int));
            call!(self, cuDeviceGetName(name.as_mut_ptr() => *mut u8, 255 => c_int, device => c_int));
            for (part, key) in capability.iter_mut().zip(CAPABILITY) {
                call!(self, cuDeviceGetAttribute(part => *mut c_int, key => c_int, device => c_int));
            }
        }
        let name = CStr::from_bytes_until_nul(&name).map_err(|error| error.to_string())?;
        let name = name.to_string_lossy().into();
        Ok(Gpu { name, capability })
    }
}
