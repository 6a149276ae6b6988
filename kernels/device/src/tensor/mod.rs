//! Tensors in global and shared memory, and the tiles that copies take.

mod aliases;
mod along;
mod extents;
pub(crate) mod form;
pub(crate) mod global;
mod panels;
pub mod place;
mod portions;
mod prefetch;
mod shared;
mod staging;
pub(crate) mod tile;

pub use aliases::{SharedMatrix, SharedTranspose};
pub use along::Along;
pub use extents::{Matrix, Vector};
pub use form::{
    ColumnMajor, Contiguous, DynamicLayout, GlobalLayout, Linear, Over, RowMajor, Strided,
};
pub use global::{Global, GlobalMut};
pub use panels::Panels;
pub use prefetch::Prefetch;
pub use shared::{Shared, state};
pub(crate) use shared::{check_reuse, within_shared_memory};
pub use staging::Staging;
pub use tile::{Coordinate, Tile, TileMut};
