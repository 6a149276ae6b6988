//! Each kernel against plain loops, on whichever device `TILERY_DEVICE` names.

use fastrand::Rng;
use tilery::{Arch, Buffer, Device, Float8, Result, Stream, View, bf16, e4m3};
use tilery_rows::host::{self, Gradient, Normed, RmsNorm};

/// `None`, after saying so, if the device lacks `arch`.
fn stream_for(arch: Arch) -> Result<Option<Stream>> {
    let stream = Device::new()?.stream()?;
    if !stream.device().arch().includes(arch) {
        tilery_skip::skip!("it needs {arch}");
        return Ok(None);
    }
    Ok(Some(stream))
}

fn draw<T>(len: usize, seed: u64, mut value: impl FnMut(&mut Rng) -> T) -> Vec<T> {
    let mut random = Rng::with_seed(seed << 32 | len as u64);
    Vec::from_iter((0..len).map(|_| value(&mut random)))
}

fn halves(len: usize, seed: u64) -> Vec<bf16> {
    draw(len, seed, |random| bf16::from_f32(8.0 * random.f32() - 4.0))
}

/// Sums of these are exact.
fn integers(len: usize) -> Vec<f32> {
    draw(len, 0, |random| random.i8(-9..=9).into())
}

fn poisoned<T: bytemuck::Pod>(stream: &Stream, len: usize) -> Result<Buffer<T>> {
    let buffer = stream.scratch(len)?;
    stream.memset(&buffer, 0xff).map(|()| buffer)
}

#[track_caller]
fn assert_near<T: Copy + Into<f64>>(
    what: &str,
    found: &[T],
    wanted: &[f64],
    [relative, absolute]: [f64; 2],
) {
    assert_eq!(found.len(), wanted.len(), "{what}");
    for (at, (&found, wanted)) in found.iter().zip(wanted).enumerate() {
        let found: f64 = found.into();
        let is_near = (found - wanted).abs() <= relative * wanted.abs() + absolute;
        assert!(is_near, "{what}: element {at} is {found}, not {wanted}");
    }
}

const ROUNDED: [f64; 2] = [0.0041, 1e-30];

/// Every member is taken by one of these widths.
const LOGITS: [[usize; 2]; 19] = [
    [19, 8],
    [5, 1000],
    [3, 2048],
    [2, 4096],
    [7, 5000],
    [5, 9000],
    [2, 20001],
    [2, 32000],
    [1, 60000],
    [1, 90003],
    [1, 128256],
    [1, 151936],
    [1, 170001],
    [1, 262144],
    [3, 77],
    [5, 301],
    [9, 1001],
    [1, 50257],
    [1, 70001],
];

/// Rows of logits, the first with a masked start, and the softmax of each.
fn logits([rows, width]: [usize; 2]) -> (Vec<bf16>, Vec<f64>) {
    let mut x = halves(rows * width, 1);
    x[..width / 2].fill(bf16::NEG_INFINITY);
    let softmax = x.chunks(width).flat_map(|row| {
        let sum: f64 = row.iter().map(|x| x.to_f64().exp()).sum();
        row.iter().map(move |x| x.to_f64().exp() / sum)
    });
    let softmax = Vec::from_iter(softmax);
    (x, softmax)
}

#[test]
fn softmax_takes_any_width() -> Result<()> {
    let Some(stream) = &stream_for(Arch::Sm90)? else {
        return Ok(());
    };
    for shape in LOGITS {
        let (x, wanted) = logits(shape);
        let (x, out) = (stream.upload(&x)?, poisoned(stream, x.len())?);
        host::softmax(stream, x.view(&shape)?, out.view(&shape)?)?;
        assert_near(
            &format!("{shape:?}"),
            &stream.download(&out)?,
            &wanted,
            ROUNDED,
        );
    }
    let wide = stream.zeros(2 * 262152)?;
    let [x, out] = [0, 1].map(|row| wide.view(&[2, 262152])?.slice(0, row..=row));
    let error = host::softmax(stream, x?, out?).unwrap_err().to_string();
    assert!(
        error.contains("at most 262144 elements, not 262152"),
        "{error}"
    );
    Ok(())
}

