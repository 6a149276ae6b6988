//! The product of scaled `e4m3` factors, on Hopper.
//!
//! The tensor cores keep only about 14 bits of a sum of such products. So each step of 128 along K
//! starts from zero, and its result is scaled and added in `f32`. While one team does that, the other
//! has the tensor cores.

use tilery_device::e4m3;
use tilery_device::prelude::*;

/// The elements along K that share a scale, and the rows of `w` that do.
pub const BLOCK: usize = 128;

type Staged<const ROWS: usize> = Panels<e4m3, Matrix<ROWS, BLOCK>, RowMajor>;
type Outbox<const WIDTH: usize> = Panels<bf16, Matrix<64, WIDTH>, RowMajor>;
type Sums<const WIDTH: usize> = Accumulator<TiledMma<Wgmma<e4m3, WIDTH>>, Matrix<64, WIDTH>>;
/// One value for all of the sums.
type Whole<const WIDTH: usize> = Reduced<Reduced<Sums<WIDTH>, 1>, 0>;

/// `x_scales` has a column for each step, or one for all. Of `block_scales`, with one for each 128×128
/// block of `w`, and `row_scales`, with one for each of its rows, either may be empty.
/// Where both factors have a scale for each row, a member that is `BY_ROW` applies them after its last step.
///
/// Each of the `TEAMS` has 64 of the `ROWS`, and takes the `COLUMNS` in one or two parts of `WIDTH`.
#[kernel(
    threads = 128 * (TEAMS + 1), arch = sm_90a, min_blocks = BLOCKS, cluster = CLUSTER, dependent_launch
)]
pub fn product<
    const ROWS: usize,
    const TEAMS: usize,
    const COLUMNS: usize,
    const WIDTH: usize,
    const STAGES: usize,
    const CLUSTER: usize,
    const BLOCKS: usize,
    const BY_ROW: bool,
