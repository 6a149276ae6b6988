//! Changing which thread holds which element.

use super::lanes::{by_words, check_lanes};
use super::{AcrossWarps, Fragment};
use crate::block::barrier;
use crate::copy::execute::{load, store};
use crate::copy::program::{Plan, Program};
use crate::digits::{Digits, Map};
use crate::tensor::place::InShared;
use crate::tensor::tile::Cursor;
use crate::unroll::unroll;
use crate::{Block, Distribution, Element, Team, Vector, arch};
use core::marker::PhantomData;
use tilery_layout::__private::tiling::{Access, Redistribution, check_scratch};
use tilery_layout::unwrap;

/// The way from `D` to `E` for the threads `G`, which have `ROOM` bytes of scratch.
struct Way<T, D, E, G, const ROOM: usize>(PhantomData<(T, D, E, G)>);

trait Route {
    type Team: Team;
    const ROUTE: &'static Redistribution;
}

impl<T, D: Distribution, E: Distribution, G: Team, const ROOM: usize> Route
    for Way<T, D, E, G, ROOM>
{
    type Team = G;
    const ROUTE: &'static Redistribution = &{
        check_lanes::<D, G>();
        check_lanes::<E, G>();
        let route = D::DISTRIBUTION.redistribution(E::DISTRIBUTION, size_of::<T>(), G::ARCH, ROOM);
        unwrap(route)
    };
}

// A new value comes from a lane, and from an old value there. Each of those is the sum of a part
// that depends on the receiving thread and a part that depends on the new value.
const LANE_BY_THREAD: usize = 0;
const LANE_BY_VALUE: usize = 1;
const OLD_BY_THREAD: usize = 2;
const OLD_BY_VALUE: usize = 3;
/// Lists the results that `OLD_BY_THREAD` can have.
const CHOICES: usize = 4;

/// One of those five maps of the route `R`.
struct Maps<R, const WHICH: usize>(PhantomData<R>);

impl<R: Route, const WHICH: usize> Map for Maps<R, WHICH> {
    const DIGITS: &'static Digits = &{
        let way = &R::ROUTE.shuffles;
        Digits::of(
            [
                &way.lanes.0,
                &way.lanes.1,
                &way.values.0,
                &way.values.1,
                &way.choices,
            ][WHICH],
        )
    };
}

/// One side of a route's exchange.
struct Side<R, const STORE: bool>(PhantomData<R>);

impl<R: Route, const STORE: bool> Plan for Side<R, STORE> {
    /// A plan asks its place only how the memory may be used, and has the layout in its access.
    type Place = InShared<u8, Vector<1>>;
    type Team = R::Team;
    const ACCESS: &'static Access = match STORE {
        true => &R::ROUTE.exchange.store,
        false => &R::ROUTE.exchange.load,
    };
    // A route through registers never runs this, so its bank conflicts must not fail the build.
    const PROGRAM: &'static Program = &match R::ROUTE.bytes {
        0 => Program::unchecked(Self::ACCESS),
        _ => Program::new::<R::Team>(Self::ACCESS),
    };
}

impl<T: Element, D: Distribution> Fragment<T, D> {
    /// The same tile under the distribution `E`, by renaming registers or else by shuffles. If an element
    /// would change its warp, the build fails; for that there is [`across_warps`](Self::across_warps).
    #[inline(always)]
    #[track_caller]
    #[must_use]
    pub fn redistribute<E: Distribution>(&self, block: &Block<impl Team>) -> Fragment<T, E> {
        let _site = arch::site();
        self.redistribute_within_warps(block)
    }

    #[inline(always)]
    fn redistribute_within_warps<E: Distribution, G: Team>(
        &self,
        block: &Block<G>,
    ) -> Fragment<T, E> {
        const {
            unwrap(check_scratch(
                "redistribute",
                Way::<T, D, E, G, 0>::ROUTE.bytes,
                None,
            ))
        };
        self.shuffled::<Way<T, D, E, G, 0>, E>(block)
    }

    /// `R` is a route from `D` to `E` through registers.
    #[inline(always)]
    fn shuffled<R: Route, E: Distribution>(&self, block: &Block<R::Team>) -> Fragment<T, E> {
        let (seat, held) = self.place(block);
        let (lane, choice) = (
            Maps::<R, LANE_BY_THREAD>::at(seat),
            Maps::<R, OLD_BY_THREAD>::at(seat),
        );
        let mut result = Fragment::generate(
            #[inline(always)]
            |index| {
                let (lane, mut found) = (
                    (lane + Maps::<R, LANE_BY_VALUE>::at(index)) as u32,
                    T::zeroed(),
                );
                unroll!(number in R::ROUTE.shuffles.choices.size() as usize => {
                    let offset = Maps::<R, CHOICES>::at(number);
                    let mut offered = self.value(offset + Maps::<R, OLD_BY_VALUE>::at(index));
                    if const { !R::ROUTE.shuffles.is_local } {
                        // SAFETY: the block is uniform, and has whole warps.
                        offered = by_words(offered, |_, word| unsafe { arch::shuffle_index(word, lane) });
                    }
                    if number == 0 || offset == choice {
                        found = offered;
                    }
                });
                found
            },
        );
        result.held = held;
        result
    }
}

impl<T: Element, D: Distribution, const BYTES: usize> AcrossWarps<'_, T, D, BYTES> {
    /// [`Fragment::redistribute`] to any `E`. It passes through the scratch where it must, or where that
    /// is cheaper and there is room. That takes the tile's size, and two barriers.
    #[inline(always)]
    #[track_caller]
    #[must_use]
    pub fn redistribute<E: Distribution>(self, block: &Block<impl Team>) -> Fragment<T, E> {
        let _site = arch::site();
        self.by_cheapest_way(block)
    }

    #[inline(always)]
    fn by_cheapest_way<E: Distribution, G: Team>(self, block: &Block<G>) -> Fragment<T, E> {
        const {
            let bytes = Way::<T, D, E, G, BYTES>::ROUTE.bytes;
            unwrap(check_scratch("redistribute", bytes, Some(BYTES)));
        }
        if const { Way::<T, D, E, G, BYTES>::ROUTE.bytes == 0 } {
            return self.fragment.shuffled::<Way<T, D, E, G, BYTES>, E>(block);
        }
        let tile = Cursor::at(self.scratch.address.into());
        // SAFETY: the block is uniform, and the tile fits the scratch. The first barrier puts the writes
        // before the reads, and the second the reads before the scratch's next use.
        unsafe {
            store::<T, D, Side<Way<T, D, E, G, BYTES>, true>>(self.fragment, tile);
            barrier::<G>();
            let result =
                load::<T, E, Side<Way<T, D, E, G, BYTES>, false>>(block, tile, T::zeroed());
            barrier::<G>();
            result
        }
    }
}
