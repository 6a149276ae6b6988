//! A matrix transpose. The library derives the swizzle, the atoms and the edge predicates.

use tilery_device::prelude::*;

type Square = Matrix<128, 128>;

/// Writes the transpose of `src` to `dst`, with a block for each 128×128 tile of `src`.
#[kernel(threads = 256, arch = sm_80, deny_bank_conflicts)]
pub fn transpose(
    block: Block,
    src: Global<f16, RowMajor>,
    mut dst: GlobalMut<f16, RowMajor>,
    #[shared] tile: SharedTranspose<f16, 128, 128, 256>,
) {
    let [row, column] = block.id();
    let tile = block.copy(src.tile::<Square>([row, column]), tile); // cp.async
    let tile = block.sync(tile);
    block.copy(tile.view().transpose(), dst.tile::<Square>([column, row])); // ldmatrix.trans
}
