//! The product of scaled `e4m3` factors, on Hopper.
//!
//! The tensor cores keep only about 14 bits of a sum of such products. So each step of 128 along K
//! starts from zero, and its result is scaled and added in `f32`. Meanwhile the tensor cores work on
//! another step, or for another team. Any other work delays the next product, so one warp loads the
//! factors, and two more the scales.

use core::array::from_fn;
use tilery_device::e4m3;
use tilery_device::prelude::*;

/// The elements along K that share a scale, and the rows of `w` that do.
pub const BLOCK: usize = 128;
/// A tile that passes the last row of `x` is loaded in strips of this many rows.
const STRIP: usize = 32;

type Staged<const ROWS: usize> = Panels<e4m3, Matrix<ROWS, BLOCK>, RowMajor>;
/// The scales of `x` for some steps, and those of the two blocks of `w` that a tile may meet.
type Batch<const ROWS: usize, const STEPS: usize> = (
    Shared<f32, Matrix<ROWS, STEPS>>,
    Shared<f32, Matrix<2, STEPS>>,
);
type Outbox<const COLUMNS: usize> = Panels<bf16, Matrix<64, COLUMNS>, RowMajor>;
type Dealt<const COLUMNS: usize> = Accumulator<TiledMma<Wgmma<e4m3, COLUMNS>>, Matrix<64, COLUMNS>>;
type Sums<const COLUMNS: usize> = Fragment<f32, Dealt<COLUMNS>>;
type ByRow<const COLUMNS: usize> = Fragment<f32, Reduced<Dealt<COLUMNS>, 1>>;
type ByColumn<const COLUMNS: usize> = Fragment<f32, Reduced<Dealt<COLUMNS>, 0>>;
type Single<const COLUMNS: usize> = Fragment<f32, Reduced<Reduced<Dealt<COLUMNS>, 1>, 0>>;

/// `x_strips` is `x` again, and `x_scales` has a column for each step. Of `block_scales`, with one for each
/// 128×128 block of `w`, and `row_scales`, with one for each of its rows, one is empty.
///
/// Each of the `TEAMS` has 64 of the `ROWS`, and one or two steps `IN_FLIGHT`. The scales come for a
/// `BATCH` of steps at a time. A `BATCH` of 1 is for factors that both have a scale for each row, which
/// are applied after the last step.
#[kernel(
    threads = 128 * (TEAMS + 1), arch = sm_90a, min_blocks = 1, cluster = CLUSTER, dependent_launch
)]
pub fn product<
    const ROWS: usize,
    const TEAMS: usize,
    const COLUMNS: usize,
    const IN_FLIGHT: usize,
    const BATCH: usize,
    const STAGES: usize,
    const CLUSTER: usize,
    const STRIPS: usize,
