//! BLAS and Strassen's product beside cuBLAS.

mod call;

use crate::harness::Bench;
use anyhow::{Result, ensure};
use call::{Call, Number, Routine};
use rayon::prelude::*;
use tilery::{Buffer, Stream};
use tilery_ops::blas::{self, Strassen};
use tilery_tests::cublas::Cublas;

const TRANSPOSES: [[bool; 2]; 4] = [[false, false], [false, true], [true, false], [true, true]];

pub fn run(mut bench: Bench) -> Result<()> {
    if bench.wants("agreement") {
        let agreed = agree::<f32>(&bench)? + agree::<f64>(&bench)?;
        eprintln!("{agreed} calls with ragged sizes and strides agree with cuBLAS");
    }
    routines::<f64>(&mut bench, "f64")?;
    routines::<f32>(&mut bench, "f32")?;
    strassen(&mut bench)?;
    bench.finish()
}

fn plain(routine: Routine, sizes: [usize; 3]) -> Call {
    Call {
        routine,
        sizes,
        incs: [1; 3],
        padding: 0,
        alpha: -1.0,
        beta: 0.0,
    }
}

/// Uniform between -1 and 1, with every bit of the mantissa random.
fn random<T: Number>(stream: &Stream, len: usize, seed: u64) -> Result<Buffer<T>> {
    let mut data = vec![T::from(0.0); len];
    let chunks = data.par_chunks_mut(1 << 16).enumerate();
    chunks.for_each(|(index, chunk)| {
        let mut rng = fastrand::Rng::with_seed(seed << 32 | index as u64);
        chunk.fill_with(|| T::nearest(2.0 * rng.f64() - 1.0));
    });
    Ok(stream.upload(&data)?)
}

/// Two inputs, and two equal outputs.
fn operands<T: Number>(bench: &Bench, [a, b, c]: [usize; 3]) -> Result<[Buffer<T>; 4]> {
    let fill = |len, index| random(&bench.stream, len, 4 * bench.seed + index);
    let (output, twin) = (fill(c, 2)?, bench.stream.zeros(c)?);
    bench.stream.memcpy(&output, &twin)?;
    Ok([fill(a, 0)?, fill(b, 1)?, output, twin])
}

/// Compares whole output buffers, gaps included, and counts the calls.
fn agree<T: Number>(bench: &Bench) -> Result<usize> {
    use Routine::{Axpy, Copy, Dot, Gemm, Gemv, Ger, Scal};
    let (stream, mut count) = (&bench.stream, 0);
    let cublas = Cublas::new(stream)?;
    let routines = [Scal, Axpy, Copy, Dot, Gemv(false), Gemv(true), Ger];
    let strides = [([1, 1, 1], 0), ([2, -3, 1], 4), ([-1, 1, -2], 1)];
    for routine in routines.into_iter().chain(TRANSPOSES.map(Gemm)) {
        for sizes in [[100, 32, 16], [1, 7, 3], [1028, 516, 260], [2051, 1027, 77]] {
            for (incs, padding) in strides {
                let call = Call {
                    incs,
                    padding,
                    alpha: 0.75,
                    beta: -1.25,
                    ..plain(routine, sizes)
                };
                let [a, b, ours, theirs] = operands::<T>(bench, call.lengths())?;
                call.ours(stream, [&a, &b, &ours])?;
                call.peer(&cublas, [&a, &b, &theirs])?;
                let bound = T::EPSILON * (4 + sizes.into_iter().max().unwrap_or(0)) as f64;
                let pairs = std::iter::zip(stream.download(&ours)?, stream.download(&theirs)?);
                for (x, y) in pairs {
                    let is_close = (x.into() - y.into()).abs() <= bound;
                    ensure!(is_close, "{call:?} gave {x:?}, and cuBLAS {y:?}");
                }
                count += 1;
            }
        }
    }
    Ok(count)
}

/// The norm of the difference, as a fraction of that of `theirs`. It spoils `ours`.
fn distance<T: Number>(stream: &Stream, ours: &Buffer<T>, theirs: &Buffer<T>) -> Result<f64> {
    let square = |x: &Buffer<T>| -> Result<f64> {
        let sum = stream.zeros(1)?;
        blas::dot(stream, x, x, &sum)?;
        Ok(stream.download(&sum)?[0].into())
    };
    blas::axpy(stream, T::from(-1.0), theirs, ours)?;
    Ok((square(ours)? / square(theirs)?).sqrt())
}

