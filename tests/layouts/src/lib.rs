//! What the tests and the benchmark of `tilery-layout` share.

mod scratch;
pub mod strategies;

pub use scratch::Scratch;
