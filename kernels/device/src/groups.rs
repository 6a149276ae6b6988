//! Numbers the tiles of a matrix whose rows fall into groups of sizes that only the device knows.

use crate::schedule::tile_of;
use crate::{Block, Global, Linear, Team, arch};
use core::ops::Range;

/// One tile of a group. See [`Block::group_tiles`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GroupTile {
    /// The group's number.
    pub group: u32,
    /// The tile's rows, counted in elements. A group's last tile may be short.
    pub rows: Range<u64>,
    /// The tile's column, counted in tiles.
    pub column: u32,
}

/// Finds tiles by their numbers. See [`Block::group_tiles`].
#[derive(Clone, Copy)]
pub struct GroupTiles {
    ends: Global<i32, Linear, 1>,
    rows: u32,
    height: u32,
    /// Columns are counted in sets, with one for each block of a cluster.
    columns: u32,
    band: u32,
    cluster: u32,
    rank: u32,
    bound: u32,
    reached: Reached,
}

/// The group that the last search ended in.
#[derive(Clone, Copy, Default)]
struct Reached {
    /// How many groups there are up to its end.
    groups: u32,
    start: u32,
    end: u32,
    first_tile: u32,
}

impl GroupTiles {
    /// Every tile's number is below this. It depends on the shapes alone, so the last numbers below it
    /// may have no tile.
    #[inline(always)]
    pub fn bound(&self) -> u32 {
        self.bound
    }

    /// The tile with this `number`, if there are that many. It goes on from the last one found, so rising
    /// numbers are the quickest.
    #[inline(always)]
    pub fn find(&mut self, number: u32) -> Option<GroupTile> {
        let at = &mut self.reached;
        if number < at.first_tile {
            *at = Reached::default();
        }
        let mut tall = (at.end - at.start).div_ceil(self.height);
        while number - at.first_tile >= tall * self.columns {
            let end = self.ends.get([at.groups.into()])?;
            *at = Reached {
                groups: at.groups + 1,
                start: at.end,
                end: (end.max(0) as u32).min(self.rows).max(at.end),
                first_tile: at.first_tile + tall * self.columns,
            };
            tall = (at.end - at.start).div_ceil(self.height);
        }
        let counts = [tall, self.columns, 1];
        let [row, column, _] = tile_of(number - at.first_tile, counts, self.band.min(tall));
        let first = u64::from(at.start + row * self.height);
        Some(GroupTile {
            group: at.groups - 1,
            rows: first..(first + u64::from(self.height)).min(at.end.into()),
            column: column * self.cluster + self.rank,
        })
    }
}

impl<G: Team> Block<G> {
    /// The tiles of a matrix whose rows fall into groups, such as the tokens of each expert. No tile
    /// straddles two groups, and an empty group has none. They are numbered group by group, and within
    /// a group in bands, as in [`schedule`](Self::schedule).
    ///
    /// Group `i` ends before row `ends[i]`, and the next one starts there. An end is clamped between
    /// its group's start and the last row, so any values are safe. `shape` is the matrix's, and `tile`
    /// a tile's.
    ///
    /// A number gives the blocks of a cluster the same rows, in neighbouring columns. Some may then lie
    /// just past the last column.
    ///
    /// # Panics
    /// If there could be 2³¹ tiles or groups or more, or a tile is empty.
    #[inline(always)]
    #[track_caller]
    pub fn group_tiles(
        &self,
        ends: Global<i32, Linear, 1>,
        shape: [u64; 2],
        tile: [u32; 2],
        band: u32,
    ) -> GroupTiles {
        let (cluster, [groups]) = (G::CLUSTER as u32, ends.shape());
        let rows = shape[0].min(i32::MAX as u64) as u32;
        let columns = shape[1].div_ceil(u64::from(tile[1]) * u64::from(cluster));
        // Each group may end in a short tile, and each tile has a row.
        let tall = groups
            .saturating_add((rows / tile[0]).into())
            .min(rows.into());
        let bound = tall.saturating_mul(columns);
        assert!(
            bound.max(groups) < 1 << 31,
            "there could be 2^31 tiles or groups or more"
        );
        GroupTiles {
            ends,
            rows,
            height: tile[0],
            columns: columns as u32,
            band: band.max(1),
            cluster,
            rank: match const { G::CLUSTER > 1 } {
                true => arch::cluster_rank(),
                false => 0,
            },
            bound: bound as u32,
            reached: Reached::default(),
        }
    }
}
