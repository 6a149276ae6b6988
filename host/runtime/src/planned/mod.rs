//! Arguments for the copies of `tilery_device::planned`, whose layouts are known only at run time.
//!
//! A [`Transfer`] says what to move. It is planned as a [`Staged`] or as one or more [`Direct`]
//! arguments, each of which knows its grid. For ready-made copies, see the crate `tilery-ops`.

mod args;
mod cache;
mod tiled;
mod transfer;

pub use args::{Direct, Staged};
#[doc(hidden)]
pub use tiled::{Columns, Transposed};
pub use transfer::Transfer;
