//! Accesses in which an index, known only at run time, takes the place of one coordinate.

use super::modes::Modes;
use super::{Access, Distribution, Placement};
use crate::algebra::composition::gcd;
use crate::error::{attempt, refuse};
use crate::text::Arg;
use crate::{Error, Layout, Leaf};

impl Placement {
    /// Takes a coordinate along `axis` to its offset.
    pub const fn along(&self, axis: usize) -> Result<Modes, Error> {
        attempt!(self.shape.check_axis(axis));
        // An index is checked against the bounds of one axis of the tensor.
        if self.run_time && self.is_reshaped {
            return refuse!(
                Tiling,
                "a reshaped tile of a tensor with run-time strides cannot be indexed\
                 \n  help: call `along` on the tile as it was, and reshape the fragment"
            );
        }
        Ok(Modes::of(&self.layout.mode(axis)))
    }

    /// The access to what each element of `distribution` would be if its index along `axis` were 0.
    ///
    /// Where the tile's extent is 1, all elements take that one place. The elements of a line along
    /// `same_along`, if given, have one index, and so may share a vector.
    pub const fn indexed(
        &self,
        axis: usize,
        distribution: &Distribution,
        same_along: Option<usize>,
    ) -> Result<Access, Error> {
        let (shape, indexed) = (&distribution.shape, attempt!(self.along(axis)));
        let (mut modes, mut width, mut own) = ([Layout::UNIT; 8], 1, 0);
        while own < shape.rank() || own < self.shape.rank() {
            if own == axis || self.shape.extent(own) == 1 {
                modes[own] = attempt!(Layout::leaf(shape.extent(own), 0));
            } else if self.shape.extent(own) == shape.extent(own) {
                modes[own] = self.layout.mode(own);
            } else {
                return refuse!(
                    Tiling,
                    "a fragment of {} does not fit a tile of {} that is indexed along axis {}\
                     \n  help: along each other axis, give the tile the fragment's extent, or 1",
                    Arg::Extents(shape),
                    Arg::Extents(&self.shape),
                    Arg::Int(axis as i64)
                );
            }
            if matches!(same_along, Some(same) if same == own)
                && let [Leaf { extent, stride: 1 }, ..] = Modes::of(&modes[own]).leaves()
            {
                width = *extent;
            }
            own += 1;
        }
        let mut spread =
            attempt!(self.with_layout(&attempt!(Layout::tuple(modes.split_at(own).0))));
        let mut rest = indexed.leaves();
        while let [leaf, later @ ..] = rest {
            (width, rest) = (gcd(width, leaf.stride), later);
        }
        spread.origin_step = gcd(spread.origin_step, width);
        Access::by_vectors(distribution, &spread)
    }
}
