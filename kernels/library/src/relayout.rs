//! Copies between any two layouts. The host plans each one and picks the instance.

use tilery_device::planned::{ColumnCopy, DirectCopy, Early, ROWS, StagedCopy, TransposeCopy};
use tilery_device::{Arch, Block, Scratch, instantiate, kernel};

/// The shared memory of a staged copy. Five such blocks fit on a multiprocessor of an H100.
pub const STAGE: usize = 44 * 1024;
/// That of a staged copy whose tiles are long on both sides, and so need not be large.
const LIGHT_STAGE: usize = 20 * 1024;
/// That of a small copy. It leaves room for the blocks of the next kernel.
const SMALL_STAGE: usize = 16 * 1024;
/// That of a transpose. Its loads wait in L1, which gets what shared memory leaves.
const TRANSPOSE_STAGE: usize = 40 * 1024;
const JOIN_STAGE: usize = 24 * 1024;
/// The more rows a gather's block has, the more often it uses each index that it loads.
const GATHER_STAGE: usize = 96 * 1024;

/// Moves data through registers, for layouts that are contiguous along the same mode.
#[kernel(threads = 256)]
pub fn direct<const GRAIN: usize, const COUNT: usize, const WIDE: bool>(
    block: Block,
    copy: DirectCopy<GRAIN, COUNT, WIDE>,
) {
    copy.load(&block).store();
}

/// Moves a tile through shared memory, for layouts that are contiguous along different modes. `SM`
/// is 90, 80 or 75.
///
/// Every warp works out where its tile is, so a block has few where many blocks fit on a
/// multiprocessor. On Turing only one fits, so that has more threads.
#[kernel(
    threads = THREADS,
    arch = match SM { 90 => Arch::Sm90, 80 => Arch::Sm80, _ => Arch::Sm75 },
    min_blocks = match SM { 90 => 1280 / THREADS, 80 => 3, _ => 0 },
)]
pub fn staged<const ELEMENT: usize, const THREADS: usize, const SM: usize, const BYTES: usize>(
    block: Block,
    copy: StagedCopy<ELEMENT, BYTES>,
    #[shared] stage: Scratch<BYTES>,
) {
    if let Some(loading) = copy.load(&block, stage) {
        loading.wait(&block).store();
    }
}

/// [`staged`] for a copy that lasts a few microseconds.
#[kernel(threads = 256, arch = Arch::Sm90, min_blocks = 8, dependent_launch)]
pub fn small_staged<const ELEMENT: usize>(
    block: Block,
    copy: Early<StagedCopy<ELEMENT, SMALL_STAGE>>,
    #[shared] stage: Scratch<SMALL_STAGE>,
) {
    if let Some(loading) = copy.load(&block, stage) {
        loading.wait(&block).store();
    }
}

/// Transposes a tile in registers, for layouts whose long contiguous stretches share no mode.
#[kernel(threads = 512, arch = Arch::Sm90, min_blocks = 3)]
pub fn transpose<const ELEMENT: usize>(
    block: Block,
    copy: TransposeCopy<ELEMENT, TRANSPOSE_STAGE>,
    #[shared] stage: Scratch<TRANSPOSE_STAGE>,
) {
    copy.run(&block, stage);
}

/// [`transpose`] for a copy that lasts a few microseconds.
#[kernel(threads = 128, arch = Arch::Sm90, min_blocks = 8, dependent_launch)]
pub fn small_transpose<const ELEMENT: usize>(
    block: Block,
    copy: Early<TransposeCopy<ELEMENT, SMALL_STAGE>>,
    #[shared] stage: Scratch<SMALL_STAGE>,
) {
    copy.run(&block, stage);
}

/// Joins short rows side by side.
#[kernel(threads = 256, arch = Arch::Sm80, min_blocks = 6)]
pub fn join<const ELEMENT: usize>(
    block: Block,
    copy: ColumnCopy<ELEMENT, JOIN_STAGE, false>,
    #[shared] stage: Scratch<JOIN_STAGE>,
) {
    copy.run(&block, stage);
}

/// Gathers the same columns of every row.
#[kernel(threads = 512, arch = Arch::Sm80, min_blocks = 2)]
pub fn gather<const ELEMENT: usize>(
    block: Block,
    copy: ColumnCopy<ELEMENT, GATHER_STAGE, true>,
    #[shared] stage: Scratch<GATHER_STAGE>,
) {
    copy.run(&block, stage);
}

instantiate! {
    pub direct_1 = direct<1, 8, false>;
    pub direct_2 = direct<2, 8, false>;
    pub direct_4 = direct<4, 8, false>;
    pub direct_8 = direct<8, 4, false>;
    pub direct_16 = direct<16, 1, false>;
    pub direct_rows = direct<ROWS, 2, false>;

    pub wide_1 = direct<1, 4, true>;
    pub wide_2 = direct<2, 4, true>;
    pub wide_4 = direct<4, 4, true>;
    pub wide_8 = direct<8, 4, true>;
    pub wide_16 = direct<16, 4, true>;
    pub wide_rows = direct<ROWS, 2, true>;

    pub staged_1 = staged<1, 256, 90, STAGE>;
    pub staged_2 = staged<2, 256, 90, STAGE>;
    pub staged_4 = staged<4, 256, 90, STAGE>;
    pub staged_8 = staged<8, 256, 90, STAGE>;
    pub staged_16 = staged<16, 256, 90, STAGE>;

    pub light_2 = staged<2, 128, 90, LIGHT_STAGE>;
    pub light_4 = staged<4, 128, 90, LIGHT_STAGE>;
    pub light_8 = staged<8, 128, 90, LIGHT_STAGE>;

    pub small_1 = small_staged<1>;
    pub small_2 = small_staged<2>;
    pub small_4 = small_staged<4>;
    pub small_8 = small_staged<8>;
    pub small_16 = small_staged<16>;

    pub ampere_1 = staged<1, 512, 80, STAGE>;
    pub ampere_2 = staged<2, 512, 80, STAGE>;
    pub ampere_4 = staged<4, 512, 80, STAGE>;
    pub ampere_8 = staged<8, 512, 80, STAGE>;
    pub ampere_16 = staged<16, 512, 80, STAGE>;

    pub turing_1 = staged<1, 1024, 75, STAGE>;
    pub turing_2 = staged<2, 1024, 75, STAGE>;
    pub turing_4 = staged<4, 1024, 75, STAGE>;
    pub turing_8 = staged<8, 1024, 75, STAGE>;
    pub turing_16 = staged<16, 1024, 75, STAGE>;

    pub transpose_1 = transpose<1>;
    pub transpose_2 = transpose<2>;
    pub transpose_4 = transpose<4>;
    pub transpose_8 = transpose<8>;

    pub small_transpose_1 = small_transpose<1>;
    pub small_transpose_2 = small_transpose<2>;

    pub join_1 = join<1>;
    pub join_2 = join<2>;
    pub join_4 = join<4>;
    pub join_8 = join<8>;
    pub join_16 = join<16>;

    pub gather_1 = gather<1>;
    pub gather_2 = gather<2>;
    pub gather_4 = gather<4>;
    pub gather_8 = gather<8>;
    pub gather_16 = gather<16>;
}
