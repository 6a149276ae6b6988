//! Tiles held in the registers of a block's threads.

mod convert;
pub(crate) mod coordinates;
pub mod distribution;
pub(crate) mod lanes;
mod operators;
mod packing;
mod redistribute;
mod reduce;
mod regroup;
mod scan;
mod scratch;
mod sort;

pub use convert::Convert;
pub use scan::Scan;
pub use scratch::{AcrossWarps, Scratch};

use crate::block::{WARPGROUP, thread};
use crate::unroll::unroll;
use crate::{Arch, Element, Team};
use core::marker::PhantomData;
use core::mem::MaybeUninit;
use distribution::Distribution;
use tilery_layout::__private::tiling::check_element_bytes;
use tilery_layout::unwrap;

/// A thread has 255 registers.
const MAX_WORDS: usize = 256;

/// A tile in registers: each thread holds the values that `D` gives it, up to 1024 bytes.
///
/// Values differ between threads, so safe code sees them only inside closures. Those must be
/// `Copy + 'static` (write `move` if they capture), which keeps them from leaking a value into the
/// block's control flow. `+`, `-`, `*` and `/` act on each element.
///
/// A closure runs only for elements of the tile: a thread that `D` leaves idle skips it. Past the
/// edge of a tensor those elements are zero, or the fill of [`load_or`](crate::Block::load_or).
#[repr(C, align(16))]
pub struct Fragment<T, D> {
    /// Stable Rust cannot size an array by `D`. The words that hold values are initialised, and
    /// the optimiser drops the others.
    words: [MaybeUninit<u32>; MAX_WORDS],
    /// Whether this thread's words are elements of the tile. Unless some are idle, it is constant.
    pub(crate) held: bool,
    marker: PhantomData<*const (T, D)>,
}

impl<T, D> Clone for Fragment<T, D> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, D> Copy for Fragment<T, D> {}

impl<T: Element, D: Distribution> Fragment<T, D> {
    /// How many values each thread holds.
    pub const VALUES: usize = {
        unwrap(check_element_bytes(size_of::<T>()));
        assert!(
            D::DISTRIBUTION.values() * size_of::<T>() <= 4 * MAX_WORDS,
            "each thread would hold more than 1024 bytes: use more threads, or a smaller tile"
        );
        D::DISTRIBUTION.values()
    };

    pub(crate) const WORDS: usize = (Self::VALUES * size_of::<T>()).div_ceil(4);

    /// All zero bits.
    #[inline(always)]
    pub fn zeros() -> Self {
        let mut fragment = Self {
            words: [MaybeUninit::uninit(); MAX_WORDS],
            held: true,
            marker: PhantomData,
        };
        unroll!(word in Self::WORDS => fragment.words[word] = MaybeUninit::new(0));
        fragment
    }

    /// `value` everywhere.
    #[inline(always)]
    pub fn splat(value: T) -> Self {
        Self::generate(|_| value)
    }

    /// Takes this thread's values from the 32-bit registers that a bare instruction gave.
    ///
    /// # Panics
    /// If there are too few.
    #[inline(always)]
    pub fn from_registers(registers: &[u32]) -> Self {
        let mut fragment = Self::zeros();
        unroll!(word in Self::WORDS => fragment.words[word] = MaybeUninit::new(registers[word]));
        fragment
    }

    /// `f` of each element.
    #[inline(always)]
    #[must_use]
    pub fn map<U: Element>(&self, f: impl Fn(T) -> U + Copy + 'static) -> Fragment<U, D> {
        Fragment::compute(self.held, |index| f(self.value(index)))
    }

    /// `f` of each element and the one at the same place of `other`.
    #[inline(always)]
    #[must_use]
    pub fn zip<U: Element, V: Element>(
        &self,
        other: &Fragment<U, D>,
        f: impl Fn(T, U) -> V + Copy + 'static,
    ) -> Fragment<V, D> {
        let held = self.held & other.held;
        Fragment::compute(held, |index| f(self.value(index), other.value(index)))
    }

    /// `f` of each element and those at the same place of `second` and `third`.
    #[inline(always)]
    #[must_use]
    pub fn zip3<U: Element, V: Element, W: Element>(
        &self,
        second: &Fragment<U, D>,
        third: &Fragment<V, D>,
        f: impl Fn(T, U, V) -> W + Copy + 'static,
    ) -> Fragment<W, D> {
        Fragment::compute(self.held & second.held & third.held, |index| {
            f(self.value(index), second.value(index), third.value(index))
        })
    }

