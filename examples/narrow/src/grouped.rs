//! The product for a mixture of experts, on Hopper: each group of the rows of `x` has weights of its own.
//!
//! Only the device knows the groups' sizes, so the blocks stay resident and find their own tiles. The
//! blocks of a cluster share their rows of `x`, since a group may have too few to share `w`.
//!
//! Short tiles are quicker. With a fixed share of the tiles, the blocks would drift apart and stop finding
//! each other's weights in L2. So they draw their tiles from a counter.

use tilery_device::prelude::*;
use tilery_device::team::ClusterScratch;

type Staged<const ROWS: usize> = Panels<bf16, Matrix<ROWS, 64>, RowMajor>;
/// As much of the result as passes through shared memory at a time.
type Part = Matrix<64, 128>;
type Sums<const COLUMNS: usize> = Accumulator<TiledMma<Wgmma<bf16, COLUMNS>>, Matrix<64, COLUMNS>>;
/// `[group, row, column]`.
type Experts = Over<Contiguous<3, 2>, 1, 2>;

/// Group `i` ends before row `ends[i]`.
///
/// Each of the `TEAMS` has 64 of the `ROWS`. `BLOCKS` blocks fit a multiprocessor.
#[kernel(
    threads = 128 * TEAMS + if BLOCKS == 1 { 128 } else { 32 }, arch = sm_90a, min_blocks = BLOCKS,
    cluster = CLUSTER, dependent_launch, deny_bank_conflicts
)]
pub fn product<
    const ROWS: usize,
    const TEAMS: usize,
    const COLUMNS: usize,
    const STAGES: usize,
    const CLUSTER: usize,
    const BLOCKS: usize,
>(
    block: Block,
    x: TmaSource<bf16, RowMajor, Staged<ROWS>, CLUSTER>,
    w: TmaSource<bf16, Experts, Staged<COLUMNS>>,
    ends: Global<i32, Linear, 1>,
    out: GlobalMut<bf16, RowMajor>,
    mut counter: Counter,
    #[shared] stages: Pipeline<
        (
            Multicast<bf16, Staged<ROWS>, CLUSTER>,
            Shared<bf16, Staged<COLUMNS>>,
        ),
        STAGES,
    >,
    #[shared] mut numbers: Channel<Message<u32>, 2, ByThreads>,
    #[shared] mut scratch: ClusterScratch<u32, 1, CLUSTER>,
    #[shared] outboxes: [Shared<bf16, Panels<bf16, Part, RowMajor>>; TEAMS],
) {
    let mut tiles = block.group_tiles(ends, out.shape(), [ROWS as u32, COLUMNS as u32], 16);
    let [_, steps] = x.tiles();
    let mut receivers = numbers.receiver.fork::<TEAMS>().into_iter();
    block.specialize(
        stages,
        outboxes.map(|outbox| (outbox, receivers.next().unwrap())),
        move |warp, producer| {
            while let Some(number) = counter.next_for_cluster(warp, tiles.bound(), &mut scratch) {
                let Some(tile) = tiles.find(number) else {
                    continue;
                };
                numbers.sender.send(warp, number);
                for k in 0..steps {
                    let x = x.tile_at([tile.rows.start as i64, 64 * i64::from(k)]);
                    producer.send((x, w.tile([tile.group, tile.column, k])));
                }
            }
            numbers.sender.send(warp, tiles.bound());
        },
        move |block, consumer, team, (mut outbox, mut numbers)| {
            let mut tiles = tiles;
            let mut next_number = || numbers.receive(block).view();
            while let Some(tile) = tiles.find(next_number()) {
                let first = tile.rows.start + 64 * u64::from(team);
                if first >= tile.rows.end {
                    (0..steps).for_each(|_| consumer.receive(|_| ()));
                    continue;
                }
                let mut sums = Fragment::<f32, Sums<COLUMNS>>::zeros();
                for _ in 0..steps {
                    consumer.multiply(block, &mut sums, move |(x, w)| {
                        (x.tile::<Matrix<64, 64>>([team, 0]), w)
                    });
                }

                // TMA would also write the next group's rows, and a slice clips them.
                let mut own = out.slice::<0>(first..tile.rows.end);
                let mut own = own.tile::<Matrix<64, COLUMNS>>([0, tile.column]);
                outbox = sums.tile_coordinates::<Part>().fold(
                    outbox,
                    #[inline(always)]
                    |outbox, at| {
                        let result = sums.tile::<Part>(at).convert::<bf16>();
                        let full = block.sync(block.copy(&result, outbox));
                        block.copy(full.view(), own.view_mut().tile::<Part>(at));
                        block.sync(full)
                    },
                );
            }
        },
    );
}

family! {
    /// Large tiles come first.
    pub grouped_products = product<ROWS, { ROWS / 64 }, COLUMNS, STAGES, CLUSTER, BLOCKS> for
        (ROWS, COLUMNS, STAGES, CLUSTER, BLOCKS) in [
            (128, 256, 4, 2, 1),
            (128, 256, 4, 1, 1),
            (64, 256, 5, 1, 1),
            (64, 128, 4, 1, 2),
        ];
}
