//! Packs weights for [`crate::int4`], and launches it.

use super::{Product, expect_shape, extents_of};
use crate::int4::portable::portable_int4_products;
use crate::int4::tma::int4_products;
use crate::int4::{BYTES, GROUP, HEIGHT, LENGTH, Stored};
use std::format;
use std::string::String;
use std::vec::Vec;
use tilery::{Arch, Error, Member, Result, Stream, View, bf16, u4x2};

/// About what memory delivers while one kernel ends and the next begins.
const EARLY_BYTES: usize = 4 << 20;

/// A product by 4-bit weights, each of which stands for `(q − zero) · scale`. K is a multiple of 128, and N is even.
#[derive(Clone, Copy)]
pub struct Int4<'a> {
    /// M×K.
    pub x: View<'a, bf16>,
    /// K/32×⌈N/16⌉×256 bytes, from [`pack_int4`].
    pub weights: View<'a, u4x2>,
    /// K/128×2×N: for each group, the scales and then the zero points.
    pub scales: View<'a, bf16>,
}

/// The bytes of N×K weights, and their shape. `q` gives each by its row and column.
///
/// # Panics
/// If one is above 15.
pub fn pack_int4([n, k]: [usize; 2], q: impl Fn(usize, usize) -> u8) -> (Vec<u4x2>, [usize; 3]) {
    let order = Vec::from_iter(Stored::order());
    let shape = [k.div_ceil(LENGTH), n.div_ceil(HEIGHT), BYTES];
    let mut bytes = Vec::with_capacity(shape.iter().product());
    for left in (0..k).step_by(LENGTH) {
        for top in (0..n).step_by(HEIGHT) {
            let value = |[row, column]: [usize; 2]| match (top + row, left + column) {
                (row, column) if row < n && column < k => q(row, column),
                _ => 0,
            };
            bytes.extend(order.as_chunks().0.iter().map(|places| {
                let [low, high] = places.map(value);
                assert!(low | high < 16, "a 4-bit weight is at most 15");
                u4x2(low | high << 4)
            }));
        }
    }
    (bytes, shape)
}

impl Int4<'_> {
    fn suits_tma(&self) -> bool {
        self.x.device().arch().includes(Arch::Sm90)
            && !(self.x.is_empty() || self.weights.is_empty())
            && self.x.is_tma_aligned_along(1)
            && self.weights.is_tma_aligned_along(2)
            && self.scales.is_tma_aligned_along(2)
    }

    /// The rows of weights that the busiest multiprocessor works through, if `member` uses TMA.
    fn busiest(&self, member: &Member) -> Option<usize> {
        member.config().arch.includes(Arch::Sm90).then(|| {
            let [rows, cluster, tokens] =
                ["ROWS", "CLUSTER", "TOKENS"].map(|name| member.number(name));
            let tiles = self.scales.shape()[2].div_ceil(rows) * self.x.shape()[0].div_ceil(tokens);
            (tiles * cluster).div_ceil(self.x.device().multiprocessors()) * rows / cluster
        })
    }
}

impl Product for Int4<'_> {
    fn extents(&self) -> Result<[usize; 3]> {
        let [m, k] = extents_of("x", &self.x, "[M, K]")?;
        let ([_, _, n], groups) = (
            extents_of("scales", &self.scales, "[K/128, 2, N]")?,
            k / GROUP,
        );
        if !k.is_multiple_of(GROUP) {
            return Err(Error::Shape(format!(
                "K is {k}, and must be a multiple of {GROUP}"
            )));
        }
        expect_shape("scales", &self.scales, &[groups, 2, n])?;
        expect_shape(
            "weights",
            &self.weights,
            &[k / LENGTH, n.div_ceil(HEIGHT), BYTES],
        )?;
        Ok([m, n, k])
    }

    fn members(&self) -> impl Iterator<Item = &'static Member> {
        let tokens = if self.x.shape()[0] <= 8 { 8 } else { 16 };
        let suits_tma = self.suits_tma();
        let by_tma = int4_products().iter().filter(move |_| suits_tma);
        (by_tma.chain(portable_int4_products()))
            .filter(move |member| member.number("TOKENS") == tokens)
    }

    fn shortlist(&self, members: &mut Vec<&'static Member>) {
        // The standard is the shortest tile that takes one turn, since more turns and clusters cost extra.
        let in_one_turn = members.iter().filter_map(|member| {
            let rows = self.busiest(member)?;
            (member.config().cluster == 1 && rows == member.number("ROWS")).then_some(rows)
        });
        if let Some(least) = in_one_turn.min() {
            members.retain(|member| self.busiest(member).is_some_and(|rows| rows <= least));
        }
    }

    fn key(&self) -> String {
        let rows = self.x.shape()[0].next_multiple_of(8);
        format!("{rows}, TMA: {}", self.suits_tma())
    }

    fn launch(&self, stream: &Stream, member: &Member, out: View<bf16>) -> Result<()> {
        let ([m, n], config) = (extents_of("out", &out, "[M, N]")?, member.config());
        let grid = |rows| {
            [
                n.div_ceil(rows) * config.cluster as usize,
                m.div_ceil(member.number("TOKENS")),
            ]
        };
        let groups = (EARLY_BYTES / (n * GROUP / 2).max(1)).min(self.scales.shape()[0]);
        let first_weights = self.weights.slice(0, ..groups * GROUP / LENGTH)?;
        let first_scales = self.scales.slice(0, ..groups)?;
        let (x, weights) = (self.x, self.weights.permute(&[2, 1, 0])?);
        if !config.arch.includes(Arch::Sm90) {
            let arguments = (x, weights, self.scales, first_weights, first_scales, out);
            return stream.launch(member, grid(HEIGHT * member.number("TILES")), arguments);
        }
        let [scales, zeros] = [0, 1].map(|which| self.scales.select(1, which)?.transpose());
        let arguments = (
            x,
            weights,
            scales?,
            zeros?,
            first_weights,
            first_scales,
            out,
        );
        stream.launch(member, grid(member.number("ROWS")), arguments)
    }
}