    /// This thread's values, in the order of `D`.
    ///
    /// # Safety
    /// As for [`Block::thread_index`](crate::Block::thread_index): they differ between threads.
    #[inline(always)]
    pub unsafe fn values(&self) -> &[T] {
        // SAFETY: the values are initialised, and the fragment is aligned for any element.
        unsafe { core::slice::from_raw_parts(self.words().cast(), Self::VALUES) }
    }

    #[inline(always)]
    pub(crate) fn generate(mut value: impl FnMut(usize) -> T) -> Self {
        let mut fragment = Self::zeros();
        unroll!(index in Self::VALUES => fragment.set(index, value(index)));
        fragment
    }

    /// [`generate`](Self::generate) for an author's closure, which only a thread that `held` runs.
    #[inline(always)]
    pub(crate) fn compute(held: bool, value: impl FnMut(usize) -> T) -> Self {
        let mut fragment = if held {
            Self::generate(value)
        } else {
            Self::zeros()
        };
        fragment.held = held;
        fragment
    }

    /// A fragment of the library's making, which the same threads hold.
    #[inline(always)]
    pub(crate) fn derive<U: Element, E: Distribution>(
        &self,
        value: impl FnMut(usize) -> U,
    ) -> Fragment<U, E> {
        let mut fragment = Fragment::generate(value);
        fragment.held = self.held;
        fragment
    }

    /// [`derive`](Self::derive), a word at a time.
    #[inline(always)]
    pub(crate) fn derive_words<U: Element, E: Distribution>(
        &self,
        word: impl Fn(usize) -> u32,
    ) -> Fragment<U, E> {
        let mut fragment = Fragment::<U, E>::zeros();
        unroll!(index in Fragment::<U, E>::WORDS => fragment.words[index] = MaybeUninit::new(word(index)));
        fragment.held = self.held;
        fragment
    }

    #[inline(always)]
    pub(crate) fn word(&self, index: usize) -> u32 {
        assert!(index < Self::WORDS);
        // SAFETY: it holds values.
        unsafe { self.words[index].assume_init() }
    }

    /// For a thread that is about to hand its values over as elements of the tile.
    #[inline(always)]
    pub(crate) fn expect_held(&self) {
        assert!(
            self.held,
            "this thread has no share of a fragment that another team made: make it in this team"
        );
    }

    #[inline(always)]
    pub(crate) fn value(&self, index: usize) -> T {
        // SAFETY: callers keep the value from safe code outside closures.
        unsafe { self.values()[index] }
    }

    #[inline(always)]
    pub(crate) fn set(&mut self, index: usize, value: T) {
        assert!(index < Self::VALUES);
        // SAFETY: it is one of the values.
        unsafe { self.words_mut().cast::<T>().add(index).write(value) }
    }

    #[inline(always)]
    pub(crate) fn address_of(&self, index: usize) -> *const T {
        self.words().cast::<T>().wrapping_add(index)
    }

    /// Four words, from the `first` on.
    #[inline(always)]
    pub(crate) fn registers(&self, first: usize) -> [u32; 4] {
        assert!(first + 4 <= Self::WORDS);
        // SAFETY: they hold values.
        unsafe { self.words().add(first).cast::<[u32; 4]>().read() }
    }

    #[inline(always)]
    pub(crate) fn set_registers(&mut self, first: usize, registers: [u32; 4]) {
        unroll!(i in 4 => self.words[first + i] = MaybeUninit::new(registers[i]));
    }

    #[inline(always)]
    pub(crate) fn words(&self) -> *const u32 {
        self.words.as_ptr().cast()
    }

    #[inline(always)]
    pub(crate) fn words_mut(&mut self) -> *mut u32 {
        self.words.as_mut_ptr().cast()
    }
}

/// This thread's *seat*: the thread of `D` whose values it takes. It is idle if `D` has no such thread.
///
/// In a block that may yet [`specialize`](crate::Block::specialize), every warpgroup takes its own
/// copy of a fragment that fits one, so that each role finds it whole.
#[inline(always)]
pub(crate) fn seat<D: Distribution, G: Team>() -> u32 {
    let is_copied = const {
        !G::IS_PART && G::ARCH.includes(Arch::Sm90) && D::DISTRIBUTION.threads() <= WARPGROUP
    };
    match is_copied {
        true => thread::<G>() % WARPGROUP as u32,
        false => thread::<G>(),
    }
}
