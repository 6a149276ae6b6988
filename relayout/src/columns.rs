//! Copies that make each row of a packed destination from the same row of the sources: joins of
//! short rows, and gathers along the last axis.
//!
//! A block loads a stretch of whole rows from each source as it lies. It then gathers the
//! destination by *units*: a word, or an element if that is larger. After a *lap* of a few rows,
//! the units fall on the same columns again. So a thread looks up where its elements are once, and
//! only adds to those offsets from lap to lap.

use super::{Divisor, Indexed, SECTOR, Transfer, VECTOR, alignment};

const MAX_SOURCES: usize = 64;

/// The most columns of a join, since each takes room in a table.
const MAX_JOINED: usize = 1024;

/// The bytes of all the banks of shared memory.
const BANKS: usize = 128;

/// One source of a [`ColumnPlan`].
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Source {
    /// Of its first row.
    pub address: u64,
    /// The distance between its rows.
    pub pitch: u32,
    /// The length of a row.
    pub bytes: u32,
    /// Where its rows go in shared memory.
    pub place: u32,
    /// In a join, the column of the destination that it starts at.
    pub first_column: u32,
}

/// A copy in which each block moves some whole rows.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ColumnPlan {
    /// The address of the destination.
    pub dst: u64,
    /// The address of a gather's index list.
    pub list: u64,
    /// How many rows there are.
    pub rows: u64,
    /// How many a block has.
    pub tile_rows: u32,
    /// Elements in a row of the destination.
    pub width: Divisor,
    /// How many elements an index stands for.
    pub pieces: Divisor,
    /// The bytes from one index to the next in the source, or 0 in a join.
    pub index_stride: u32,
    /// A larger index counts as this one.
    pub last_index: u32,
    /// Rows in a lap.
    pub lap_rows: u32,
    /// Units in a lap.
    pub lap_units: u32,
    /// Where a join's table is, after the data. Each column has an offset and a pitch of 2 bytes.
    pub table: u32,
    /// How many of `sources` are used.
    pub source_count: u32,
    /// The sources.
    pub sources: [Source; MAX_SOURCES],
}

impl ColumnPlan {
    /// The bytes that a thread stores at once.
    pub const fn unit(element: usize) -> usize {
        if element < 4 { 4 } else { element }
    }

    /// How many units of a lap a thread works on together.
    pub const fn batch(element: usize) -> usize {
        if element == 1 || element == VECTOR {
            2
        } else {
            4
        }
    }