#[test]
fn softmax_takes_rows_that_start_anywhere() -> Result<()> {
    let Some(stream) = &stream_for(Arch::Sm90)? else {
        return Ok(());
    };
    // The first rows lie alike, but off their vectors, and the others do not.
    for (width, starts) in [(3000, [3, 11]), (3000, [3, 0]), (9001, [0, 1])] {
        let (x, wanted) = logits([2, width]);
        let [x_start, out_start] = starts;
        let x = stream.upload(&[&vec![bf16::NAN; x_start], &x[..]].concat())?;
        let out = stream.zeros(out_start + 2 * width + 9)?;
        let (shape, strides) = ([2, width], [width as i64, 1]);
        host::softmax(
            stream,
            x.strided(x_start, &shape, &strides)?,
            out.strided(out_start, &shape, &strides)?,
        )?;
        let wanted = [&vec![0.0; out_start], &wanted[..], &[0.0; 9]].concat();
        assert_near(
            &format!("{starts:?}"),
            &stream.download(&out)?,
            &wanted,
            ROUNDED,
        );
    }
    Ok(())
}

#[test]
fn a_cross_entropy_that_is_refused_writes_nothing() -> Result<()> {
    let Some(stream) = &stream_for(Arch::Sm80)? else {
        return Ok(());
    };
    let (x, d_x) = (stream.zeros(16)?, stream.zeros(16)?);
    let (targets, losses) = (stream.zeros(2)?, stream.zeros(4)?);
    let gradient = Gradient {
        d_logits: d_x.view(&[2, 8])?,
        scale: 1.0,
        d_losses: None,
    };
    let inputs = (x.view(&[2, 8])?, View::from(&targets));
    let spread = View::from(&losses).step_by(0, 2)?;
    let error = host::cross_entropy(stream, inputs, spread, Some(gradient)).unwrap_err();
    assert!(error.to_string().contains("losses"), "{error}");
    assert_eq!(stream.download(&d_x)?, [bf16::ZERO; 16]);
    Ok(())
}

#[test]
fn swiglu_goes_forward_and_backward() -> Result<()> {
    let Some(stream) = &stream_for(Arch::Sm80)? else {
        return Ok(());
    };
    let shape = [7, 1032];
    let mut inputs = [1, 2, 3].map(|seed| halves(7 * 1032, seed));
    inputs[0][..2].copy_from_slice(&[-200.0, 200.0].map(bf16::from_f32));
    let wanted = Vec::from_iter((0..inputs[0].len()).map(|at| {
        let [gate, up, d_out] = inputs.each_ref().map(|all| all[at].to_f64());
        let silu = |x: f64| x / (1.0 + (-x).exp());
        let slope = (silu(gate + 1e-6) - silu(gate - 1e-6)) / 2e-6;
        [silu(gate) * up, d_out * up * slope, d_out * silu(gate)]
    }));
    let inputs = inputs.map(|all| stream.upload(&all).unwrap());
    let outputs = [(); 3].map(|()| poisoned(stream, wanted.len()).unwrap());
    let [[gate, up, d_out], [out, d_gate, d_up]] =
        [&inputs, &outputs].map(|all| all.each_ref().map(|one| one.view(&shape).unwrap()));
    host::swiglu(stream, [gate, up], out)?;
    host::swiglu_backward(stream, [gate, up, d_out], [d_gate, d_up])?;
    for (which, name) in ["out", "d_gate", "d_up"].into_iter().enumerate() {
        let wanted = Vec::from_iter(wanted.iter().map(|all| all[which]));
        assert_near(
            name,
            &stream.download(&outputs[which])?,
            &wanted,
            [0.0041, 1e-5],
        );
    }
    Ok(())
}

