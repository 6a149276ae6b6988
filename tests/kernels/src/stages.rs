//! Stages of more than two members, which differ in size and alignment.

use tilery_device::prelude::*;

type Sheet = Matrix<8, 32>;
type Swizzled = Panels<u32, Sheet, RowMajor>;
type Member = Shared<u32, Swizzled>;
type Values = Fragment<u32, Coalesced<u32, Sheet, RowMajor, 32>>;

/// Writes `step + 10·a + 100·b` for the tiles of each step. It fills its stages by `cp.async`.
#[kernel(threads = 32, arch = sm_80)]
pub fn four_members(
    block: Block,
    a: Global<u32, RowMajor>,
    b: Global<u32, RowMajor>,
    mut out: GlobalMut<u32, RowMajor>,
    #[shared] mut stages: Pipeline<(Member, Message<u32>, (), Member), 2>,
) {
    let [steps, _] = a.tiles::<Sheet>();
    stages.for_each(
        &block,
        steps,
        |step| {
            (
                a.tile::<Sheet>([step, 0]),
                step,
                (),
                b.tile::<Sheet>([step, 0]),
            )
        },
        |(a, step, (), b)| {
            let (a, b): (Values, Values) = (block.load(a), block.load(b));
            block.copy(&(a * 10 + b * 100 + step), out.tile::<Sheet>([step, 0]));
        },
    );
}

/// Writes `a + 10·b + 100·c`. It fills its stages by TMA.
#[kernel(threads = 32, arch = sm_90)]
pub fn three_members(
    block: Block,
    a: TmaSource<u32, RowMajor, Swizzled>,
    b: TmaSource<u32, RowMajor, Swizzled>,
    c: TmaSource<u32, RowMajor, Swizzled>,
    mut out: GlobalMut<u32, RowMajor>,
    #[shared] mut channel: Channel<(Member, Member, Member), 2>,
) {
    let [steps, _] = a.tiles();
    for at in (0..steps).map(|step| [step, 0]) {
        channel
            .sender
            .send(&block, (a.tile(at), b.tile(at), c.tile(at)));
        let stage = channel.receiver.receive(&block);
        let (a, b, c) = stage.view();
        let [a, b, c]: [Values; 3] = [block.load(a), block.load(b), block.load(c)];
        block.copy(&(a + b * 10 + c * 100), out.tile::<Sheet>(at));
    }
}
