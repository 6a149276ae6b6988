//! Runs plans. A tile that is inside its tensor takes a path with no predicates.
//!
//! The emulator gains nothing if a whole copy is inlined, and its build is faster without.

use super::instruction;
use super::program::{Plan, Replicas, Threads};
use crate::block::thread;
use crate::digits::{Position, evaluate};
use crate::fragment::seat;
use crate::tensor::tile::Cursor;
use crate::unroll::unroll;
use crate::{Block, Distribution, Element, Fragment, Place, Team, arch};
use core::marker::PhantomData;
use tilery_layout::__private::tiling::{CopyKind, Placement};

/// One thread's place in a tile.
pub(super) struct Lane<A> {
    pub cursor: Cursor,
    position: Position,
    plan: PhantomData<A>,
}

impl<A: Plan> Lane<A> {
    /// None for a thread that the plan leaves idle.
    #[inline(always)]
    pub fn new(cursor: Cursor) -> Option<Self> {
        Self::of(thread::<A::Team>(), cursor)
    }

    #[inline(always)]
    pub fn of(thread: u32, cursor: Cursor) -> Option<Self> {
        if const { (A::PROGRAM.threads as usize) < A::Team::THREADS }
            && thread >= A::PROGRAM.threads
        {
            return None;
        }
        Some(Self {
            cursor,
            position: evaluate::<Threads<A>>(thread),
            plan: PhantomData,
        })
    }

    #[inline(always)]
    pub fn address(&self, step: usize) -> u64 {
        let (cursor, step) = (&self.cursor, &A::PROGRAM.steps[step]);
        if const { A::PROGRAM.strided } {
            let own = arch::opaque(cursor.distance(self.position));
            let first = arch::opaque(cursor.base.wrapping_add(own));
            return first.wrapping_add(cursor.distance(step.position));
        }
        // Whole periods pass the swizzle by, so that parts of a tile share their addresses' registers.
        let within = cursor.origin & const { A::PROGRAM.period - 1 };
        let periods = cursor.origin - within + step.periods;
        let offset = within + self.position[0] + step.position[0];
        let swizzled = match const { A::PROGRAM.swizzle } {
            (read, right @ 0..) => offset ^ ((offset & read) >> right),
            (read, left) => offset ^ ((offset & read) << -left),
        };
        match const { A::PROGRAM.shared } {
            true => (cursor.base as u32 + swizzled + periods) as u64,
            false => cursor.base + swizzled as u64 + periods as u64,
        }
    }

    /// Whether the whole tile is inside its tensor. It is the same for every thread.
    #[inline(always)]
    fn is_interior(&self) -> bool {
        let mut inside = true;
        unroll!(field in Placement::FIELDS => {
            inside &= A::PROGRAM.last[field] < self.cursor.limits[field];
            inside &= self.cursor.starts[field] == 0;
        });
        inside
    }

    /// Whether the tensor's edge passes through vectors. That is rare, so its long code is kept apart.
    #[inline(always)]
    pub fn cuts_vectors<T>(&self) -> bool {
        !(self.cursor.limits[0] as usize).is_multiple_of(A::PROGRAM.bytes / size_of::<T>())
    }

    /// How many elements of its row are inside the tensor, from the first of `step` on.
    #[inline(always)]
    pub fn room(&self, step: usize) -> u32 {
        // Moving the bounds, and not the thread, leaves nothing for a loop to keep for each step.
        let (at, step) = (self.position, A::PROGRAM.steps[step].position);
        let limit = |field: usize| self.cursor.limits[field].saturating_sub(step[field]);
        let mut inside = (at[1] < limit(1)) & (at[2] < limit(2)) & (at[3] < limit(3));
        unroll!(field in Placement::FIELDS => {
            inside &= at[field] >= self.cursor.starts[field].saturating_sub(step[field]);
        });
        match inside {
            true => limit(0).saturating_sub(at[0]),
            false => 0,
        }
    }
}

/// Copies between the operand of one step and its pieces of a fragment.
#[inline(always)]
pub(super) fn exchange<A: Plan>(step: usize, mut copy: impl FnMut(usize, usize)) {
    unroll!(piece in A::PROGRAM.bytes / A::PROGRAM.piece_bytes => {
        let in_fragment = A::PROGRAM.steps[step].register + A::PROGRAM.pieces[piece];
        copy(piece * A::PROGRAM.piece_bytes, in_fragment);
    });
}

/// # Safety
/// Both hold a piece at their offset, which is a multiple of the piece's size.
#[inline(always)]
pub(super) unsafe fn move_piece<A: Plan>(from: *const u32, at: usize, to: *mut u32, to_at: usize) {
    // SAFETY: the caller's. Typed moves keep LLVM from turning registers into wide integers.
    unsafe {
        let (from, to) = (from.byte_add(at), to.byte_add(to_at));
        match const { A::PROGRAM.piece_bytes } {
            1 => to.cast::<u8>().write(from.cast::<u8>().read()),
            2 => to.cast::<u16>().write(from.cast::<u16>().read()),
            _ => to.write(from.read()),
        }
    }
}

