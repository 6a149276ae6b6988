//! Gathers and scatters, whose addresses come from a fragment of indices.

use super::execute::{Lane, exchange, load_part, move_piece, operand, reader, store_part};
use super::instruction;
use super::program::{Plan, Program};
use crate::digits::{Digits, Map, evaluate};
use crate::distribution::Reduced;
use crate::fragment::lanes::is_first_holder;
use crate::unroll::unroll;
use crate::{Along, Block, Distribution, Element, Fragment, Place, Team, Tile, TileMut, arch};
use core::marker::PhantomData;
use tilery_layout::__private::tiling::Access;
use tilery_layout::unwrap;

/// The distribution of indices for a fragment distributed as `D`. It is `D` itself, with an index for
/// each element, or [`Reduced<D, AXIS>`], with one for each line. Only this crate implements it.
#[diagnostic::on_unimplemented(
    message = "indices distributed as `{Self}` do not suit a fragment distributed as `{D}`",
    note = "give them that distribution, or `Reduced` of it for an index to each row"
)]
pub trait IndexDistribution<D>: Distribution + sealed::IndexDistribution<D> {}

impl<D: Distribution> IndexDistribution<D> for D {}
impl<D: Distribution, const AXIS: usize> IndexDistribution<D> for Reduced<D, AXIS> {}

mod sealed {
    use super::{Distribution, Map, Reduced};

    pub trait IndexDistribution<D> {
        /// The axis along which elements share an index.
        const SAME_ALONG: Option<usize>;

        /// The index's value for a value of `D`.
        fn value_for(value: usize) -> usize;
    }

    impl<D: Distribution> IndexDistribution<D> for D {
        const SAME_ALONG: Option<usize> = None;

        #[inline(always)]
        fn value_for(value: usize) -> usize {
            value
        }
    }

    impl<D: Distribution, const AXIS: usize> IndexDistribution<D> for Reduced<D, AXIS> {
        const SAME_ALONG: Option<usize> = Some(AXIS);

        #[inline(always)]
        fn value_for(value: usize) -> usize {
            Self::at(value)
        }
    }
}

/// The access of a fragment `D`, with indices `X`, to `P` along `AXIS`.
struct Indexed<D, X, P, G, const AXIS: usize>(PhantomData<(D, X, P, G)>);

impl<D: Distribution, X: IndexDistribution<D>, P: Place, G: Team, const AXIS: usize> Plan
    for Indexed<D, X, P, G, AXIS>
{
    type Place = P;
    type Team = G;
    const ACCESS: &'static Access = &{
        unwrap(D::DISTRIBUTION.check_threads(G::THREADS));
        unwrap(P::PLACEMENT.indexed(AXIS, D::DISTRIBUTION, X::SAME_ALONG))
    };
    const PROGRAM: &'static Program = &Program::unchecked(Self::ACCESS);
}

/// Takes an index to its offset in bytes, in a static tile.
struct Offsets<P, const AXIS: usize>(PhantomData<P>);

impl<P: Place, const AXIS: usize> Map for Offsets<P, AXIS> {
    const DIGITS: &'static Digits = &{
        let tile = P::PLACEMENT;
        Digits::new(
            &unwrap(tile.along(AXIS)),
            tile.is_strided(),
            tile.element_bytes(),
        )
    };
}

