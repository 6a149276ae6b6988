//! Teams, channels and products in flight.

use tilery_device::prelude::*;
use tilery_device::team::Cluster;

type Line = Vector<256>;
type Dealt<const THREADS: usize> = Coalesced<u32, Line, Linear, THREADS>;

/// Tiles of `src` pass through four teams of odd sizes, and two rings of different depths. Two
/// teams each fill half of the first ring's stages. `dst` gets `3·src + 1`, and `sums` each pair of
/// neighbouring tiles added up.
#[kernel(threads = 320, arch = if HOPPER { Arch::Sm90 } else { Arch::Sm80 })]
#[expect(clippy::type_complexity, reason = "the stages are what it shows")]
pub fn relay<const HOPPER: bool>(
    block: Block,
    src: Global<u32, Linear>,
    mut dst: GlobalMut<u32, Linear>,
    mut sums: GlobalMut<u32, Linear>,
    #[shared] first: Channel<Shared<u32, Line>, 3, ByThreads>,
    #[shared] mut second: Channel<(Message<[u32; 2]>, Shared<u32, Line>), 2, ByThreads>,
) {
    let [tiles] = src.tiles::<Line>();
    let (halves, [mut to_triple, mut to_sum]) = (
        first.sender.parts::<Vector<128>, 2>(),
        first.receiver.fork(),
    );
    let load = move |loaders: Block<_>| {
        loaders.divide(halves, move |warp, half, mut sender| {
            for tile in 0..tiles {
                sender.send(&warp, src.tile::<Vector<128>>([2 * tile + half]));
            }
        });
    };
    let triple = move |team: Block<_>| {
        for tile in 0..tiles {
            let values: Fragment<u32, Dealt<64>> = team.load(to_triple.receive(&team).view());
            second.sender.send(&team, ([tile, 1], &(values * 3)));
        }
    };
    let store = move |team: Block<_>| {
        for _ in 0..tiles {
            let stage = second.receiver.receive(&team);
            let ([tile, term], values) = stage.view();
            team.copy(
                &(team.load_coalesced(values) + term),
                dst.tile::<Line>([tile]),
            );
        }
    };
    let sum = move |team: Block<_>| {
        let mut earlier = to_sum.receive(&team);
        for tile in 1..tiles {
            let later = to_sum.receive(&team);
            let sum = team.load_coalesced(earlier.view()) + team.load(later.view());
            team.sync(());
            team.copy(&sum, sums.tile::<Line>([tile - 1]));
            earlier = later;
        }
    };
    block.split::<160>(
        move |front| front.split::<64>(load, triple),
        move |back| back.split::<96>(store, sum),
    );
}

/// One team writes `x`, and signals the other, which then doubles it into `dst`.
#[kernel(threads = 128, arch = sm_80)]
pub fn signalled(
    block: Block,
    waits: u32,
    mut x: GlobalMut<u32, Line>,
    mut dst: GlobalMut<u32, Line>,
    #[shared] mut done: Channel<(), 1, ByThreads>,
) {
    block.split::<64>(
        move |writer| {
            writer.copy(
                &Fragment::<u32, Dealt<64>>::from_fn(&writer, |[at]| at),
                x.view_mut(),
            );
            done.sender.send(&writer, ());
        },
        move |reader| {
            if waits != 0 {
                drop(done.receiver.receive(&reader));
            }
            let values = reader.load_coalesced(x.view_mut().view());
            reader.copy(&(values * 2), dst.view_mut());
        },
    );
}

/// Each block of a cluster writes its rank to its tile of `x`, and copies the next block's to `dst`.
#[kernel(threads = 64, arch = sm_90, cluster = 4)]
pub fn neighbours(
    block: Block,
    mut x: GlobalMut<u32, Linear>,
    mut dst: GlobalMut<u32, Linear>,
    #[shared] mut cluster: Cluster,
) {
    let ([id], [_, rank]) = (block.id(), block.cluster_id());
    for round in 0..3 {
        block.copy(
            &Fragment::<u32, Dealt<64>>::splat(10 * round + rank),
            x.tile::<Line>([id]),
        );
        cluster.sync(&block);
        let next = x.tile::<Line>([id - rank + (rank + 1) % 4]);
        block.copy(next.view(), dst.tile::<Line>([id]));
        cluster.sync(&block);
    }
}

