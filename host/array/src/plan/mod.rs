//! How a kernel's threads cover its operands. It depends on no property of the device, so a
//! reduction adds in the same order everywhere.
//!
//! The space is cut into *units*: vectors along dim 0, or tiles across dims 0 and 1.

mod space;

use crate::element::Type;
use crate::kernel::Argument;
use crate::program::{Fold, Program, Role};
use space::Dim;
use std::sync::Arc;
use tilery::__private::{Geometry, Storage};
use tilery_relayout::WideDivisor;

/// The widest access of a thread, in bytes.
pub const VECTOR_BYTES: usize = 16;
const WARP: usize = 32;
/// Of a block whose threads share a tile or a reduction.
const THREADS: usize = 256;
/// Without a barrier, smaller blocks are a little faster.
const FLAT_THREADS: usize = 128;
/// A reduction is cut into parts until it has this many blocks, if each still loops often enough.
const ENOUGH_BLOCKS: usize = 2048;
const LEAST_ROUNDS: usize = 8;
const MAX_SHARED_BYTES: usize = 48 * 1024;
/// Up to this, indices and offsets have 32 bits, with room for threads past the end.
const NARROW_LIMIT: usize = 1 << 30;

/// An array that a kernel reads or writes, broadcast to the kernel's shape.
pub struct BoundArray {
    /// `None` for an index.
    pub storage: Option<Storage>,
    pub geometry: Arc<Geometry>,
    pub element: Type,
}

/// What a kernel's code depends on, besides its program.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Class {
    pub scheme: Scheme,
    pub threads: usize,
    /// Elements in a vector.
    pub width: usize,
    /// Vectors that a thread loads before it uses any.
    pub unroll: usize,
    /// Whether indices and offsets have 64 bits.
    pub wide: bool,
    /// For each dim, the operand of each of its terms.
    pub dims: Vec<Vec<usize>>,
    /// For each operand.
    pub access: Vec<Access>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scheme {
    /// Each thread computes a few vectors.
    Flat,
    /// Each block computes a square tile of this side.
    Tiled(usize),
    /// The first `split` dims are reduced if `along`, and the others if not.
    Reduce {
        fold: Fold,
        along: bool,
        split: usize,
    },
}

/// How an operand's elements in one vector are reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// They are contiguous and aligned.
    Vector,
    /// They are one element.
    Repeated,
    /// One by one.
    Strided,
    /// Through a shared tile, which is loaded along dim 1 in vectors of this width.
    Staged(usize),
}

pub struct Plan {
    pub class: Class,
    pub blocks: usize,
    /// How many blocks share each output of a reduction.
    pub parts: usize,
    dims: Vec<Dim>,
    /// How many units each dim has.
    counts: Vec<usize>,
    /// For a reduction: threads along the dims before the split, and each thread's turns.
    lanes: usize,
    rounds: usize,
}

impl BoundArray {
    pub fn into_storage(self) -> Storage {
        self.storage.expect("an output has memory")
    }

    /// The address of its first element, or for an index that element itself.
    fn base(&self) -> u64 {
        let offset = self.geometry.offset() as u64;
        let address = |storage: &Storage| storage.address() + offset * self.element.bytes() as u64;
        self.storage.as_ref().map_or(offset, address)
    }

    /// How many elements it has, repeats left out, and how far apart any two can be.
    fn size_and_reach(&self) -> (usize, usize) {
        let axes = 0..self.geometry.shape().len();
        let modes = axes.flat_map(|axis| self.geometry.modes(axis));
        let moving = modes.filter(|mode| mode.stride != 0);
        moving.fold((1, 0), |(size, reach), mode| {
            let length = (mode.extent - 1) * mode.stride.unsigned_abs() as usize;
            (size * mode.extent, reach + length)
        })
    }

    /// Whether vectors of `width` along `dims[along]` are contiguous and aligned.
    fn has_vectors(&self, number: usize, dims: &[Dim], along: usize, width: usize) -> bool {
        let aligned = |step: i64| self.storage.is_none() || step % width as i64 == 0;
        let fits = |(k, dim): (usize, &Dim)| match k == along {
            true => dim.strides[number] == 1,
            false => {
                let mut terms = dim.terms.iter().filter(|term| term.operand == number);
                aligned(dim.strides[number]) && terms.all(|term| aligned(term.stride))
            }
        };
        let first = self.base() / self.element.bytes() as u64;
        aligned(first as i64) && dims.iter().enumerate().all(fits)
    }
}