>(
    block: Block,
    x: TmaSource<e4m3, RowMajor, Staged<ROWS>>,
    w: TmaSource<e4m3, RowMajor, Staged<COLUMNS>, CLUSTER>,
    x_scales: TmaSource<f32, ColumnMajor, Matrix<ROWS, 1>>,
    block_scales: Global<f32, Strided<2>>,
    row_scales: Global<f32, Linear, 1>,
    out: TmaTarget<bf16, RowMajor, Outbox<WIDTH>>,
    #[shared] outboxes: [Shared<bf16, Outbox<WIDTH>>; TEAMS],
    #[shared] mut factors: Channel<
        (
            Shared<e4m3, Staged<ROWS>>,
            Multicast<e4m3, Staged<COLUMNS>, CLUSTER>,
        ),
        STAGES,
    >,
    #[shared] mut scales: Channel<Shared<f32, Matrix<ROWS, 1>>, STAGES>,
) {
    let ([rows, steps], [columns, _], [_, scaled_steps]) = (x.tiles(), w.tiles(), x_scales.tiles());
    let (steps, parts) = (steps.max(1), w.shape()[0].div_ceil(WIDTH as u64) as u32);
    let tiles = block.schedule([rows, columns], 16);
    let load = move |warp| {
        for [row, column] in tiles {
            for k in 0..steps {
                factors
                    .sender
                    .send(&warp, (x.tile([row, k]), w.tile([column, k])));
                if !BY_ROW {
                    scales
                        .sender
                        .send(&warp, x_scales.tile([row, k.min(scaled_steps - 1)]));
                }
            }
            if BY_ROW {
                scales.sender.send(&warp, x_scales.tile([row, 0]));
            }
        }
    };
    let resources = (factors.receiver, scales.receiver, outboxes);
    let work = move |teams: Block<_>| {
        teams.divide(
            resources,
            move |team, number, (mut factors, mut scales, outbox)| {
                let (mut out, mut outbox) = (out, Shared::<_, _, state::Storing>::from(outbox));
                let mut next_scales = || -> Fragment<f32, Reduced<Sums<WIDTH>, 1>> {
                    team.load(
                        scales
                            .receive(&team)
                            .view()
                            .tile::<Matrix<64, 1>>([number, 0]),
                    )
                };
                for [row, column] in tiles {
                    let first_band = column * COLUMNS as u32 / BLOCK as u32;
                    let (mut left, mut right) = (Fragment::zeros(), Fragment::zeros());
                    for k in 0..steps {
                        let stage = factors.receive(&team);
                        let (x, w) = stage.view();
                        let x = x.tile::<Matrix<64, BLOCK>>([number, 0]);
                        let start =
                            |at| team.start_product(x, w.tile::<Matrix<WIDTH, BLOCK>>([at, 0]));
                        let flight = start(0);
                        let by_row = if BY_ROW {
                            Fragment::splat(1.0)
                        } else {
                            next_scales()
                        };
                        let scaled = |band: u32| {
                            if BY_ROW {
                                return by_row;
                            }
                            let scale = block_scales.tile::<Matrix<1, 1>>([band, k]);
                            by_row * team.load_or::<_, Whole<WIDTH>, _>(scale, 1.0).broadcast()
                        };
                        let left_scales = scaled(first_band);
                        let terms = flight.wait();
                        if COLUMNS == WIDTH {
                            drop(stage);
                            left = add_scaled(left, terms, left_scales);
                            continue;
                        }
                        left = add_scaled(left, terms, left_scales);
                        // This branch also keeps `ptxas` from starting the second product in registers of its own.
                        if 2 * column + 1 < parts {
                            let (flight, right_scales) = (start(1), scaled(first_band + 1));
                            let terms = flight.wait();
                            drop(stage);
                            right = add_scaled(right, terms, right_scales);
                        }
                    }

                    let by_row = if BY_ROW {
                        next_scales()
                    } else {
                        Fragment::splat(1.0)
                    };
                    let mut write = |mut sums: Fragment<f32, Sums<WIDTH>>, at, outbox| {
                        sums *= by_row.broadcast();
                        if row_scales.shape() != [0] {
                            let scales = row_scales.tile::<Vector<COLUMNS>>([column]);
                            let scales: Fragment<f32, Reduced<Sums<WIDTH>, 0>> =
                                team.load(scales.tile::<Vector<WIDTH>>([at]).transpose());
                            sums *= scales.broadcast();
                        }
                        let full = team.sync(team.copy(&sums.convert::<bf16>(), team.sync(outbox)));
                        team.copy(
                            full,
                            out.part::<Matrix<ROWS, COLUMNS>>([row, column], [number, at]),
                        )
                    };
                    if COLUMNS > WIDTH {
                        outbox = write(right, 1, outbox);
                    }
                    outbox = write(left, 0, outbox);
                }
            },
        );
    };
    block.split_with_registers::<128, 40>(move |first| first.split::<32>(load, |_| {}), work);
}

#[inline(always)]
fn add_scaled<D: Distribution>(
    sums: Fragment<f32, D>,
    terms: Fragment<f32, D>,
    by_row: Fragment<f32, Reduced<D, 1>>,
) -> Fragment<f32, D> {
    terms.zip3(&by_row.broadcast(), &sums, Float::mul_add)
}

family! {
    /// Large tiles come first. Only scales by row allow tiles that straddle the blocks of `w`.
    pub fp8_products = product<ROWS, { ROWS / 64 }, COLUMNS, WIDTH, STAGES, CLUSTER, BLOCKS, { BY_ROW == 1 }> for
        (ROWS, COLUMNS, WIDTH, STAGES, CLUSTER, BLOCKS, BY_ROW) in [
            (128, 256, 128, 4, 2, 1, 1),
            (128, 192, 192, 4, 2, 1, 1),
            (128, 192, 96, 4, 1, 1, 1),
            (192, 128, 128, 4, 2, 1, 1),
            (128, 256, 128, 4, 2, 1, 0),
            (128, 256, 128, 4, 1, 1, 0),
            (192, 128, 128, 4, 2, 1, 0),
            (128, 128, 128, 5, 1, 1, 0),
            (128, 64, 64, 8, 1, 1, 0),
            (64, 128, 128, 8, 2, 1, 0),
            (64, 64, 64, 6, 1, 2, 0),
        ];
}
