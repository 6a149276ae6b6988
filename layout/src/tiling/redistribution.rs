//! The ways from one distribution of a tile to another: within warps, or through shared memory.

use super::line::{Holder, Line};
use super::modes::{Modes, compose};
use super::{Access, Direction, Distribution, Placement, Space};
use crate::error::{attempt, refuse};
use crate::text::Arg;
use crate::{Arch, Error, Leaf, Swizzle};

/// What the two barriers round an exchange cost, in accesses of a warp.
const BARRIERS: usize = 8;

/// Where in its own warp a thread finds each new value. Each pair of maps takes the thread and the new
/// value, and their results add up.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Shuffles {
    /// To the lane that has it.
    pub lanes: (Modes, Modes),
    /// To the old value there.
    pub values: (Modes, Modes),
    /// Gives each result of the thread's map in `values` once. All lanes offer the same register, so
    /// it takes a shuffle for each of these.
    pub choices: Modes,
    /// Whether every thread has its new values already.
    pub is_local: bool,
}

/// A shared tile that one distribution stores and another loads.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Exchange {
    /// Into the tile.
    pub store: Access,
    /// Out of it.
    pub load: Access,
}

/// How the elements get from one distribution to another.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Redistribution {
    /// The way through registers. Unless that is taken, it moves nothing.
    pub shuffles: Shuffles,
    /// The way through shared memory.
    pub exchange: Exchange,
    /// The shared memory that it takes, which is 0 if the way is through registers.
    pub bytes: usize,
}

impl Distribution {
    /// The cheapest way to `other` for elements of `element_bytes`, with `room` bytes of shared memory.
    /// It takes more than `room` only if there is no other way.
    pub const fn redistribution(
        &self,
        other: &Distribution,
        element_bytes: usize,
        arch: Arch,
        room: usize,
    ) -> Result<Redistribution, Error> {
        if !self.shape.equals(&other.shape) {
            return refuse!(
                Tiling,
                "a fragment of {} cannot become one of {}\n  help: `reshape` or `transpose` it first",
                Arg::Extents(&self.shape),
                Arg::Extents(&other.shape)
            );
        }
        let (shuffles, bytes) = (
            self.shuffles(other),
            self.shape.size() as usize * element_bytes,
        );
        let count = match &shuffles {
            Some(way) if way.is_local || bytes > room => 0,
            Some(way) => other.values() * way.choices.size() as usize * element_bytes.div_ceil(4),
            None => usize::MAX,
        };
        let exchange = attempt!(self.exchange(other, element_bytes, arch, count > BARRIERS));
        let (shuffles, bytes) = match shuffles {
            Some(shuffles) if count <= BARRIERS || count <= exchange.cost() => (shuffles, 0),
            _ => (Shuffles::renaming(Modes::EMPTY), bytes),
        };
        Ok(Redistribution {
            shuffles,
            exchange,
            bytes,
        })
    }

    const fn shuffles(&self, other: &Distribution) -> Option<Shuffles> {
        if let Ok(order) = self.retiling(other) {
            return Some(Shuffles::renaming(order));
        }
        let (Some(line), Some((own_lanes, own_warps))) = (
            Line::of(&self.threads, &self.values),
            self.threads.split(32),
        ) else {
            return None;
        };
        let (true, Some(lanes), Some(warps), Some(values)) = (
            self.threads() == other.threads(),
            other.in_terms_of(&line, Holder::Lane),
            other.in_terms_of(&line, Holder::Warp),
            other.in_terms_of(&line, Holder::Value),
        ) else {
            return None;
        };
        // Warps and lanes are compared by what they hold, since a replica serves as well.
        let (mut thread, mut is_local) = (0, lanes.1.is_zero());
        while thread < self.threads.size() {
            let warp = warps.0.at(thread) / 32;
            if !warps.1.is_zero() || own_warps.at(warp) != own_warps.at(thread / 32) {
                return None;
            }
            is_local &= own_lanes.at(lanes.0.at(thread)) == own_lanes.at(thread % 32);
            // The maps are sums over digits, so one warp and the first lane of each other will do.
            thread += if thread < 32 { 1 } else { 32 };
        }
        if lanes.0.split(32).is_none() || warps.0.split(32).is_none() {
            return None;
        }
        let (mut choices, mut rest) = (Modes::EMPTY, values.0.leaves());
        while let [Leaf { extent, stride }, later @ ..] = rest {
            choices.push(if *stride == 0 { 1 } else { *extent }, *stride);
            rest = later;
        }
        Some(Shuffles {
            lanes,
            values,
            choices,
            is_local,
        })
    }

