//! Copies that go through a tile in shared memory, for layouts that are contiguous along
//! different modes.
//!
//! A tile is a box of modes. Seen from the source it is *rows*, each a stretch of memory that is
//! loaded as it lies, by aligned vectors. The rows' pitches in shared memory are congruent to
//! their strides modulo 32, so an element's place is linear in its coordinates whatever the
//! alignment. Seen from the destination it is *runs* of contiguous bytes, whose aligned vectors
//! are gathered element by element.
//!
//! A partly written sector is slow, so two tiles meet at a *seam*: the first sector boundary past
//! the cut. The tile before it loads the few more elements that this takes.
//!
//! At most two modes are cut. A tile that would pass the end of one loads fewer rows if that is
//! enough. Otherwise it is moved back inside, and stores only what the tile before it does not.

mod banks;
mod choice;
mod cost;
mod order;
mod shape;

use super::list::List;
use super::{Divisor, Indexed, SECTOR, Transfer, VECTOR, Walk, alignment};
use shape::Shape;

/// A mode along which tiles follow one another.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Cut {
    /// The mode's stride in the source.
    pub src: i64,
    /// The mode's stride in the destination.
    pub dst: i64,
    /// The mode's extent.
    pub end: u64,
    /// The last coordinate at which a box may start.
    pub last: u64,
    /// How many tiles there are along it.
    pub tiles: u32,
    /// How many coordinates a tile stores.
    pub step: u32,
    /// The bytes of a run, or the runs, that one coordinate stands for.
    pub unit: u32,
    /// How many coordinates a tile loads.
    pub extent: u32,
}

/// The order in which threads take the slots of a tile's runs. A *group* is 8 slots, or 8 threads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u32)]
pub enum Dealing {
    /// One run after another.
    #[default]
    Runs,
    /// The first group of every run, then the second, and so on.
    Groups,
    /// In leaps round the groups of the only run.
    Leaps,
}

/// A copy in which each block moves one tile.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct StagedPlan {
    /// The lowest address of the first tile's first row.
    pub src: u64,
    /// The address of the first tile's first run.
    pub dst: u64,
    /// The cut that ends the runs.
    pub run_cut: Cut,
    /// The cut that is the slowest mode among the runs.
    pub other_cut: Cut,
    /// What to add to the source's address past the end of the run's cut, to be at the start of the
    /// mode that the run goes on along: its *sequel*. Such rows move up by this modulo 32.
    pub sequel_src: i64,
    /// The extent of that mode, or 1 if seams stay within the cut's mode.
    pub sequels: u32,
    /// Bytes of an element.
    pub element: u32,
    /// The length of a row.
    pub row_bytes: u32,
    /// How many rows a tile loads at most.
    pub row_count: u32,
    /// How many it loads at most for each coordinate of the run's cut.
    pub rows_per_step: u32,
    /// How many vectors a row's sectors may have.
    pub row_slots: Divisor,
    /// How many slots a tile's runs have. A slot is a place for one vector of whole sectors.
    pub slots: u32,
    /// How threads take them.
    pub dealing: Dealing,
    /// Divides by what the dealing counts fastest: a run's slots, the runs, or a run's groups.
    pub run_slots: Divisor,
    /// How many groups apart neighbouring groups of threads are, or 1.
    pub leap: u32,
    /// Neighbouring threads take runs that are 2 to this power apart.
    pub run_spread: u32,
    /// Threads whose index has this bit gather the second half of a vector of bytes first.
    pub swap_bit: u32,
    /// The address bits that are clear where two tiles meet along a run. If it is not 0, the box
    /// is longer than the step, and the boundary moves forward to such an address.
    pub seam_mask: u32,
    /// Not 0 if a run may start or end within a sector.
    pub ragged: u32,
    /// Not 0 if the source goes on past a row, so that loads may fetch further ahead.
    pub looks_ahead: u32,
    /// Elements after which a run's offsets in shared memory repeat, but for `period_pitch`.
    pub period: Divisor,
    /// What each period adds to an offset.
    pub period_pitch: i32,
    /// The offset of the box's first element from the lowest address of its row.
    pub origin: u32,
    /// An offset's bits 4 to 6 are flipped by the bits this far above them.
    pub swizzle_shift: u32,
    /// The bits that are flipped: 0x70, or none.
    pub swizzle_mask: u32,
    /// Where the table of rows is, after the data: 8 bytes for each.
    pub row_table: u32,
    /// Where the table of runs is: 16 bytes for each.
    pub run_table: u32,
    /// Where the tables of offsets within a run are: 2 bytes for each position of a period and
    /// of one vector more. Table `k` starts at position `k`, so any vector's can be loaded whole.
    pub position_table: u32,
    /// The bytes of one such table.
    pub position_pitch: u32,
    /// The shared memory that it needs.
    pub shared_bytes: u32,
    /// From a block to its tile.
    pub tiles: Walk,
    /// The rows of a tile.
    pub rows: Walk,
    /// The runs of a tile.
    pub runs: Walk,
    /// The elements of a run.
    pub positions: Walk,
}

