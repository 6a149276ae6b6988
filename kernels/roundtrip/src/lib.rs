//! The `ldmatrix` round trips. Each copies global → shared → registers → global. This crate
//! serves `tilery roundtrip`, and has no API of its own.
#![no_std]

#[cfg(not(target_arch = "nvptx64"))]
extern crate std;

#[doc(hidden)]
mod bare;
#[cfg(not(target_arch = "nvptx64"))]
#[doc(hidden)]
pub mod host;
#[doc(hidden)]
mod tiled;

#[doc(hidden)]
pub use bare::*;
#[doc(hidden)]
pub use tiled::*;
