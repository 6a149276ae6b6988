//! Brings the three views of a product into the one form that the kernels take.

use super::catalogue::Need;
use super::plan::{FactorFacts, Facts};
use tilery::{Error, Result, View};

/// A is (M, K, batch), B is (N, K, batch) and C is (M, N, batch). A factor may have one batch.
#[derive(Clone, Copy)]
pub struct Problem<'a, T, C> {
    pub a: View<'a, T>,
    pub b: View<'a, T>,
    pub c: View<'a, C>,
}

impl<'a, T, C> Problem<'a, T, C> {
    #[inline(always)]
    pub fn new(a: View<'a, T>, b: View<'a, T>, c: View<'a, C>) -> Result<Self> {
        let refuse = |reason: &str| {
            let [a, b, c] = [a.shape(), b.shape(), c.shape()];
            Error::Shape(format!(
                "cannot multiply {a:?} by {b:?} into {c:?}: {reason}"
            ))
        };
        let extents = |shape: &[usize]| match *shape {
            [rows, columns] => Ok([1, rows, columns]),
            [batches, rows, columns] => Ok([batches, rows, columns]),
            _ => Err(refuse(
                "each must have two axes, or three with the batch first",
            )),
        };
        let (of_a, of_b, of_c) = (
            extents(a.shape())?,
            extents(b.shape())?,
            extents(c.shape())?,
        );
        let ([a_batches, m, k], [b_batches, depth, n], [batches, ..]) = (of_a, of_b, of_c);
        if k != depth {
            return Err(refuse("the columns of A must be as many as the rows of B"));
        }
        if of_c[1..] != [m, n] {
            return Err(refuse("C must have the rows of A and the columns of B"));
        }
        if [a_batches, b_batches]
            .iter()
            .any(|&own| own != 1 && own != batches)
        {
            return Err(refuse("a factor must have C's batches, or one"));
        }
        // The kernels write rows best, and Cᵀ = Bᵀ·Aᵀ.
        let rows = c.rank() - 2;
        let turns = step(&c, rows) < step(&c, rows + 1);
        let mut problem = Self {
            a: a.broadcast(&of_a)?.permute(&[1, 2, 0])?,
            b: b.broadcast(&of_b)?.permute(&[2, 1, 0])?,
            c: (c.broadcast(&of_c)?).permute(if turns { &[2, 1, 0] } else { &[1, 2, 0] })?,
        };
        if turns {
            std::mem::swap(&mut problem.a, &mut problem.b);
        }
        // A factor that is broadcast over the batches is one matrix.
        for factor in [&mut problem.a, &mut problem.b] {
            if factor.shape()[2] > 1 && factor.stride(2) == Some(0) && !factor.is_empty() {
                *factor = factor.slice(2, ..1)?;
            }
        }
        Ok(problem)
    }

    /// For sums in `S`. `adds_at_most` says that β is 0 or 1.
    pub fn facts<S>(&self, reads_c: bool, adds_at_most: bool) -> Facts {
        let (c, bytes) = (&self.c, [size_of::<T>(), size_of::<S>(), size_of::<C>()]);
        let [m, n, batches] = [0, 1, 2].map(|axis| c.shape()[axis]);
        let suits_tma = bytes[0] == 2 && c.is_tma_aligned_along(1);
        Facts {
            rows: [m, n],
            depth: self.a.shape()[1],
            batches,
            factors: [factor_facts(&self.a), factor_facts(&self.b)],
            bytes,
            c_alignment: line_alignment(c, 1),
            reads_c,
            packs_c: if bytes[2] == 2 {
                !suits_tma
            } else {
                !is_plain(c)
            },
            stores_sums: suits_tma && n.is_multiple_of(4) && adds_at_most,
        }
    }

    /// Makes K zero.
    pub fn drop_terms(&mut self) -> Result<()> {
        self.a = self.a.slice(1, ..0)?;
        self.b = self.b.slice(1, ..0)?;
        Ok(())
    }
}

/// How far apart neighbours along `axis` lie in memory.
fn step<T>(view: &View<T>, axis: usize) -> u64 {
    let mut modes = view.modes(axis).iter();
    let moving = modes.find(|mode| mode.extent > 1 && mode.stride != 0);
    moving.map_or(u64::MAX, |mode| mode.stride.unsigned_abs())
}

fn factor_facts<T>(factor: &View<T>) -> FactorFacts {
    let aligned = [1, 0]
        .into_iter()
        .find(|&axis| factor.is_tma_aligned_along(axis));
    let axis = aligned.unwrap_or(usize::from(step(factor, 1) <= step(factor, 0)));
    let meets = match aligned {
        Some(_) => Some(Need::Aligned(axis)),
        None if factor.is_aligned_along(axis, size_of::<T>()) => Some(Need::Contiguous(axis)),
        None => is_plain(factor).then_some(Need::Nothing),
    };
    FactorFacts {
        batches: factor.shape()[2],
        axis,
        meets,
        line_alignment: line_alignment(factor, axis),
    }
}

/// Of the lines that go along `axis`.
fn line_alignment<T>(view: &View<T>, axis: usize) -> usize {
    let pitch = step(view, 1 - axis).checked_mul(size_of::<T>() as u64);
    1 << (view.address() | pitch.unwrap_or(0) | 128).trailing_zeros()
}

/// Whether a kernel that takes any strides can use it.
fn is_plain<T>(view: &View<T>) -> bool {
    let has_stride = |axis| view.stride(axis).is_some();
    (0..3).all(has_stride) && view.address().is_multiple_of(size_of::<T>() as u64)
}
