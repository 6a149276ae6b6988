//! Compiles a crate of Tilery kernels to PTX. The crate's whole `build.rs` is:
//!
//! ```no_run
//! tilery_build::build()
//! ```

// `tilery_nested` is set by flag, and a manifest that inherits its lints cannot declare it.
#![allow(unexpected_cfgs)]

#[cfg(not(tilery_nested))]
mod assembler;
#[cfg(not(tilery_nested))]
mod cargo;
#[cfg(not(tilery_nested))]
mod compile;
#[cfg(not(tilery_nested))]
mod cures;
#[cfg(not(tilery_nested))]
mod diagnostics;
#[cfg(not(tilery_nested))]
mod driver;
#[cfg(not(tilery_nested))]
mod foreign;
#[cfg(not(tilery_nested))]
mod inputs;
#[cfg(not(tilery_nested))]
mod llvm;
#[cfg(not(tilery_nested))]
mod outer;
#[cfg(not(tilery_nested))]
mod ptx;
#[cfg(not(tilery_nested))]
mod root;
#[cfg(not(tilery_nested))]
mod spills;
#[cfg(not(tilery_nested))]
mod support;
#[cfg(not(tilery_nested))]
mod toolchain;
#[cfg(not(tilery_nested))]
mod workspace;

/// For the `tilery` command and the workspace's chores. Not API.
#[cfg(not(tilery_nested))]
#[doc(hidden)]
pub mod __private {
    pub use crate::assembler::{Cost, Ptxas};
    pub use crate::cargo::device_cargo;
    pub use crate::driver::{Driver, Gpu};
    pub use crate::ptx::Module;
    pub use crate::toolchain::{
        NEWEST_TESTED, Toolchain, cache_dir, host_cargo, series, use_tested,
    };
}

#[cfg(not(tilery_nested))]
use support::{Result, at, digest, from_cargo, output_of};

use std::env;
use std::fmt::Display;
use std::path::PathBuf;

/// Compiles the calling crate for the GPU, and leaves one PTX module per kernel in
/// `$OUT_DIR/tilery`, where `#[kernel]` looks for it.
///
/// On failure it prints the cause and ends the build script. In an editor's check it leaves ordinary
/// errors to the host's compiler instead, so that they show at their lines.
///
/// | Variable | Meaning |
/// |---|---|
/// | `TILERY_TOOLCHAIN` | The Rust that compiles the kernels, by rustup's name or by its folder |
/// | `TILERY_RUST_SRC` | The `library` folder of the compiler's `rust-src`, if rustup has none |
/// | `TILERY_TARGET_DIR` | Where to build for the GPU, instead of `target/tilery` |
/// | `TILERY_PTXAS` | The `ptxas` that checks `deny_spills` |
/// | `DOCS_RS` | If set, nothing is compiled and every kernel's PTX is empty |
pub fn build() {
    run(|| {
        #[cfg(not(tilery_nested))]
        compile::run_build_script();
    });
}

/// [`build`] with another compiler, such as Rust-CUDA's. Its PTX is split and checked in the same way.
///
/// `compile` runs that compiler's cargo on the calling crate, and returns the file of PTX. That cargo
/// runs the build script again, for the GPU, where this turns the entries on and does not call
/// `compile`. An entry that `#[kernel]` did not write gets a module too, which is not checked.
///
/// On failure it prints the cause and ends the build script.
///
/// # Safety
/// Launching the crate's kernels is safe, and rests on what [`build`] arranges and this cannot check:
///
/// - The PTX is a right translation of the crate's present source, with the host's features. The
///   cures that [`build`] makes to LLVM's IR, such as an exact `%` on floats, are not made.
/// - The compiler has not copied a barrier or another collective into the arms of a branch that
///   threads take differently. Rust-CUDA's does, unless every crate has `-Cno-prepopulate-passes`
///   and `-Zmir-enable-passes=-JumpThreading`. The build fails if `tilery-device` lacked them there.
/// - What a kernel takes from another GPU library keeps Tilery's rules, even if it is safe to call.
///   No value that differs between threads, such as `cuda_std`'s thread index, decides whether or
///   where Tilery is called, or is passed to it except as an element of a fragment. Nothing else
///   uses the dynamic shared memory, or a barrier while the block is split into teams.
pub unsafe fn build_with<E: Display>(compile: impl FnOnce() -> std::result::Result<PathBuf, E>) {
    // In Tilery's own build for the GPU, this is a dependency of the crate that has the entries.
    if is_for_gpu() && !cfg!(tilery_nested) {
        let features = env::var("CARGO_CFG_TARGET_FEATURE").unwrap_or_default();
        // Only Rust-CUDA's compiler has features with such names.
        match features.contains("compute_") {
            true => println!("cargo::rustc-cfg=tilery_nvvm_entries"),
            false => println!("cargo::rustc-cfg=tilery_entries"),
        }
    }
    run(|| {
        #[cfg(not(tilery_nested))]
        foreign::run_build_script(compile);
        #[cfg(tilery_nested)]
        drop(compile);
    });
}

fn is_for_gpu() -> bool {
    env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|arch| arch == "nvptx64")
}

/// Calls `make_ptx` if this is a build that embeds it.
fn run(make_ptx: impl FnOnce()) {
    if is_for_gpu() {
        println!("cargo::rustc-cfg=tilery_kernel_crate");
    } else if env::var_os("DOCS_RS").is_some() {
        println!("cargo::rustc-cfg=tilery_no_ptx");
    } else {
        // Nothing goes to stdout before this: on failure cargo would print it among the errors.
        make_ptx();
    }
    println!("cargo::rustc-check-cfg=cfg(tilery_entries, tilery_nvvm_entries, tilery_no_ptx)");
    println!("cargo::rerun-if-env-changed=DOCS_RS");
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/building.md")]
struct Manual;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust-cuda.md")]
struct RustCuda;
