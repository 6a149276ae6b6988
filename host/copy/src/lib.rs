//! Copies between strided views. Each plans its work on the host, in microseconds, and launches a
//! kernel that was built ahead of time on the caller's stream.
//!
//! `tilery-ops` has all of this too. A program that needs no products builds faster with this alone.

mod dispatch;
mod indices;
mod relayout;
mod slice;

pub use indices::Indices;
pub use relayout::{concat, copy, gather, scatter_assign, slice_assign};
pub use slice::Slice;
