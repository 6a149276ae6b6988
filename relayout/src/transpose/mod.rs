//! Copies that are a batch of matrices to transpose, once modes are grouped.
//!
//! A *row* of a matrix is contiguous in the source, and a column, or *run*, in the destination.
//! Either may span several modes, and a tile may cut them anywhere.
//!
//! ```text
//!              a word
//!             |------|
//!   row 0     a0 b0 c0 d0 e0 ..        run a   a0 a1 a2 a3 ..
//!   row 1     a1 b1 c1 d1 e1 ..   ->   run b   b0 b1 b2 b3 ..
//!   row 2     a2 b2 c2 d2 e2 ..        run c   c0 c1 c2 c3 ..
//! ```
//!
//! A thread loads one word from each row of a *band*, 64 bytes in all. It transposes them in its
//! registers, and writes them to the runs in shared memory. The block then stores the runs by
//! aligned vectors.
//!
//! A partly written sector is slow, so a tile loads a few more rows, its *halo*, and stores each run
//! up to the next sector boundary. Past the last row, the halo comes from the run's *sequel*: the
//! run that follows it in the destination.

mod matrix;
mod tile;

use super::list::List;
use super::transfer::Pair;
use super::{Divisor, Indexed, SECTOR, Transfer, VECTOR, Walk};
use matrix::Matrix;
use tile::Tile;

/// The bytes that a thread loads from a band.
const BAND: usize = 64;

/// The most tiles in a group.
const GROUP: usize = 256;

/// A copy in which each block transposes one tile. Its offsets have 32 bits.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct TransposePlan {
    /// What offsets in the source count from: the aligned vector with its lowest element.
    pub src: u64,
    /// What offsets in the destination count from: the sector with its lowest element.
    pub dst: u64,
    /// The offset of the first row.
    pub first_row: u32,
    /// The offset of the first run.
    pub first_run: u32,
    /// The offset of the source's highest word. Loads that would pass it get that word.
    pub last_word: u32,
    /// Elements in a row.
    pub width: u32,
    /// Elements in a run.
    pub height: u32,
    /// The same with the halo that a sequel gives.
    pub reach: u32,
    /// Runs in a tile.
    pub tile_width: u32,
    /// Rows in a tile, its halo aside. They are whole sectors of a run.
    pub tile_height: u32,
    /// Rows in a halo.
    pub halo: u32,
    /// Not 0 if a run may start or end within a sector.
    pub ragged: u32,
    /// How far along a row a run's sequel is.
    pub sequel: u32,
    /// The runs repeat in groups of this many. The last `sequel` of a group have no sequel, and the
    /// first as many are the sequel of none.
    pub period: Divisor,
    /// Words in a tile's row.
    pub words: u32,
    /// Threads to a band: `words`, and one more if rows may start within a word.
    pub lanes: Divisor,
    /// How many of a warp's threads have a word of their own. It is 31 if the last only loads the
    /// rest of its neighbour's.
    pub warp_lanes: u32,
    /// Vectors in a tile's run, at most [`MAX_SLOTS`](Self::MAX_SLOTS).
    pub slots: Divisor,
    /// The distance between runs in shared memory.
    pub pitch: u32,
    /// Where the table of rows is, after the runs: 4 bytes for each.
    pub row_table: u32,
    /// Where the table of runs is: 8 bytes for each.
    pub run_table: u32,
    /// The tiles that follow one another down a matrix before the next column of them starts.
    pub group: Divisor,
    /// Columns of tiles in a matrix.
    pub across: Divisor,
    /// Groups down a matrix.
    pub groups: Divisor,
    /// The grid to launch.
    pub blocks: u32,
    /// From a matrix to its offsets.
    pub batch: Walk,
    /// From a row to its offset in the source.
    pub rows: Walk,
    /// From a run to its offset in the destination.
    pub runs: Walk,
}

impl TransposePlan {
    /// A block has at least this many threads.
    pub const MAX_SLOTS: usize = 128;

    /// The bytes that a thread loads from a row.
    pub const fn word(element: usize) -> usize {
        if element < 4 { 4 } else { element }
    }

