//! Strassen's product, in Winograd's form: seven products and fifteen sums a level.

use super::level1::{axpby, strips};
use super::level3::{check_product, multiply};
use super::operands::{check_aligned, extents, packed, turned};
use super::real::launch;
use super::{axpy, gemm};
use crate::gemm::catalogue::Precision;
use crate::gemm::packing::{ALIGNMENT, Allotment};
use crate::gemm::product::Room;
use tilery::__private::Storage;
use tilery::{Buffer, Error, Result, Stream, View};
use tilery_blas_kernels::elementwise as kernels;

type Matrix<'a> = View<'a, f64>;

/// A factor that TMA cannot read can pay for a copy that it can, if each element is used this often.
const WORTH_PACKING: usize = 512;

/// A plan for `c = a·b` in `f64` at one size, with its workspace.
///
/// It does fewer operations than [`gemm`], and is less accurate: its error is bounded by the
/// largest elements of `a` and `b`, and not row by row. A NaN or an infinity can spread to elements
/// of `c` that the plain product would keep finite.
#[derive(Debug)]
pub struct Strassen {
    sizes: [usize; 3],
    /// Room for a sum of A's quadrants, one of B's, and a product.
    levels: Vec<[Buffer<f64>; 3]>,
    /// Room for copies of a leaf's factors, which are misaligned if an `lda` is odd, or else for
    /// its partial sums.
    leaves: Storage,
}

impl Strassen {
    /// A leaf size for an H100. Below it, the sums of one more level would move more bytes than the
    /// product that they save has time for.
    pub const DEFAULT_LEAF: usize = 4096;

    /// Plans the product of M×K by K×N, for `sizes` of `[M, N, K]`. They are halved for as long as
    /// none falls below `leaf`, and [`gemm`] does the rest.
    ///
    /// # Errors
    /// If `leaf` is 0, or there is no room for the workspace.
    pub fn new(stream: &Stream, sizes: [usize; 3], leaf: usize) -> Result<Self> {
        let (lengths, leaves) = workspace(sizes, leaf)?;
        let mut levels = Vec::new();
        for lengths in lengths {
            let [a, b, c] = lengths.map(|len| stream.scratch(len));
            levels.push([a?, b?, c?]);
        }
        let leaves = Storage::uncleared(stream, leaves as u128)?;
        Ok(Self {
            sizes,
            levels,
            leaves,
        })
    }

    /// The bytes that [`new`](Self::new) would allocate: at most about half of A, B and C together.
    ///
    /// # Errors
    /// If `leaf` is 0.
    pub fn workspace_bytes(sizes: [usize; 3], leaf: usize) -> Result<usize> {
        let (levels, leaves) = workspace(sizes, leaf)?;
        let lengths = levels.into_iter().flatten();
        let bytes = lengths.map(|len| len.saturating_mul(size_of::<f64>()));
        Ok(bytes.fold(leaves, usize::saturating_add))
    }

    /// How many times it halves the sizes.
    pub fn levels(&self) -> usize {
        self.levels.len()
    }

    /// Queues `c = a·b`, of which [`Stream::capture`] can make a graph. It takes no memory, unless
    /// the plan has no levels and so is one call of [`gemm`].
    ///
    /// # Errors
    /// If the shapes are not the plan's, or `c` overlaps itself or a factor.
    pub fn run(&self, stream: &Stream, a: Matrix, b: Matrix, c: Matrix) -> Result<()> {
        check_product(stream, "strassen", [a, b, c])?;
        let ([m, k], [_, n]) = (extents(a), extents(b));
        if [m, n, k] != self.sizes {
            return Err(Error::Shape(format!(
                "the plan is for an M, N and K of {:?}, and these are {:?}",
                self.sizes,
                [m, n, k]
            )));
        }
        let Some([first, ..]) = self.levels.first() else {
            return gemm(stream, 1.0, a, b, 0.0, c);
        };
        stream.check_views("strassen", &[first.into()], c)?;
        check_aligned("strassen", [("a", &a), ("b", &b), ("c", &c)])?;

        // The core halves evenly at every level, and plain products add the few lines round it.
        let [rows, columns, depth] = core(self.sizes, self.levels());
        let (upper_a, upper_c) = (a.slice(0, ..rows)?, c.slice(0, ..rows)?);
        let (left_b, core_c) = (b.slice(1, ..columns)?, upper_c.slice(1, ..columns)?);
        let [core_a, core_b] = [upper_a.slice(1, ..depth)?, left_b.slice(0, ..depth)?];
        self.product(stream, &self.levels, [core_a, core_b, core_c])?;
        let edge = |views, beta: f64| self.plain(stream, [1.0, beta], views);
        let [rest_a, rest_b] = [upper_a.slice(1, depth..)?, left_b.slice(0, depth..)?];
        edge([rest_a, rest_b, core_c], 1.0)?;
        let [right_b, right_c] = [b.slice(1, columns..)?, upper_c.slice(1, columns..)?];
        edge([upper_a, right_b, right_c], 0.0)?;
        edge([a.slice(0, rows..)?, b, c.slice(0, rows..)?], 0.0)
    }