impl<D: Distribution, X: IndexDistribution<D>, P: Place, G: Team, const AXIS: usize>
    Indexed<D, X, P, G, AXIS>
{
    /// Calls `whole` with the number and address of each step whose vector is inside the tensor, and
    /// `part` also with the room of each that an edge cuts. An index out of range has neither.
    #[inline(always)]
    fn for_each<T, I: Element + TryInto<u64>, V>(
        mut lane: Lane<Self>,
        tile: &Along<V, AXIS>,
        indices: &Fragment<I, X>,
        mut whole: impl FnMut(usize, u64),
        mut part: impl FnMut(usize, u64, u32),
    ) {
        let (origin, width) = (lane.cursor.origin, Self::PROGRAM.bytes / size_of::<T>());
        let cuts_vectors = const { Self::PROGRAM.strided } && lane.cuts_vectors::<T>();
        unroll!(step in Self::PROGRAM.step_count => {
            let value = X::value_for(Self::PROGRAM.steps[step].register / size_of::<T>());
            if let Ok(index) = indices.value(value).try_into() && tile.range.contains(&index) {
                let (address, room) = if const { Self::PROGRAM.strided } {
                    let bytes = index.wrapping_mul(tile.stride as u64);
                    (lane.address(step).wrapping_add(bytes), lane.room(step))
                } else {
                    lane.cursor.origin = origin + evaluate::<Offsets<P, AXIS>>(index as u32)[0];
                    (lane.address(step), u32::MAX)
                };
                if room as usize >= width {
                    whole(step, address);
                } else if cuts_vectors && room > 0 {
                    part(step, address, room);
                }
            }
        });
    }

    #[inline(always)]
    fn gather<T: Element, I: Element + TryInto<u64>>(
        src: &Along<Tile<'_, T, P>, AXIS>,
        indices: &Fragment<I, X>,
        fill: T,
    ) -> Fragment<T, D> {
        let mut fragment = Fragment::splat(fill);
        let lane = Lane::of(reader::<D, Self>(), src.tile.cursor);
        let Some(lane) = lane.filter(|_| indices.held) else {
            fragment.held = false;
            return fragment;
        };
        let registers = fragment.words_mut();
        let keep = move |step, words: [u32; 4]| {
            // SAFETY: the plan's registers are `D`'s.
            exchange::<Self>(step, |at, to| unsafe {
                move_piece::<Self>(words.as_ptr(), at, registers, to)
            });
        };
        // SAFETY: only elements of the tile that are inside the tensor are read.
        unsafe {
            Self::for_each::<T, I, _>(
                lane,
                src,
                indices,
                #[inline(always)]
                |step, address| keep(step, instruction::load::<Self, false>(address)),
                #[inline(always)]
                |step, address, room| keep(step, load_part::<T, Self>(address, room, fill)),
            );
        }
        fragment
    }
}

impl<G: Team> Block<G> {
    /// Reads the elements of `src` that `indices` name along its axis. Any other coordinate is the
    /// element's own, or 0 where `src` has an extent of 1.
    ///
    /// With an index for each row, rows move in whole vectors. An index that is negative or out of range
    /// reads `fill`, as does an element past the tensor's edge.
    #[inline(always)]
    #[track_caller]
    pub fn gather<T, D, I, X, P, const AXIS: usize>(
        &self,
        src: Along<Tile<'_, T, P>, AXIS>,
        indices: &Fragment<I, X>,
        fill: T,
    ) -> Fragment<T, D>
    where
        T: Element,
        D: Distribution,
        I: Element + TryInto<u64>,
        X: IndexDistribution<D>,
        P: Place,
    {
        const { Indexed::<D, X, P, G, AXIS>::PROOF };
        let _site = arch::site();
        if const { Indexed::<D, X, P, G, AXIS>::PROGRAM.shared } {
            self.has_loaded.set(true);
        }
        Indexed::<D, X, P, G, AXIS>::gather(&src, indices, fill)
    }

    /// Writes `values` to the elements of `dst` that [`gather`](Self::gather) would read. An index that is
    /// negative or out of range writes nothing.
    ///
    /// Two values for one element are a race, unless `dst` is [atomic](Along::by).
    #[inline(always)]
    #[track_caller]
    pub fn scatter<T, D, I, X, P, const AXIS: usize>(
        &self,
        values: &Fragment<T, D>,
        dst: Along<TileMut<'_, T, P>, AXIS>,
        indices: &Fragment<I, X>,
    ) where
        T: Element,
        D: Distribution,
        I: Element + TryInto<u64>,
        X: IndexDistribution<D>,
        P: Place,
    {
        const { Indexed::<D, X, P, G, AXIS>::PROOF };
        let _site = arch::site();
        let Some(lane) = Lane::new(dst.tile.cursor).filter(|_| is_first_holder::<D, G>()) else {
            return;
        };
        values.expect_held();
        indices.expect_held();
        // SAFETY: only elements of the tile that are inside the tensor are written, and the plan's
        // registers are `D`'s.
        unsafe {
            let words = |step| operand::<Indexed<D, X, P, G, AXIS>>(values.words(), step);
            Indexed::<D, X, P, G, AXIS>::for_each::<T, I, _>(
                lane,
                &dst,
                indices,
                #[inline(always)]
                |step, address| {
                    instruction::store::<Indexed<D, X, P, G, AXIS>, false>(address, words(step))
                },
                #[inline(always)]
                |step, address, room| {
                    store_part::<T, Indexed<D, X, P, G, AXIS>>(address, room, words(step))
                },
            );
        }
    }
}
