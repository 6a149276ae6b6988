//! Every member of each family against plain loops, on whichever device `TILERY_DEVICE` names.

use fastrand::Rng;
use tilery::{Arch, Device, Float8, Result, Stream, Tuner, bf16, e4m3};
use tilery_narrow::{Fp8, Grouped, Int4, Product, pack_int4};

fn stream() -> Result<Stream> {
    Device::new()?.stream()
}

fn draw<T>(len: usize, mut value: impl FnMut(&mut Rng) -> T) -> Vec<T> {
    let mut random = Rng::with_seed(len as u64);
    Vec::from_iter((0..len).map(|_| value(&mut random)))
}

/// Small integers, times powers of two, keep every sum exact.
fn small(random: &mut Rng) -> f32 {
    random.i8(-3..=3).into()
}

fn scale(random: &mut Rng) -> f32 {
    [0.25, -0.5, 1.0, 2.0][random.usize(..4)]
}

/// Each element is the sum of `term(row, column, k)`, or untouched where that is `None`. The output
/// lies within a frame, which is untouched too.
fn check(
    stream: &Stream,
    product: impl Product,
    term: impl Fn(usize, usize, usize) -> Option<f32>,
) -> Result<()> {
    let ([m, n, k], poison) = (product.extents()?, bf16::from_f32(-0.123));
    let mut wanted = vec![poison; (m + 2) * (n + 16)];
    for (row, column) in (0..m).flat_map(|row| (0..n).map(move |column| (row, column))) {
        let sum: Option<f32> = (0..k).map(|k| term(row, column, k)).sum();
        wanted[(row + 1) * (n + 16) + column + 8] = sum.map_or(poison, bf16::from_f32);
    }
    for member in product.members() {
        if !stream.device().arch().includes(member.config().arch) {
            tilery_skip::skip!("it needs {}", member.config().arch);
            return Ok(());
        }
        if member.config().shared_bytes as usize > stream.device().max_shared_bytes() {
            tilery_skip::skip!("{} needs more shared memory", member.name());
            continue;
        }
        let framed = stream.upload(&vec![poison; wanted.len()])?;
        let out = framed
            .view(&[m + 2, n + 16])?
            .slice(0, 1..=m)?
            .slice(1, 8..8 + n)?;
        product.launch(stream, member, out)?;
        let found = stream.download(&framed)?;
        let wrong = (0..found.len()).find(|&at| found[at] != wanted[at]);
        let wrong = wrong.map(|at| (at / (n + 16), at % (n + 16), found[at], wanted[at]));
        assert_eq!(wrong, None, "{member:?} on {m}×{n}×{k}");
    }
    Ok(())
}

#[test]
fn fp8_takes_scales_by_block_or_by_row() -> Result<()> {
    let stream = &stream()?;
    for ([m, n, k], x_by_row, w_by_row) in [
        ([1, 8, 16], true, true),
        ([131, 392, 272], false, false),
        ([70, 264, 1040], true, true),
        ([300, 136, 144], false, true),
        ([5, 520, 256], true, false),
        ([40, 200, 2176], false, false),
    ] {
        let [x, w] = [m * k, n * k].map(|len| draw(len, |random| e4m3::from_f32(small(random))));
        let (steps, pitch) = (usize::div_ceil(k, 128), usize::next_multiple_of(m, 4));
        let [x_scales, w_scales] = [pitch * steps, n * steps].map(|len| draw(len, scale));
        let factors = [stream.upload(&x)?, stream.upload(&w)?];
        let scales = [stream.upload(&x_scales)?, stream.upload(&w_scales)?];
        let product = Fp8 {
            x: factors[0].view(&[m, k])?,
            w: factors[1].view(&[n, k])?,
            x_scales: match x_by_row {
                true => scales[0].strided(0, &[m, 1], &[1, 1])?,
                false => scales[0].strided(0, &[m, steps], &[1, pitch as i64])?,
            },
            w_scales: match w_by_row {
                true => scales[1].strided(0, &[n, 1], &[1, 1])?,
                false => scales[1].strided(0, &[n.div_ceil(128), steps], &[steps as i64, 1])?,
            },
        };
        check(stream, product, |row, column, at| {
            let of_x = x_scales[row + if x_by_row { 0 } else { at / 128 * pitch }];
            let of_w = w_scales[if w_by_row {
                column
            } else {
                column / 128 * steps + at / 128
            }];
            Some(x[row * k + at].to_f32() * w[column * k + at].to_f32() * of_x * of_w)
        })?;
    }
    Ok(())
}

#[test]
fn groups_may_be_empty_uneven_or_out_of_range() -> Result<()> {
    let stream = &stream()?;
    for ([m, n, k], ends) in [
        ([1, 8, 8], &[1][..]),
        ([400, 264, 72], &[0, 1, 1, 66, 322, 400, 400]),
        ([200, 776, 136], &[-5, 70, 20, i32::MIN, 190]),
        ([130, 72, 8], &[3, i32::MAX, 7]),
        ([9, 8, 8], &[]),
    ] {
        let lengths = [m * k, ends.len() * n * k];
        let [x, w] = lengths.map(|len| draw(len, |random| bf16::from_f32(small(random))));
        let buffers = (stream.upload(&x)?, stream.upload(&w)?, stream.upload(ends)?);
        let product = Grouped {
            x: buffers.0.view(&[m, k])?,
            w: buffers.1.view(&[ends.len(), n, k])?,
            ends: buffers.2.view(&[ends.len()])?,
        };
        check(stream, product, |row, column, at| {
            let group = ends.iter().position(|&end| (row as i32) < end)?;
            Some(x[row * k + at].to_f32() * w[(group * n + column) * k + at].to_f32())
        })?;
    }
    Ok(())
}

