//! Top-k of short rows, which a few lanes sort in their registers.

use super::{ABSENT, Columns, Values, key, ordered, write};
use tilery_device::prelude::*;

layout! {
    /// Sixteen threads share a short row.
    type Sixteens = (8,16):(16,1);
}

/// The first 8 of rows of up to 256. A block takes 8 rows.
#[kernel(threads = 128)]
pub fn top_of_short(block: Block, x: Global<f32, RowMajor, 1>, values: Values, columns: Columns) {
    let [band] = block.id();
    let x: Fragment<f32, Blocked<Matrix<8, 256>, Sixteens, Matrix<1, 1>>> =
        block.load_or(x.tile::<Matrix<8, 256>>([band, 0]), ABSENT);
    let keys = x
        .cast()
        .map_indexed(&block, |[_, column], bits| key(ordered(bits), column));
    write::<Matrix<8, 8>>(
        &block,
        &keys.top::<1, 8>(&block, |a, b| a > b),
        (values, columns),
    );
}
