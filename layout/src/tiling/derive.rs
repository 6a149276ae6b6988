//! Picks the distribution and the atoms of a copy from its two ends and its thread count.

use super::grid::Grid;
use super::modes::Modes;
use super::{Access, CopyAtom, CopyKind, Direction, Distribution, Placement, Shape, Space};
use crate::algebra::composition::gcd;
use crate::error::{attempt, refuse};
use crate::text::Arg;
use crate::{Arch, Error};

/// A cache line, and one word of every bank.
const LINE_BYTES: i64 = 128;
/// The most that a thread holds in order to transpose it in registers.
const BLOCK_BYTES: i64 = 128;

/// A copy between two tiles in memory, as the library would write it.
#[derive(Clone, Copy, Debug)]
pub struct DerivedCopy {
    distribution: Distribution,
    load: Access,
    store: Access,
}

impl DerivedCopy {
    /// Among the ways to deal the tile to at most `threads` threads that keep global accesses
    /// coalesced, the one with the widest vectors that has no bank conflict. If all have some, it
    /// is the cheapest.
    pub const fn new(
        src: &Placement,
        dst: &Placement,
        threads: usize,
        arch: Arch,
    ) -> Result<Self, Error> {
        let mut candidates = attempt!(Candidates::new(src, dst, threads));
        let mut best: Option<(usize, Self)> = None;
        while let Some((_, distribution)) = candidates.next() {
            let copy = attempt!(Self::over(&distribution, src, dst, arch));
            if copy.is_conflict_free() {
                return Ok(copy);
            }
            let cost = weight(&copy.load) + weight(&copy.store);
            if !matches!(best, Some((least, _)) if least <= cost) {
                best = Some((cost, copy));
            }
        }
        Ok(best.expect("single elements can always be dealt out").1)
    }

    /// The copy with the widest atoms that `distribution` allows.
    pub(super) const fn over(
        distribution: &Distribution,
        src: &Placement,
        dst: &Placement,
        arch: Arch,
    ) -> Result<Self, Error> {
        let load = attempt!(Access::widest(Direction::Load, distribution, src, arch));
        if matches!((src.space, dst.space), (Space::Global, Space::Shared))
            && let Some(atom) = CopyAtom::new(CopyKind::CpAsync, load.atom.bytes(), false)
            && arch.includes(atom.arch())
            && let Ok(load) = Access::with_atom(atom, Direction::Load, distribution, src)
            && let Ok(store) = Access::with_atom(atom, Direction::Store, distribution, dst)
        {
            return Ok(Self {
                distribution: *distribution,
                load,
                store,
            });
        }
        Ok(Self {
            distribution: *distribution,
            load,
            store: attempt!(Access::widest(Direction::Store, distribution, dst, arch)),
        })
    }

    /// Which thread moves which element.
    pub const fn distribution(&self) -> &Distribution {
        &self.distribution
    }

    /// How the source is read. With `cp.async`, this and [`store`](Self::store) are one instruction.
    pub const fn load(&self) -> &Access {
        &self.load
    }

    /// How the destination is written.
    pub const fn store(&self) -> &Access {
        &self.store
    }

    /// Whether neither side has a bank conflict.
    pub const fn is_conflict_free(&self) -> bool {
        self.load.first_collision().is_none() && self.store.first_collision().is_none()
    }
}

/// Roughly the cycles of the memory pipeline that an access takes.
const fn weight(access: &Access) -> usize {
    match access.placement.space {
        Space::Shared => access.cost().actual,
        Space::Global => access.warps() * access.steps() + access.cost().actual / 4,
    }
}

/// How lanes are laid over a tile.
#[derive(Clone, Copy)]
pub(super) enum Pattern {
    /// As `ldmatrix.trans` and `stmatrix.trans` need, with vectors of this many elements.
    Matrices(i64),
    /// In the order of the leading side's memory.
    Linear,
    /// In blocks whose extents are powers of two, which a swizzle can spread over the banks.
    Blocks,
}

/// Distributions for a copy, best first.
pub(super) struct Candidates {
    /// Side 0 is the one to coalesce.
    grid: Grid,
    shape: Shape,
    element_bytes: i64,
    threads: i64,
    other_is_shared: bool,
    other_max_vector: i64,
    width: i64,
    tried_at_this_width: usize,
}