impl StagedPlan {
    /// A plan whose tiles have up to about `tile_bytes`, within `shared_bytes` of at most 64 KiB.
    /// It is `None` if no tile would serve.
    ///
    /// It loads whole aligned vectors, and so bytes next to the source's elements.
    pub fn new(transfer: &Transfer, tile_bytes: usize, shared_bytes: usize) -> Option<Self> {
        if transfer.indexed != Indexed::Neither || !transfer.unpaired[0].is_empty() {
            return None;
        }
        let element = transfer.widest();
        let pairs = transfer.widened(element);
        if pairs.first()?.dst != element as i64 {
            return None;
        }
        // A shape's footprint is only estimated, so one may turn out not to fit.
        let mut room = shared_bytes;
        while room >= shared_bytes / 4 {
            let addresses = [transfer.src, transfer.dst];
            let shape = Shape::choose(element, &pairs, addresses, tile_bytes, room)?;
            let mut plan = Self::lay_out(&shape, transfer)?;
            if plan.shared_bytes as usize <= shared_bytes.min(1 << 16) {
                banks::avoid_conflicts(&mut plan, transfer.bytes());
                return Some(plan);
            }
            room -= room / 8;
        }
        None
    }

    /// How many shifted tables of positions an element of this size has.
    pub const fn position_tables(element: usize) -> usize {
        if element == 1 { 8 } else { VECTOR / element }
    }

    /// Where the byte at `offset` of the tile is kept.
    #[inline(always)]
    pub fn swizzle(&self, offset: u32) -> u32 {
        offset ^ (offset >> self.swizzle_shift & self.swizzle_mask)
    }

    /// The run that a slot is in, and which of that run's slots it is.
    #[inline(always)]
    pub fn slot(&self, slot: u32) -> (u32, u32) {
        let shift = if self.dealing == Dealing::Runs { 0 } else { 3 };
        let (high, low) = self.run_slots.divide((slot >> shift) * self.leap);
        match self.dealing {
            Dealing::Runs => (high, low),
            Dealing::Groups => (low, high << 3 | slot & 7),
            Dealing::Leaps => (0, low << 3 | slot & 7),
        }
    }