impl Plan {
    /// For outputs of `shape`, which is not empty.
    pub fn map(program: &Program, operands: &[BoundArray], shape: &[usize]) -> Self {
        let mut dims = space::dims(operands, 0..shape.len(), operands.len() - 1);
        let mut width = widest(program, |role| role != Role::Index);
        let transposed = bring_transposed_second(program, &mut dims);
        let side = tile_side(program, &transposed, &dims);
        let threads = if side == 0 { FLAT_THREADS } else { THREADS };
        if side > 0 {
            width = width.min(side * side / threads);
        }
        let mut plan = Self::new(operands, dims, width, true);
        plan.class.threads = threads;
        if side == 0 {
            plan.class.unroll = unroll(program, plan.class.width, 2);
            plan.blocks = plan.units(..).div_ceil(threads * plan.class.unroll);
            return plan;
        }
        plan.class.scheme = Scheme::Tiled(side);
        plan.class.unroll = side * side / threads / plan.class.width;
        let mut room = MAX_SHARED_BYTES;
        for number in transposed {
            let Some(left) = room.checked_sub(tile_bytes(side, program.operands[number].1)) else {
                continue;
            };
            let whole = plan.dims[1].extent.is_multiple_of(width);
            let vectors = whole && operands[number].has_vectors(number, &plan.dims, 1, width);
            plan.class.access[number] = Access::Staged(if vectors { width } else { 1 });
            room = left;
        }
        for k in 0..2 {
            plan.counts[k] = plan.dims[k].extent.div_ceil(side);
        }
        plan.blocks = plan.units(..);
        plan
    }

    /// For an input of `shape`, which is not empty, whose axes are `reduced` or not.
    pub fn reduce(
        program: &Program,
        operands: &[BoundArray],
        shape: &[usize],
        fold: Fold,
        reduced: impl Fn(usize) -> bool,
    ) -> Self {
        // Follow the input that has the most to read.
        let inputs = (0..operands.len()).filter(|&k| program.operands[k].0 == Role::Input);
        let lead = inputs.max_by_key(|&k| operands[k].size_and_reach().0);
        let lead = lead.unwrap_or(0);
        let reduced = &reduced;
        let side = |wanted| (0..shape.len()).filter(move |&k| wanted == reduced(k));
        let [folded, kept] = [true, false].map(|is| space::dims(operands, side(is), lead));
        let order = |dims: &[Dim]| (dims[0].extent == 1, dims[0].distance(lead));
        let along = order(&folded) <= order(&kept);
        let (mut dims, rest) = if along {
            (folded, kept)
        } else {
            (kept, folded)
        };
        let split = dims.len();
        dims.extend(rest);

        let width = widest(program, |role| role == Role::Input);
        let mut plan = Self::new(operands, dims, width, false);
        let (threads, unroll) = (THREADS, unroll(program, plan.class.width, 4));
        plan.class.scheme = Scheme::Reduce { fold, along, split };
        (plan.class.threads, plan.class.unroll) = (threads, unroll);

        let (near, far) = (plan.units(..split), plan.units(split..));
        let (terms, outputs) = if along { (near, far) } else { (far, near) };
        let mut sharers = terms.div_ceil(unroll).next_power_of_two().min(threads);
        if !along {
            // A warp still reads one run of neighbouring outputs.
            sharers = sharers.min(threads / outputs.next_power_of_two().min(WARP));
        }
        // Many outputs need no help to fill the GPU, and would pass the limit of a grid.
        if outputs > NARROW_LIMIT {
            sharers = sharers.min(4);
        }
        plan.lanes = if along { sharers } else { threads / sharers };
        let (blocks, rounds) = (
            outputs.div_ceil(threads / sharers),
            terms.div_ceil(sharers * unroll),
        );
        let parts = ENOUGH_BLOCKS
            .div_ceil(blocks)
            .min(rounds.div_ceil(LEAST_ROUNDS));
        plan.rounds = rounds.div_ceil(parts);
        plan.parts = rounds.div_ceil(plan.rounds);
        plan.blocks = blocks * plan.parts;
        plan
    }

    /// Chooses the vectors, of at most `width`.
    fn new(operands: &[BoundArray], dims: Vec<Dim>, mut width: usize, may_overrun: bool) -> Self {
        let access = |width| {
            let of = |(number, operand): (usize, &BoundArray)| match dims[0].strides[number] {
                _ if width == 1 => Access::Strided,
                0 => Access::Repeated,
                _ if operand.has_vectors(number, &dims, 0, width) => Access::Vector,
                _ => Access::Strided,
            };
            Vec::from_iter(operands.iter().enumerate().map(of))
        };
        if !dims[0].terms.is_empty() || dims[0].extent == 1 {
            width = 1;
        }
        // An aligned vector lies within one page, and outputs are padded, so the last one of a
        // single row may stick out.
        if !may_overrun || dims.len() > 1 || access(width).contains(&Access::Strided) {
            width = width.min(1 << dims[0].extent.trailing_zeros());
        }
        let mut counts = Vec::from_iter(dims.iter().map(|dim| dim.extent));
        let len: usize = counts.iter().product();
        counts[0] = counts[0].div_ceil(width);
        let reaches = operands.iter().map(|operand| operand.size_and_reach().1);
        let term_operands = |dim: &Dim| dim.terms.iter().map(|term| term.operand).collect();
        let class = Class {
            scheme: Scheme::Flat,
            threads: 0,
            width,
            unroll: 1,
            wide: reaches.fold(len, usize::max) > NARROW_LIMIT,
            dims: dims.iter().map(term_operands).collect(),
            access: access(width),
        };
        Self {
            class,
            blocks: 0,
            parts: 1,
            dims,
            counts,
            lanes: 1,
            rounds: 1,
        }
    }

