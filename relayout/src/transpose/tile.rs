//! Choosing the size of a transpose's tile.

use super::super::cutting::even_cut;
use super::super::{SECTOR, VECTOR};
use super::matrix::Matrix;
use super::{BAND, TransposePlan};

/// Cuts fall on multiples of a cache line where the strides allow.
const LINE: usize = 128;

/// The size of a tile, in elements.
pub struct Tile {
    pub width: usize,
    pub height: usize,
    /// Its rows with the halo, in whole bands.
    pub loaded: usize,
    /// The bytes that a run takes in shared memory.
    pub pitch: usize,
}

impl Tile {
    /// A roughly square tile of up to about `bytes`, which takes at most `room` with its tables.
    pub fn choose(matrix: &Matrix, threads: usize, bytes: usize, room: usize) -> Option<Self> {
        let (element, halo) = (matrix.element, matrix.halo());
        let (packed, band) = (
            TransposePlan::word(element) / element,
            TransposePlan::band(element),
        );
        let (sector, spare_lanes) = (SECTOR / element, usize::from(matrix.is_shifted()));
        let row_granule = matrix.row_alignment(LINE) / element;
        let run_granule = matrix.run_alignment(LINE) / element;
        let loaded = |height: usize| (height.min(matrix.height) + halo).next_multiple_of(band);
        let height_within = |most: usize| {
            let most = most.min(TransposePlan::MAX_SLOTS * VECTOR / element);
            cut(matrix.height, most, run_granule, sector)
        };

        // Each turn of the threads' loads waits for DRAM, so the last should not be nearly empty.
        let items = (bytes / BAND).max(1).next_multiple_of(threads.max(1));
        let items = items * (32 - spare_lanes) / 32;

        // DRAM minds short runs more than short rows, but narrow elements have short rows already.
        let area = if element >= 4 { bytes * 3 / 2 } else { bytes } / element;
        let height = height_within(area.isqrt().max(2 * sector));
        let words = (items / (loaded(height) / band)).checked_sub(spare_lanes)?;
        let most = (words * packed).min(bytes / element / height);
        // A row that nearly fits is better whole, with shorter runs.
        let most = if 4 * matrix.width <= 5 * most {
            matrix.width + packed
        } else {
            most
        };
        let width = cut(matrix.width, most, row_granule, packed);

        // The runs get what the width leaves. Each has a vector of padding and an entry in a table.
        let fitting = room.checked_sub(width * (VECTOR + 8))? / (width * element + 4);
        let bands = (items / (width / packed + spare_lanes)).min(fitting / band);
        let most = (bands * band)
            .checked_sub(halo)
            .filter(|&most| most >= sector)?;
        let height = height_within(most.min(bytes / element / width));
        Some(Self {
            width,
            height,
            loaded: loaded(height),
            // An odd number of vectors apart, neighbouring runs start in different banks.
            pitch: (loaded(height) * element) | VECTOR,
        })
    }
}

/// An even step along `extent` that is a multiple of `unit`, and at most `most` if that is a unit
/// or more. It is a multiple of `granule` too, unless that would cost over a quarter of `most`.
fn cut(extent: usize, most: usize, mut granule: usize, unit: usize) -> usize {
    let most = (most / unit).max(1) * unit;
    while granule > unit && 4 * (most % granule) > most {
        granule /= 2;
    }
    even_cut(extent, most, granule.max(unit)).next_multiple_of(unit)
}