    /// Rows in a band.
    pub const fn band(element: usize) -> usize {
        BAND / Self::word(element)
    }

    /// A plan for blocks of `threads`, whose tiles have about `tile_bytes`, within `shared_bytes`.
    /// It is `None` unless the copy has long rows and runs, of elements of at most 8 bytes.
    ///
    /// It may load any bytes of the aligned vectors from the source's lowest to its highest.
    pub fn new(
        transfer: &Transfer,
        threads: usize,
        tile_bytes: usize,
        shared_bytes: usize,
    ) -> Option<Self> {
        let element = transfer.widest();
        let is_plain = transfer.indexed == Indexed::Neither && transfer.unpaired[0].is_empty();
        if !is_plain || element > 8 || transfer.is_wide() {
            return None;
        }
        let pairs = transfer.widened(element);
        let matrix = Matrix::choose(element, &pairs, [transfer.src, transfer.dst])?;
        let shared_bytes = shared_bytes.min(1 << 16);
        let tile = Tile::choose(&matrix, threads, tile_bytes.min(shared_bytes), shared_bytes)?;

        let word = Self::word(element);
        let reaches = pairs.iter().map(|p| (p.extent as i64 - 1) * p.src);
        let below: i64 = reaches.clone().map(|reach| reach.min(0)).sum();
        let above: i64 = reaches.map(|reach| reach.max(0)).sum();
        let src = transfer.src.wrapping_add_signed(below) & !(VECTOR as u64 - 1);
        let first_row = (transfer.src - src) as usize;

        let halo = matrix.halo();
        let sequel = matrix.sequel();
        let (distance, extent) = sequel.map_or((1, 1), |p| (p.src as usize / element, p.extent));
        let words = (tile.width * element).div_ceil(word);
        let lanes = words + usize::from(matrix.is_shifted());
        let row_table = words * word / element * tile.pitch;
        let run_table = row_table + 4 * tile.loaded;
        // The kernel's accesses to shared memory rest on this.
        assert!(run_table + 8 * tile.width <= shared_bytes);
        let level = |pair: &Pair| (pair.extent, 0, pair.src, pair.dst);

        // Hundreds of tiles run at once. They should make a patch that is long on both sides, so
        // that neighbours find the sectors that they share in the cache.
        let down = matrix.height.div_ceil(tile.height);
        let groups = down.div_ceil(GROUP);
        let (group, across) = (down.div_ceil(groups), matrix.width.div_ceil(tile.width));
        let mut batch: List<Pair> = matrix.batch().collect();
        batch.sort_unstable_by_key(|pair| pair.dst.min(pair.src.abs()));
        let batch = Walk::new(batch.iter().map(level))?;
        Some(Self {
            src,
            dst: transfer.dst & !(SECTOR as u64 - 1),
            first_row: first_row as u32,
            first_run: (transfer.dst % SECTOR as u64) as u32,
            last_word: ((first_row + above as usize) / word * word) as u32,
            width: matrix.width as u32,
            height: matrix.height as u32,
            reach: (matrix.height + sequel.map_or(0, |_| halo)) as u32,
            tile_width: tile.width as u32,
            tile_height: tile.height as u32,
            halo: halo as u32,
            ragged: (halo > 0 || !(matrix.height * element).is_multiple_of(SECTOR)).into(),
            sequel: distance as u32,
            period: Divisor::new(distance * extent),
            words: words as u32,
            lanes: Divisor::new(lanes),
            warp_lanes: if lanes == words || 32 % lanes == 0 {
                32
            } else {
                31
            },
            slots: Divisor::new(tile.height * element / VECTOR),
            pitch: tile.pitch as u32,
            row_table: row_table as u32,
            run_table: run_table as u32,
            group: Divisor::new(group),
            across: Divisor::new(across),
            groups: Divisor::new(groups),
            blocks: i32::try_from(group * across * groups * batch.count as usize).ok()? as u32,
            batch,
            rows: Walk::new(pairs[..matrix.run_modes].iter().map(level))?,
            runs: Walk::new(matrix.row_modes.iter().map(|&mode| level(&pairs[mode])))?,
        })
    }
}
