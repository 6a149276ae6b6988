//! Prefix sums of rows, and of a whole vector in one pass. Both give the same bits in every run.

use core::ops::Add;
use tilery_device::atomic::Carry;
use tilery_device::prelude::*;

/// A block takes `ROWS` rows, and goes along them in steps of `COLUMNS`.
#[kernel(threads = 128)]
pub fn prefix_rows<const ROWS: usize, const COLUMNS: usize, const ALIGN: usize>(
    block: Block,
    x: Global<f32, RowMajor, ALIGN>,
    mut out: GlobalMut<f32, RowMajor, ALIGN>,
    #[shared] mut scratch: Scratch,
) {
    let ([band], mut before) = (block.id(), Fragment::zeros());
    for step in 0..x.tiles::<Matrix<ROWS, COLUMNS>>()[1] {
        let x = block.load_coalesced(x.tile::<Matrix<ROWS, COLUMNS>>([band, step]));
        let scan = x
            .across_warps(&mut scratch)
            .scan::<1>(&block, 0.0, f32::add);
        let sums = before.broadcast() + scan.inclusive;
        block.copy(&sums, out.tile::<Matrix<ROWS, COLUMNS>>([band, step]));
        before += scan.totals;
    }
}

family! {
    /// From narrow to wide, and first those for aligned rows.
    pub row_prefixes = prefix_rows<ROWS, COLUMNS, ALIGN> for
        (ROWS, COLUMNS, ALIGN) in [(16, 128, 16), (4, 512, 16), (1, 2048, 16), (8, 128, 1), (1, 2048, 1)];
}

/// The elements that a block of [`prefix_whole`] takes at a time. The carry crosses only so many pieces in
/// a trip to memory, so they are as large as the registers allow.
pub const PIECE: usize = 16384;

/// `carry` has a zero for each piece. The grid has any length.
#[kernel(threads = 256, min_blocks = 2)]
pub fn prefix_whole(
    block: Block,
    x: Global<f32, Linear>,
    mut out: GlobalMut<f32, Linear>,
    mut counter: Counter,
    mut carry: Carry,
    #[shared] mut scratch: Scratch,
) {
    let [pieces] = x.tiles::<Vector<PIECE>>();
    while let Some(piece) = counter.next_across_warps(&block, pieces, &mut scratch) {
        let x = block.load_coalesced(x.tile::<Vector<PIECE>>([piece]));
        let scan = x
            .across_warps(&mut scratch)
            .scan::<0>(&block, 0.0, f32::add);
        let before = carry.before(&block, &mut scratch, piece, &scan.totals, 0.0, f32::add);
        block.copy(
            &(before.broadcast() + scan.inclusive),
            out.tile::<Vector<PIECE>>([piece]),
        );
    }
}