/// Reads a tile. Elements outside the tensor, and the values of idle threads, are `fill`.
///
/// # Safety
/// A collective of the plan's team. The plan is one for `D` and `T`, and `cursor` is its tile's.
#[cfg_attr(target_arch = "nvptx64", inline(always))]
pub(crate) unsafe fn load<T: Element, D: Distribution, A: Plan>(
    block: &Block<A::Team>,
    cursor: Cursor,
    fill: T,
) -> Fragment<T, D> {
    // SAFETY: the caller's.
    unsafe { load_as::<T, D, A>(block, reader::<D, A>(), cursor, fill) }
}

/// The thread of `D` whose elements this one loads.
#[inline(always)]
pub(super) fn reader<D: Distribution, A: Plan>() -> u32 {
    // A second reader of writable global memory would race with the first one's store to it.
    match const { A::Place::READ_ONLY || A::PROGRAM.shared } {
        true => seat::<D, A::Team>(),
        false => thread::<A::Team>(),
    }
}

/// # Safety
/// As for [`load`]. The lanes of a warp pass their own places in one warp of the plan.
#[inline(always)]
unsafe fn load_as<T: Element, D: Distribution, A: Plan>(
    block: &Block<A::Team>,
    thread: u32,
    cursor: Cursor,
    fill: T,
) -> Fragment<T, D> {
    if const { A::PROGRAM.shared } {
        block.has_loaded.set(true);
    }
    let mut fragment = Fragment::splat(fill);
    let Some(lane) = Lane::<A>::of(thread, cursor) else {
        fragment.held = false;
        return fragment;
    };
    let registers = fragment.words_mut();
    // SAFETY: the plan's addresses are in the tile, `room` keeps them in the tensor, and its
    // registers are `D`'s.
    unsafe {
        if const { !A::PROGRAM.strided } || lane.is_interior() {
            unroll!(step in A::PROGRAM.step_count => {
                let words = instruction::load::<A, false>(lane.address(step));
                exchange::<A>(step, |at, to| move_piece::<A>(words.as_ptr(), at, registers, to));
            });
        } else {
            unroll!(step in A::PROGRAM.step_count => {
                if lane.room(step) as usize >= A::PROGRAM.bytes / size_of::<T>() {
                    let words = instruction::load::<A, false>(lane.address(step));
                    exchange::<A>(step, |at, to| move_piece::<A>(words.as_ptr(), at, registers, to));
                }
            });
            if lane.cuts_vectors::<T>() {
                unroll!(step in A::PROGRAM.step_count => {
                    let room = lane.room(step);
                    if (1..A::PROGRAM.bytes / size_of::<T>()).contains(&(room as usize)) {
                        let words = load_part::<T, A>(lane.address(step), room, fill);
                        exchange::<A>(step, |at, to| move_piece::<A>(words.as_ptr(), at, registers, to));
                    }
                });
            }
        }
    }
    fragment
}

/// # Safety
/// `address` is one of the plan's, and `room` elements from it on, fewer than a vector's, are inside
/// the tensor.
#[inline(always)]
pub(super) unsafe fn load_part<T: Element, A: Plan>(address: u64, room: u32, fill: T) -> [u32; 4] {
    let mut words = [0; 4];
    let elements = words.as_mut_ptr().cast::<T>();
    // SAFETY: only elements inside are read, and the words hold one vector.
    unsafe {
        unroll!(i in A::PROGRAM.bytes / size_of::<T>() => elements.add(i).write_unaligned(fill));
        unroll!(i in A::PROGRAM.bytes / size_of::<T>() - 1 => if i < room as usize {
            let one = instruction::load::<A, true>(address + (i * size_of::<T>()) as u64);
            elements.add(i).write_unaligned(core::mem::transmute_copy(&one));
        });
    }
    words
}

