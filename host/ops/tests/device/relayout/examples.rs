//! Everyday cases, and the traffic that they cause.

use super::model::Mirror;
use bytemuck::Pod;
use fastrand::Rng;
use tilery::{Device, Result, Stream, View};
use tilery_ops::{Indices, Slice, concat, copy, gather, scatter_assign, slice_assign};

fn counting(len: usize, start: usize) -> Vec<f32> {
    (start..start + len).map(|value| value as f32).collect()
}

#[test]
fn four_inputs_join_on_axis_1() -> Result<()> {
    let stream = Device::new()?.stream()?;
    let inputs = [0, 1, 2, 3].map(|k| stream.upload(&counting(4096, k * 4096)).unwrap());
    let views = inputs.each_ref().map(|b| b.view(&[128, 32]).unwrap());
    let out = stream.zeros::<f32>(128 * 128)?;
    concat(&stream, &views, 1, out.view(&[128, 128])?)?;
    for (at, value) in stream.download(&out)?.into_iter().enumerate() {
        let (row, column) = (at / 128, at % 128);
        assert_eq!(value, (column / 32 * 4096 + row * 32 + column % 32) as f32);
    }
    Ok(())
}

#[test]
fn a_block_lands_in_its_slice() -> Result<()> {
    let stream = Device::new()?.stream()?;
    let block = stream.upload(&counting(32 * 32, 1))?;
    let out = stream.upload(&[-1.0f32; 128 * 128])?;
    let (src, dst) = (block.view(&[32, 32])?, out.view(&[128, 128])?);
    slice_assign(&stream, src, [32..64, 32..64], dst)?;
    for (at, value) in stream.download(&out)?.into_iter().enumerate() {
        let expected = match (at / 128, at % 128) {
            (row @ 32..64, column @ 32..64) => ((row - 32) * 32 + column - 31) as f32,
            _ => -1.0,
        };
        assert_eq!(value, expected);
    }
    Ok(())
}

#[test]
fn slices_step_forwards_and_backwards() -> Result<()> {
    let stream = Device::new()?.stream()?;
    let (src, out) = (stream.upload(&[1u8, 2, 3])?, stream.zeros::<u8>(10)?);
    slice_assign(&stream, &src, [Slice::new(..7, 3)], &out)?;
    slice_assign(&stream, &src, [Slice::new(4.., -2)], &out)?;
    assert_eq!(stream.download(&out)?, [1, 0, 0, 2, 0, 3, 3, 2, 0, 1]);
    Ok(())
}

#[test]
fn indexed_rows_go_in_and_come_back() -> Result<()> {
    let stream = Device::new()?.stream()?;
    let rows: Vec<usize> = (0..32).map(|k| k * 37 % 128).collect();
    let (indices, data) = (Indices::new(&stream, &rows)?, counting(32 * 32, 1));
    let (src, back) = (stream.upload(&data)?, stream.zeros::<f32>(32 * 32)?);
    let out = stream.zeros::<f32>(128 * 32)?;
    let (allocations, matrix) = (stream.device().allocations(), out.view(&[128, 32])?);
    scatter_assign(&stream, src.view(&[32, 32])?, 0, &indices, matrix)?;
    gather(&stream, matrix, 0, &indices, back.view(&[32, 32])?)?;
    assert_eq!(stream.device().allocations(), allocations);
    for (row, values) in stream.download(&out)?.chunks(32).enumerate() {
        let from = rows.iter().position(|&index| index == row);
        assert_eq!(
            values,
            from.map_or(&[0.0; 32][..], |k| &data[k * 32..][..32])
        );
    }
    assert_eq!(stream.download(&back)?, data);
    Ok(())
}

#[test]
fn disjoint_parts_of_one_buffer_can_be_copied() -> Result<()> {
    let stream = Device::new()?.stream()?;
    let both = Mirror::<u16>::new(&stream, &mut Rng::with_seed(1), 99 * 198)?;
    let (flat, matrix) = (View::from(&both.buffer), both.buffer.view(&[99, 198])?);
    let (left, right) = (matrix.slice(1, ..99)?, matrix.slice(1, 99..)?);
    let (even, odd) = (flat.step_by(0, 2)?, flat.slice(0, 1..)?.step_by(0, 2)?);
    let halves = (flat.slice(0, ..9801)?, flat.slice(0, 9801..)?);
    let turned = (right.transpose()?, left);
    for (src, dst) in [(left, right), turned, (even.flip(0)?, odd), halves] {
        copy(&stream, src, dst)?;
        both.expect(&both, src, dst);
        both.check(&stream, format_args!("{src} to {dst}"));
    }
    Ok(())
}

#[test]
fn empty_views_do_nothing_and_a_scalar_is_one_element() -> Result<()> {
    let stream = Device::new()?.stream()?;
    let (src, dst) = (stream.upload(&[5u32, 6])?, stream.upload(&[7u32, 8])?);
    let (no_src, no_dst) = (src.view(&[0, 2])?, dst.view(&[0, 2])?);
    let none = Indices::new::<usize>(&stream, &[])?;
    copy(&stream, no_src, no_dst)?;
    concat(&stream, &[], 0, no_dst)?;
    gather(&stream, src.view(&[1, 2])?, 0, &none, no_dst)?;
    scatter_assign(&stream, no_src, 0, &none, dst.view(&[1, 2])?)?;
    copy(&stream, src.view(&[])?, dst.strided(1, &[], &[])?)?;
    assert_eq!(stream.download(&dst)?, [7, 5]);
    Ok(())
}

