//! Tilery kernels in a PyO3 extension: any DLPack array as a [`View`](tilery::View), on the
//! caller's current stream.
//!
//! A function gives its arrays to a [`Call`], and launches inside [`Call::run`].
//! `tilery new --python` writes a project with this one:
//!
#![doc = concat!("```ignore\n", include_str!("../example.rs"), "```")]

mod array;
mod call;
mod devices;
mod dtype;
mod error;
mod export;
mod fold;
mod fork;
mod library;
mod signals;
mod stack;
mod traffic;

pub use array::Array;
pub use call::Call;
pub use dtype::Element;
pub use error::{Error, Result};
pub use traffic::{LineCounts, Report, report};

/// What the `tilery` wheel needs besides. It is not API.
#[doc(hidden)]
pub mod __private {
    pub use crate::array::{bits, dtype, host_vector, name};
    pub use crate::dtype::DType;
    pub use crate::fold::copy_in_pieces;
    pub use crate::fork::ForkDelay;
    pub use crate::stack::with_stack;
}
