//! Which part of a staged copy a block has.

use super::in_params::Walker;
use crate::arch;
use tilery_relayout::{Cut, Level, StagedPlan};

/// A block's tile. Coordinates are along the run's cut, from the start of the tile's box.
pub struct Tile {
    /// The lowest address of its first row.
    pub src: u64,
    /// The address of its first run.
    pub dst: u64,
    /// The runs before this one belong to another tile.
    pub first_run: u32,
    /// Where it starts to store, but for a seam.
    pub start: u32,
    /// The plan's `seam_mask` if there is a seam at `start`, and else 0.
    pub start_mask: u32,
    /// Where it stops, but for a seam.
    pub end: u32,
    /// How far the box is within the cut's mode.
    pub within: u32,
    /// How far it is loaded. That may pass the end of the cut's mode, into the *sequel*: the elements
    /// that come next in the destination, at the next index of another mode.
    pub loaded: u32,
    /// Whether a run may start or end within a sector.
    pub has_ends: bool,
}

/// Which tile a block has: its indices along the cuts, and the offsets of its other modes.
pub struct Position {
    along: u32,
    across: u32,
    sequel: u32,
    src: i64,
    dst: i64,
}

impl Position {
    /// That of this block.
    #[inline(always)]
    pub fn find(tiles: Walker) -> Self {
        let (mut along, mut across, mut sequel, mut src, mut dst) = (0, 0, 0, 0, 0);
        tiles.decode(arch::block_index()[0], |level, index| {
            along += index * level.local.max(0) as u32;
            across = if level.local == -1 { index } else { across };
            sequel = if level.local == Level::SEQUEL {
                index
            } else {
                sequel
            };
            src += i64::from(index) * level.src;
            dst += i64::from(index) * level.dst;
        });
        Self {
            along,
            across,
            sequel,
            src,
            dst,
        }
    }

    /// Whether the block only rounds the grid up.
    #[inline(always)]
    pub fn is_spare(&self, plan: &StagedPlan) -> bool {
        self.along >= plan.run_cut.tiles
    }
}

impl Tile {
    /// The tile at a position that is not spare. As an `Option`, it costs LLVM 23 a spill.
    #[inline(always)]
    pub fn at(plan: &StagedPlan, position: Position) -> Self {
        let Position {
            along,
            across,
            sequel,
            mut src,
            mut dst,
        } = position;
        let cut = &plan.run_cut;
        let (origin, start) = place(cut, along);
        let (other_origin, other_start) = place(&plan.other_cut, across);
        src += origin as i64 * cut.src + other_origin as i64 * plan.other_cut.src;
        dst += origin as i64 * cut.dst + other_origin as i64 * plan.other_cut.dst;

        let within = (cut.end - origin).min(cut.extent.into()) as u32;
        let end = within.min(start + cut.step);
        let is_first = along == 0 && sequel == 0;
        let goes_on = sequel + 1 < plan.sequels;
        let is_last = origin + u64::from(cut.extent) >= cut.end && !goes_on;
        Self {
            src: plan.src.wrapping_add_signed(src),
            dst: plan.dst.wrapping_add_signed(dst),
            first_run: other_start * plan.other_cut.unit,
            start,
            start_mask: if is_first { 0 } else { plan.seam_mask },
            end,
            within,
            loaded: if goes_on {
                end + cut.extent - cut.step
            } else {
                within
            },
            has_ends: plan.ragged != 0 && (plan.seam_mask == 0 || is_first || is_last),
        }
    }
}

/// Where the box of a cut's `tile` starts, and how much of it the tile before stores.
#[inline(always)]
fn place(cut: &Cut, tile: u32) -> (u64, u32) {
    let start = u64::from(tile) * u64::from(cut.step);
    let origin = start.min(cut.last);
    (origin, (start - origin) as u32)
}
