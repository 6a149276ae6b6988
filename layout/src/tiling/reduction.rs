//! Collapses one axis of a distribution, for sums and maxima across values and lanes.

use super::line::lanes_and_warps;
use super::modes::{Modes, compose};
use super::{Distribution, check_scratch};
use crate::error::{attempt, refuse};
use crate::text::Arg;
use crate::{Error, Leaf};

/// How the elements along one axis of a distribution are brought together.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Reduction {
    /// The result, whose axis has extent 1. Every thread that held part of a line holds its result.
    pub distribution: Distribution,
    /// Takes each old value to the new one that it goes into.
    pub values: Modes,
    /// Gives 0 for the first old value that goes into each new one.
    pub repeats: Modes,
}

impl Distribution {
    /// How the elements along `axis` are brought together.
    pub const fn reduction(&self, axis: usize) -> Result<Reduction, Error> {
        attempt!(self.shape.check_axis(axis));
        let (shape, mut strides, mut k) = (self.shape.with_extent(axis, 1), [0; 8], 0);
        while k < shape.rank() {
            strides[k] = if k == axis { 0 } else { shape.index_stride(k) };
            k += 1;
        }
        let projection = attempt!(self.shape.with_strides(&strides));
        let (threads, old) = attempt!(compose(&projection, &self.threads, &self.values));
        let (mut kept, mut values, mut repeats) = (Modes::EMPTY, Modes::EMPTY, Modes::EMPTY);
        let (leaves, mut i) = (old.leaves(), 0);
        while i < leaves.len() {
            let (extent, stride) = (leaves[i].extent, leaves[i].stride);
            values.push(extent, if stride == 0 { 0 } else { kept.size() });
            repeats.push(extent, (stride == 0) as i64);
            kept.push(if stride == 0 { 1 } else { extent }, stride);
            i += 1;
        }
        Ok(Reduction {
            distribution: Distribution {
                shape,
                threads,
                values: kept,
            },
            values,
            repeats,
        })
    }

    /// Which threads share a line along `axis`.
    pub const fn sharers(&self, axis: usize) -> Result<Sharers, Error> {
        let (threads, _) = attempt!(self.coordinates(axis));
        let Some((lanes, warps)) = lanes_and_warps(&threads) else {
            return refuse!(
                Tiling,
                "to reduce across lanes, the threads of {} must fall into whole warps\
                 \n  help: give the fastest thread modes extents that are powers of two",
                Arg::Layout(&self.layout())
            );
        };
        let mut sharers = Sharers {
            lanes: 0,
            warp: Modes::EMPTY,
            warps: 1,
            group: Modes::EMPTY,
            groups: 1,
        };
        let (count, mut i) = (lanes.leaves().len(), 0);
        while i < count + warps.leaves().len() {
            let Leaf { extent, stride } = match i < count {
                true => lanes.leaves()[i],
                false => warps.leaves()[i - count],
            };
            let (mut warp_step, mut group_step) = (0, 0);
            if stride == 0 {
                (group_step, sharers.groups) = (sharers.groups, sharers.groups * extent as usize);
            } else if i < count {
                sharers.lanes |= ((extent - 1) * sharers.warp.size()) as u32;
            } else {
                (warp_step, sharers.warps) = (sharers.warps, sharers.warps * extent as usize);
            }
            sharers.warp.push(extent, warp_step as i64);
            sharers.group.push(extent, group_step as i64);
            i += 1;
        }
        Ok(sharers)
    }
}

/// The threads of a distribution, in groups that hold parts of the same lines.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Sharers {
    /// The bits of a lane's number that move it along a line.
    pub lanes: u32,
    /// Takes a thread to the number of its warp among those of its group.
    pub warp: Modes,
    /// How many warps a group has.
    pub warps: usize,
    /// Takes a thread to its group.
    pub group: Modes,
    /// How many groups there are.
    pub groups: usize,
}

impl Sharers {
    /// Proves that no line spans warps.
    pub const fn check_within_warp(&self) -> Result<(), Error> {
        if self.warps > 1 {
            return refuse!(
                Tiling,
                "{} warps share each line, and `reduce` stays within a warp\
                 \n  help: add the parameter `#[shared] mut scratch: Scratch` and write \
                 `.across_warps(&mut scratch).reduce`, or spread the warps over the other axis",
                Arg::Int(self.warps as i64)
            );
        }
        Ok(())
    }

    /// Proves that `room` bytes hold `bytes` from each warp of each group, if those must meet.
    pub const fn check_room(&self, bytes: usize, room: usize) -> Result<(), Error> {
        if self.warps == 1 {
            return Ok(());
        }
        check_scratch("reduce", self.groups * self.warps * bytes, Some(room))
    }
}
