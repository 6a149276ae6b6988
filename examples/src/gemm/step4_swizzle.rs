//! Step 4: the eight rows of each `ldmatrix` were in the same banks. A swizzle spreads them, and
//! `deny_bank_conflicts` keeps it so.

use tilery_device::prelude::*;

type Square = Matrix<128, 128>;
type Slab = Matrix<128, 64>;
type Product = TiledMma<Mma<bf16, 16, 8, 16>, Matrix<2, 4>>;

/// Multiplies swizzled tiles on tensor cores.
#[kernel(threads = 256, arch = sm_80, min_blocks = 2, deny_bank_conflicts)]
pub fn swizzle(
    block: Block,
    a: Global<bf16, RowMajor>,
    b: Global<bf16, RowMajor>,
    mut c: GlobalMut<bf16, RowMajor>,
    #[shared] mut a_tile: SharedMatrix<bf16, 128, 64>,
    #[shared] mut b_tile: SharedMatrix<bf16, 128, 64>,
) {
    let ([row, column], [_, steps]) = (block.id(), a.tiles::<Slab>());
    let mut sum = Fragment::<f32, Accumulator<Product, Square>>::zeros();
    for k in 0..steps {
        let (a, b) = block.sync((
            block.copy(a.tile::<Slab>([row, k]), a_tile),
            block.copy(b.tile::<Slab>([column, k]), b_tile),
        ));
        block.mma(&mut sum, a.view(), b.view());
        (a_tile, b_tile) = block.sync((a, b));
    }
    block.copy(&sum.convert::<bf16>(), c.tile::<Square>([row, column]));
}
