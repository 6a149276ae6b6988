//! Writes safe kernels at random.
//!
//! All matrices hold small integers, so every sum is exact and no order of additions can change a
//! bit. The names that a kernel uses are in `src/lib.rs`.

mod blocks;
mod lines;
mod narrow;
mod scalars;
mod statements;

use fastrand::Rng;
use statements::Body;
use std::ops::Range;

/// The kernels, and a table of those with TMA parameters and of those without.
pub fn source(seeds: Range<u64>) -> String {
    let (mut text, mut tables) = (String::new(), [String::new(), String::new()]);
    for seed in seeds {
        let (kernel, has_tma) = kernel(seed);
        text += &kernel;
        tables[usize::from(has_tma)] += &format!("seed_{seed}, ");
    }
    let [plain, tma] = tables;
    format!(
        "{text}\n/// Those for sm_80.\npub const PLAIN: &[fn() -> Kernel<Plain>] = &[{plain}];\n\
         /// Those for sm_90 and sm_90a.\npub const WITH_TMA: &[fn() -> Kernel<WithTma>] = &[{tma}];\n"
    )
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

/// How a block's threads are arranged round the teams of 128 that run the body.
#[derive(Clone, Copy, PartialEq)]
enum Frame {
    Whole,
    /// A warp sends tiles through a channel.
    Fed {
        by_tma: bool,
    },
    Divided,
    Specialized,
}

fn kernel(seed: u64) -> (String, bool) {
    let random = &mut Rng::with_seed(seed);
    let arch = pick(random, &["sm_80", "sm_90", "sm_90a", "sm_90a", "sm_90a"]);
    let has_tma = arch != "sm_80";
    let frames = [
        Frame::Whole,
        Frame::Divided,
        Frame::Fed { by_tma: false },
        Frame::Whole,
        Frame::Fed { by_tma: true },
        Frame::Specialized,
    ];
    let frame = pick(random, &frames[..if has_tma { 6 } else { 4 }]);
    let is_wgmma = arch == "sm_90a" && random.u8(..8) > 0;
    let mma = if is_wgmma {
        pick(random, &["Wide", "Wide", "Narrow"])
    } else {
        "Warps"
    };
    let [fixed, spare] = [0; 2].map(|_| pick(random, &["ByRows", "ByColumns"]));
    let stages = random.usize(2..=4);

    let later = &mut Rng::with_seed(!seed);
    let mut ending =
        narrow::statements(later, arch) + &lines::statement(later, frame == Frame::Whole);
    // Only one team can own a carry or a cluster's scratch, and clusters came with TMA.
    let (mut cluster, mut pool) = ("", "");
    if frame == Frame::Whole && later.u8(..4) > 0 {
        ending += &blocks::carry(later);
    }
    if frame == Frame::Whole && has_tma && later.u8(..4) > 0 {
        ending += &blocks::pool(later);
        (cluster, pool) = (
            ", cluster = 2",
            "#[shared] mut pool: ClusterScratch<f32, 64>,",
        );
    }
    let mut body = Body::new(random, is_wgmma, has_tma, frame == Frame::Whole);
    let work = body.whole(
        match frame {
            Frame::Fed { .. } => {
                Some("let stage = ring.receiver.receive(block); let tile = stage.view(); BODY")
            }
            Frame::Specialized => Some("spare = ring.receive(|tile| { BODY spare });"),
            _ => None,
        },
        &ending,
    );
    let (threads, ring, run) = match frame {
        Frame::Whole => (
            128,
            format!("Pipeline<Shared<bf16, ByRows>, {stages}>"),
            format!("let (block, team, [mut spare, _]) = (&block, 0, spares);\n{work}"),
        ),
        Frame::Divided => (
            256,
            "Scratch".into(),
            format!(
                "block.divide((spares,), move |block, team, (mut spare,)| {{ let block = &block;\n{work}}});"
            ),
        ),
        Frame::Fed { by_tma } => {
            let (by, tile) = match by_tma {
                true => ("ByTma", "x_by_tma.tile_at([i64::from(step) * 37 - 20, 8])"),
                false => (
                    "ByThreads",
                    "[0, 1].map(|half| x.tile::<Matrix<32, 64>>([step, half]))",
                ),
            };
            (
                256,
                format!("Channel<Shared<bf16, ByRows>, {stages}, {by}>"),
                format!(
                    "let [mut spare, _] = spares;\nblock.split::<128>(move |block| {{ let (block, team) = (&block, 0);\n{work}}},\n\
                     move |rest| rest.split::<{}>(move |feeder| for step in 0..n[0] {{ ring.sender.send(&feeder, {tile}); }}, |_| {{}}));",
                    pick(random, &[32, 64])
                ),
            )
        }
        Frame::Specialized => (
            288,
            format!("Pipeline<Shared<bf16, ByRows>, {stages}>"),
            format!(
                "block.specialize(ring, spares, |_, ring| for step in 0..n[0] {{ ring.send(x_by_tma.tile([step, 1])); }},\n\
                 move |block, ring, team, mut spare| {{\n{work}}});"
            ),
        ),
    };
    let tma = match has_tma {
        true => {
            "x_by_tma: TmaSource<bf16, RowMajor, ByRows>, mut totals: TmaTarget<bf16, RowMajor, ByRows>,"
        }
        false => "",
    };
    let spare = if has_tma { "ByRows" } else { spare };
    let launch = pick(random, &["", ", dependent_launch"]);
    let text = format!(
        "/// Generated.\n#[kernel(threads = {threads}, arch = {arch}{cluster}{launch})]\n\
         pub fn seed_{seed}(block: Block, n: [u32; 4], x: Global<bf16, RowMajor>, words: Global<u64, Linear>,\n\
         mut out: GlobalMut<f32, RowMajor>, mut bits: GlobalMut<u64, RowMajor>, mut joined: GlobalMut<f32, RowMajor>,\n\
         mut counter: Counter, mut turns: Turns, mut carry: Carry, early: tilery_device::Prefetch<u64>, {tma}\n\
         #[shared] fixed: Shared<bf16, {fixed}>, #[shared] spares: [Shared<bf16, {spare}>; 2],\n\
         #[shared] mut scratch: Scratch<4096>, {pool} #[shared] mut ring: {ring}) {{\n\
         type M = {mma};\nlet [id] = block.id();\n\
         let fixed = block.sync(block.copy(x.tile::<Square>([id, 0]), fixed)).into_view();\n{run}\n}}\n"
    );
    (text, has_tma)
}
