//! What the benchmarks and the whole-product tests share.

pub mod cublas;
pub mod examples;