    fn plain(&self, stream: &Stream, scales: [f64; 2], views: [Matrix; 3]) -> Result<()> {
        let room = Room::Lent(&self.leaves);
        multiply(stream, Precision::F64, room, scales.map(Into::into), views)
    }

    fn product(
        &self,
        stream: &Stream,
        levels: &[[Buffer<f64>; 3]],
        [a, b, c]: [Matrix; 3],
    ) -> Result<()> {
        let leaf = |alpha, views, beta| self.plain(stream, [alpha, beta], views);
        let Some(([for_a, for_b, for_c], deeper)) = levels.split_first() else {
            return leaf(1.0, [a, b, c], 0.0);
        };
        let [a11, a12, a21, a22] = quadrants(a)?;
        let [b11, b12, b21, b22] = quadrants(b)?;
        let [c11, c12, c21, c22] = quadrants(c)?;
        let (s, t) = (packed(for_a, a11)?, packed(for_b, b11)?);
        let assign = |a, b, c| self.product(stream, deeper, [a, b, c]);
        let add = |sign: f64, a, b, c| {
            if deeper.is_empty() {
                return leaf(sign, [a, b, c], 1.0);
            }
            let p = packed(for_c, c11)?;
            assign(a, b, p)?;
            axpy(stream, sign, p, c)
        };

        signed_sum(stream, b22, -1.0, b12, t)?;
        signed_sum(stream, a11, -1.0, a21, s)?;
        assign(s, t, c21)?;
        signed_sum(stream, b12, -1.0, b11, t)?;
        signed_sum(stream, a21, 1.0, a22, s)?;
        assign(s, t, c22)?;
        subtract_from(stream, b22, t)?;
        axpy(stream, -1.0, a11, s)?;
        assign(s, t, c12)?;
        axpy(stream, -1.0, b21, t)?;
        subtract_from(stream, a12, s)?;
        assign(a11, b11, c11)?;
        share_products(stream, [c11, c12, c21, c22])?;
        add(1.0, s, b22, c12)?;
        add(-1.0, a22, t, c21)?;
        add(1.0, a12, b21, c11)
    }
}

/// The sizes cut to multiples that leave even leaves, whose quadrants stay aligned to 16 bytes.
fn core(sizes: [usize; 3], levels: usize) -> [usize; 3] {
    sizes.map(|size| size >> (levels + 1) << (levels + 1))
}

/// The lengths of each level's buffers, and of the leaves'. The last level needs no product, since
/// `gemm` adds in place.
fn workspace(sizes: [usize; 3], leaf: usize) -> Result<(Vec<[usize; 3]>, usize)> {
    if leaf == 0 {
        return Err(Error::Shape("the leaf size must be at least 1".into()));
    }
    let shortest = sizes[0].min(sizes[1]).min(sizes[2]);
    let levels = (shortest / leaf.max(2)).checked_ilog2().unwrap_or(0) as usize;
    let lengths = (1..=levels).map(|level| {
        let [m, n, k] = core(sizes, levels).map(|size| size >> level);
        let product = if level < levels { m } else { 0 };
        [(m, k), (k, n), (product, n)].map(|(rows, columns)| rows.saturating_mul(columns))
    });
    let [m, n, k] = core(sizes, levels).map(|size| size >> levels);
    let copy_bytes = |(lines, uses)| {
        let bytes = |axis| Allotment::new(0, [lines, k, 1], axis, size_of::<f64>()).end;
        let is_copied = levels > 0 && uses >= WORTH_PACKING;
        if is_copied {
            bytes(0).max(bytes(1)).saturating_add(ALIGNMENT)
        } else {
            0
        }
    };
    let [a, b] = [(m, n), (n, m)].map(copy_bytes);
    Ok((lengths.collect(), a.saturating_add(b)))
}

/// In reading order.
fn quadrants(matrix: Matrix) -> Result<[Matrix; 4]> {
    let [rows, columns] = extents(matrix).map(|extent| extent / 2);
    Ok([
        matrix.submatrix(..rows, ..columns)?,
        matrix.submatrix(..rows, columns..)?,
        matrix.submatrix(rows.., ..columns)?,
        matrix.submatrix(rows.., columns..)?,
    ])
}

/// `y = x - y`.
fn subtract_from(stream: &Stream, x: Matrix, y: Matrix) -> Result<()> {
    axpby(stream, 1.0.into(), x, (-1.0).into(), y)
}

fn signed_sum(stream: &Stream, x: Matrix, sign: f64, y: Matrix, sum: Matrix) -> Result<()> {
    let ([sum, x, y], packed) = turned([sum, x, y])?;
    launch!((stream, strips(sum)), (x, sign, y, sum), match packed;
        true => kernels::signed_sum_packed, false => kernels::signed_sum_strided,)
}

fn share_products(stream: &Stream, quadrants: [Matrix; 4]) -> Result<()> {
    let ([p1, p6, p7, p5], packed) = turned(quadrants)?;
    launch!((stream, strips(p1)), (p1, p6, p7, p5), match packed;
        true => kernels::share_products_packed, false => kernels::share_products_strided,)
}
