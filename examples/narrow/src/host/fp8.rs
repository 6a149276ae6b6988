//! Launches [`crate::fp8`].

use super::{Product, expect_shape, extents_of, resident_grid};
use crate::fp8::{BLOCK, fp8_products};
use std::format;
use std::string::String;
use std::vec::Vec;
use tilery::{Error, Member, Result, Stream, View, bf16, e4m3};

/// A product of scaled `e4m3` factors. K is a multiple of 16, and N of 8.
#[derive(Clone, Copy)]
pub struct Fp8<'a> {
    /// M×K.
    pub x: View<'a, e4m3>,
    /// N×K.
    pub w: View<'a, e4m3>,
    /// M×1, or M×⌈K/128⌉ with contiguous columns that start at multiples of 16 bytes.
    pub x_scales: View<'a, f32>,
    /// N×1, or ⌈N/128⌉×⌈K/128⌉.
    pub w_scales: View<'a, f32>,
}

impl Fp8<'_> {
    fn has_row_scales(&self) -> bool {
        self.w_scales.shape() == [self.w.shape()[0], 1]
    }

    fn is_all_by_row(&self) -> bool {
        self.has_row_scales() && self.x_scales.shape()[1] == 1
    }

    fn tiles(&self, member: &Member) -> usize {
        let rows = self.x.shape()[0].div_ceil(member.number("ROWS"));
        let columns = self.w.shape()[0].div_ceil(member.number("COLUMNS"));
        rows.next_multiple_of(member.number("CLUSTER")) * columns
    }
}

impl Product for Fp8<'_> {
    fn extents(&self) -> Result<[usize; 3]> {
        let ([m, k], [n, _]) = (
            extents_of("x", &self.x, "[M, K]")?,
            extents_of("w", &self.w, "[N, K]")?,
        );
        expect_shape("w", &self.w, &[n, k])?;
        let scales = [
            ("x_scales", self.x_scales, m, m),
            ("w_scales", self.w_scales, n, n.div_ceil(BLOCK)),
        ];
        for (name, scales, rows, bands) in scales {
            let (by_row, by_block, found) = ([rows, 1], [bands, k.div_ceil(BLOCK)], scales.shape());
            if found != by_row && found != by_block {
                let message = format!(
                    "`{name}` must have the shape {by_row:?} or {by_block:?}, not {found:?}"
                );
                return Err(Error::Shape(message));
            }
        }
        Ok([m, n, k])
    }

    fn members(&self) -> impl Iterator<Item = &'static Member> {
        let by_row = self.is_all_by_row();
        (fp8_products().iter()).filter(move |member| by_row || member.number("BATCH") > 1)
    }

    fn shortlist(&self, members: &mut Vec<&'static Member>) {
        let places = self.x.device().multiprocessors();
        // The narrowest tile only fills idle multiprocessors. Each tile of more than 64 rows has a
        // quicker member for scales by row.
        members.retain(|member| match member.number("ROWS") {
            64 => member.number("COLUMNS") > 64 || self.tiles(member) <= places,
            _ => member.number("BATCH") == 1 || !self.is_all_by_row(),
        });
    }

    fn key(&self) -> String {
        let rows = self.x.shape()[0].next_multiple_of(64);
        format!("{rows}, by row: {}", self.is_all_by_row())
    }

    fn launch(&self, stream: &Stream, member: &Member, out: View<bf16>) -> Result<()> {
        let (block_scales, row_scales) = match self.has_row_scales() {
            true => (
                View::empty(stream.device(), 2)?,
                self.w_scales.select(1, 0)?,
            ),
            false => (self.w_scales, View::empty(stream.device(), 1)?),
        };
        let steps = self.x.shape()[1].div_ceil(BLOCK);
        let x_scales = self.x_scales.broadcast(&[out.shape()[0], steps])?;
        let arguments = (
            self.x,
            self.x,
            self.w,
            x_scales,
            block_scales,
            row_scales,
            out,
        );
        stream.launch(
            member,
            resident_grid(stream, member, self.tiles(member)),
            arguments,
        )
    }
}