    /// The plan of a gather or a join in blocks of `threads`, whose tiles have about `tile_bytes`,
    /// within `shared_bytes`. `element` is at most each part's [`widest`](Transfer::widest).
    ///
    /// It may load any bytes of the aligned vectors from a source's lowest to its highest.
    pub fn new<'a>(
        parts: impl IntoIterator<Item = &'a Transfer>,
        element: usize,
        threads: usize,
        tile_bytes: usize,
        shared_bytes: usize,
    ) -> Option<Self> {
        let mut parts = parts.into_iter().peekable();
        let first = *parts.peek()?;
        // The slowest mode counts the rows.
        let rows = *first.rows().1.last().filter(|pair| pair.list == 0)?;
        let row_bytes = usize::try_from(rows.dst).ok()?;
        // A longer row is too much work for one block.
        if row_bytes == 0 || row_bytes > 2 * shared_bytes.min(1 << 20) {
            return None;
        }
        let mut plan = Self {
            dst: first.dst,
            list: 0,
            rows: rows.extent as u64,
            tile_rows: 0,
            width: Divisor::new(row_bytes / element),
            pieces: Divisor::new(1),
            index_stride: 0,
            last_index: 0,
            lap_rows: 0,
            lap_units: 0,
            table: 0,
            source_count: 0,
            sources: [Source::default(); MAX_SOURCES],
        };
        let mut filled = 0;
        for part in parts {
            filled += plan.push(part, element, filled)?;
        }
        let is_join = first.indexed == Indexed::Neither;
        if filled != row_bytes || (is_join && row_bytes / element > MAX_JOINED) {
            return None;
        }
        match is_join {
            true => plan.lay_out(
                tile_bytes,
                shared_bytes.min(1 << 16),
                4 * row_bytes / element,
            ),
            false => plan.lay_out(tile_bytes, shared_bytes, 0),
        }?;
        plan.choose_lap(element, threads);
        Some(plan)
    }

    /// The grid to launch.
    pub fn blocks(&self) -> usize {
        self.rows.div_ceil(self.tile_rows.into()) as usize
    }

    /// Adds a part that must start `filled` bytes into each row, and says how many more it fills.
    fn push(&mut self, part: &Transfer, element: usize, filled: usize) -> Option<usize> {
        let (piece, modes) = part.rows();
        let (rows, read, written) = match (part.indexed, modes, &part.lookup[..]) {
            (Indexed::Neither, [rows], _) => (rows, piece, piece),
            (Indexed::Source, [listed, rows], [axis]) if axis.stride > 0 => {
                let read = (axis.extent - 1) * axis.stride as usize + piece;
                // Where most sectors of a row are not wanted, a direct copy reads less.
                let is_dense = listed.extent * piece.max(SECTOR) >= read;
                if listed.list == 0 || listed.dst != piece as i64 || !is_dense {
                    return None;
                }
                self.pieces = Divisor::new(piece / element);
                self.index_stride = axis.stride.try_into().ok()?;
                self.last_index = (axis.extent - 1).try_into().ok()?;
                (rows, read, listed.extent * piece)
            }
            _ => return None,
        };
        let row_bytes = self.width.value as usize * element;
        let fits = part.unpaired[0].is_empty()
            && part.dst == self.dst + filled as u64
            && (rows.extent as u64, rows.dst, rows.list) == (self.rows, row_bytes as i64, 0)
            // The gaps between rows are loaded too.
            && (0..=(read + read / 2 + SECTOR) as i64).contains(&rows.src);
        *self.sources.get_mut(self.source_count as usize)? = Source {
            address: part.src,
            pitch: rows.src.try_into().ok()?,
            bytes: read.try_into().ok()?,
            place: 0,
            first_column: (filled / element) as u32,
        };
        self.source_count += 1;
        fits.then_some(written)
    }

    /// Chooses how many rows a tile has, and where each source's go.
    fn lay_out(&mut self, tile_bytes: usize, shared_bytes: usize, table: usize) -> Option<()> {
        let sources = &mut self.sources[..self.source_count as usize];
        let per_row: usize = sources.iter().map(|s| s.pitch.max(s.bytes) as usize).sum();
        let room = shared_bytes.checked_sub(table + sources.len() * (BANKS + 2 * VECTOR))?;
        let tile_bytes = tile_bytes.min(shared_bytes);
        let wanted = (tile_bytes / per_row.max(self.width.value as usize)).max(4);
        let most = wanted.min(room / per_row);
        // Tiles then meet between sectors, if they have enough rows.
        let rows = most & !((1 << most.checked_ilog2()?.saturating_sub(2)).min(SECTOR) - 1);
        let mut end = 0;
        for source in sources {
            // A warp reads a little of each source, and finds them in different banks.
            let bank = BANKS * source.first_column as usize / self.width.value as usize;
            let place = end + (bank & !(VECTOR - 1)).wrapping_sub(end) % BANKS;
            let bytes = (rows - 1) * source.pitch as usize + source.bytes as usize;
            source.place = place as u32;
            end = place + bytes.next_multiple_of(VECTOR) + VECTOR;
        }
        (self.tile_rows, self.table) = (rows as u32, end as u32);
        Some(())
    }

    fn choose_lap(&mut self, element: usize, threads: usize) {
        let (row_bytes, unit) = (self.width.value as usize * element, Self::unit(element));
        let at_once = threads * Self::batch(element) * unit;
        let rows_for = |aligned: usize| aligned / alignment(aligned, [row_bytes as i64]);
        // Laps of whole sectors keep every warp's stores aligned, but a thread should get a
        // word for each element that it looks up.
        let whole = rows_for(SECTOR);
        let pays = self.tile_rows as usize * element >= 4 * whole;
        let least = match whole * row_bytes <= at_once || pays {
            true => whole,
            false => rows_for(unit),
        };
        let rows = least * (at_once / (least * row_bytes)).max(1);
        (self.lap_rows, self.lap_units) = (rows as u32, (rows * row_bytes / unit) as u32);
    }
}