#[test]
fn int4_takes_a_scale_and_a_zero_point_for_each_group() -> Result<()> {
    let stream = &stream()?;
    for [m, n, k] in [
        [1, 8, 128],
        [7, 70, 2432],
        [5, 264, 1664],
        [16, 136, 2176],
        [35, 40, 384],
        [2, 24, 4992],
    ] {
        let (groups, q) = (
            usize::div_ceil(k, 128),
            draw(n * k, |random| random.u8(..16)),
        );
        let x = draw(m * k, |random| bf16::from_f32(small(random)));
        let scales = Vec::from_iter(
            draw(groups * 2 * n, |random| {
                [scale(random), f32::from(random.u8(..32)) / 2.0]
            })
            .iter()
            .enumerate()
            .map(|(at, both)| bf16::from_f32(both[at / n % 2])),
        );
        let (bytes, shape) = pack_int4([n, k], |row, column| q[row * k + column]);
        let buffers = (
            stream.upload(&x)?,
            stream.upload(&bytes)?,
            stream.upload(&scales)?,
        );
        let product = Int4 {
            x: buffers.0.view(&[m, k])?,
            weights: buffers.1.view(&shape)?,
            scales: buffers.2.view(&[groups, 2, n])?,
        };
        check(stream, product, |row, column, at| {
            let [scale, zero] =
                [0, 1].map(|which| scales[(at / 128 * 2 + which) * n + column].to_f32());
            Some(x[row * k + at].to_f32() * (f32::from(q[column * k + at]) - zero) * scale)
        })?;
    }
    Ok(())
}

#[test]
fn int4_finds_a_member_for_each_gpu() -> Result<()> {
    for arch in [Arch::Sm80, Arch::Sm90a, Arch::Sm120] {
        let stream = &Device::emulator_of(arch).stream()?;
        let (bytes, shape) = pack_int4([32, 128], |row, _| (row % 16) as u8);
        let (ones, bytes) = (stream.upload(&[bf16::ONE; 2048])?, stream.upload(&bytes)?);
        for m in [1, 16] {
            let product = Int4 {
                x: ones.strided(0, &[m, 128], &[128, 1])?,
                weights: bytes.view(&shape)?,
                scales: ones.strided(0, &[1, 2, 32], &[64, 32, 1])?,
            };
            let out = stream.zeros(m * 32)?;
            product.run(&Tuner::new(), stream, out.view(&[m, 32])?)?;
            let wanted = (0..m * 32).map(|at| bf16::from_f32(128.0 * ((at % 16) as f32 - 1.0)));
            assert_eq!(stream.download(&out)?, Vec::from_iter(wanted), "{arch}");
        }
    }
    Ok(())
}

#[test]
fn int4_shortlists_the_shortest_tile_that_takes_one_turn() -> Result<()> {
    let stream = &Device::emulator_of(Arch::Sm90a).stream()?;
    for (rows_each, tallest) in [
        (32, 32),
        (72, 80),
        (112, 128),
        (144, 160),
        (208, 256),
        (400, 256),
    ] {
        let n = rows_each * stream.device().multiprocessors();
        let (bytes, shape) = pack_int4([n, 128], |_, _| 0);
        let buffers = (
            stream.zeros(128)?,
            stream.upload(&bytes)?,
            stream.zeros(2 * n)?,
        );
        let product = Int4 {
            x: buffers.0.view(&[1, 128])?,
            weights: buffers.1.view(&shape)?,
            scales: buffers.2.view(&[1, 2, n])?,
        };
        let mut members = Vec::from_iter(product.members());
        product.shortlist(&mut members);
        assert_eq!(members[0].number("ROWS"), tallest, "{members:?}");
    }
    Ok(())
}

#[test]
fn fp8_says_which_gpu_it_needs() -> Result<()> {
    let stream = &Device::emulator_of(Arch::Sm80).stream()?;
    let (factor, scales) = (stream.zeros(128)?, stream.zeros(8)?);
    let (x, x_scales) = (factor.view(&[8, 16])?, scales.view(&[8, 1])?);
    let product = Fp8 {
        x,
        w: x,
        x_scales,
        w_scales: x_scales,
    };
    let out = stream.zeros(64)?;
    let error = product
        .run(&Tuner::new(), stream, out.view(&[8, 8])?)
        .unwrap_err();
    assert!(error.to_string().contains("needs sm_90a"), "{error}");
    Ok(())
}

#[test]
fn a_wrong_shape_is_named() -> Result<()> {
    let stream = &stream()?;
    let (halves, ends) = (stream.zeros(4096)?, stream.zeros(2)?);
    let view = |shape: &[usize]| halves.strided(0, shape, &[64, 8, 1][3 - shape.len()..]);
    for (w, out, message) in [
        (
            &[8, 8][..],
            [4, 8],
            "`w` must be [groups, N, K], not [8, 8]",
        ),
        (
            &[2, 8, 4],
            [4, 8],
            "`w` must have the shape [2, 8, 8], not [2, 8, 4]",
        ),
        (
            &[3, 8, 8],
            [4, 8],
            "`ends` must have the shape [3], not [2]",
        ),
        (
            &[2, 8, 8],
            [5, 8],
            "`out` must have the shape [4, 8], not [5, 8]",
        ),
    ] {
        let product = Grouped {
            x: view(&[4, 8])?,
            w: view(w)?,
            ends: ends.view(&[2])?,
        };
        let error = product.run(&Tuner::new(), stream, view(&out)?).unwrap_err();
        assert!(error.to_string().contains(message), "{error}");
    }
    Ok(())
}
