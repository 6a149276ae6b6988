//! Tiles whose axes are joined, split or reordered.

use tilery_device::prelude::*;

layout! {
    type Patch = (4,6,16);
    /// A row for each pixel, and the pixels row by row.
    type Pixels = ((6,4),16):((4,1),24);
    /// The channels in pairs of eight.
    type Octets = (4,6,8,2);
}
type Flat = Matrix<24, 16>;
type Volume = Contiguous<3, 2>;

/// Writes the patch at `from` to `matrix`, a pixel in each row, and also to the patch at `to`.
#[kernel(threads = 32, arch = sm_80)]
pub fn flatten<const ALIGN: usize>(
    block: Block,
    [from, to]: [[i64; 3]; 2],
    src: Global<u16, Volume, ALIGN>,
    mut matrix: GlobalMut<u16, RowMajor>,
    mut dst: GlobalMut<u16, Volume, ALIGN>,
    #[shared] tile: Shared<u16, Panels<u16, Flat, RowMajor>>,
) {
    let patch = src.tile_at::<Patch>(from);
    let tile = block.sync(block.copy(patch.reshape::<Pixels>(), tile));
    block.copy(tile.view(), matrix.tile::<Flat>([0, 0]));

    type Slice = Matrix<12, 8>;
    let mut dst = dst.tile_at::<Patch>(to);
    for at in [[0, 0], [0, 1], [1, 0], [1, 1]] {
        let (src, dst) = (patch.reshape::<Octets>(), dst.view_mut());
        let slice = block.load_coalesced(src.reshape::<Flat>().tile::<Slice>(at));
        block.copy(&slice, dst.reshape::<Flat>().tile::<Slice>(at));
    }
}

instantiate! {
    pub flatten_aligned = flatten<16>;
    pub flatten_anywhere = flatten<1>;
}
