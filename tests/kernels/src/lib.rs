//! Kernels that exercise the device API. `../tests/device` launches them.
#![no_std]

#[cfg(not(target_arch = "nvptx64"))]
extern crate std;

pub mod atomics;
pub mod atoms;
pub mod dependent;
pub mod derived;
pub mod families;
pub mod fragments;
pub mod groups;
pub mod lines;
pub mod math;
pub mod mma;
pub mod narrow;
pub mod offsets;
pub mod pitfalls;
pub mod registers;
pub mod reshaped;
pub mod stages;
pub mod suggested;
mod suggested_functions;
pub mod teams;
pub mod tma;
