//! Joins of short rows, gathers along the last axis, and small transposes, all of drawn shapes.

use crate::graphs::{self, COLD_BYTES};
use crate::harness::Times;
use crate::movement::{Mover, Sizes, with_element};
use anyhow::Result;
use bytemuck::Pod;
use fastrand::Rng;
use tilery::{Buffer, Stream};
use tilery_ops::{Indices, concat, copy, gather};

/// The size of a join or a gather.
const BYTES: usize = 256_000_000;

/// Every matrix starts on a multiple of this many elements, as if allocated alone.
const ALIGNMENT: usize = 256;

/// Draws a case. The number, from 0 up to 1, says how large it is within its group's range.
type Case = fn(&mut Mover, &mut Rng, usize, f64) -> Result<()>;

pub fn run(mover: &mut Mover) -> Result<()> {
    let groups: [(&str, usize, Case); 3] = [
        ("joins", 12, |mover, rng, bytes, _| {
            with_element!(bytes, join(mover, rng))
        }),
        ("gathers", 12, |mover, rng, bytes, scale| {
            with_element!(bytes, gather_columns(mover, rng, scale))
        }),
        ("small transposes", 24, |mover, rng, bytes, scale| {
            with_element!(bytes, transpose(mover, rng, scale))
        }),
    ];
    let mut seeds = Rng::with_seed(mover.bench.seed);
    for (group, count, case) in groups {
        let first = mover.bench.cases();
        for number in 0..count {
            // Each element size has a case in each part of the range.
            let scale = ((number / 4) as f64 + seeds.f64()) / (count / 4) as f64;
            case(mover, &mut seeds.fork(), 1 << (number % 4), scale)?;
        }
        mover.bench.sum_up(first, group);
    }
    Ok(())
}

/// The number that is `scale` of the way from `low` to `high`, by their logarithms.
fn between(low: f64, high: f64, scale: f64) -> f64 {
    low * (high / low).powf(scale)
}

/// Two to six matrices side by side, whose rows have 1 to 16 bytes.
fn join<T: Pod + Eq + Send + Sync>(mover: &mut Mover, rng: &mut Rng) -> Result<()> {
    let widths = Vec::from_iter((0..rng.usize(2..=6)).map(|_| rng.usize(1..=16 / size_of::<T>())));
    let width: usize = widths.iter().sum();
    let rows = BYTES / size_of::<T>() / width;
    // Each source's offset and width, and the same from each column of the destination.
    let (mut sources, mut columns, mut end) = (Vec::new(), Vec::new(), 0);
    for &own in &widths {
        sources.push((end, own));
        columns.extend((end..end + own).map(|start| (start as u32, own as u32)));
        end += (rows * own).next_multiple_of(ALIGNMENT);
    }
    mover.measure::<T>(
        &format!("join u{}, {rows} rows of {widths:?}", 8 * size_of::<T>()),
        Sizes {
            src: end,
            ..Sizes::all(rows * width)
        },
        |stream, src, dst| {
            let view = |&(start, own)| src.strided(start, &[rows, own], &[own as i64, 1]);
            let views = tilery::Result::<Vec<_>>::from_iter(sources.iter().map(view))?;
            concat(stream, &views, 1, dst.view(&[rows, width])?)
        },
        |at| {
            let (start, pitch) = columns[at as usize % width];
            Some(start + at / width as u32 * pitch)
        },
    )
}

/// Shuffles the 4 to 8192 columns of a matrix.
fn gather_columns<T: Pod + Eq + Send + Sync>(
    mover: &mut Mover,
    rng: &mut Rng,
    scale: f64,
) -> Result<()> {
    let width = between(4.0, 8192.0, scale) as usize;
    let shape = [BYTES / size_of::<T>() / width, width];
    let mut list = Vec::from_iter(0..width as u32);
    rng.shuffle(&mut list);
    let indices = Indices::new(&mover.bench.stream, &list)?;
    mover.measure::<T>(
        &format!("gather u{} {shape:?} along axis 1", 8 * size_of::<T>()),
        Sizes::all(shape[0] * width),
        |stream, src, dst| gather(stream, src.view(&shape)?, 1, &indices, dst.view(&shape)?),
        |at| Some(at - at % width as u32 + list[at as usize % width]),
    )
}

/// A matrix of 0.1 to 10 MB, with sides up to 16 to 1. Half have extents that are multiples of 16.
/// Each call of a graph has its own matrices, so none is in the cache.
fn transpose<T: Pod + Eq + Send + Sync>(
    mover: &mut Mover,
    rng: &mut Rng,
    scale: f64,
) -> Result<()> {
    let side = (between(1e5, 1e7, scale) / size_of::<T>() as f64).sqrt();
    let (stretch, multiple) = (between(0.25, 4.0, rng.f64()), [1, 16][rng.usize(..2)]);
    let [rows, columns] =
        [side * stretch, side / stretch].map(|extent| (extent as usize).next_multiple_of(multiple));
    let case = format!("small transpose u{} {rows}×{columns}", 8 * size_of::<T>());
    if !mover.bench.wants(&case) {
        return Ok(());
    }
    let (len, pitch) = (rows * columns, (rows * columns).next_multiple_of(ALIGNMENT));
    let calls = COLD_BYTES.div_ceil(2 * len * size_of::<T>());
    let capture = |stream: &Stream, src: &Buffer<T>, dst: &Buffer<T>| {
        graphs::capture(stream, calls, |call| {
            let from = src.strided(call * pitch, &[columns, rows], &[1, columns as i64])?;
            let to = dst.strided(call * pitch, &[columns, rows], &[rows as i64, 1])?;
            Ok(copy(stream, from, to)?)
        })
    };
    let (src, dst) = mover.check(
        &case,
        &Sizes::all(calls * pitch),
        |stream, src, dst| {
            let graph = capture(stream, src, dst)?;
            graph.launch()?;
            Ok(stream.synchronize()?)
        },
        |at| {
            let within = at as usize % pitch;
            let from = at as usize - within + within % rows * columns + within / rows;
            (within < len).then_some(from as u32)
        },
    )?;

    let stream = &mover.bench.stream;
    let pair = |call: usize| -> Result<[Buffer<T>; 2]> {
        let from = stream.zeros(len)?;
        copy(stream, src.strided(call * pitch, &[len], &[1])?, &from)?;
        Ok([from, stream.zeros(len)?])
    };
    let pairs = Result::<Vec<_>>::from_iter((0..calls).map(pair))?;
    let memcpy = |call: usize| Ok(stream.memcpy(&pairs[call][0], &pairs[call][1])?);
    let both = [
        capture(stream, &src, &dst)?,
        graphs::capture(stream, calls, memcpy)?,
    ];
    let [ours, peer] = graphs::time(stream, calls, &both)?;
    let gigabytes = 2e-9 * (len * size_of::<T>()) as f64;
    (mover.bench).report(&case, "memcpy", Times { ours, peer }, gigabytes, "GB/s");
    Ok(())
}