fn routines<T: Number>(bench: &mut Bench, name: &str) -> Result<()> {
    let len = (1 << 30) / size_of::<T>();
    let (vector, matrix) = ([len, 0, 0], [16384, len / 16384, 0]);
    let gib = f64::from(1 << 30) / 1e9;
    let mut cases = Vec::from(
        [
            ("scal", Routine::Scal, vector, 2.0),
            ("axpy", Routine::Axpy, vector, 3.0),
            ("dot", Routine::Dot, vector, 2.0),
            ("gemv N", Routine::Gemv(false), matrix, 1.0),
            ("gemv T", Routine::Gemv(true), matrix, 1.0),
            ("ger", Routine::Ger, matrix, 2.0),
        ]
        .map(|(case, routine, sizes, passes)| {
            let case = format!("{name} {case}, 1 GiB");
            (case, plain(routine, sizes), passes * gib, "GB/s")
        }),
    );
    cases.extend(shapes::<T>(name));
    let products = TRANSPOSES.map(|turned| (turned, 4096));
    let others = [4095, 3072, 2304, 1536, 1024, 512].map(|n| ([false; 2], n));
    for (turned, n) in (products.into_iter().chain(others)).chain([([true, false], 1025)]) {
        let [a, b] = turned.map(|turned| if turned { 'T' } else { 'N' });
        let call = plain(Routine::Gemm(turned), [n; 3]);
        let case = format!("{name} gemm {a}{b}, {n}³");
        cases.push((case, call, teraflops(n), "TFLOP/s"));
    }
    cases.retain(|(case, ..)| bench.wants(case));
    if cases.is_empty() {
        return Ok(());
    }

    let [a, b, start, spare] = operands::<T>(bench, [len; 3])?;
    for (case, call, work, unit) in cases {
        let (stream, cublas) = (&bench.stream, Cublas::new(&bench.stream)?);
        let len = call.lengths()[2];
        let (ours, theirs) = (stream.zeros(len)?, stream.zeros(len)?);
        tilery_ops::copy(stream, start.view(&[len])?, &ours)?;
        stream.memcpy(&ours, &theirs)?;
        call.ours(stream, [&a, &b, &ours])?;
        call.peer(&cublas, [&a, &b, &theirs])?;
        let distance = distance(stream, &ours, &theirs)?;
        ensure!(distance < 1e3 * T::EPSILON, "{case} is {distance:e} off");
        let buffers = [&a, &b, &theirs];
        // While these run, the host queues even the shortest calls ahead.
        (0..8).try_for_each(|_| stream.memcpy(&start, &spare))?;
        let times = bench.race(
            || call.ours(stream, buffers),
            || call.peer(&cublas, buffers),
        )?;
        drop(cublas);
        bench.report(&case, "cuBLAS", times, work, unit);
    }
    Ok(())
}

/// Tall, wide, odd and small operands, so that no rule fits only the cases above.
fn shapes<T>(name: &str) -> Vec<(String, Call, f64, &'static str)> {
    let gigabytes = |elements: usize| (elements * size_of::<T>()) as f64 / 1e9;
    let mut cases = Vec::new();
    for (rows, columns, padding) in [
        (16383, 8191, 0),
        (16384, 8000, 1),
        (11000, 11000, 0),
        (1 << 17, 1000, 0),
        (1000, 1 << 17, 0),
        (1 << 20, 64, 0),
        (64, 1 << 20, 0),
        (1 << 23, 7, 0),
        (7, 1 << 23, 0),
        (4400, 8192, 0),
        (4096, 4096, 0),
        (3001, 5003, 0),
        (1024, 1024, 0),
        (200, 200, 0),
    ] {
        for (case, routine, [m, n], passes) in [
            ("gemv N", Routine::Gemv(false), [rows, columns], 1),
            ("gemv T", Routine::Gemv(true), [columns, rows], 1),
            ("ger", Routine::Ger, [rows, columns], 2),
        ] {
            let case = format!(
                "{name} shapes: {case}, {rows}×{columns}, lda {}",
                rows + padding
            );
            let call = Call {
                padding,
                ..plain(routine, [m, n, 0])
            };
            cases.push((case, call, gigabytes(passes * m * n), "GB/s"));
        }
    }
    for (len, inc) in [(50_000_001, 2), (10_000_001, 1), (100_001, 1)] {
        for (case, routine, passes) in [
            ("scal", Routine::Scal, 2),
            ("axpy", Routine::Axpy, 3),
            ("dot", Routine::Dot, 2),
        ] {
            let call = Call {
                incs: [inc; 3],
                ..plain(routine, [len, 0, 0])
            };
            let case = format!("{name} shapes: {case}, {len}, inc {inc}");
            cases.push((case, call, gigabytes(passes * len), "GB/s"));
        }
    }
    cases
}

/// Of the plain product.
fn teraflops(n: usize) -> f64 {
    2.0 * (n as f64).powi(3) / 1e12
}

fn strassen(bench: &mut Bench) -> Result<()> {
    const N: usize = 16384;
    let default = ["streams", "graph"].map(|how| (Strassen::DEFAULT_LEAF, how));
    let cases = default
        .into_iter()
        .chain([8192, 2048, 1024].map(|leaf| (leaf, "streams")));
    let cases = cases.map(|(leaf, how)| (format!("strassen {N}³, leaf {leaf}, {how}"), leaf, how));
    let cases = Vec::from_iter(cases.filter(|(case, ..)| bench.wants(case)));
    if cases.is_empty() {
        return Ok(());
    }
    let call = Call {
        alpha: 1.0,
        ..plain(Routine::Gemm([false; 2]), [N; 3])
    };
    let [a, b, ours, theirs] = operands::<f64>(bench, call.lengths())?;
    let [left, right, product] = call.views([&a, &b, &ours])?;
    for (case, leaf, how) in cases {
        let (stream, cublas) = (&bench.stream, Cublas::new(&bench.stream)?);
        let plan = Strassen::new(stream, [N; 3], leaf)?;
        let queue = |stream: &Stream| plan.run(stream, left, right, product);
        let graph = (how == "graph")
            .then(|| stream.capture(queue))
            .transpose()?;
        let multiply = || match &graph {
            Some(graph) => Ok(stream.replay(graph)?),
            None => Ok(queue(stream)?),
        };
        let peer = || call.peer(&cublas, [&a, &b, &theirs]);
        multiply()?;
        peer()?;
        let distance = distance(stream, &ours, &theirs)?;
        ensure!(distance < 1e-12, "{case} is {distance:e} off");
        eprintln!("{case}: differs from cuBLAS by {distance:.1e} of the norm");
        let times = bench.race(multiply, peer)?;
        drop(cublas);
        bench.report(&case, "cuBLAS", times, teraflops(N), "TFLOP/s");
    }
    Ok(())
}
