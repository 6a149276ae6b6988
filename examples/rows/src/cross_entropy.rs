//! The cross-entropy of `bf16` logits, and its gradient.
//!
//! The gradient is the softmax, less 1 at the target. So [`long_softmax`](crate::long_softmax) does nearly
//! all the work, between two small kernels that handle one element of each row.

use crate::softmax::weight;
use tilery_device::prelude::*;

/// The rows of a block.
pub const ROWS: usize = 128;
type Column = Matrix<ROWS, 1>;

/// Writes each row's factor in the gradient: `scale` times its `d_losses`, or 1 if those are empty. A row
/// whose target is not one of the `columns`, such as −100, gets 0.
#[kernel(threads = ROWS, dependent_launch)]
pub fn scale_rows(
    block: Block,
    targets: Global<i64, Linear, 1>,
    columns: u64,
    scale: f32,
    d_losses: Global<f32, Strided<1>>,
    mut scales: GlobalMut<f32, Linear, 1>,
) {
    let targets = block.load_coalesced(targets.tile::<Vector<ROWS>>(block.id()));
    let d_losses = block.load_or(d_losses.tile::<Vector<ROWS>>(block.id()), 1.0);
    let kept = targets.zip(&d_losses, move |target, d_loss: f32| {
        if (target as u64) < columns {
            scale * d_loss
        } else {
            0.0
        }
    });
    block.copy(&kept, scales.tile::<Vector<ROWS>>(block.id()));
}

/// From the `totals` of each row's softmax, writes its loss, and the `gradient` at its target.
#[kernel(threads = ROWS, arch = sm_80, dependent_launch)]
pub fn finish_rows(
    block: Block,
    logits: Global<bf16, RowMajor, 1>,
    targets: Global<i64, Linear, 1>,
    totals: Global<f32, RowMajor, 1>,
    scales: Global<f32, Linear, 1>,
    mut losses: GlobalMut<f32, Linear, 1>,
    mut gradient: GlobalMut<bf16, RowMajor, 1>,
) {
    let ([band], [_, columns]) = (block.id(), logits.shape());
    let most = block.load_coalesced(totals.tile::<Column>([band, 0]));
    let sum = block.load(totals.tile::<Column>([band, 1]));
    let scale = block.load(scales.tile::<Vector<ROWS>>([band]));
    let target: Fragment<i64, _> = block.load(targets.tile::<Vector<ROWS>>([band]));
    let logit = block.gather(logits.along::<1, Column>([band, 0]), &target, bf16::ZERO);
    let below = logit.convert::<f32>() - most;

    let loss =
        (sum.map(f32::ln) - below).zip(
            &target,
            move |loss, target| {
                if (target as u64) < columns { loss } else { 0.0 }
            },
        );
    block.copy(&loss, losses.tile::<Vector<ROWS>>([band]));
    let at_target = (below.map(|below| weight(below, 0.0)) / sum - 1.0) * scale;
    block.scatter(
        &at_target.convert(),
        gradient.along::<1, Column>([band, 0]),
        &target,
    );
}
