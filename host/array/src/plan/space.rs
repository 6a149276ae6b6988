//! The index space that all operands of a kernel share.

use super::BoundArray;
use tilery::__private::Mode;
use tilery_relayout::{Joint, merge, refine};

/// One level of the space.
#[derive(Clone)]
pub struct Dim {
    pub extent: usize,
    /// For each operand, what a step adds to its offset.
    pub strides: Vec<i64>,
    /// Corrections for operands that nest an axis in ways with no common refinement.
    pub terms: Vec<Term>,
}

/// Adds `coordinate / divisor * stride` to an operand's offset.
#[derive(Clone, Copy)]
pub struct Term {
    pub operand: usize,
    pub divisor: usize,
    pub stride: i64,
}

impl Joint for Dim {
    fn extent(&mut self) -> &mut usize {
        &mut self.extent
    }

    fn strides(&self) -> impl Iterator<Item = i64> {
        self.strides.iter().copied()
    }
}

impl Dim {
    /// How far `operand` moves in a step. Not moving at all counts as the farthest.
    pub fn distance(&self, operand: usize) -> u64 {
        self.strides[operand].unsigned_abs().wrapping_sub(1)
    }
}

/// The fewest dims, at least one, that walk `axes`, in the order of operand `lead`'s strides.
pub fn dims(operands: &[BoundArray], axes: impl Iterator<Item = usize>, lead: usize) -> Vec<Dim> {
    let (mut dims, mut nested) = (Vec::new(), Vec::new());
    let mut heads = vec![Mode::default(); operands.len()];
    let plain = |extent, strides| Dim {
        extent,
        strides,
        terms: Vec::new(),
    };
    for axis in axes {
        let mut sides = Vec::from_iter(operands.iter().map(|operand| {
            let modes = operand.geometry.modes(axis).iter().copied();
            modes.filter(|mode| mode.extent > 1)
        }));
        let before = dims.len();
        let refined = refine(&mut sides, &mut heads, |extent, modes| {
            dims.push(plain(extent, modes.iter().map(|m| m.stride).collect()));
        });
        if !refined {
            dims.truncate(before);
            nested.push(nested_dim(operands, axis));
        }
    }
    let len = merge(&mut dims, |dim| dim.distance(lead));
    dims.truncate(len);
    dims.extend(nested);
    dims.sort_by_key(|dim| dim.distance(lead));
    if dims.is_empty() {
        dims.push(plain(1, vec![0; operands.len()]));
    }
    dims
}

fn nested_dim(operands: &[BoundArray], axis: usize) -> Dim {
    let (mut strides, mut terms) = (Vec::new(), Vec::new());
    for (operand, BoundArray { geometry, .. }) in operands.iter().enumerate() {
        let modes = geometry.modes(axis);
        strides.push(modes[0].stride);
        let mut divisor = 1;
        for (inner, outer) in modes.iter().zip(&modes[1..]) {
            divisor *= inner.extent;
            // Each time the inner mode wraps, undo its steps and take one of the outer.
            let stride =
                (outer.stride).wrapping_sub(inner.stride.wrapping_mul(inner.extent as i64));
            terms.push(Term {
                operand,
                divisor,
                stride,
            });
        }
    }
    Dim {
        extent: operands[0].geometry.shape()[axis],
        strides,
        terms,
    }
}
