//! A proved access, laid out in tables that the optimiser folds into immediates.

use crate::Team;
use crate::digits::{Digits, Map, Position, position};
use crate::tensor::place::Place;
use core::marker::PhantomData;
use tilery_layout::__private::tiling::{Access, CopyKind, Space, check_arch};
use tilery_layout::unwrap;

const MAX_STEPS: usize = 256;

/// A type that stands for one side of a copy.
pub trait Plan {
    /// The tile.
    type Place: Place;
    /// The threads that run it.
    type Team: Team;
    const ACCESS: &'static Access;
    const PROGRAM: &'static Program = &Program::new::<Self::Team>(Self::ACCESS);
    const PROOF: () = _ = Self::PROGRAM;
}

/// One issue of the atom.
#[derive(Clone, Copy)]
pub(super) struct AtomStep {
    /// Added to the thread's position, before the swizzle.
    pub position: Position,
    /// Whole periods of the swizzle, in bytes. Added last, they become an immediate.
    pub periods: u32,
    /// Where in the fragment its values start, in bytes.
    pub register: usize,
}

pub struct Program {
    pub(super) kind: CopyKind,
    pub(super) transposed: bool,
    pub(super) shared: bool,
    pub(super) strided: bool,
    /// What the atom moves for each thread.
    pub(super) bytes: usize,
    pub(super) threads: u32,
    /// The swizzle of byte offsets: the bits that it reads, and how far right it moves them.
    pub(super) swizzle: (u32, i32),
    /// The bytes after which the swizzle repeats: a power of 2.
    pub(super) period: u32,
    /// The position of the tile's last element.
    pub(super) last: Position,
    pub(super) step_count: usize,
    pub(super) steps: [AtomStep; MAX_STEPS],
    /// The atom's operand is made of pieces of the fragment, of this many bytes.
    pub(super) piece_bytes: usize,
    /// Where each piece lies, in bytes from the step's register.
    pub(super) pieces: [usize; 16],
}

impl Program {
    pub(crate) const fn new<G: Team>(access: &Access) -> Self {
        let atom = access.atom();
        unwrap(check_arch(atom.name(), atom.arch(), G::ARCH));
        if G::DENY_BANK_CONFLICTS {
            unwrap(access.check_conflict_free());
        }
        Self::unchecked(access)
    }

    /// [`new`](Self::new) for an atom that the kernel has, and whose bank conflicts are not known yet.
    pub(crate) const fn unchecked(access: &Access) -> Self {
        let (atom, placement) = (access.atom(), access.placement());
        assert!(
            access.steps() <= MAX_STEPS,
            "each thread would issue more than 256 copy instructions: use more threads, \
             or copy the tile in parts"
        );
        let [_, offsets, order, _] = access.maps();
        let (size, strided) = (placement.element_bytes(), placement.is_strided());
        let (swizzle, per_step) = (placement.swizzle(), atom.bytes() / size);
        let period = swizzle.period() * size as i64;
        let unused = AtomStep {
            position: position(false, 0),
            periods: 0,
            register: 0,
        };
        let (mut steps, mut i) = ([unused; MAX_STEPS], 0);
        while i < access.steps() {
            let offset = offsets.at(i as i64);
            if strided {
                steps[i].position = position(true, offset);
            } else {
                let bytes = offset * size as i64;
                steps[i].position[0] = (bytes % period) as u32;
                steps[i].periods = (bytes - bytes % period) as u32;
            }
            steps[i].register = order.at((i * per_step) as i64) as usize * size;
            i += 1;
        }
        // Whole words where the order allows, so that packed elements are never taken apart.
        let mut piece_bytes = if atom.bytes() < 4 { atom.bytes() } else { 4 };
        while piece_bytes > size && !order.starts_with_run((piece_bytes / size) as i64) {
            piece_bytes /= 2;
        }
        let (mut pieces, mut i) = ([0; 16], 0);
        while i * piece_bytes < atom.bytes() {
            let byte = i * piece_bytes;
            pieces[i] = order.at((byte / size) as i64) as usize * size + byte % size;
            i += 1;
        }
        let read = swizzle.base()
            + if swizzle.shift() > 0 {
                swizzle.shift()
            } else {
                0
            };
        Self {
            kind: atom.kind(),
            transposed: atom.is_transposed(),
            shared: matches!(placement.space(), Space::Shared),
            strided,
            bytes: atom.bytes(),
            threads: access.threads() as u32,
            swizzle: (
                (((1 << swizzle.bits()) - 1) << read) * size as u32,
                swizzle.shift() as i32,
            ),
            period: if swizzle.bits() == 0 {
                1
            } else {
                period as u32
            },
            last: position(strided, placement.layout().max_offset()),
            step_count: access.steps(),
            steps,
            piece_bytes,
            pieces,
        }
    }
}

/// Takes a thread to its position.
pub(super) struct Threads<A>(PhantomData<A>);

impl<A: Plan> Map for Threads<A> {
    const DIGITS: &'static Digits = &Digits::new(
        A::ACCESS.maps()[0],
        A::PROGRAM.strided,
        A::ACCESS.placement().element_bytes(),
    );
}

/// Takes a thread to 0, unless an earlier one holds the same elements.
pub(super) struct Replicas<A>(PhantomData<A>);

impl<A: Plan> Map for Replicas<A> {
    const DIGITS: &'static Digits = &Digits::of(A::ACCESS.maps()[3]);
}
