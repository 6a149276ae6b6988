//! How the threads of a distribution reach a tile in memory: the instruction and every address.

use super::modes::{Modes, compose, pair, unpair};
use super::{CopyAtom, CopyKind, Distribution, Placement, Space};
use crate::algebra::composition::gcd;
use crate::error::{attempt, refuse};
use crate::text::Arg;
use crate::{Arch, Error, Leaf, composition, right_inverse, upcast};

/// Whether memory is read or written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From memory to registers.
    Load,
    /// From registers to memory.
    Store,
}

/// One side of a copy, proved to cover its tile, to stay inside it, to write nothing twice, and to
/// give its atom contiguous, aligned data. Each thread issues the atom once for each step.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub(super) atom: CopyAtom,
    pub(super) placement: Placement,
    pub(super) threads: Modes,
    pub(super) steps: Modes,
    order: Modes,
    replicas: Modes,
}

impl Access {
    /// The access that hands `atom` each thread's values in their own order.
    pub const fn with_atom(
        atom: CopyAtom,
        direction: Direction,
        distribution: &Distribution,
        placement: &Placement,
    ) -> Result<Self, Error> {
        attempt!(check_ends(direction, distribution, placement));
        let (threads, values) = (&distribution.threads, &distribution.values);
        let elements = attempt!(addressed(atom, placement.element_bytes, threads, values));
        let (threads, values) = attempt!(compose(&placement.layout, &elements.0, &elements.1));
        let steps = attempt!(super::proof::check_vectors(
            atom,
            placement,
            &elements,
            (&threads, &values)
        ));
        Ok(Self {
            atom,
            placement: *placement,
            threads,
            steps,
            order: Modes::single(distribution.values.size(), 1),
            replicas: distribution.replicas(),
        })
    }

    /// The access with the fewest instructions on `arch`. It picks the atom, `ldmatrix` and
    /// `stmatrix` included, and the order of values that the atom needs (CuTe's retiling).
    pub const fn widest(
        direction: Direction,
        distribution: &Distribution,
        placement: &Placement,
        arch: Arch,
    ) -> Result<Self, Error> {
        attempt!(check_ends(direction, distribution, placement));
        let offsets = attempt!(Offsets::new(distribution, placement));
        let vector = offsets.widest_vector();
        let kind = match direction {
            Direction::Load => CopyKind::LdMatrix,
            Direction::Store if arch.includes(Arch::Sm90) && vector.replicas.is_zero() => {
                CopyKind::StMatrix
            }
            Direction::Store => return Ok(vector),
        };
        match offsets.try_matrices(kind, vector.atom.bytes()) {
            Some(matrix) => Ok(matrix),
            None => Ok(vector),
        }
    }

    /// [`widest`](Self::widest) among the atoms in which each thread gives the address of its own values.
    pub(super) const fn by_vectors(
        distribution: &Distribution,
        placement: &Placement,
    ) -> Result<Self, Error> {
        Ok(attempt!(Offsets::new(distribution, placement)).widest_vector())
    }

    /// The instruction.
    pub const fn atom(&self) -> CopyAtom {
        self.atom
    }

    /// The tile.
    pub const fn placement(&self) -> &Placement {
        &self.placement
    }

    /// How many threads take part.
    pub const fn threads(&self) -> usize {
        self.threads.size() as usize
    }

    /// How many times each thread issues the atom.
    pub const fn steps(&self) -> usize {
        self.steps.size() as usize
    }

    /// The element offset, after the swizzle, whose address `thread` gives at `step`.
    pub const fn offset(&self, thread: usize, step: usize) -> i64 {
        let offset = self.threads.at(thread as i64) + self.steps.at(step as i64);
        self.placement.swizzle.apply(offset)
    }

    /// The maps from thread to offset, step to offset, place in the atoms' operands to value, and
    /// thread to a number that is 0 unless an earlier thread holds the same elements.
    pub const fn maps(&self) -> [&Modes; 4] {
        [&self.threads, &self.steps, &self.order, &self.replicas]
    }
}

const fn check_ends(
    direction: Direction,
    distribution: &Distribution,
    placement: &Placement,
) -> Result<(), Error> {
    if !distribution.shape.equals(&placement.shape) {
        let help = "transpose one side, or take a tile of the larger";
        return refuse!(
            Tiling,
            "cannot copy between a tile of {} and {}, which is {}\n  help: {}",
            Arg::Extents(&distribution.shape),
            Arg::Placement(placement),
            Arg::Extents(&placement.shape),
            Arg::Str(distribution.shape.help_for_copy(&placement.shape, help))
        );
    }
    match direction {
        Direction::Load => Ok(()),
        Direction::Store => placement.check_writable(),
    }
}