    /// Its two maps to the part that `holder` has in the place of each element, where `line` has the
    /// digits of the elements' numbers.
    const fn in_terms_of(&self, line: &Line, holder: Holder) -> Option<(Modes, Modes)> {
        let (mut inverse, mut i) = (Modes::EMPTY, 0);
        while i < line.count {
            let digit = line.digits[i];
            let is_own = digit.holder as u8 == holder as u8;
            inverse.push(digit.extent as i64, is_own as i64 * digit.step as i64);
            i += 1;
        }
        let Ok(inverse) = inverse.to_layout() else {
            return None;
        };
        match compose(&inverse, &self.threads, &self.values) {
            Ok(maps) => Some(maps),
            Err(_) => None,
        }
    }

    /// If it `searches`, the cheapest among tiles with either of the first two axes contiguous, and a
    /// few swizzles. Else the plainest.
    const fn exchange(
        &self,
        other: &Distribution,
        element_bytes: usize,
        arch: Arch,
        searches: bool,
    ) -> Result<Exchange, Error> {
        const SHIFTS: [i64; 6] = [0, 3, 4, 5, 6, 7];
        let (shape, plain) = (&self.shape, self.shape.to_layout());
        let tile = Placement::new(Space::Shared, element_bytes, Swizzle::IDENTITY, &plain);
        let mut best = attempt!(Exchange::through(&attempt!(tile), self, other, arch));
        if !searches {
            return Ok(best);
        }
        let orders = [plain, attempt!(shape.with_second_axis_fastest())];
        let (base, mut least, mut i) = ((16 / element_bytes).ilog2() as i64, best.cost(), 1);
        while i < orders.len() * SHIFTS.len() {
            let (layout, shift) = (&orders[i / SHIFTS.len()], SHIFTS[i % SHIFTS.len()]);
            let swizzle = attempt!(Swizzle::new(if shift == 0 { 0 } else { 3 }, base, shift));
            let tile = attempt!(Placement::new(
                Space::Shared,
                element_bytes,
                swizzle,
                layout
            ));
            i += 1;
            if attempt!(tile.storage()) == shape.size() as usize
                && let Ok(exchange) = Exchange::through(&tile, self, other, arch)
            {
                let cost = exchange.cost();
                if cost < least {
                    (best, least) = (exchange, cost);
                }
                if exchange.is_conflict_free() {
                    i = i.next_multiple_of(SHIFTS.len());
                }
            }
        }
        Ok(best)
    }
}

impl Shuffles {
    const fn renaming(order: Modes) -> Self {
        Self {
            lanes: (Modes::EMPTY, Modes::EMPTY),
            values: (Modes::EMPTY, order),
            choices: Modes::EMPTY,
            is_local: true,
        }
    }
}

impl Exchange {
    const fn through(
        tile: &Placement,
        from: &Distribution,
        to: &Distribution,
        arch: Arch,
    ) -> Result<Self, Error> {
        Ok(Self {
            store: attempt!(Access::widest(Direction::Store, from, tile, arch)),
            load: attempt!(Access::widest(Direction::Load, to, tile, arch)),
        })
    }

    /// In wavefronts for each warp, which a shuffle takes one of.
    const fn cost(&self) -> usize {
        (self.store.cost().actual + self.load.cost().actual) / self.load.warps() + BARRIERS
    }

    const fn is_conflict_free(&self) -> bool {
        self.store.first_collision().is_none() && self.load.first_collision().is_none()
    }
}
