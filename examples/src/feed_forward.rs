//! A SwiGLU feed-forward layer: `(silu(x·gateᵀ) * (x·upᵀ))·downᵀ`.
//!
//! One kernel makes both inner products from each tile of `x` that it loads, and joins them in
//! registers, so neither reaches memory. The last product is a plain [GEMM](crate::gemm).

#[cfg(not(target_arch = "nvptx64"))]
mod host;

#[cfg(not(target_arch = "nvptx64"))]
pub use host::run;
use tilery_device::prelude::*;

const TOKENS: usize = 128;
/// Half as many as a plain GEMM takes, since there are two accumulators.
const UNITS: usize = 64;
const DEPTH: usize = 64;

type Inputs = Matrix<TOKENS, DEPTH>;
type Weights = Matrix<UNITS, DEPTH>;
type Outputs = Matrix<TOKENS, UNITS>;
type Staged<Shape> = Shared<bf16, Panels<bf16, Shape, RowMajor>>;
type Product = TiledMma<Mma<bf16, 16, 8, 16>, Matrix<2, 2>>;

fn silu(x: f32) -> f32 {
    x * fast::recip(1.0 + (-x).exp())
}

/// Writes `silu(x·gateᵀ) * (x·upᵀ)` to `hidden`. It takes a block for each 128×64 tile of that.
#[kernel(threads = 128, arch = sm_80, deny_bank_conflicts)]
pub fn gated_projection(
    block: Block,
    x: Global<bf16, RowMajor>,
    gate: Global<bf16, RowMajor>,
    up: Global<bf16, RowMajor>,
    mut hidden: GlobalMut<bf16, RowMajor>,
    #[shared] mut stages: Pipeline<(Staged<Inputs>, Staged<Weights>, Staged<Weights>), 3>,
) {
    let ([row, column], [_, steps]) = (block.id(), x.tiles::<Inputs>());
    let [mut gates, mut ups] = [Fragment::<f32, Accumulator<Product, Outputs>>::zeros(); 2];
    stages.for_each(
        &block,
        steps,
        |k| {
            (
                x.tile::<Inputs>([row, k]),
                gate.tile::<Weights>([column, k]),
                up.tile::<Weights>([column, k]),
            )
        },
        |(x, gate, up)| {
            block.mma(&mut gates, x, gate);
            block.mma(&mut ups, x, up);
        },
    );
    let result = (gates.map(silu) * ups).convert::<bf16>();
    block.copy(&result, hidden.tile::<Outputs>([row, column]));
}