    fn units(&self, dims: impl std::slice::SliceIndex<[usize], Output = [usize]>) -> usize {
        self.counts[dims].iter().product()
    }

    /// The value of one of the kernel's arguments.
    pub fn word(&self, argument: Argument, operands: &[BoundArray], scalars: &[u64]) -> u64 {
        use crate::kernel::Quantity as Q;
        let value = |quantity| match quantity {
            Q::Count(dim) => self.counts[dim],
            Q::Extent(dim) => self.dims[dim].extent,
            Q::Units(start, end) => self.units(start..end),
            Q::TermDivisor(dim, term) => self.dims[dim].terms[term].divisor,
            Q::Lanes => self.lanes,
            Q::LaneBits => self.lanes.ilog2() as usize,
            Q::Rounds => self.rounds,
            Q::BlocksOfPart => self.blocks / self.parts,
        };
        let divisor = |quantity| WideDivisor::new(value(quantity)).parts(self.class.wide);
        match argument {
            Argument::Scalar(number) => scalars[number],
            Argument::Base(number) => operands[number].base(),
            Argument::Stride(number, dim) => self.dims[dim].strides[number] as u64,
            Argument::TermStride(dim, term) => self.dims[dim].terms[term].stride as u64,
            Argument::Value(quantity) => value(quantity) as u64,
            Argument::Magic(quantity) => divisor(quantity).0,
            Argument::Shift(quantity) => divisor(quantity).1.into(),
        }
    }
}

/// The most elements in a vector, if those of the operands that `count` are to fit one access.
fn widest(program: &Program, count: impl Fn(Role) -> bool) -> usize {
    let counted = program.operands.iter().filter(|(role, _)| count(*role));
    let bytes = counted.map(|(_, element)| element.bytes()).max();
    (VECTOR_BYTES / bytes.unwrap_or(4)).min(program.most_lanes())
}

/// Narrow vectors come in greater numbers, to keep as many bytes in flight.
fn unroll(program: &Program, width: usize, vectors: usize) -> usize {
    let wanted = if width == 1 { 8 } else { vectors };
    wanted.min(program.most_lanes() / width)
}

/// Finds a dim along which some inputs are contiguous while dim 0 strides over them, makes it
/// dim 1, and lists those inputs.
fn bring_transposed_second(program: &Program, dims: &mut [Dim]) -> Vec<usize> {
    // Shorter runs waste most of a tile, and the caches serve them well enough.
    let usable = |dim: &Dim| dim.extent >= 16 && dim.terms.is_empty();
    if !usable(&dims[0]) {
        return Vec::new();
    }
    let transposed = |k: usize| {
        Vec::from_iter((0..program.operands.len()).filter(|&number| {
            let [first, other] = [0, k].map(|k| dims[k].strides[number].unsigned_abs());
            program.operands[number].0 == Role::Input && other == 1 && first > 1
        }))
    };
    let candidates = (1..dims.len()).rev().filter(|&k| usable(&dims[k]));
    let best = (candidates.map(|k| (k, transposed(k)))).max_by_key(|(_, inputs)| inputs.len());
    let (k, inputs) = best.unwrap_or_default();
    if !inputs.is_empty() {
        dims[1..=k].rotate_right(1);
    }
    inputs
}

/// 0 if there is no need for a tile.
fn tile_side(program: &Program, transposed: &[usize], dims: &[Dim]) -> usize {
    let bytes = |&number: &usize| tile_bytes(64, program.operands[number].1);
    match transposed.iter().map(bytes).sum() {
        0 => 0,
        _ if dims[0].extent.min(dims[1].extent) <= 32 || program.most_lanes() < 8 => 32,
        1..=MAX_SHARED_BYTES => 64,
        _ => 32,
    }
}

/// Each row of a shared tile is padded by one element, which spreads a column over the banks.
pub fn tile_bytes(side: usize, element: Type) -> usize {
    side * (side + 1) * element.bytes()
}
