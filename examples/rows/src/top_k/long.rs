//! Top-k of long rows, which sorts only the elements that may matter.

use super::{ABSENT, Columns, Values, key, ordered, write};
use tilery_device::prelude::*;

/// The columns of a long row fall into this many sets, by their remainders.
pub const SETS: usize = 4096;
/// What a block loads at once.
type Steps = Matrix<1, { 4 * SETS }>;

fn max3(a: i32, b: i32, c: i32) -> i32 {
    a.max(b).max(c)
}

/// The first 64 of a row of up to 64 times [`SETS`]. They lie in the 64 sets with the greatest maxima, so
/// only those are read again.
#[kernel(threads = 512, min_blocks = 2)]
pub fn top_of_long(
    block: Block,
    x: Global<f32, RowMajor, 1>,
    values: Values,
    columns: Columns,
    #[shared] mut scratch: Scratch<32768>,
) {
    let ([row], mut most) = (block.id(), Fragment::splat(i32::MIN));
    for step in 0..x.tiles::<Steps>()[1] {
        let x = block
            .load_coalesced_or(x.tile::<Steps>([row, step]), ABSENT)
            .cast();
        let [a, b, c, d] = x.map(ordered).split::<Matrix<1, SETS>, 4>();
        most = most.zip3(&a, &b, max3).zip3(&c, &d, max3);
    }
    let sets = most.map_indexed(&block, |[_, set], most| key(most, set));
    let sets = sets
        .across_warps(&mut scratch)
        .top::<1, 64>(&block, |a, b| a > b);
    let sets: Fragment<u32, Reduced<Blocked<Matrix<64, 64>, Matrix<8, 64>, Matrix<8, 1>>, 0>> =
        sets.map(|key| !key as u32)
            .across_warps(&mut scratch)
            .redistribute(&block);
    let members = sets
        .broadcast()
        .map_indexed(&block, |[step, _], set| step * SETS as u32 + set);
    let members = members.reshape::<Matrix<1, { 64 * 64 }>>();
    let found = block.gather(x.along::<1, Matrix<1, 1>>([row, 0]), &members, ABSENT);
    let keys = members.zip(&found.cast(), |column, bits| key(ordered(bits), column));
    let keys = keys
        .across_warps(&mut scratch)
        .top::<1, 64>(&block, |a, b| a > b);
    write::<Matrix<1, 64>>(&block, &keys, (values, columns));
}
