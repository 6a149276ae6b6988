//! SwiGLU, the activation `silu(gate) · up`, and its gradients.

use core::f32::consts::LOG2_E;
use tilery_device::prelude::*;

/// The rows and columns of a block.
pub const TILE: [usize; 2] = [4, 512];
type Patch = Matrix<{ TILE[0] }, { TILE[1] }>;
type Input = Global<bf16, RowMajor>;
type Output = GlobalMut<bf16, RowMajor>;

fn sigmoid(x: f32) -> f32 {
    fast::recip(1.0 + fast::exp2(-LOG2_E * x))
}

/// The grid has a block for each tile, all along x.
#[kernel(threads = 128, arch = sm_80)]
pub fn swiglu(block: Block, gate: Input, up: Input, mut out: Output) {
    for at in block.schedule(gate.tiles::<Patch>(), 1) {
        let gate = block
            .load_coalesced(gate.tile::<Patch>(at))
            .convert::<f32>();
        let up = block.load(up.tile::<Patch>(at)).convert();
        let result = gate * gate.map(sigmoid) * up;
        block.copy(&result.convert(), out.tile::<Patch>(at));
    }
}

/// The grid is that of [`swiglu`](fn@swiglu).
#[kernel(threads = 128, arch = sm_80)]
pub fn swiglu_backward(
    block: Block,
    gate: Input,
    up: Input,
    d_out: Input,
    mut d_gate: Output,
    mut d_up: Output,
) {
    for at in block.schedule(gate.tiles::<Patch>(), 1) {
        let gate = block
            .load_coalesced(gate.tile::<Patch>(at))
            .convert::<f32>();
        let up = block.load(up.tile::<Patch>(at)).convert();
        let d_out = block.load(d_out.tile::<Patch>(at)).convert::<f32>();
        let open = gate.map(sigmoid);
        let slope = gate.zip(&open, |gate, open| open * (1.0 + gate * (1.0 - open)));
        block.copy(&(d_out * up * slope).convert(), d_gate.tile::<Patch>(at));
        block.copy(&(d_out * gate * open).convert(), d_up.tile::<Patch>(at));
    }
}
