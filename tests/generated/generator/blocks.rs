//! Statements that pass values between the grid's two blocks.

use super::pick;
use fastrand::Rng;

/// Associative, so that the result is exact. The last is not commutative, and so shows the order.
const FOLDS: [(&str, &str); 3] = [
    ("0.0", "|a, b| a + b"),
    ("-9999.0", "f32::max"),
    ("0.0", "|a, b| if b == 0.0 { a } else { b }"),
];

/// Adds to `c1` what a `Carry` gives for each of `n[0]` pieces. The blocks' pieces alternate.
pub fn carry(random: &mut Rng) -> String {
    let (identity, fold) = pick(random, &FOLDS);
    format!(
        "for round in 0..n[0] {{\n\
         let rows = small(c0 + round as f32).reduce::<1>(block, |a, b| a + b);\n\
         let total = rows.across_warps(&mut scratch).reduce::<0>(block, |a, b| a + b);\n\
         let before = carry.before(block, &mut scratch, 2 * round + id, &total, {identity}, {fold});\n\
         c1 += before.broadcast().broadcast(); }}\n"
    )
}

/// Adds to `c1` the fold across the cluster of a value for each row, `n[0]` times. Three rounds use
/// both of a `ClusterScratch`'s sets of slots, and one of them again.
pub fn pool(random: &mut Rng) -> String {
    let (_, fold) = pick(random, &FOLDS);
    format!(
        "for round in 0..n[0] {{\n\
         let rows = small(c0 + (round + id) as f32).reduce::<1>(block, |a, b| a + b);\n\
         c1 += pool.reduce(block, &rows, {fold}).broadcast(); }}\n"
    )
}
