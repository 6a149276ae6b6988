//! Devices, buffers, strided views and checked kernel launches, on a GPU or an emulator.
//!
//! ```
//! let stream = tilery::Device::new()?.stream()?;
//! let buffer = stream.upload(&[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0])?;
//! assert_eq!(buffer.view(&[2, 3])?.transpose()?.shape(), [3, 2]);
//! assert_eq!(stream.download(&buffer)?[5], 6.0);
//! # Ok::<(), tilery::Error>(())
//! ```

#[doc(hidden)]
pub mod __private;
mod arg;
mod buffer;
#[cfg(feature = "cudarc-0_19")]
pub mod cudarc_0_19;
mod device;
mod error;
mod gpu;
mod graph;
mod launch;
mod left_over;
mod member;
mod memory;
mod ordering;
pub mod planned;
mod preflight;
mod raw;
mod reports;
mod stream;
mod tensor_arg;
mod tensor_map;
#[cfg(feature = "tuner")]
mod tuner;
mod turn;
mod view;

pub use arg::{Arg, Args};
pub use buffer::Buffer;
pub use bytemuck::Pod;
pub use device::{Device, DeviceKind};
pub use error::{Error, Result};
pub use graph::Graph;
pub use launch::{Grid, IntoKernel};
pub use raw::Mutability;
pub use stream::{Event, Stream};
#[doc(inline)]
pub use tilery_device::{
    Config, Float8, FourBit, Half, Kernel, Member, Pair, SplitK, bf16, e2m1x2, e4m3, e5m2, f16,
    i4x2, u4x2,
};
pub use tilery_emulator::{Counts, Fault, FaultKind, LineCounts, Report, SourceLine};
pub use tilery_layout::{Arch, Layout};
#[cfg(feature = "tuner")]
pub use tuner::{Outputs, Tuner};
pub use view::View;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/runtime.md")]
struct Manual;
