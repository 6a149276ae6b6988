//! Launches [`crate::grouped`].

use super::{Product, expect_shape, extents_of, resident_grid};
use crate::grouped::grouped_products;
use std::format;
use std::string::String;
use tilery::{Member, Result, Stream, View, bf16};

/// A product in which each group of the rows of `x` has weights of its own. K and N are multiples of 8.
#[derive(Clone, Copy)]
pub struct Grouped<'a> {
    /// M×K.
    pub x: View<'a, bf16>,
    /// Groups×N×K.
    pub w: View<'a, bf16>,
    /// The row before which each group ends. An end is clamped between its group's start and M, and
    /// rows past the last group are not written.
    pub ends: View<'a, i32>,
}

impl Product for Grouped<'_> {
    fn extents(&self) -> Result<[usize; 3]> {
        let [m, k] = extents_of("x", &self.x, "[M, K]")?;
        let [groups, n, _] = extents_of("w", &self.w, "[groups, N, K]")?;
        expect_shape("w", &self.w, &[groups, n, k])?;
        expect_shape("ends", &self.ends, &[groups])?;
        Ok([m, n, k])
    }

    fn members(&self) -> impl Iterator<Item = &'static Member> {
        grouped_products().iter()
    }

    fn key(&self) -> String {
        format!(
            "{} in {}",
            self.x.shape()[0].next_power_of_two(),
            self.ends.len()
        )
    }

    fn launch(&self, stream: &Stream, member: &Member, out: View<bf16>) -> Result<()> {
        if self.ends.is_empty() {
            return Ok(());
        }
        let counter = stream.zeros::<u32>(1)?;
        let arguments = (self.x, self.w, self.ends, out, &counter);
        stream.launch(member, resident_grid(stream, member, usize::MAX), arguments)
    }
}
