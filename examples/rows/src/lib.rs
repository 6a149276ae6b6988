//! Kernels whose time goes into moving memory: norms, softmax, SwiGLU, rotary embedding, prefix
//! sums, a histogram, a stencil and top-k.
//!
//! Each module has one kernel or family. The functions of `host` check the shapes and launch them.
#![no_std]
#![forbid(unsafe_code)]

#[cfg(not(target_arch = "nvptx64"))]
extern crate std;

pub mod cross_entropy;
pub mod histogram;
#[cfg(not(target_arch = "nvptx64"))]
pub mod host;
pub mod long_softmax;
pub mod prefix;
pub mod rms_norm;
pub mod rms_norm_backward;
pub mod rotary;
pub mod softmax;
pub mod stencil;
pub mod swiglu;
pub mod top_k;
