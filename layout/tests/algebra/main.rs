//! The algebra against its laws, by brute force.

mod calculator;
mod coordinates;
mod kernels;
mod laws;
mod notation;
mod oracle;
mod properties;
mod refusals;
mod statics;
mod sweep;
mod tiling;
mod vectors;