    fn lay_out(shape: &Shape, transfer: &Transfer) -> Option<Self> {
        let (pairs, extents, element) = (shape.pairs, &shape.extents, shape.element);
        let (row, run) = (shape.row(), shape.run());
        let (run_mode, other_mode) = shape.cuts(&run);
        let sequel = shape.sequel(&row, &run);

        // The modes of a run are the slowest among the rows, so its first bytes need the first rows.
        let in_row = |mode: &usize| row.modes >> mode & 1 != 0;
        let among_rows = (run.modes..pairs.len()).chain(0..run.modes);
        let among_rows = among_rows.filter(|mode| !in_row(mode));
        let src_alignment = shape.src_alignment(&row, SECTOR);
        let row_reach = row.bytes + VECTOR.saturating_sub(src_alignment);
        let mut pitches: List<i64> = pairs.iter().map(|pair| pair.src).collect();
        let mut reach = row_reach as i64;
        for mode in among_rows.clone() {
            pitches[mode] = reach + (pairs[mode].src - reach).rem_euclid(SECTOR as i64);
            reach += (extents[mode] as i64 - 1) * pitches[mode];
        }
        let level = |m: usize| (extents[m], pitches[m], pairs[m].src, pairs[m].dst);
        let rows = Walk::new(among_rows.map(level))?;
        let data_bytes =
            rows.at(row.count as u32 - 1).0 as usize + row.bytes + SECTOR - src_alignment;
        let among_runs = shape.by_src.iter().copied();
        let among_runs = among_runs.filter(|&mode| mode >= run.modes && Some(mode) != other_mode);
        let runs = Walk::new(among_runs.chain(other_mode).map(level))?;
        let positions = Walk::new((0..run.modes).map(level))?;

        let outer = run.modes - 1;
        let inner = run.bytes / element / extents[outer];
        // Neighbouring threads read a longer table at neighbouring places, free of conflicts.
        let repeats = match (VECTOR / element).is_multiple_of(inner) {
            true => 1,
            false => (shape::USUAL_PERIOD / inner).clamp(1, extents[outer]),
        };
        // The offsets of a sequel's elements are not periodic, so its table covers the whole run.
        let stored = shape.stored_run();
        let period = sequel.map_or(inner * repeats, |_| (stored + SECTOR) / element);

        let mut run_cut = shape.cut(run_mode, u16::try_from(run.bytes).ok()?.into());
        let mut rows_per_step = rows.count;
        if run_mode == Some(outer) && !in_row(&outer) {
            run_cut.last = u64::MAX;
            rows_per_step /= run_cut.extent;
        }
        let dst_alignment = shape.dst_alignment(&run, SECTOR);

        let sectors = match shape.seam {
            true => stored.div_ceil(SECTOR),
            false => (stored / SECTOR).max(1),
        };

        let run_slots = sectors * SECTOR / VECTOR;
        let row_slots = (row.bytes + SECTOR - src_alignment).next_multiple_of(SECTOR) / VECTOR;

        let row_table = (data_bytes + sequel.map_or(0, |_| SECTOR)).next_multiple_of(128);
        let run_table = row_table + (8 * row.count).next_multiple_of(16);
        let position_table = run_table + 16 * runs.count as usize;
        // An odd number of vectors apart, the tables start in different banks.
        let position_pitch = (2 * (period + VECTOR / element)).next_multiple_of(16) | 16;
        let shared_bytes = position_table + position_pitch * Self::position_tables(element);
        Some(Self {
            src: transfer.src - row.origin as u64,
            dst: transfer.dst,
            run_cut,
            other_cut: shape.cut(other_mode, runs.count as usize),
            sequel_src: sequel.map_or(0, |mode| pairs[mode].src - run_cut.end as i64 * run_cut.src),
            sequels: sequel.map_or(1, |mode| pairs[mode].extent as u32),
            element: element as u32,
            row_bytes: row.bytes as u32,
            row_count: row.count as u32,
            rows_per_step,
            looks_ahead: (row.bytes >= 192 && other_mode.is_some_and(|mode| in_row(&mode))).into(),
            row_slots: Divisor::new(row_slots),
            slots: run_slots as u32 * runs.count,
            run_slots: Divisor::new(run_slots),
            seam_mask: if shape.seam { SECTOR as u32 - 1 } else { 0 },
            ragged: (shape.seam || alignment(dst_alignment, [run.bytes as i64]) < SECTOR).into(),
            period: Divisor::new(period),
            period_pitch: (pitches[outer] * repeats as i64) as i32,
            origin: row.origin as u32,
            row_table: row_table as u32,
            run_table: run_table as u32,
            position_table: position_table as u32,
            position_pitch: position_pitch as u32,
            shared_bytes: shared_bytes.try_into().ok()?,
            tiles: order::tiles(shape, run_mode, other_mode, sequel)?,
            rows,
            runs,
            positions,
            ..Self::default()
        })
    }
}