type Square = Matrix<64, 64>;
type Staged<const ROWS: usize> = Panels<f16, Matrix<ROWS, 64>, RowMajor>;

/// Starts loads that nobody receives, and forgets its end of the channel.
#[kernel(threads = 64, arch = sm_90)]
pub fn abandoned(
    block: Block,
    src: TmaSource<f16, RowMajor, Staged<64>>,
    #[shared] mut ring: Channel<Shared<f16, Staged<64>>, 3>,
) {
    for row in 0..2 {
        ring.sender.send(&block, src.tile([row, 0]));
    }
    #[expect(clippy::forget_non_drop, reason = "no destructor may be relied on")]
    core::mem::forget(ring);
}

/// Gathers four pages of 16 rows into one tile, by TMA and by `cp.async`, and writes both tiles.
#[kernel(threads = 128, arch = sm_90)]
pub fn paged(
    block: Block,
    pages: [u32; 4],
    by_tma: TmaSource<f16, RowMajor, Panels<f16, Matrix<16, 128>, RowMajor>>,
    plain: Global<f16, RowMajor>,
    mut dst: GlobalMut<f16, RowMajor>,
    #[shared] mut ring: Channel<Shared<f16, Panels<f16, Matrix<64, 128>, RowMajor>>, 1>,
    #[shared] tile: Shared<f16, Panels<f16, Matrix<64, 128>, RowMajor>>,
) {
    ring.sender
        .send(&block, pages.map(|page| by_tma.tile([page, 0])));
    let parts = pages.map(|page| plain.tile::<Matrix<16, 128>>([page, 0]));
    let tile = block.sync(block.copy(parts, tile));
    block.copy(
        ring.receiver.receive(&block).view(),
        dst.tile::<Matrix<64, 128>>([0, 0]),
    );
    block.copy(tile.view(), dst.tile::<Matrix<64, 128>>([1, 0]));
}

/// Writes `a·bᵀ`, `1 + a·bᵀ` and `2 + a·bᵀ` one below another, from three products in flight. The
/// second takes A from registers.
#[kernel(threads = 128, arch = sm_90a)]
pub fn in_flight<const N: usize>(
    block: Block,
    a: Global<f16, RowMajor>,
    b: Global<f16, RowMajor>,
    mut c: GlobalMut<f32, RowMajor>,
    #[shared] a_tile: Shared<f16, Staged<64>>,
    #[shared] b_tile: Shared<f16, Staged<N>>,
) {
    type Sums<const N: usize> = Fragment<f32, Accumulator<TiledMma<Wgmma<f16, N>>, Matrix<64, N>>>;
    let a = block.copy(a.tile::<Square>([0, 0]), a_tile);
    let (a, b) = block.sync((a, block.copy(b.tile::<Matrix<N, 64>>([0, 0]), b_tile)));
    let held: Fragment<f16, OperandA<_, Square>> = block.load(a.view());
    let flight = block.start_product(a.view(), b.view());
    let flight = flight.start_mma(Sums::<N>::splat(1.0), &held, b.view());
    let (first, flight): (Sums<N>, _) = flight
        .start_mma(Sums::<N>::splat(2.0), a.view(), b.view())
        .wait();
    block.copy(&first, c.tile::<Matrix<64, N>>([0, 0]));
    let (second, flight) = flight.wait();
    block.copy(&second, c.tile::<Matrix<64, N>>([1, 0]));
    // Dropping a product waits for it.
    drop(block.start_mma(first, a.view(), b.view()));
    block.copy(&flight.wait(), c.tile::<Matrix<64, N>>([2, 0]));
}

instantiate! {
    pub relay_sm80 = relay<false>;
    pub relay_sm90 = relay<true>;
    pub in_flight_24 = in_flight<24>;
    pub in_flight_104 = in_flight<104>;
}
