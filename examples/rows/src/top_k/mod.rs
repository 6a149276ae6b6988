//! The greatest elements of each row, from the greatest down, and their columns.
//!
//! Floats compare as `total_cmp` does. Each is sorted with its column, as one integer.

pub mod long;
pub mod short;

use tilery_device::prelude::*;

/// The least float, which stands for those past a row's end.
const ABSENT: f32 = f32::from_bits(u32::MAX);

/// Flips a negative float's magnitude, so that its bits are in order as an integer, or flips it back.
fn ordered(bits: i32) -> i32 {
    bits ^ (bits >> 31 & i32::MAX)
}

/// Of equal floats, the one in the earlier column has the greater key.
fn key(ordered: i32, column: u32) -> i64 {
    i64::from(ordered) << 32 | i64::from(!column)
}

type Values = GlobalMut<f32, RowMajor, 1>;
type Columns = GlobalMut<i64, RowMajor, 1>;

#[inline(always)]
fn write<S: StaticLayout>(
    block: &Block<impl Team>,
    keys: &Fragment<i64, impl Distribution>,
    (mut values, mut columns): (Values, Columns),
) {
    let [band] = block.id();
    block.copy(
        &keys.map(|key| ordered((key >> 32) as i32)).cast(),
        values.tile::<S>([band, 0]),
    );
    block.copy(
        &keys.map(|key| i64::from(!key as u32)),
        columns.tile::<S>([band, 0]),
    );
}
