//! Clusters that draw the tiles of uneven groups from a counter.

use tilery_device::prelude::*;
use tilery_device::{Prefetch, team::ClusterScratch};

type Part = Matrix<8, 4>;

/// Adds its group's number, plus 1, to each element. It takes the last tiles first.
#[kernel(threads = 32, arch = sm_90, cluster = 2, dependent_launch)]
pub fn mark_groups(
    block: Block,
    ends: Global<i32, Linear, 1>,
    _early: Prefetch<u32, 2>,
    marks: GlobalMut<u32, RowMajor, 1>,
    mut counter: Counter,
    #[shared] mut scratch: ClusterScratch<u32, 1, 2>,
) {
    let mut tiles = block.group_tiles(ends, marks.shape(), [8, 4], 2);
    while let Some(number) = counter.next_for_cluster(&block, tiles.bound(), &mut scratch) {
        if let Some(tile) = tiles.find(tiles.bound() - 1 - number) {
            let mark = Fragment::<u32, Coalesced<u32, Part, RowMajor, 32>>::splat(tile.group + 1);
            let mut rows = marks.slice::<0>(tile.rows);
            block.copy(&mark, rows.tile::<Part>([0, tile.column]).by(atomic::Add));
        }
    }
}
