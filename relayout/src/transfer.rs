//! A copy in normal form: the modes that its two sides share, in the order of the destination.

use super::joint::{Joint, merge, refine};
use super::list::List;
use super::{Indexed, Mode, VECTOR, alignment};

/// One side of a copy.
#[derive(Clone, Copy)]
pub struct Operand<'a> {
    /// Of its first element.
    pub address: u64,
    /// The modes of each axis, the fastest first, with strides in elements. There are at most 16 in
    /// all, or else one for each of at most 32 axes.
    pub axes: &'a [&'a [Mode]],
}

/// A mode of both sides, with strides in bytes.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Pair {
    pub extent: usize,
    pub src: i64,
    pub dst: i64,
    /// Its stride in the index list. If that is not 0, the indexed side's stride only orders it.
    pub list: i64,
}

impl Joint for Pair {
    fn extent(&mut self) -> &mut usize {
        &mut self.extent
    }

    fn strides(&self) -> impl Iterator<Item = i64> {
        [self.src, self.dst, self.list].into_iter()
    }
}

/// A copy between two layouts of one shape that is not empty.
///
/// The order of the elements is free, so the destination's strides are made positive and
/// increasing, and neighbouring modes that are one mode on both sides are merged.
#[derive(Clone, Copy)]
pub struct Transfer {
    /// Bytes of an element, or of the largest power of two up to 16 that divides one.
    pub(super) element: usize,
    pub(super) src: u64,
    pub(super) dst: u64,
    pub(super) pairs: List<Pair>,
    /// Each side's modes, in bytes, of the axes that the two nest in ways with no common
    /// refinement, such as (2,3) and (3,2).
    pub(super) unpaired: [List<Mode>; 2],
    pub(super) indexed: Indexed,
    /// The modes of the indexed axis, in bytes.
    pub(super) lookup: List<Mode>,
}

impl Transfer {
    /// A copy of elements of `element` bytes. The `indexed` side, if any, is reached along `axis`
    /// through a list of `u64` indices, one for each position of the other side.
    pub fn new(element: usize, src: Operand, dst: Operand, indexed: Indexed, axis: usize) -> Self {
        let mut transfer = Self {
            element: alignment(VECTOR, [element as i64]),
            src: src.address,
            dst: dst.address,
            pairs: List::default(),
            unpaired: [List::default(); 2],
            indexed,
            lookup: List::default(),
        };
        let pieces = [Mode {
            extent: element / transfer.element,
            stride: 1,
        }];
        let pieces = in_bytes(&pieces, transfer.element);
        transfer.pair(pieces.clone(), pieces);
        for (k, (src, dst)) in src.axes.iter().zip(dst.axes).enumerate().rev() {
            let (src, dst) = (in_bytes(src, element), in_bytes(dst, element));
            match indexed {
                Indexed::Source if k == axis => transfer.pair_with_list(dst, src),
                Indexed::Destination if k == axis => transfer.pair_with_list(src, dst),
                _ => transfer.pair(src, dst),
            }
        }
        transfer.normalise();
        transfer
    }

    /// Adds the common refinement of an axis.
    fn pair(
        &mut self,
        src_modes: impl Iterator<Item = Mode> + Clone,
        dst_modes: impl Iterator<Item = Mode> + Clone,
    ) {
        let before = self.pairs.len();
        let (mut srcs, mut dsts) = (src_modes.clone(), dst_modes.clone());
        let sides: &mut [&mut dyn Iterator<Item = Mode>] = &mut [&mut srcs, &mut dsts];
        let refined = refine(sides, &mut [Mode::default(); 2], |extent, modes| {
            self.pairs.push(Pair {
                extent,
                src: modes[0].stride,
                dst: modes[1].stride,
                list: 0,
            });
        });
        if !refined {
            self.pairs.truncate(before);
            self.unpaired[0].extend(src_modes);
            self.unpaired[1].extend(dst_modes);
        }
    }

    fn pair_with_list(
        &mut self,
        plain: impl Iterator<Item = Mode>,
        lookup: impl Iterator<Item = Mode>,
    ) {
        self.lookup.extend(lookup);
        let typical = self.lookup.first().map_or(0, |mode| mode.stride.abs());
        let mut list = size_of::<u64>() as i64;
        for Mode { extent, stride } in plain {
            let (src, dst) = match self.indexed {
                Indexed::Source => (typical, stride),
                _ => (stride, typical),
            };
            self.pairs.push(Pair {
                extent,
                src,
                dst,
                list,
            });
            list *= extent as i64;
        }
    }

    fn normalise(&mut self) {
        for pair in self.pairs.iter_mut() {
            if pair.dst < 0 && pair.list == 0 {
                let last = pair.extent as i64 - 1;
                self.src = self.src.wrapping_add_signed(last * pair.src);
                self.dst = self.dst.wrapping_add_signed(last * pair.dst);
                (pair.src, pair.dst) = (-pair.src, -pair.dst);
            }
        }
        let len = merge(&mut self.pairs, |pair| pair.dst.unsigned_abs());
        self.pairs.truncate(len);
    }

