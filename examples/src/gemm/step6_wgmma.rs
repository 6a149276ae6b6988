//! Step 6: the atom changes, and with it the threads. `wgmma` reads shared memory itself, through
//! descriptors that the library derives from the same layout.

use tilery_device::prelude::*;

type Square = Matrix<128, 128>;
type Slab = Matrix<128, 64>;
type Product = TiledMma<Wgmma<bf16, 128>, Matrix<2, 1>>;
type Operand = SharedMatrix<bf16, 128, 64>;

/// Multiplies with two warpgroups.
#[kernel(threads = 256, arch = sm_90a, min_blocks = 2, deny_bank_conflicts)]
pub fn wgmma(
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