/// Turns what the threads hold into what they address, which differs for the matrix atoms.
pub(super) const fn addressed(
    atom: CopyAtom,
    element_bytes: i64,
    threads: &Modes,
    values: &Modes,
) -> Result<(Modes, Modes), Error> {
    attempt!(super::proof::check_counts(
        atom,
        element_bytes,
        threads.size(),
        values.size()
    ));
    if !atom.is_matrix() {
        return Ok((*threads, *values));
    }
    let held = values.split(atom.bytes() as i64 / element_bytes);
    let (Some((lanes, warps)), Some((held, steps))) = (threads.split(32), held) else {
        return refuse!(
            Tiling,
            "the thread-value layout {} does not fall into warps that each hold whole 8x8 \
             matrices for {}\
             \n  help: give the fastest thread and value modes extents that are powers of two",
            Arg::Layout(&attempt!(pair(threads, values))),
            Arg::Str(atom.name())
        );
    };
    let bits = 8 * element_bytes;
    let registers = attempt!(upcast(&atom.ref_layout(), bits));
    let rows = attempt!(upcast(&attempt!(atom.row_layout()), bits));
    let holder = attempt!(right_inverse(&registers));
    let holder_of_rows = attempt!(composition(&holder, &rows));
    let one_warp = attempt!(pair(&lanes, &held));
    let rows = attempt!(composition(&one_warp, &holder_of_rows));
    let (mut threads, mut values) = unpair(&rows);
    threads.extend(warps.leaves());
    values.extend(steps.leaves());
    Ok((threads, values))
}

/// A distribution's offsets in a tile, on which atoms are tried.
struct Offsets<'a> {
    placement: &'a Placement,
    threads: Modes,
    values: Modes,
    replicas: Modes,
}

impl<'a> Offsets<'a> {
    const fn new(distribution: &Distribution, placement: &'a Placement) -> Result<Self, Error> {
        let (threads, values) = attempt!(
            compose(
                &placement.layout,
                &distribution.threads,
                &distribution.values
            ),
            add(
                "\n  help: the threads and values must cut {} along its own modes",
                &[Arg::Placement(placement)]
            )
        );
        Ok(Self {
            placement,
            threads,
            values,
            replicas: distribution.replicas(),
        })
    }

    const fn widest_vector(&self) -> Access {
        let (mut width, kind) = (self.placement.max_vector(), CopyKind::Universal);
        loop {
            let bytes = (width * self.placement.element_bytes) as usize;
            if let Some(access) = self.try_atom(CopyAtom::new(kind, bytes, false), width) {
                return access;
            }
            width /= 2;
        }
    }

    /// The widest matrix atom that moves more than `to_beat` bytes, if the lanes form rows.
    const fn try_matrices(&self, kind: CopyKind, to_beat: usize) -> Option<Access> {
        let element_bytes = self.placement.element_bytes;
        if !matches!(self.placement.space, Space::Shared)
            || element_bytes > 4
            || self.threads.size() % 32 != 0
        {
            return None;
        }
        let word = 4 / element_bytes;
        let (transposed, together) = match self.threads.at(1) == word {
            true => (false, word),
            false if element_bytes < 4 && self.threads.at(4) == word / 2 => (true, word / 2),
            false => return None,
        };
        let mut bytes = 16;
        while bytes >= 4 && bytes > to_beat {
            if let Some(access) = self.try_atom(CopyAtom::new(kind, bytes, transposed), together) {
                return Some(access);
            }
            bytes /= 2;
        }
        None
    }

    /// The access by `atom` with a run of `together` neighbours moved to the front of the values.
    const fn try_atom(&self, atom: Option<CopyAtom>, together: i64) -> Option<Access> {
        let (Some(atom), Some((values, order))) = (atom, run_first(&self.values, together)) else {
            return None;
        };
        let element_bytes = self.placement.element_bytes;
        let Ok((threads, values)) = addressed(atom, element_bytes, &self.threads, &values) else {
            return None;
        };
        let width = atom.addressed_bytes() as i64 / element_bytes;
        let Some((vector, steps)) = values.split(width) else {
            return None;
        };
        if width > self.placement.max_vector()
            || order.split(atom.bytes() as i64 / element_bytes).is_none()
            || vector.first_gap().is_some()
            || threads.first_misaligned(width).is_some()
            || steps.first_misaligned(width).is_some()
        {
            return None;
        }
        Some(Access {
            atom,
            placement: *self.placement,
            threads,
            steps,
            order,
            replicas: self.replicas,
        })
    }
}

/// Reorders `values` to begin with the offsets `0..count`. Also gives each one's old number.
const fn run_first(values: &Modes, count: i64) -> Option<(Modes, Modes)> {
    let (leaves, mut taken, mut reached) = (values.leaves(), [1; crate::MAX_LEAVES], 1);
    let (mut reordered, mut order) = (Modes::EMPTY, Modes::EMPTY);
    'next: while reached < count {
        let (mut i, mut number) = (0, 1);
        while i < leaves.len() {
            let part = gcd(leaves[i].extent, count / reached);
            if leaves[i].stride == reached && part > 1 {
                taken[i] = part;
                reordered.push(part, reached);
                order.push(part, number);
                reached *= part;
                continue 'next;
            }
            number *= leaves[i].extent;
            i += 1;
        }
        return None;
    }
    let (mut i, mut number) = (0, 1);
    while i < leaves.len() {
        let Leaf { extent, stride } = leaves[i];
        reordered.push(extent / taken[i], stride * taken[i]);
        order.push(extent / taken[i], number * taken[i]);
        number *= extent;
        i += 1;
    }
    Some((reordered, order))
}
