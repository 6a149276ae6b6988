//! Tiles dealt out to threads: atoms, tiled copies and MMAs, their proofs, and their costs.
//!
//! The compiler evaluates these for a kernel, and the `tilery` command for its reports.
//! This module is not API. The types that the crate's root exports are, less their hidden methods.

mod access;
mod banks;
mod boxes;
mod combine;
mod copy_atom;
mod derive;
mod descriptor;
mod distribution;
mod grid;
mod hardware_swizzle;
mod indexed;
mod line;
mod mma_atom;
mod modes;
mod network;
mod overlap;
mod packing;
mod partition;
mod placement;
mod proof;
#[cfg(feature = "picture")]
mod question;
mod redistribution;
mod reduction;
mod regroup;
mod shape;
mod staging;
mod thread_values;
mod tiled_copy;
mod tiled_mma;

pub use access::{Access, Direction};
pub use banks::{Cost, Request, Traffic};
pub use boxes::Boxes;
pub use combine::{Combine, Number, Operation};
pub use copy_atom::{CopyAtom, CopyKind};
pub use derive::DerivedCopy;
pub use descriptor::Descriptor;
pub use distribution::Distribution;
pub use line::{Digit, Holder, Line, check_scratch};
pub use mma_atom::{Home, Issuer, MmaAtom, Operand};
pub use modes::Modes;
pub use network::{Network, Round};
pub use packing::{Pairing, Prepacking};
pub use partition::Partition;
pub use placement::{Placement, Space};
pub use proof::{check_arch, check_element_bytes};
#[cfg(feature = "picture")]
pub use question::CopyQuestion;
pub use redistribution::Redistribution;
pub use reduction::{Reduction, Sharers};
pub use regroup::Parts;
pub use shape::Shape;
pub use staging::{DerivedStaging, Remedy};
pub use thread_values::ThreadValues;
pub use tiled_copy::TiledCopy;
pub use tiled_mma::TiledMma;