/// Permutes a packed array, checks it, and gives the emulator's counts.
fn permute<T: Pod>(stream: &Stream, shape: &[usize], order: &[usize]) -> Result<tilery::Counts> {
    let (len, rng) = (shape.iter().product(), &mut Rng::with_seed(2));
    let (from, to) = (
        Mirror::<T>::new(stream, rng, len)?,
        Mirror::new(stream, rng, len)?,
    );
    let src = from.buffer.view(shape)?.permute(order)?;
    let (dst, allocations) = (to.buffer.view(src.shape())?, stream.device().allocations());
    copy(stream, src, dst)?;
    assert_eq!(stream.device().allocations(), allocations);
    to.expect(&from, src, dst);
    to.check(stream, src);
    Ok(stream.report().unwrap_or_default().total())
}

#[test]
fn many_axes_are_permuted() -> Result<()> {
    let stream = Device::new()?.stream()?;
    // Patches of a video, as a vision model cuts them.
    let (video, patches) = ([2, 2, 3, 3, 2, 7, 4, 2, 7], [0, 3, 6, 4, 7, 2, 1, 5, 8]);
    permute::<u16>(&stream, &video, &patches)?;
    // None of these merge.
    permute::<u32>(&stream, &[2; 16], &Vec::from_iter((0..16).rev()))?;
    // These merge in pairs.
    let shape: Vec<usize> = (0..32).map(|axis| 1 + axis % 2).collect();
    let order: Vec<usize> = (0..32).map(|axis| (31 - axis) ^ 3).collect();
    permute::<u8>(&stream, &shape, &order).map(drop)
}

/// Odd destination rows of a few tiles each, so that tiles meet across the rows' ends too.
#[test]
fn seams_cross_the_ends_of_rows() -> Result<()> {
    let stream = Device::new()?.stream()?;
    for columns in [290, 417, 701, 769] {
        permute::<u8>(&stream, &[columns, 3, 301], &[2, 1, 0])?;
        permute::<u32>(&stream, &[columns / 3, 4, 131], &[2, 1, 0])?;
    }
    permute::<u8>(&stream, &[3, 152, 2, 3, 263], &[4, 2, 0, 3, 1]).map(drop)
}

/// Bytes are the hardest on the banks. Each shape needs another way of dealing slots to threads.
#[test]
fn gathers_of_bytes_stay_clear_of_most_conflicts() -> Result<()> {
    let (stream, emulator) = (Device::new()?.stream()?, Device::emulator().stream()?);
    for (shape, order) in [
        (&[512, 512][..], &[1, 0][..]),
        (&[776, 256], &[1, 0]),
        (&[112, 8, 8, 80], &[1, 3, 2, 0]),
        (&[266, 1024], &[1, 0]),
        (&[39, 4103], &[1, 0]),
    ] {
        permute::<u8>(&stream, shape, order)?;
        let conflicts = permute::<u8>(&emulator, shape, order)?.bank_conflicts() as usize;
        let gathers = shape.iter().product::<usize>() / 32;
        assert!(
            conflicts < 4 * gathers,
            "{shape:?}: {conflicts} in {gathers}"
        );
    }
    Ok(())
}

#[test]
fn permutations_use_whole_sectors() -> Result<()> {
    let stream = Device::emulator().stream()?;
    for (counts, slack) in [
        (permute::<u8>(&stream, &[512, 512], &[1, 0])?, 1.0),
        (permute::<u32>(&stream, &[256, 256], &[1, 0])?, 1.0),
        (permute::<u16>(&stream, &[3, 1 << 15], &[1, 0])?, 1.0),
        (permute::<u16>(&stream, &[509, 515], &[1, 0])?, 1.4),
        (
            permute::<u32>(&stream, &[13, 17, 19, 23], &[3, 2, 1, 0])?,
            1.4,
        ),
    ] {
        assert!(counts.ideal_sectors > 0);
        let waste = counts.sectors as f64 / counts.ideal_sectors as f64;
        assert!(waste <= slack, "{counts:?}");
    }
    Ok(())
}

#[test]
fn joins_and_gathers_of_short_rows_use_whole_sectors() -> Result<()> {
    let (stream, rows) = (Device::emulator().stream()?, 20_000);
    let (src, dst) = (stream.zeros::<u8>(7 * rows)?, stream.zeros::<u8>(7 * rows)?);
    let assert_no_waste = || {
        let sectors = stream.report().unwrap().total().sectors as f64;
        let waste = sectors / (2 * dst.len() / 32) as f64;
        assert!(waste < 1.2, "{waste}");
    };
    let parts = [
        src.view(&[rows, 3])?,
        src.strided(3 * rows, &[rows, 4], &[4, 1])?,
    ];
    concat(&stream, &parts, 1, dst.view(&[rows, 7])?)?;
    assert_no_waste();
    let columns = Indices::new(&stream, &[3, 0, 2, 1])?;
    gather(
        &stream,
        src.view(&[7 * rows / 4, 4])?,
        1,
        &columns,
        dst.view(&[7 * rows / 4, 4])?,
    )?;
    assert_no_waste();
    Ok(())
}

#[test]
#[ignore = "times the emulator; run it alone, with --nocapture"]
fn emulated_transposes_take_time_in_proportion() -> Result<()> {
    let stream = Device::emulator().stream()?;
    for side in [1024, 3238] {
        let start = std::time::Instant::now();
        permute::<u32>(&stream, &[side, side], &[1, 0])?;
        println!("{side} × {side}: {:.2?}", start.elapsed());
    }
    Ok(())
}