#[test]
fn cross_entropy_ignores_targets_that_are_no_column() -> Result<()> {
    let Some(stream) = &stream_for(Arch::Sm90)? else {
        return Ok(());
    };
    for shape @ [rows, width] in LOGITS {
        let (x, softmax) = logits(shape);
        let choices = [width as i64 - 3, -100, width as i64, 0, 1 << 32];
        let targets = Vec::from_iter(choices.into_iter().cycle().take(rows));
        let (mut losses, mut gradient) = (vec![0.0; rows], vec![0.0; x.len()]);
        for (row, &target) in targets
            .iter()
            .enumerate()
            .filter(|(_, at)| (0..width as i64).contains(at))
        {
            losses[row] = -softmax[row * width + target as usize].ln();
            for column in 0..width {
                let hot = f64::from(column as i64 == target);
                gradient[row * width + column] =
                    0.5 * (row as f64 - 1.5) * (softmax[row * width + column] - hot);
            }
        }
        let inputs = (stream.upload(&x)?, stream.upload(&targets)?);
        let d_losses = stream.upload(&Vec::from_iter((0..rows).map(|row| row as f32 - 1.5)))?;
        let (found, d_x) = (poisoned(stream, rows)?, poisoned(stream, x.len())?);
        for d_x in [None, Some(d_x.view(&shape)?)]
            .into_iter()
            .skip(usize::from(width > 9000))
        {
            let gradient = d_x.map(|d_logits| Gradient {
                d_logits,
                scale: 0.5,
                d_losses: Some(View::from(&d_losses)),
            });
            let inputs = (inputs.0.view(&shape)?, View::from(&inputs.1));
            host::cross_entropy(stream, inputs, View::from(&found), gradient)?;
            assert_near(
                &format!("{shape:?}"),
                &stream.download(&found)?,
                &losses,
                [1e-5, 1e-6],
            );
        }
        assert_near(
            &format!("{shape:?}"),
            &stream.download(&d_x)?,
            &gradient,
            ROUNDED,
        );
    }
    Ok(())
}

#[test]
fn rms_norm_goes_forward_and_backward() -> Result<()> {
    let Some(stream) = &stream_for(Arch::Sm89)? else {
        return Ok(());
    };
    for (shape @ [rows, width], adds) in [
        ([301, 8], true),
        ([3, 1000], false),
        ([3, 1032], false),
        ([2, 2048], false),
        ([2, 2200], false),
        ([2, 4096], true),
        ([2, 5120], true),
        ([1, 8192], true),
        ([1, 9000], false),
        ([1, 16384], false),
    ] {
        let [x, residual, d_out, d_sums] = [1, 2, 3, 4].map(|seed| halves(rows * width, seed));
        let (weight, adds_to) = (halves(width, 5), f64::from(adds));
        let sums = Vec::from_iter(
            (0..x.len()).map(|at| bf16::from_f64(x[at].to_f64() + adds_to * residual[at].to_f64())),
        );
        let (mut normed, mut d_x, mut d_weight) = (Vec::new(), Vec::new(), vec![0.0; width]);
        for first in (0..x.len()).step_by(width) {
            let sum = |at: usize| sums[first + at].to_f64();
            let d_normed = |at: usize| d_out[first + at].to_f64() * weight[at].to_f64();
            let mean =
                |term: &dyn Fn(usize) -> f64| (0..width).map(term).sum::<f64>() / width as f64;
            let norm = (mean(&|at| sum(at).powi(2)) + 0.25).sqrt().recip();
            let along = mean(&|at| sum(at) * norm * d_normed(at));
            for at in 0..width {
                normed.push(sum(at) * norm * weight[at].to_f64());
                d_x.push(
                    norm * (d_normed(at) - sum(at) * norm * along)
                        + adds_to * d_sums[first + at].to_f64(),
                );
                d_weight[at] += d_out[first + at].to_f64() * sum(at) * norm;
            }
        }

        let [x, residual, d_out, d_sums, weight] =
            [x, residual, d_out, d_sums, weight].map(|all| stream.upload(&all).unwrap());
        let (found_sums, found_d_x) = (poisoned(stream, x.len())?, poisoned(stream, x.len())?);
        let (out, scales) = (poisoned::<e4m3>(stream, x.len())?, poisoned(stream, rows)?);
        let found_d_weight = stream.zeros(width)?;
        let norm = RmsNorm {
            weight: View::from(&weight),
            epsilon: 0.25,
        };
        let outputs = (
            Some(found_sums.view(&shape)?),
            Normed::Scaled(out.view(&shape)?, View::from(&scales)),
        );
        norm.forward(
            stream,
            (x.view(&shape)?, adds.then_some(residual.view(&shape)?)),
            outputs,
        )?;
        let plain = poisoned(stream, x.len())?;
        norm.forward(
            stream,
            (found_sums.view(&shape)?, None),
            (None, Normed::Plain(plain.view(&shape)?)),
        )?;
        assert_near(
            "the plain norm",
            &stream.download(&plain)?,
            &normed,
            ROUNDED,
        );
        let gradients = (d_out.view(&shape)?, adds.then_some(d_sums.view(&shape)?));
        norm.backward(
            stream,
            found_sums.view(&shape)?,
            gradients,
            (found_d_x.view(&shape)?, View::from(&found_d_weight)),
        )?;

        let (out, scales) = (stream.download(&out)?, stream.download(&scales)?);
        let widened =
            Vec::from_iter((0..out.len()).map(|at| out[at].to_f32() * scales[at / width]));
        assert_eq!(stream.download(&found_sums)?, sums, "{shape:?}");
        assert!(
            out.chunks(width)
                .all(|row| row.iter().any(|x| x.to_f32().abs() == e4m3::MAX))
        );
        assert_near("the norm", &widened, &normed, [0.0626, 1e-4]);
        assert_near("d_x", &stream.download(&found_d_x)?, &d_x, [0.0041, 1e-5]);
        assert_near(
            "d_weight",
            &stream.download(&found_d_weight)?,
            &d_weight,
            [1e-5, 1e-3],
        );
    }
    Ok(())
}

