//! The order of the tiles.
//!
//! Neighbours in memory share sectors and DRAM pages, so they should run at about the same time.
//! Blocks start in order, hundreds at once, and the order gives those a patch that is long in both
//! the source and the destination.

use super::super::list::List;
use super::super::{Level, Walk, alignment};
use super::shape::Shape;

pub fn tiles(
    shape: &Shape,
    run_mode: Option<usize>,
    other_mode: Option<usize>,
    sequel: Option<usize>,
) -> Option<Walk> {
    let pairs = shape.pairs;
    let count = |mode: usize| pairs[mode].extent.div_ceil(shape.steps[mode]);
    let (along_run, across) = (run_mode.map_or(1, count), other_mode.map_or(1, count));
    // The cache must still hold what a tile fetched round its rows when its neighbour comes.
    let row = shape.row();
    let shares_lines = alignment(shape.src_alignment(&row, 128), [row.bytes as i64]) < 128;
    let most = if shares_lines { 128 } else { 256 };
    let groups = along_run.div_ceil(most);
    let group = along_run.div_ceil(groups);
    let is_left = |mode: &usize| count(*mode) > 1 && ![run_mode, other_mode].contains(&Some(*mode));
    let mut left: List<usize> = (0..pairs.len()).filter(is_left).collect();
    let (mut early, mut patch) = (0, along_run);
    while early < left.len() && patch * pairs[left[early]].extent <= most {
        patch *= pairs[left[early]].extent;
        early += 1;
    }
    left[early..].sort_unstable_by_key(|&mode| pairs[mode].dst.min(pairs[mode].src.abs()));
    let plain = |&mode: &usize| {
        let role = if Some(mode) == sequel {
            Level::SEQUEL
        } else {
            0
        };
        (
            pairs[mode].extent,
            role.into(),
            pairs[mode].src,
            pairs[mode].dst,
        )
    };
    let mut levels = List::default();
    levels.push((group, 1, 0, 0));
    levels.extend(left[..early].iter().map(plain));
    levels.extend([(across, -1, 0, 0), (groups, group as i64, 0, 0)]);
    levels.extend(left[early..].iter().map(plain));
    Walk::new(levels.iter().copied())
}
