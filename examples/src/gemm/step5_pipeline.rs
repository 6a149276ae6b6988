//! Step 5: two steps' tiles load while a third is multiplied. With latency hidden that way, four
//! warps are enough, and each uses what it loads more often.

use tilery_device::prelude::*;

type Square = Matrix<128, 128>;
type Slab = Matrix<128, 64>;
type Product = TiledMma<Mma<bf16, 16, 8, 16>, Matrix<2, 2>>;
type Operand = SharedMatrix<bf16, 128, 64>;

/// Multiplies with `cp.async` running ahead.
#[kernel(threads = 128, arch = sm_80, deny_bank_conflicts)]
pub fn pipeline(
    block: Block,
    a: Global<bf16, RowMajor>,
    b: Global<bf16, RowMajor>,
    mut c: GlobalMut<bf16, RowMajor>,
    #[shared] mut stages: Pipeline<(Operand, Operand), 3>,
) {
    let ([row, column], [_, steps]) = (block.id(), a.tiles::<Slab>());
    let mut sum = Fragment::<f32, Accumulator<Product, Square>>::zeros();
    stages.for_each(
        &block,
        steps,
        |k| (a.tile::<Slab>([row, k]), b.tile::<Slab>([column, k])),
        |(a, b)| block.mma(&mut sum, a, b),
    );
    block.copy(&sum.convert::<bf16>(), c.tile::<Square>([row, column]));
}
