//! A 3×3 convolution with a padding of 1, as an implicit GEMM.
//!
//! The product's rows are a patch of pixels, and its columns are filters. It sums over the input's
//! channels and the nine taps. Each tap reads the same patch moved by a pixel, and what lies
//! outside the image reads as zero, which is the padding.

#[cfg(not(target_arch = "nvptx64"))]
mod host;

#[cfg(not(target_arch = "nvptx64"))]
pub use host::run;
use tilery_device::prelude::*;

const HEIGHT: u32 = 8;
const WIDTH: u32 = 16;
const PIXELS: usize = (HEIGHT * WIDTH) as usize;
const CHANNELS: u32 = 64;
const FILTERS: usize = 128;

/// `[image, y, x, channel]`, with tiles over the last three.
type Images = Over<Contiguous<4, 3>, 1, 2, 3>;
/// `[filter, y, x, channel]`, with tiles over the first and the last.
type Filters = Over<Contiguous<4, 3>, 0, 3>;

layout! {
    type InputPatch = ({HEIGHT}, {WIDTH}, {CHANNELS});
    type OutputPatch = ({HEIGHT}, {WIDTH}, {FILTERS});
}
type Inputs = Matrix<PIXELS, { CHANNELS as usize }>;
type Weights = Matrix<FILTERS, { CHANNELS as usize }>;
type Outputs = Matrix<PIXELS, FILTERS>;
type Staged<Shape> = Shared<bf16, Panels<bf16, Shape, RowMajor>>;
type Product = TiledMma<Mma<bf16, 16, 8, 16>, Matrix<2, 2>>;

/// Convolves `input` with `filters`. It takes a block along x for each patch of `output`.
#[kernel(threads = 128, arch = sm_80, deny_bank_conflicts)]
pub fn convolution(
    block: Block,
    input: Global<bf16, Images>,
    filters: Global<bf16, Filters>,
    mut output: GlobalMut<bf16, Images>,
    #[shared] mut stages: Pipeline<(Staged<Inputs>, Staged<Weights>), 3>,
) {
    let [number] = block.id();
    let here @ [image, row, column, bank] = unravel(number, output.tiles::<OutputPatch>());
    let [.., slabs] = input.tiles::<InputPatch>();

    let mut sum = Fragment::<f32, Accumulator<Product, Outputs>>::zeros();
    stages.for_each(
        &block,
        slabs * 9,
        |step| {
            let [slab, down, across] = unravel(step, [slabs, 3, 3]);
            let patch = input.tile_at::<InputPatch>([
                i64::from(image),
                i64::from(row * HEIGHT + down) - 1,
                i64::from(column * WIDTH + across) - 1,
                i64::from(slab * CHANNELS),
            ]);
            let weights = filters.tile::<Weights>([bank, down, across, slab]);
            (patch.reshape::<Inputs>(), weights)
        },
        |(pixels, weights)| block.mma(&mut sum, pixels, weights),
    );
    let patch = output.tile::<OutputPatch>(here);
    block.copy(&sum.convert::<bf16>(), patch.reshape::<Outputs>());
}
