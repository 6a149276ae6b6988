//! A copy between arrays of more axes than other calls take.

use crate::{Array, Result, array};
use bytemuck::Pod;
use pyo3::exceptions::PyValueError;
use tilery::__private::{MAX_ARRAY_RANK, MAX_MODES, Mode};
use tilery::{Stream, View};

/// A larger copy would spend seconds on launches alone.
const MAX_PIECES: usize = 1 << 16;

/// One axis of both arrays.
#[derive(Clone, Copy)]
struct Axis {
    extent: usize,
    strides: [i64; 2],
}

/// Gives `copy` pairs of views that together pair each element of `src` with that of `dst`.
pub fn copy_in_pieces<T: Pod>(
    [src, dst]: [&Array; 2],
    stream: &Stream,
    mut copy: impl FnMut(View<T>, View<T>) -> Result<()>,
) -> Result<()> {
    if src.shape().len().max(dst.shape().len()) <= MAX_ARRAY_RANK {
        return copy(array::bits(src, stream)?, array::bits(dst, stream)?);
    }
    let refuse = |message: String| Err(PyValueError::new_err(message).into());
    if src.shape() != dst.shape() {
        let (src, dst) = (src.shape(), dst.shape());
        return refuse(format!(
            "the source has shape {src:?}, but the destination has {dst:?}"
        ));
    }
    let axes = merged(src, dst);
    let (inner, outer) = axes.split_at(axes.len().min(MAX_MODES));
    let pieces = outer
        .iter()
        .fold(1usize, |count, axis| count.saturating_mul(axis.extent));
    if pieces > MAX_PIECES {
        return refuse(format!(
            "{} axes remain once those that can be are merged, which would take {pieces} launches, and the limit is {MAX_PIECES}",
            axes.len()
        ));
    }
    // Each launch checks only its own piece for overlap.
    if pieces > 1 && !are_apart(&axes, [src, dst].map(array::address), size_of::<T>()) {
        return refuse(format!(
            "with over {MAX_MODES} axes, `dst` may not interleave with itself or with `src`"
        ));
    }
    for mut piece in 0..pieces {
        let mut offsets = [0i64; 2];
        for axis in outer {
            let place = (piece % axis.extent) as i64;
            offsets = [0, 1]
                .map(|side| offsets[side].wrapping_add(place.wrapping_mul(axis.strides[side])));
            piece /= axis.extent;
        }
        let [from, to] = [(src, 0), (dst, 1)].map(|(whole, side)| {
            let mode = |axis: &Axis| Mode {
                extent: axis.extent,
                stride: axis.strides[side],
            };
            let modes: Vec<_> = inner.iter().map(mode).collect();
            let nested: Vec<_> = modes.chunks(MAX_MODES / MAX_ARRAY_RANK).collect();
            // SAFETY: these are the array's own axes, from one of its elements.
            unsafe { array::part(whole, stream, offsets[side], &nested) }
        });
        copy(from?, to?)?;
    }
    Ok(())
}

/// The fewest axes that pair the same elements, the destination's fastest first.
fn merged(src: &Array, dst: &Array) -> Vec<Axis> {
    if src.shape().contains(&0) {
        return vec![Axis {
            extent: 0,
            strides: [0; 2],
        }];
    }
    let strides = array::strides(src).iter().zip(array::strides(dst));
    let mut axes: Vec<_> = (src.shape().iter().zip(strides))
        .filter(|(extent, _)| **extent > 1)
        .map(|(&extent, (&from, &to))| Axis {
            extent,
            strides: [from, to],
        })
        .collect();
    axes.sort_by_key(|axis| axis.strides[1].unsigned_abs());
    axes.dedup_by(|next, axis| {
        let follows = |side: usize| {
            axis.extent as i128 * i128::from(axis.strides[side]) == i128::from(next.strides[side])
        };
        let extent = axis
            .extent
            .checked_mul(next.extent)
            .filter(|_| follows(0) && follows(1));
        extent.map(|extent| axis.extent = extent).is_some()
    });
    axes
}

/// Whether each stride of the destination passes all that the smaller ones span, and the two
/// arrays lie in different stretches of memory.
fn are_apart(axes: &[Axis], addresses: [u64; 2], element: usize) -> bool {
    let mut spans =
        addresses.map(|address| [i128::from(address), i128::from(address) + element as i128]);
    for axis in axes {
        let steps = axis
            .strides
            .map(|stride| i128::from(stride) * element as i128);
        if steps[1].abs() < spans[1][1] - spans[1][0] {
            return false;
        }
        for (span, step) in spans.iter_mut().zip(steps) {
            let end = &mut span[usize::from(step > 0)];
            *end = end.saturating_add(step.saturating_mul(axis.extent as i128 - 1));
        }
    }
    spans[0][1] <= spans[1][0] || spans[1][1] <= spans[0][0]
}