#[test]
fn rotary_turns_either_pairing() -> Result<()> {
    let Some(stream) = &stream_for(Arch::Sm80)? else {
        return Ok(());
    };
    for (shape @ [_, tokens, heads, dim], interleaved) in
        [[2, 19, 3, 128], [1, 35, 9, 48], [1, 3, 1, 272]]
            .into_iter()
            .flat_map(|shape| [(shape, false), (shape, true)])
    {
        let x = halves(shape.iter().product(), 1);
        let angles = draw(tokens * dim / 2, 2, |random| 7.0 * random.f32());
        let [cos, sin] =
            [f32::cos, f32::sin].map(|f| Vec::from_iter(angles.iter().map(|&angle| f(angle))));
        let mut wanted = vec![0.0; x.len()];
        for (head, pair) in
            (0..x.len() / dim).flat_map(|head| (0..dim / 2).map(move |pair| (head, pair)))
        {
            let places = if interleaved {
                [2 * pair, 2 * pair + 1]
            } else {
                [pair, dim / 2 + pair]
            };
            let [a, b] = places.map(|place| head * dim + place);
            let [cos, sin] =
                [&cos, &sin].map(|all| f64::from(all[head / heads % tokens * dim / 2 + pair]));
            wanted[a] = x[a].to_f64() * cos - x[b].to_f64() * sin;
            wanted[b] = x[a].to_f64() * sin + x[b].to_f64() * cos;
        }
        let (x, out) = (stream.upload(&x)?, poisoned(stream, x.len())?);
        let (cos, sin) = (stream.upload(&cos)?, stream.upload(&sin)?);
        let angles = [cos.view(&[tokens, dim / 2])?, sin.view(&[tokens, dim / 2])?];
        host::rotary(
            stream,
            x.view(&shape)?,
            angles,
            interleaved,
            out.view(&shape)?,
        )?;
        assert_near(
            &format!("{shape:?}"),
            &stream.download(&out)?,
            &wanted,
            [0.0041, 1e-6],
        );
    }
    Ok(())
}

