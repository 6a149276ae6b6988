//! Example kernels. The programs in `run/` launch them.
#![no_std]
#![forbid(unsafe_code)]

#[cfg(not(target_arch = "nvptx64"))]
extern crate std;

pub mod convolution;
pub mod feed_forward;
pub mod gemm;
pub mod linear_gelu;
pub mod softmax;
pub mod transpose;