    /// The bytes that are contiguous on both sides, and the modes that repeat such a row.
    pub(super) fn rows(&self) -> (usize, &[Pair]) {
        let element = self.element as i64;
        match self.pairs.split_first() {
            Some((first, rest)) if (first.src, first.dst, first.list) == (element, element, 0) => {
                (first.extent * self.element, rest)
            }
            _ => (self.element, &self.pairs),
        }
    }

    /// The largest power of two, up to `most`, that divides the address of every source row.
    pub(super) fn src_alignment(&self, most: usize) -> usize {
        let paired = self.rows().1.iter().map(|pair| pair.src);
        self.side_alignment(most, self.src, paired, Indexed::Source)
    }

    /// The same for the destination.
    pub(super) fn dst_alignment(&self, most: usize) -> usize {
        let paired = self.rows().1.iter().map(|pair| pair.dst);
        self.side_alignment(most, self.dst, paired, Indexed::Destination)
    }

    fn side_alignment(
        &self,
        most: usize,
        address: u64,
        paired: impl Iterator<Item = i64>,
        side: Indexed,
    ) -> usize {
        let unpaired = self.unpaired[usize::from(side == Indexed::Destination)].iter();
        let lookup = self.lookup.iter().filter(|_| self.indexed == side);
        let others = unpaired.chain(lookup).map(|mode| mode.stride);
        alignment(most, paired.chain(others).chain([address as i64]))
    }

    /// The widest aligned access that moves whole elements.
    pub fn widest(&self) -> usize {
        let aligned = self.src_alignment(self.dst_alignment(VECTOR));
        alignment(aligned, [self.rows().0 as i64])
    }

    /// Its modes for elements of `width` bytes, at most [`widest`](Self::widest).
    pub(super) fn widened(&self, width: usize) -> List<Pair> {
        let (row_bytes, rest) = self.rows();
        let row = Pair {
            extent: row_bytes / width,
            src: width as i64,
            dst: width as i64,
            list: 0,
        };
        let row = (row.extent > 1).then_some(row);
        row.into_iter().chain(rest.iter().copied()).collect()
    }

    /// How many bytes it writes.
    pub fn bytes(&self) -> usize {
        let paired = self.pairs.iter().map(|pair| pair.extent);
        let unpaired = self.unpaired[1].iter().map(|mode| mode.extent);
        paired.chain(unpaired).product::<usize>() * self.element
    }

    /// Whether some offset, index or count of items may need more than 31 bits.
    pub fn is_wide(&self) -> bool {
        // A block may count a little past the items, and a slot may start a little before its row.
        const LIMIT: u64 = (1 << 31) - (1 << 20);
        let reach = |extent: usize, stride: i64| {
            (extent as u64 - 1).saturating_mul(stride.unsigned_abs().max(1))
        };
        let side = |unpaired: &[Mode], stride: fn(&Pair) -> i64| {
            let paired = self
                .pairs
                .iter()
                .map(|p| reach(p.extent, stride(p).abs().max(p.list)));
            let others = unpaired.iter().chain(&*self.lookup);
            let reaches = paired.chain(others.map(|mode| reach(mode.extent, mode.stride)));
            reaches.fold(0, u64::saturating_add)
        };
        let indices: usize = self.lookup.iter().map(|mode| mode.extent).product();
        let src = side(&self.unpaired[0], |pair| pair.src);
        let dst = side(&self.unpaired[1], |pair| pair.dst);
        src.max(dst).max(self.bytes().max(indices) as u64) >= LIMIT
    }

    /// Whether realigning its rows in registers beats moving [`widest`](Self::widest) at a time.
    pub fn has_long_rows(&self) -> bool {
        self.rows().0 >= 64
    }

    /// Whether a direct copy would use the memory badly, so that staging tiles pays.
    pub fn wants_staging(&self) -> bool {
        let (row_bytes, rest) = self.rows();
        if self.bytes() < 4096 || rest.is_empty() {
            return false;
        }
        let same_order = rest.is_sorted_by_key(|pair| pair.src.abs());
        let whole_bursts = alignment(self.src_alignment(64), [row_bytes as i64]) == 64;
        // The length of a shared row from which a direct copy is as fast.
        let enough = match (same_order, self.widest() == VECTOR) {
            (true, true) => VECTOR,
            (true, false) => 128,
            (false, _) if whole_bursts => 256,
            (false, true) => 384,
            (false, false) => 2048,
        };
        row_bytes < enough
    }
}

/// The modes that take a step, with strides in bytes.
fn in_bytes(modes: &[Mode], element: usize) -> impl Iterator<Item = Mode> + Clone {
    let moving = modes.iter().filter(|mode| mode.extent > 1);
    moving.map(move |mode| Mode {
        extent: mode.extent,
        stride: mode.stride * element as i64,
    })
}
