//! Reading a plan where it lies, among the kernel's parameters.

use crate::arch;
use core::marker::PhantomData;
use core::mem::{MaybeUninit, offset_of};
use tilery_relayout::{Level, Walk};

/// The place of a `T` in the parameters. Indexing an array there in plain Rust would first copy it
/// to every thread's stack.
pub struct InParams<T> {
    address: u64,
    value: PhantomData<T>,
}

impl<T> Clone for InParams<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for InParams<T> {}

impl<T> InParams<T> {
    /// # Safety
    /// An array of `T`, which has no padding and is aligned to 8, starts `offset` bytes into the
    /// parameters.
    #[inline(always)]
    pub unsafe fn array(offset: usize) -> Self {
        Self {
            address: arch::param_address() + offset as u64,
            value: PhantomData,
        }
    }

    /// # Safety
    /// The array has an element `index`.
    #[inline(always)]
    pub unsafe fn get(self, index: u32) -> T {
        const { assert!(align_of::<T>() == 8) };
        let address = self.address + u64::from(index * size_of::<T>() as u32);
        let mut value = MaybeUninit::<T>::uninit();
        for word in 0..size_of::<T>() / 8 {
            // SAFETY: the word is part of the element, here and in the parameters.
            unsafe {
                let [low, high, ..] = arch::load_param::<8>(address + 8 * word as u64);
                let words = value.as_mut_ptr().cast::<[u32; 2]>();
                words.add(word).write([low, high]);
            }
        }
        // SAFETY: every byte was copied from a `T`.
        unsafe { value.assume_init() }
    }
}

/// A [`Walk`] among the parameters.
#[derive(Clone, Copy)]
pub struct Walker {
    len: u32,
    pub count: u32,
    levels: InParams<Level>,
}

impl Walker {
    /// # Safety
    /// `walk` lies `offset` bytes into the parameters, and came from a planner.
    #[inline(always)]
    pub unsafe fn new(walk: &Walk, offset: usize) -> Self {
        Self {
            len: walk.len,
            count: walk.count,
            // SAFETY: `Level` is `repr(C)`, without padding.
            levels: unsafe { InParams::array(offset + offset_of!(Walk, levels)) },
        }
    }

    /// Calls `visit` with each level and the coordinate of `index` along it.
    #[inline(always)]
    pub fn decode(self, mut index: u32, mut visit: impl FnMut(Level, u32)) {
        for k in 0..self.len {
            // SAFETY: `len` counts levels that the walk has.
            let level = unsafe { self.levels.get(k) };
            let coordinate;
            (index, coordinate) = level.extent.divide(index);
            visit(level, coordinate);
        }
    }

    /// The low words of the offsets of `index` in the source and in the destination. It is below
    /// `count`, so the last level, which is often the only one, needs no division.
    #[inline(always)]
    pub fn narrow_at(self, mut index: u32) -> [u32; 2] {
        let add = |[src, dst]: [u32; 2], level: Level, coordinate: u32| {
            let term = |stride: i64| coordinate.wrapping_mul(stride as u32);
            [
                src.wrapping_add(term(level.src)),
                dst.wrapping_add(term(level.dst)),
            ]
        };
        // SAFETY: the array has a first level even if none is used, and its strides are then 0.
        let (mut level, mut offsets) = (unsafe { self.levels.get(0) }, [0; 2]);
        for k in 1..self.len {
            let coordinate;
            (index, coordinate) = level.extent.divide(index);
            offsets = add(offsets, level, coordinate);
            // SAFETY: `len` counts levels that the walk has.
            level = unsafe { self.levels.get(k) };
        }
        add(offsets, level, index)
    }

    /// The offsets of `index` in shared memory, in the source and in the destination.
    #[inline(always)]
    pub fn at(self, index: u32) -> (i32, i64, i64) {
        let (mut local, mut src, mut dst) = (0, 0, 0);
        self.decode(index, |level, coordinate| {
            local += coordinate as i32 * level.local;
            src += i64::from(coordinate) * level.src;
            dst += i64::from(coordinate) * level.dst;
        });
        (local, src, dst)
    }
}
