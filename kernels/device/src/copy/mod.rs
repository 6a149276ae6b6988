//! Copies between global memory, shared memory and fragments.

pub mod atom;
pub(crate) mod execute;
mod indexed;
pub(crate) mod instruction;
mod plan;
pub(crate) mod program;
mod tiled;
mod verbs;

pub use indexed::IndexDistribution;
pub(crate) use plan::LoadProof;
pub use tiled::{DstPartition, Partitioned, SrcPartition, ThreadSlice, TiledCopy};
pub use verbs::{CopyInto, Destination};
