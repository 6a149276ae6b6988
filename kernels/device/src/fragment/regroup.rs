//! Other views of a fragment's registers. Nothing moves between threads.

use super::Fragment;
use super::distribution::{Part, Reshaped, Transposed};
use crate::digits::{Digits, Map};
use crate::tensor::place::tiler_of;
use crate::unroll::unroll;
use crate::{Distribution, Element};
use core::marker::PhantomData;
use tilery_layout::{StaticLayout, unwrap};

/// Takes a value of `To` to the one of `From` that is the same element.
struct Retiling<From, To>(PhantomData<(From, To)>);

impl<From: Distribution, To: Distribution> Map for Retiling<From, To> {
    const DIGITS: &'static Digits =
        &Digits::of(&unwrap(From::DISTRIBUTION.retiling(To::DISTRIBUTION)));
}

/// Takes a value of a part to the whole fragment's, counted from the part's first.
const OWN_VALUE: usize = 0;
/// Takes a part to its first value in the whole fragment.
const FIRST_VALUE: usize = 1;
/// Takes a part to its number among the tiles, with the first axis fastest.
const NUMBER: usize = 2;

/// One of those three maps, for the parts of shape `S` of a fragment `D`.
struct PartMap<D, S, const WHICH: usize>(PhantomData<(D, S)>);

impl<D: Distribution, S: StaticLayout, const WHICH: usize> Map for PartMap<D, S, WHICH> {
    const DIGITS: &'static Digits = &{
        let parts = Part::<D, S>::PARTS;
        Digits::of([&parts.values, &parts.firsts, &parts.numbers][WHICH])
    };
}

impl<T: Element, D: Distribution> Fragment<T, D> {
    /// The same registers as a tile with its first two axes swapped.
    #[inline(always)]
    #[must_use]
    pub fn transpose(&self) -> Fragment<T, Transposed<D>> {
        self.derive(|index| self.value(index))
    }

    /// The same registers as a tile with the shape of `L`. Its element at each coordinate is the old one
    /// whose number `L` gives there, counted with the first axis fastest.
    ///
    /// So a plain shape keeps that order, and strides can permute or interleave the axes.
    #[inline(always)]
    #[must_use]
    pub fn reshape<L: StaticLayout>(&self) -> Fragment<T, Reshaped<D, L>> {
        self.derive_words(|word| self.word(word))
    }

    /// The same bits as elements of `U`. Another size or a stricter alignment fails the build.
    #[inline(always)]
    #[must_use]
    pub fn cast<U: Element>(&self) -> Fragment<U, D> {
        const { crate::element::check_cast::<T, U>() };
        let mut cast = Fragment::zeros();
        unroll!(word in Self::WORDS => cast.words[word] = self.words[word]);
        cast.held = self.held;
        cast
    }

    /// The same elements under a distribution that gives them to the same threads, perhaps in
    /// another order, such as an accumulator as the next MMA's A. Any other fails the build.
    #[inline(always)]
    #[must_use]
    pub fn retile<E: Distribution>(&self) -> Fragment<T, E> {
        const { _ = Retiling::<D, E>::DIGITS };
        self.derive(|index| self.value(Retiling::<D, E>::at(index)))
    }

    /// The coordinates of the tiles of shape `S` that fill this matrix.
    ///
    /// Its `for_each` and `fold` are always unrolled, so that [`tile`](Self::tile) costs nothing in
    /// them. A `for` loop is unrolled only if the compiler finds it short.
    #[inline(always)]
    pub fn tile_coordinates<S: StaticLayout>(
        &self,
    ) -> impl Iterator<Item = [u32; 2]> + use<T, D, S> {
        TileCoordinates::<D, S>(0, PhantomData)
    }

