use crate::matrix::Matrix;
use crate::{can_run, stream};
use fastrand::Rng;
use tilery::{Error, Result, bf16};
use tilery_examples::{convolution, feed_forward};

/// Small integers, whose sums are exact in any order.
fn integers(random: &mut Rng, shape: [usize; 4]) -> Vec<bf16> {
    let elements = 0..shape.iter().product();
    Vec::from_iter(elements.map(|_| bf16::from(random.i8(-2..=2))))
}

#[test]
fn the_convolution_agrees_with_plain_loops() -> Result<()> {
    let (stream, random) = (stream(), &mut Rng::with_seed(1));
    if !can_run(&stream, &convolution::convolution()) {
        return Ok(());
    }
    // One pixel, one whole patch, ragged edges on every axis, and sums or outputs that are empty.
    for [images, height, width, channels, count] in [
        [1, 1, 1, 8, 8],
        [1, 8, 16, 64, 128],
        [2, 9, 19, 72, 136],
        [3, 17, 2, 8, 24],
        [1, 3, 3, 0, 8],
        [2, 0, 5, 8, 8],
    ] {
        let (input_shape, filter_shape) =
            ([images, height, width, channels], [count, 3, 3, channels]);
        let (input, filters) = (
            integers(random, input_shape),
            integers(random, filter_shape),
        );
        let pixel = |image: usize, y: usize, x: usize| {
            let (y, x) = (y.checked_sub(1)?, x.checked_sub(1)?);
            let start = ((image * height + y) * width + x) * channels;
            (y < height && x < width).then(|| &input[start..][..channels])
        };
        let shape = [images, height, width, count];
        let output = stream.upload(&vec![bf16::NAN; shape.iter().product()])?;
        convolution::run(
            &stream,
            stream.upload(&input)?.view(&input_shape)?,
            stream.upload(&filters)?.view(&filter_shape)?,
            output.view(&shape)?,
        )?;

        for (i, found) in stream.download(&output)?.into_iter().enumerate() {
            let (filter, x) = (i % count, i / count % width);
            let (y, image) = (i / count / width % height, i / count / width / height);
            let mut sum = 0.0;
            for tap in 0..9 {
                let pixel = pixel(image, y + tap / 3, x + tap % 3).unwrap_or_default();
                let weights = &filters[(filter * 9 + tap) * channels..];
                for (value, weight) in pixel.iter().zip(weights) {
                    sum += value.to_f32() * weight.to_f32();
                }
            }
            let at = [image, y, x, filter];
            assert_eq!(found, bf16::from_f32(sum), "{at:?} of {shape:?}");
        }
    }
    Ok(())
}

#[test]
fn the_feed_forward_layer_agrees_with_plain_loops() -> Result<()> {
    let (stream, mut random) = (stream(), Rng::with_seed(2));
    if !can_run(&stream, &feed_forward::gated_projection()) {
        return Ok(());
    }
    for [tokens, width, units] in [
        [1, 1, 1],
        [128, 64, 64],
        [131, 139, 77],
        [5, 8, 0],
        [0, 8, 8],
    ] {
        let mut matrix = |shape: [usize; 2]| {
            let values = integers(&mut random, [1, 1, shape[0], shape[1]]);
            let eighth = |row, column| values[row * shape[1] + column] / bf16::from(8_u8);
            Matrix::row_major(&stream, shape, 1).filled(&stream, eighth)
        };
        let (x, down) = (matrix([tokens, width]), matrix([width, units]));
        let (gate, up) = (matrix([units, width]), matrix([units, width]));
        let out = stream.upload(&vec![bf16::NAN; tokens * width.next_multiple_of(8)])?;
        let rows = out.view(&[tokens, width.next_multiple_of(8)])?;
        let weights = [&gate, &up, &down].map(Matrix::view);
        feed_forward::run(&stream, x.view(), weights, rows.slice(1, ..width)?)?;

        let found = stream.download(&out)?;
        for (token, found) in found.chunks(width.next_multiple_of(8)).enumerate() {
            let hidden = Vec::from_iter((0..units).map(|unit| {
                let [gate, up] = [&gate, &up].map(|weights| {
                    let term = |k| x.at(token, k).to_f64() * weights.at(unit, k).to_f64();
                    (0..width).map(term).sum::<f64>()
                });
                gate / (1.0 + (-gate).exp()) * up
            }));
            for (column, found) in found[..width].iter().enumerate() {
                let terms = (0..units).map(|unit| hidden[unit] * down.at(column, unit).to_f64());
                let expected: f64 = terms.clone().sum();
                // Each term is rounded to bf16 once, and so is their sum.
                let bound = (terms.map(f64::abs).sum::<f64>() + expected.abs()) / 255.0;
                assert!(
                    (found.to_f64() - expected).abs() <= bound,
                    "({token},{column}) of {tokens}×{width}×{units} is {found}, not {expected}"
                );
            }
            assert!(found[width..].iter().all(|padding| padding.is_nan()));
        }
    }
    Ok(())
}

#[test]
fn the_layers_refuse_shapes_that_disagree() -> Result<()> {
    let stream = stream();
    let (read, written) = (stream.zeros::<bf16>(2048)?, stream.zeros::<bf16>(2048)?);
    let refusal = |outcome| match outcome {
        Err(Error::Shape(message)) => message,
        other => panic!("{other:?}"),
    };
    let (input, filters) = (read.view(&[1, 4, 4, 8])?, read.view(&[8, 3, 3, 16])?);
    let output = written.view(&[1, 4, 4, 8])?;
    let message = refusal(convolution::run(&stream, input, filters, output));
    assert!(message.contains("[8, 3, 3, 16]"), "{message}");

    let (x, weights) = (read.view(&[4, 8])?, [read.view(&[16, 8])?; 3]);
    let message = refusal(feed_forward::run(
        &stream,
        x,
        weights,
        written.view(&[4, 8])?,
    ));
    assert!(message.contains("down of [w, u]"), "{message}");
    Ok(())
}
