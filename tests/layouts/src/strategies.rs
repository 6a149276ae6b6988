//! Random layouts, from a fixed seed.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use tilery_layout::{IntTuple, Layout, Swizzle, unwrap};

/// `PROPTEST_CASES` and `PROPTEST_RNG_SEED` override these, for a longer run.
pub fn config() -> Config {
    proptest::test_runner::contextualize_config(Config {
        cases: 1500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_local_rejects: u32::MAX,
        ..Config::default()
    })
}

fn nest(leaf: impl Strategy<Value = Layout> + 'static) -> impl Strategy<Value = Layout> {
    leaf.prop_recursive(3, 6, 3, |mode| {
        vec(mode, 1..4).prop_map(|modes| Layout::tuple(&modes).unwrap_or(modes[0]))
    })
}

/// Any nesting, with strides that may be zero, negative or overlapping.
pub fn arbitrary() -> impl Strategy<Value = Layout> {
    let leaf = (
        select(&[1, 2, 2, 3, 4, 4, 5, 6, 8][..]),
        prop_oneof![-3..9i64, 0..50i64],
    );
    nest(leaf.prop_map(|(extent, stride)| unwrap(Layout::leaf(extent, stride))))
        .prop_filter("small", |layout| layout.size() <= 400)
}

/// Modes in any order that do not overlap, with the odd gap, padding or broadcast.
pub fn regular() -> impl Strategy<Value = Layout> {
    (arbitrary(), vec((any::<u8>(), 0..16u8), 48)).prop_map(|(layout, choices)| {
        let mut order: Vec<_> = (0..layout.leaves().len()).collect();
        order.sort_by_key(|leaf| choices[*leaf].0);
        let (mut strides, mut next) = (vec![0; order.len()], 1);
        for leaf in order {
            strides[leaf] = match choices[leaf].1 {
                0 => continue,
                1 => next + 1,
                2 | 3 => next * 2,
                _ => next,
            };
            next = strides[leaf] * layout.leaves()[leaf].extent;
        }
        unwrap(Layout::new(
            &layout.shape(),
            &refill(&layout.shape(), &mut strides.into_iter()),
        ))
    })
}

/// A tuple nested like `pattern`, with new leaves.
pub fn refill(pattern: &IntTuple, leaves: &mut impl Iterator<Item = i64>) -> IntTuple {
    if pattern.depth() == 0 {
        return IntTuple::int(leaves.next().unwrap());
    }
    let modes: Vec<_> = (0..pattern.rank())
        .map(|mode| refill(&pattern.mode(mode), leaves))
        .collect();
    unwrap(IntTuple::tuple(&modes))
}

/// Arbitrary and regular ones.
pub fn layout() -> impl Strategy<Value = Layout> {
    prop_oneof![arbitrary(), regular(), regular()]
}

/// Those of at most 36 indices.
pub fn small() -> impl Strategy<Value = Layout> {
    layout().prop_filter("tiny", |layout| layout.size() <= 36)
}

/// Extents and strides up to the edge of what fits.
pub fn huge() -> impl Strategy<Value = Layout> {
    let number = || (0..63u32, -1..2i64).prop_map(|(power, nudge)| (1 << power) + nudge);
    let stride = prop_oneof![
        number(),
        number(),
        number().prop_map(|n| -n),
        Just(i64::MAX)
    ];
    nest(
        (prop_oneof![1..4i64, number()], stride)
            .prop_filter_map("fits", |(extent, stride)| Layout::leaf(extent, stride).ok()),
    )
}

/// Swizzles of up to 3 bits, in both directions.
pub fn swizzle() -> impl Strategy<Value = Swizzle> {
    (0..4i64, 0..4i64, 0..3i64, any::<bool>()).prop_map(|(bits, base, gap, up)| {
        unwrap(Swizzle::new(
            bits,
            base,
            if up { bits + gap } else { -bits - gap },
        ))
    })
}