/// Writes a tile. Of the threads that hold the same elements, only the first does.
///
/// # Safety
/// As for [`load`], and the tile may be written.
#[cfg_attr(target_arch = "nvptx64", inline(always))]
pub(crate) unsafe fn store<T: Element, D: Distribution, A: Plan>(
    fragment: &Fragment<T, D>,
    cursor: Cursor,
) {
    let Some(lane) = Lane::<A>::new(cursor) else {
        return;
    };
    if evaluate::<Replicas<A>>(thread::<A::Team>())[0] != 0 {
        return;
    }
    fragment.expect_held();
    // SAFETY: as in `load`.
    unsafe {
        if const { !A::PROGRAM.strided } || lane.is_interior() {
            unroll!(step in A::PROGRAM.step_count => {
                let words = operand::<A>(fragment.words(), step);
                instruction::store::<A, false>(lane.address(step), words);
            });
        } else {
            unroll!(step in A::PROGRAM.step_count => {
                if lane.room(step) as usize >= A::PROGRAM.bytes / size_of::<T>() {
                    let words = operand::<A>(fragment.words(), step);
                    instruction::store::<A, false>(lane.address(step), words);
                }
            });
            if lane.cuts_vectors::<T>() {
                unroll!(step in A::PROGRAM.step_count => {
                    let room = lane.room(step);
                    if (1..A::PROGRAM.bytes / size_of::<T>()).contains(&(room as usize)) {
                        store_part::<T, A>(lane.address(step), room, operand::<A>(fragment.words(), step));
                    }
                });
            }
        }
    }
}

/// # Safety
/// `registers` are those of a fragment that the plan is for.
#[inline(always)]
pub(super) unsafe fn operand<A: Plan>(registers: *const u32, step: usize) -> [u32; 4] {
    let mut words = [0; 4];
    // SAFETY: each piece lies in both.
    exchange::<A>(step, |to, at| unsafe {
        move_piece::<A>(registers, at, words.as_mut_ptr(), to);
    });
    words
}

/// # Safety
/// As for [`load_part`], and the tile may be written.
#[inline(always)]
pub(super) unsafe fn store_part<T: Element, A: Plan>(address: u64, room: u32, words: [u32; 4]) {
    unroll!(i in A::PROGRAM.bytes / size_of::<T>() - 1 => if i < room as usize {
        // SAFETY: only elements inside are written, and the words hold one vector.
        unsafe {
            let mut one = [0; 4];
            let element = words.as_ptr().cast::<T>().add(i).read_unaligned();
            one.as_mut_ptr().cast::<T>().write_unaligned(element);
            instruction::store::<A, true>(address + (i * size_of::<T>()) as u64, one);
        }
    });
}

/// [`store`] to an atomic tile, which gives back the old elements. Those outside the tensor are zero.
///
/// # Safety
/// As for [`store`]. No two threads hold one element.
#[cfg_attr(target_arch = "nvptx64", inline(always))]
pub(super) unsafe fn fetch<T: Element, D: Distribution, A: Plan>(
    fragment: &Fragment<T, D>,
    cursor: Cursor,
) -> Fragment<T, D> {
    let mut old = Fragment::zeros();
    let Some(lane) = Lane::<A>::new(cursor) else {
        old.held = false;
        return old;
    };
    fragment.expect_held();
    let registers = old.words_mut();
    // SAFETY: as in `load`.
    unroll!(step in A::PROGRAM.step_count => unsafe {
        let room = if const { A::PROGRAM.strided } { lane.room(step) } else { u32::MAX };
        let words = operand::<A>(fragment.words(), step);
        let words = instruction::combine::<A, false>(true, lane.address(step), room, words);
        exchange::<A>(step, |at, to| move_piece::<A>(words.as_ptr(), at, registers, to));
    });
    old
}

/// Copies one tile to another, by `cp.async` if that is the plans' atom.
///
/// # Safety
/// As for [`load`] and [`store`]. Nothing reads the destination before a wait for `cp.async`.
#[cfg_attr(target_arch = "nvptx64", inline(always))]
pub(super) unsafe fn transfer<T: Element, D: Distribution, From: Plan, To: Plan>(
    block: &Block<From::Team>,
    src: Cursor,
    dst: Cursor,
) {
    if const { matches!(From::PROGRAM.kind, CopyKind::CpAsync) && !From::Place::READ_ONLY } {
        block.reads_writable.set(true);
    }
    // SAFETY: the caller's. Both plans of a `cp.async` take `D`'s values in order, so steps pair up.
    unsafe {
        if const { !matches!(From::PROGRAM.kind, CopyKind::CpAsync) } {
            let mut values = load_as::<T, D, From>(block, thread::<From::Team>(), src, T::zeroed());
            values.held = true;
            store::<T, D, To>(&values, dst);
        } else if let (Some(src), Some(dst)) = (Lane::<From>::new(src), Lane::<To>::new(dst)) {
            if const { !From::PROGRAM.strided } || src.is_interior() {
                unroll!(step in From::PROGRAM.step_count => {
                    let (to, from) = (dst.address(step) as u32, src.address(step));
                    instruction::start_copy::<From>(to, from, None);
                });
            } else {
                unroll!(step in From::PROGRAM.step_count => {
                    let (to, from) = (dst.address(step) as u32, src.address(step));
                    let valid = src.room(step) * size_of::<T>() as u32;
                    let valid = valid.min(From::PROGRAM.bytes as u32);
                    instruction::start_copy::<From>(to, from, Some(valid));
                });
            }
        }
    }
}