    /// The one at `coordinate` among the tiles of shape `S` that fill this matrix. Every thread
    /// must have a share of each.
    ///
    /// # Panics
    /// If there is no such tile.
    #[inline(always)]
    #[track_caller]
    #[must_use]
    pub fn tile<S: StaticLayout>(&self, coordinate: [u32; 2]) -> Fragment<T, Part<D, S>> {
        let counts = const { part_counts::<D, S>() };
        let [row, column] = coordinate;
        let inside = row < counts[0] && column < counts[1];
        assert!(inside, "there is no tile {coordinate:?} among {counts:?}");
        // Registers have no run-time index, so each tile is a branch, which a constant folds away.
        let mut result = Fragment::zeros();
        unroll!(part in Part::<D, S>::PARTS.firsts.size() as usize => {
            if PartMap::<D, S, NUMBER>::at(part) as u32 == row + counts[0] * column {
                result = self.part(part);
            }
        });
        result.held = self.held;
        result
    }

    /// All the tiles of shape `S` that fill this matrix, with the first axis fastest.
    #[inline(always)]
    #[must_use]
    pub fn split<S: StaticLayout, const COUNT: usize>(&self) -> [Fragment<T, Part<D, S>>; COUNT] {
        const { check_count::<D, S>(COUNT) };
        let mut parts = [Fragment::zeros(); COUNT];
        unroll!(part in COUNT => parts[PartMap::<D, S, NUMBER>::at(part)] = self.part(part));
        parts
    }

    /// A tile of shape `S`. `part` counts them in the order of their registers.
    #[inline(always)]
    fn part<S: StaticLayout>(&self, part: usize) -> Fragment<T, Part<D, S>> {
        let first = PartMap::<D, S, FIRST_VALUE>::at(part);
        self.derive(|index| self.value(first + PartMap::<D, S, OWN_VALUE>::at(index)))
    }

    /// Undoes [`split`](Self::split).
    #[inline(always)]
    pub fn join<S: StaticLayout, const COUNT: usize>(
        parts: [Fragment<T, Part<D, S>>; COUNT],
    ) -> Self {
        const { check_count::<D, S>(COUNT) };
        let mut whole = Self::zeros();
        unroll!(part in COUNT => {
            let (first, own) = (PartMap::<D, S, FIRST_VALUE>::at(part), &parts[PartMap::<D, S, NUMBER>::at(part)]);
            unroll!(index in Fragment::<T, Part<D, S>>::VALUES => {
                whole.set(first + PartMap::<D, S, OWN_VALUE>::at(index), own.value(index));
            });
            whole.held &= own.held;
        });
        whole
    }
}

const fn check_count<D: Distribution, S: StaticLayout>(count: usize) {
    _ = part_counts::<D, S>();
    let part = Part::<D, S>::DISTRIBUTION.shape();
    unwrap(D::DISTRIBUTION.shape().check_parts(part, count));
}

/// Those of the tiles `S` of `D`, from this number on.
struct TileCoordinates<D, S>(u32, PhantomData<fn() -> (D, S)>);

impl<D: Distribution, S: StaticLayout> TileCoordinates<D, S> {
    const ROWS: u32 = part_counts::<D, S>()[0];
    const COUNT: u32 = Self::ROWS * part_counts::<D, S>()[1];
}

impl<D: Distribution, S: StaticLayout> Iterator for TileCoordinates<D, S> {
    type Item = [u32; 2];

    #[inline(always)]
    fn next(&mut self) -> Option<[u32; 2]> {
        let number = (self.0..Self::COUNT).next()?;
        self.0 += 1;
        Some([number % Self::ROWS, number / Self::ROWS])
    }

    #[inline(always)]
    fn fold<B, F: FnMut(B, [u32; 2]) -> B>(self, first: B, mut join: F) -> B {
        let mut joined = Some(first);
        unroll!(number in TileCoordinates::<D, S>::COUNT as usize => if number as u32 >= self.0 {
            let coordinate = [number as u32 % Self::ROWS, number as u32 / Self::ROWS];
            joined = joined.take().map(|earlier| join(earlier, coordinate));
        });
        joined.unwrap()
    }
}

const fn part_counts<D: Distribution, S: StaticLayout>() -> [u32; 2] {
    let whole = D::DISTRIBUTION.shape();
    let part = tiler_of::<S>(Some(whole));
    assert!(whole.rank() <= 2, "only a matrix has tiles");
    _ = Part::<D, S>::PARTS;
    [
        (whole.extent(0) / part.extent(0)) as u32,
        (whole.extent(1) / part.extent(1)) as u32,
    ]
}
