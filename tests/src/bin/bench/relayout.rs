//! The data movements that array libraries do most.

use crate::harness::Bench;
use crate::movement::{Mover, Sizes};
use anyhow::Result;
use tilery_ops::{Indices, concat, copy, scatter_assign, slice_assign};

const N: usize = 16384;
const MANY: usize = 1 << 20;

/// A name, the bytes of an element, the source's shape, and the order of its axes in the result.
#[rustfmt::skip]
const PERMUTATIONS: [(&str, usize, &[usize], &[usize]); 15] = [
    ("contiguous copy, 1 GiB", 4, &[N * N], &[0]),
    ("transpose 16384² u8", 1, &[N, N], &[1, 0]),
    ("transpose 16384² f16", 2, &[N, N], &[1, 0]),
    ("transpose 16384² f32", 4, &[N, N], &[1, 0]),
    ("transpose 16384² f64", 8, &[N, N], &[1, 0]),
    ("transpose 16381×16387 f32", 4, &[16381, 16387], &[1, 0]),
    ("transpose 16381×16387 f16", 2, &[16381, 16387], &[1, 0]),
    ("transpose 2²⁴×3 f32", 4, &[1 << 24, 3], &[1, 0]),
    ("transpose 3×2²⁴ f32", 4, &[3, 1 << 24], &[1, 0]),
    ("NCHW→NHWC f16 (256,64,112,112)", 2, &[256, 64, 112, 112], &[0, 2, 3, 1]),
    ("NHWC→NCHW f16 (256,64,112,112)", 2, &[256, 112, 112, 64], &[0, 3, 1, 2]),
    ("NCHW→NHWC f16 (512,3,224,224)", 2, &[512, 3, 224, 224], &[0, 2, 3, 1]),
    ("NHWC→NCHW f16 (512,3,224,224)", 2, &[512, 224, 224, 3], &[0, 3, 1, 2]),
    ("head swap bf16 (32,4096,32,128)", 2, &[32, 4096, 32, 128], &[0, 2, 1, 3]),
    ("6-D reversal f32 (24,20,28,16,24,32)", 4, &[24, 20, 28, 16, 24, 32], &[5, 4, 3, 2, 1, 0]),
];

pub fn run(bench: Bench) -> Result<()> {
    let mut mover = Mover::new(bench);
    for (case, element_bytes, shape, order) in PERMUTATIONS {
        mover.permute(case, element_bytes, shape, order)?;
    }
    submatrix(&mut mover)?;
    join(&mut mover)?;
    interior(&mut mover)?;
    shuffle_rows(&mut mover)?;
    mover.bench.start_suite("drawn-relayouts");
    crate::drawn_relayouts::run(&mut mover)?;
    mover.bench.finish()
}

fn submatrix(mover: &mut Mover) -> Result<()> {
    let (middle, half) = (N / 4..3 * N / 4, N as u32 / 2);
    mover.measure::<u64>(
        "sub-matrix f64, central 8192² of 16384²",
        Sizes {
            src: N * N,
            ..Sizes::all(N * N / 4)
        },
        |stream, src, dst| {
            let src = src
                .view(&[N, N])?
                .submatrix(middle.clone(), middle.clone())?;
            copy(stream, src, dst.view(src.shape())?)
        },
        |at| Some((at / half + half / 2) * N as u32 + at % half + half / 2),
    )
}

fn join(mover: &mut Mover) -> Result<()> {
    mover.measure::<u32>(
        "concat 4 × f32 (2²⁰×32), axis 1",
        Sizes::all(MANY * 128),
        |stream, src, dst| {
            let input = |k| src.view(&[4, MANY, 32])?.select(0, k);
            let inputs = [input(0)?, input(1)?, input(2)?, input(3)?];
            concat(stream, &inputs, 1, dst.view(&[MANY, 128])?)
        },
        |at| Some((at % 128 / 32 * MANY as u32 + at / 128) * 32 + at % 32),
    )
}

fn interior(mover: &mut Mover) -> Result<()> {
    let (inner, side) = (N - 2, N as u32);
    mover.measure::<u32>(
        "slice assign f32 o[1:-1,1:-1]=x, o 16384²",
        Sizes {
            dst: N * N,
            ..Sizes::all(inner * inner)
        },
        |stream, src, dst| {
            let (src, dst) = (src.view(&[inner, inner])?, dst.view(&[N, N])?);
            slice_assign(stream, src, [1..N - 1, 1..N - 1], dst)
        },
        |at| {
            let [row, column] = [at / side, at % side].map(|index| index.wrapping_sub(1));
            (row.max(column) < side - 2).then(|| row * (side - 2) + column)
        },
    )
}

fn shuffle_rows(mover: &mut Mover) -> Result<()> {
    let mut targets: Vec<usize> = (0..MANY).collect();
    fastrand::Rng::with_seed(mover.bench.seed).shuffle(&mut targets);
    let mut sources = vec![0; MANY];
    for (source, &target) in targets.iter().enumerate() {
        sources[target] = source as u32;
    }
    let indices = Indices::new(&mover.bench.stream, &targets)?;
    mover.measure::<u32>(
        "row scatter, 2²⁰ shuffled rows of 128 f32",
        Sizes::all(MANY * 128),
        |stream, src, dst| {
            let (src, dst) = (src.view(&[MANY, 128])?, dst.view(&[MANY, 128])?);
            scatter_assign(stream, src, 0, &indices, dst)
        },
        |at| Some(sources[at as usize / 128] * 128 + at % 128),
    )
}