>(
    block: Block,
    x: TmaSource<e4m3, RowMajor, Staged<ROWS>>,
    x_strips: TmaSource<e4m3, RowMajor, Staged<STRIP>>,
    w: TmaSource<e4m3, RowMajor, Staged<COLUMNS>, CLUSTER>,
    x_scales: Global<f32, ColumnMajor>,
    block_scales: Global<f32, Strided<2>>,
    row_scales: Global<f32, Linear, 1>,
    out: TmaTarget<bf16, RowMajor, Outbox<COLUMNS>>,
    #[shared] outboxes: [Shared<bf16, Outbox<COLUMNS>>; TEAMS],
    #[shared] mut factors: Channel<
        (
            Shared<e4m3, Staged<ROWS>>,
            Multicast<e4m3, Staged<COLUMNS>, CLUSTER>,
        ),
        STAGES,
    >,
    #[shared] mut batches: Channel<Batch<ROWS, BATCH>, 2, ByThreads>,
    #[shared] mut last_scales: Channel<Shared<f32, Vector<COLUMNS>>, 1, ByThreads>,
) {
    let ([rows, steps], [columns, _]) = (x.tiles(), w.tiles());
    let steps = steps.max(1).next_multiple_of(IN_FLIGHT as u32);
    let scaled_steps = if BATCH == 1 { 1 } else { steps };
    let has_row_scales = BATCH == 1 || row_scales.shape() != [0];
    let tiles = block.schedule([rows, columns], 16);
    let load_factors = move |warp| {
        for [row, column] in tiles {
            if u64::from(row) < x.shape()[0] / ROWS as u64 {
                for k in 0..steps {
                    let x = x.tile([row, k]);
                    factors.sender.send(&warp, (x, w.tile([column, k])));
                }
                continue;
            }
            // TMA is slow to fill rows with zeros. Their results are not stored, so any rows will do.
            let strips: [u32; STRIPS] =
                from_fn(|at| (row * STRIPS as u32 + at as u32) % x_strips.tiles()[0].max(1));
            for k in 0..steps {
                let x = strips.map(|strip| x_strips.tile([strip, k]));
                factors.sender.send(&warp, (x, w.tile([column, k])));
            }
        }
    };
    let load_scales = move |warps| {
        for [row, column] in tiles {
            let band = column * COLUMNS as u32 / BLOCK as u32;
            for batch in 0..scaled_steps.div_ceil(BATCH as u32) {
                let corner = [band, batch * BATCH as u32].map(i64::from);
                let of_x = x_scales.tile::<Matrix<ROWS, BATCH>>([row, batch]);
                let of_w = block_scales.tile_at::<Matrix<2, BATCH>>(corner);
                batches.sender.send(&warps, (of_x, of_w));
            }
            if has_row_scales {
                let scales = row_scales.tile::<Vector<COLUMNS>>([column]);
                last_scales.sender.send(&warps, scales);
            }
        }
    };
    let load = move |warps: Block<_>| {
        warps.split::<64>(
            move |first| first.split::<32>(load_factors, |_| {}),
            load_scales,
        );
    };
    let resources = (
        factors.receiver,
        (batches.receiver, last_scales.receiver),
        outboxes,
    );
    let multiply = move |teams: Block<_>| {
        teams.divide(resources, move |team, number, own| {
            let (mut factors, (mut batches, mut last_scales), outbox) = own;
            let (mut out, mut outbox) = (out, Shared::<_, _, state::Storing>::from(outbox));
            for [row, column] in tiles {
                let mut batch = batches.receive(&team);
                let mut scales_from = |k: u32| -> [[ByRow<COLUMNS>; 2]; IN_FLIGHT] {
                    if BATCH == 1 {
                        return [[Fragment::splat(1.0); 2]; IN_FLIGHT];
                    }
                    if k.is_multiple_of(BATCH as u32) && k > 0 {
                        batch = batches.receive(&team);
                    }
                    let (of_x, of_w) = batch.view();
                    from_fn(
                        #[inline(always)]
                        |step| {
                            let k = k % BATCH as u32 + step as u32;
                            let of_x: ByRow<COLUMNS> =
                                team.load(of_x.tile::<Matrix<64, 1>>([number, k]));
                            let of_w = |band| match has_row_scales {
                                true => Single::splat(1.0),
                                false => team.load(of_w.tile::<Matrix<1, 1>>([band, k])),
                            };
                            [of_x * of_w(0).broadcast(), of_x * of_w(1).broadcast()]
                        },
                    )
                };
                let mut sums = Sums::<COLUMNS>::zeros();
                for k in (0..steps).step_by(IN_FLIGHT) {
                    let stage = factors.receive(&team);
                    let (x, w) = stage.view();
                    let flight = team.start_product(x.tile::<Matrix<64, BLOCK>>([number, 0]), w);
                    if IN_FLIGHT == 1 {
                        let (scales, terms) = (scales_from(k), flight.wait());
                        drop(stage);
                        add_scaled(&team, &mut sums, terms, scales[0], column);
                        continue;
                    }
                    let next = factors.receive(&team);
                    let (x, w) = next.view();
                    let flight = flight.start_product(x.tile::<Matrix<64, BLOCK>>([number, 0]), w);
                    let (scales, (terms, flight)) = (scales_from(k), flight.wait());
                    drop(stage);
                    add_scaled(&team, &mut sums, terms, scales[0], column);
                    let terms = flight.wait();
                    drop(next);
                    add_scaled(&team, &mut sums, terms, scales[IN_FLIGHT - 1], column);
                }

                if BATCH == 1 {
                    let of_x: ByRow<COLUMNS> =
                        team.load(batch.view().0.tile::<Matrix<64, 1>>([number, 0]));
                    sums *= of_x.broadcast();
                }
                drop(batch);
                if has_row_scales {
                    let of_w: ByColumn<COLUMNS> =
                        team.load(last_scales.receive(&team).view().transpose());
                    sums *= of_w.broadcast();
                }
                let full = team.sync(team.copy(&sums.convert::<bf16>(), team.sync(outbox)));
                let own = out.part::<Matrix<ROWS, COLUMNS>>([row, column], [number, 0]);
                outbox = team.copy(full, own);
            }
        });
    };
    block.split_with_registers::<128, 40>(load, multiply);
}

/// Scales the `terms` of a tile by `near` in the block of `w` where its `column` starts, and by `far` in the next.
#[inline(always)]
fn add_scaled<const COLUMNS: usize>(
    team: &Block<impl Team>,
    sums: &mut Sums<COLUMNS>,
    terms: Sums<COLUMNS>,
    [near, far]: [ByRow<COLUMNS>; 2],
    column: u32,
) {
    let mut scales = near.broadcast();
    if !BLOCK.is_multiple_of(COLUMNS) {
        // Counting in pieces that never cross a block's edge leaves one choice for each piece.
        let piece = 1 << COLUMNS.trailing_zeros();
        let edge = (BLOCK as u32 - column * COLUMNS as u32 % BLOCK as u32) / piece;
        let is_near = Fragment::from_fn(team, move |[_, at]| u32::from(at / piece < edge));
        scales = is_near.zip3(&scales, &far.broadcast(), |is_near, near, far| {
            if is_near == 1 { near } else { far }
        });
    }
    *sums = terms.zip3(&scales, sums, Float::mul_add);
}

family! {
    /// Large tiles come first. Each tile of `COLUMNS` meets at most two blocks of `w`.
    pub fp8_products = product<ROWS, { ROWS / 64 }, COLUMNS, IN_FLIGHT, BATCH, STAGES, CLUSTER, { ROWS / STRIP }> for
        (ROWS, COLUMNS, IN_FLIGHT, BATCH, STAGES, CLUSTER) in [
            (128, 192, 1, 1, 4, 2),
            (192, 128, 1, 1, 4, 1),
            (128, 128, 2, 1, 5, 1),
            (128, 96, 2, 1, 7, 1),
            (192, 128, 1, 8, 4, 1),
            (128, 192, 1, 8, 4, 2),
            (128, 128, 2, 8, 5, 1),
            (128, 96, 2, 4, 7, 1),
            (64, 128, 2, 8, 8, 1),
            (64, 64, 2, 8, 12, 1),
        ];
}