impl Candidates {
    pub(super) const fn new(
        src: &Placement,
        dst: &Placement,
        threads: usize,
    ) -> Result<Self, Error> {
        if !src.shape.equals(&dst.shape) || src.element_bytes != dst.element_bytes {
            let help = "give both sides one shape and element size; `transpose()` swaps axes";
            return refuse!(
                Tiling,
                "cannot copy {}, which is {}, to {}, which is {}\n  help: {}",
                Arg::Placement(src),
                Arg::Extents(&src.shape),
                Arg::Placement(dst),
                Arg::Extents(&dst.shape),
                Arg::Str(src.shape.help_for_copy(&dst.shape, help))
            );
        }
        if threads == 0 || threads > 1024 {
            return refuse!(
                Tiling,
                "a block has 1 to 1024 threads, not {}",
                Arg::Int(threads as i64)
            );
        }
        attempt!(dst.check_writable());
        let (lead, other) = match priority(src) > priority(dst) {
            true => (src, dst),
            false => (dst, src),
        };
        let grid = attempt!(Grid::new(lead, other));
        // A narrower vector is one instruction too, and spares a test for idle lanes.
        let lanes = if threads < 32 { threads as i64 } else { 32 };
        let mut width = grid.vector_width(0, lead.max_vector());
        while width > 1 && width * lanes > src.shape.size() {
            width /= 2;
        }
        Ok(Self {
            grid,
            shape: src.shape,
            element_bytes: src.element_bytes,
            threads: threads as i64,
            other_is_shared: matches!(other.space, Space::Shared),
            other_max_vector: other.max_vector(),
            width,
            tried_at_this_width: 0,
        })
    }

    pub(super) const fn next(&mut self) -> Option<(Pattern, Distribution)> {
        while self.width > 0 {
            self.tried_at_this_width += 1;
            let pattern = match (self.tried_at_this_width, self.grid.transposes()) {
                (1, true) => Pattern::Matrices(self.width),
                (1, false) => Pattern::Linear,
                (2, _) => Pattern::Blocks,
                _ => {
                    (self.width, self.tried_at_this_width) = (self.width / 2, 0);
                    continue;
                }
            };
            if let Some(distribution) = self.deal(pattern) {
                return Some((pattern, distribution));
            }
        }
        None
    }

    const fn deal(&self, pattern: Pattern) -> Option<Distribution> {
        let (mut grid, mut threads, mut values) = (self.grid, Modes::EMPTY, Modes::EMPTY);
        let other_width = match grid.transposes() {
            true => grid.vector_width(1, self.other_max_vector),
            false => 1,
        };
        grid.take_run(0, self.width, &mut values);
        match pattern {
            Pattern::Linear => {}
            Pattern::Matrices(width) => {
                // Four lanes make one row of the other side, which should fill a sector.
                let suits = self.other_is_shared && self.element_bytes == 2 && width >= 4;
                if !(suits && other_width == 8 && self.threads >= 32)
                    || grid.take_run(0, 4, &mut threads) * grid.take_run(1, 8, &mut threads) != 32
                {
                    return None;
                }
            }
            Pattern::Blocks => {
                let (mut across, vector_bytes) = (other_width, self.width * self.element_bytes);
                while across > 1
                    && (across * vector_bytes > BLOCK_BYTES
                        || across * self.width * self.threads > self.shape.size())
                {
                    across /= 2;
                }
                grid.take_run(1, across, &mut values);
                let warp = gcd(32, 1 << self.threads.ilog2());
                let along = grid.take_run(0, gcd(LINE_BYTES / vector_bytes, warp), &mut threads);
                if self.grid.transposes() {
                    grid.take_run(1, warp / along, &mut threads);
                }
                grid.take_factors(warp / threads.size(), &mut threads);
            }
        }
        grid.take_at_most(self.threads / threads.size(), &mut threads);
        grid.take_at_most(i64::MAX, &mut values);
        Some(Distribution {
            shape: self.shape,
            threads,
            values,
        })
    }
}

/// Coalescing matters most in global memory, and is only possible with a stride of 1.
const fn priority(placement: &Placement) -> u8 {
    match (placement.unit_axis(), placement.space) {
        (None, _) => 0,
        (Some(_), Space::Shared) => 1,
        (Some(_), Space::Global) => 2,
    }
}
