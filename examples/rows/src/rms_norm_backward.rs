//! The gradients of [`rms_norm`](crate::rms_norm), which take its rounding for exact.

use tilery_device::Pair;
use tilery_device::prelude::*;

type Row<const COLUMNS: usize> = Shared<bf16, Vector<COLUMNS>>;

/// `d_out` is the gradient of the norm, and `d_sums`, which may be empty, that of `sums`. `d_x` is the
/// residual's too. The weight's is added to `d_weight`, once by each block, so the grid is short.
#[kernel(threads = THREADS, arch = sm_80, min_blocks = 512_usize.div_ceil(THREADS))]
pub fn rms_norm_backward<const COLUMNS: usize, const THREADS: usize, const STAGES: usize>(
    block: Block,
    sums: Global<bf16, RowMajor>,
    weight: Global<bf16, Linear>,
    epsilon: f32,
    d_out: Global<bf16, RowMajor>,
    d_sums: Global<bf16, RowMajor>,
    d_x: GlobalMut<bf16, RowMajor>,
    mut d_weight: GlobalMut<f32, Linear, 1>,
    #[shared] mut ring: Pipeline<(Row<COLUMNS>, Row<COLUMNS>, Row<COLUMNS>), STAGES>,
    #[shared] mut scratch: Scratch,
) {
    let ([own], [blocks], width) = (block.id(), block.grid(), sums.shape()[1] as f32);
    let inputs = [sums, d_out, d_sums].map(|rows| rows.portion::<0>(own, blocks));
    let d_x = d_x.portion::<0>(own, blocks);
    let [rows, _] = d_x.tiles::<Vector<1>>();
    let stage = |row| {
        let [x, d_out, d_sums] = inputs.map(|rows| rows.row(row).tile::<Vector<COLUMNS>>([0]));
        (x, d_out, d_sums)
    };
    let weight = block.load_coalesced(weight.tile::<Vector<COLUMNS>>([0]));
    let (mut totals, mut row) = (Fragment::<f32, _>::zeros(), 0);
    ring.for_each(&block, rows, stage, |(x, d_out, d_sums)| {
        let read = |row| block.load::<bf16, _, _>(row).convert::<f32>();
        let terms = read(x).zip(&(read(d_out) * weight.convert()), |x, d| {
            Pair([x * x, x * d])
        });
        let both = terms
            .across_warps(&mut scratch)
            .reduce::<0>(&block, add_pairs);
        let norm = both.map(move |both| fast::rsqrt(both.0[0] / width + epsilon));
        let along = both.zip(&norm, move |both, norm| -both.0[1] / width * norm * norm);
        // Reading them again is cheaper than the registers that would keep them.
        let (x, d_out) = (read(x), read(d_out));
        totals = (x * norm.broadcast()).zip3(&d_out, &totals, Float::mul_add);

        let d_normed = d_out * weight.convert();
        let across = x.zip3(&along.broadcast(), &d_normed, Float::mul_add);
        let result = across.zip3(&norm.broadcast(), &read(d_sums), Float::mul_add);
        block.copy(&result.convert(), d_x.row(row).tile::<Vector<COLUMNS>>([0]));
        row += 1;
    });
    // By way of shared memory, a warp's atomics go to neighbouring elements.
    let totals = block.sync(block.copy(&totals, ring.reuse::<f32, Vector<COLUMNS>>()));
    block.copy(
        totals.view(),
        d_weight.tile::<Vector<COLUMNS>>([0]).by(atomic::Add),
    );
}

fn add_pairs(Pair(a): Pair<f32>, Pair(b): Pair<f32>) -> Pair<f32> {
    Pair([a[0] + b[0], a[1] + b[1]])
}

family! {
    /// From narrow to wide.
    pub rms_norm_backwards = rms_norm_backward<COLUMNS, THREADS, STAGES> for
        (COLUMNS, THREADS, STAGES) in [(768, 32, 3), (1024, 64, 4), (1536, 64, 3), (2048, 128, 4), (3072, 128, 3), (4096, 256, 4), (6144, 256, 3), (8192, 512, 4), (12288, 512, 3), (16384, 512, 2)];
}