#[test]
fn prefix_sums_run_along_rows_or_a_whole_vector() -> Result<()> {
    let stream = &Device::new()?.stream()?;
    let shapes: [&[usize]; 8] = [
        &[35, 100],
        &[5, 300],
        &[2, 5000],
        &[11, 33],
        &[2, 2051],
        &[0],
        &[5],
        &[100_001],
    ];
    for shape in shapes {
        let x = integers(shape.iter().product());
        let rows = x.chunks(shape[shape.len() - 1].max(1));
        let wanted = Vec::from_iter(rows.flat_map(|row| {
            row.iter().scan(0.0, |sum, x| {
                *sum += x;
                Some(*sum)
            })
        }));
        let (x, out) = (stream.upload(&x)?, poisoned(stream, x.len())?);
        host::prefix_sums(stream, x.view(shape)?, out.view(shape)?)?;
        assert!(stream.download(&out)? == wanted, "{shape:?}");
    }
    Ok(())
}

#[test]
fn a_histogram_counts_mixed_and_equal_bytes() -> Result<()> {
    let stream = &Device::new()?.stream()?;
    for bytes in [
        draw(30_001, 1, |random| random.u8(..)),
        vec![0; 16384],
        vec![255; 7],
        vec![],
    ] {
        let mut wanted = vec![5; 256];
        let counts = stream.upload(&wanted)?;
        bytes
            .iter()
            .for_each(|&byte| wanted[usize::from(byte)] += 1);
        host::histogram(
            stream,
            View::from(&stream.upload(&bytes)?),
            View::from(&counts),
        )?;
        assert_eq!(stream.download(&counts)?, wanted);
    }
    Ok(())
}

#[test]
fn a_stencil_sees_zeros_outside() -> Result<()> {
    let Some(stream) = &stream_for(Arch::Sm80)? else {
        return Ok(());
    };
    let weights = [[1.0, -2.0, 3.0], [4.0, 5.0, -6.0], [7.0, 8.0, 9.0]];
    for shape @ [rows, columns] in [[64, 388], [31, 131], [1, 1]] {
        let x = integers(rows * columns);
        let wanted = Vec::from_iter((0..x.len()).map(|at| {
            let term = |tap: usize| {
                let row = (at / columns + tap / 3)
                    .checked_sub(1)
                    .filter(|&row| row < rows)?;
                let column = (at % columns + tap % 3)
                    .checked_sub(1)
                    .filter(|&column| column < columns)?;
                Some(weights[tap / 3][tap % 3] * x[row * columns + column])
            };
            (0..9).filter_map(term).sum::<f32>()
        }));
        let (x, out) = (stream.upload(&x)?, poisoned(stream, x.len())?);
        host::stencil(stream, x.view(&shape)?, weights, out.view(&shape)?)?;
        assert!(stream.download(&out)? == wanted, "{shape:?}");
    }
    Ok(())
}

#[test]
fn top_k_finds_the_greatest_among_ties_and_infinities() -> Result<()> {
    let stream = &Device::new()?.stream()?;
    for ([rows, width], k) in [
        ([11, 256], 8),
        ([3, 5], 5),
        ([2, 40], 40),
        ([2, 20_001], 50),
    ] {
        let special = [
            f32::NEG_INFINITY,
            f32::INFINITY,
            -0.0,
            f32::NAN,
            f32::from_bits(u32::MAX),
        ];
        let x = draw(rows * width, 1, |random| {
            match special.get(random.usize(..width)) {
                Some(&special) => special,
                None => random.i16(-2000..2000).into(),
            }
        });
        let (values, columns) = (poisoned(stream, rows * k)?, poisoned(stream, rows * k)?);
        host::top_k(
            stream,
            stream.upload(&x)?.view(&[rows, width])?,
            values.view(&[rows, k])?,
            columns.view(&[rows, k])?,
        )?;
        let (values, columns) = (stream.download(&values)?, stream.download(&columns)?);
        for ((row, values), columns) in x.chunks(width).zip(values.chunks(k)).zip(columns.chunks(k))
        {
            let mut sorted = row.to_vec();
            sorted.sort_by(|a, b| b.total_cmp(a));
            for place in 0..k {
                let found = [values[place], row[columns[place] as usize]];
                assert_eq!(
                    found.map(f32::to_bits),
                    [sorted[place].to_bits(); 2],
                    "{k} of {width}"
                );
                assert!(!columns[..place].contains(&columns[place]));
            }
        }
    }
    Ok(())
}
