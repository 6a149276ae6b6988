//! Coordinates, slices, tiles, swizzles and basis strides.

use proptest::collection::vec;
use proptest::prelude::*;
use tilery_layout::calculator::{Value, call};
use tilery_layout::*;

use tilery_test_layouts::strategies::{config, layout, regular, small, swizzle};

/// A coordinate of `shape` that keeps some modes and gives others as one integer, and the
/// indices that its blanks range over.
fn blanked(shape: &IntTuple, choices: &mut impl Iterator<Item = i64>) -> (IntTuple, Vec<i64>) {
    let size = Layout::column_major(shape).unwrap().size();
    let choice = choices.next().unwrap();
    if choice % 4 == 0 {
        return (IntTuple::KEEP, (0..size).collect());
    }
    if choice % 4 == 1 || shape.depth() == 0 {
        return (IntTuple::int(choice / 4 % size), vec![choice / 4 % size]);
    }
    let (mut entries, mut indices, mut weight) = (vec![], vec![0], 1);
    for mode in (0..shape.rank()).map(|mode| shape.mode(mode)) {
        let (entry, inner) = blanked(&mode, choices);
        entries.push(entry);
        indices = inner
            .iter()
            .flat_map(|high| indices.iter().map(move |low| low + high * weight))
            .collect();
        weight *= Layout::column_major(&mode).unwrap().size();
    }
    (IntTuple::tuple(&entries).unwrap(), indices)
}

fn choices() -> impl Strategy<Value = Vec<i64>> {
    vec(0..2000i64, 100)
}

/// A layout that permutes the bits of its index.
fn bits() -> impl Strategy<Value = Layout> {
    vec((0..4, 0..9i64), 1..4).prop_map(|modes| {
        let (extents, order): (Vec<i64>, Vec<_>) = modes
            .iter()
            .map(|(bits, order)| (1i64 << bits, *order))
            .unzip();
        let [extents, order] = [extents, order].map(|values| IntTuple::flat(&values).unwrap());
        Layout::ordered(&extents, &order).unwrap()
    })
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn coordinates_and_indices_agree(a in layout(), index in 0..900i64) {
        let coord = idx2crd(index, &a.shape())?;
        assert!(congruent(&coord, &a.shape()));
        assert_eq!(crd2idx(&coord, &a)?, a.at(index));
    }

    #[test]
    fn slices_keep_their_elements_under_a_swizzle(a in layout(), sw in swizzle(), choices in choices()) {
        let (coord, indices) = blanked(&a.shape(), &mut choices.into_iter());
        let (kept, offset) = slice(&a, &coord)?;
        let swizzled = SwizzledLayout::new(sw, &a).slice(&coord)?;
        assert_eq!(kept.size(), indices.len() as i64);
        for (index, i) in indices.into_iter().zip(0..) {
            assert_eq!(offset + kept.at(i), a.at(index));
            assert_eq!(swizzled.at(i), sw.apply(a.at(index)));
        }
    }

    #[test]
    fn swizzled_measures_match_the_offsets(a in regular(), sw in swizzle(), other in swizzle()) {
        let swizzled = SwizzledLayout::new(sw, &a);
        let offsets: Vec<_> = (0..a.size()).map(|i| swizzled.at(i)).collect();
        assert_eq!(swizzled.cosize()?, offsets.iter().max().unwrap() - offsets.iter().min().unwrap() + 1);
        let b = SwizzledLayout::new(other, &Layout::column_major(&a.shape())?);
        let shared = |n: &i64| (0..a.size()).any(|i| swizzled.at(i) == *n && b.at(i) == *n);
        let caps = [sw, other].map(|it| if it.is_identity() || sw == other { i64::MAX } else { 1 << it.base() });
        let run = (0..caps[0].min(caps[1])).take_while(shared).count() as i64;
        assert_eq!(swizzled.max_common_vector(&b)?, run);
        if let Ok(common) = call("max_common_layout", &[Value::Swizzled(swizzled), Value::Swizzled(b)]) {
            let common = common.to_swizzled()?;
            assert_eq!(common.size(), run);
            assert!((0..run).all(|n| swizzled.at(common.at(n)) == n && b.at(common.at(n)) == n));
        }
    }

    #[test]
    fn a_swizzle_moves_left_and_inverts(a in prop_oneof![bits(), regular()], sw in swizzle(), other in swizzle()) {
        let swizzled = SwizzledLayout::new(sw, &a);
        if let Ok(moved) = call("composition", &[Value::Layout(a), Value::Swizzle(sw)]) {
            let moved = moved.to_swizzled()?;
            assert!((0..a.size()).all(|i| moved.at(i) == a.at(sw.apply(i))), "{moved}");
        }
        if let Ok(inverse) = swizzled.right_inverse() {
            assert!((0..inverse.size()).all(|i| inverse.at(i) < a.size() && swizzled.at(inverse.at(i)) == i));
            assert!((0..a.size()).all(|i| swizzled.at(i) != inverse.size()));
        }
        if let Ok(inverse) = swizzled.left_inverse() {
            let plain = left_inverse(&a)?;
            assert!((0..a.size()).all(|i| swizzled.at(i) < inverse.size() && inverse.at(swizzled.at(i)) == plain.at(a.at(i))));
        }
        let block = layout!((2,2):(1,8));
        if let Ok(product) = call("logical_product", &[Value::Layout(block), Value::Swizzled(swizzled)]) {
            let (product, places) = (product.to_swizzled()?, complement(&block, 1 << 40)?);
            assert!((0..product.size()).all(|i| product.at(i) == block.at(i % 4) + places.at(swizzled.at(i / 4))));
        }
        if let Ok(merged) = call("composition", &[Value::Swizzle(sw), Value::Swizzle(other)]) {
            let merged = merged.to_swizzle()?;
            assert!((0..4096).all(|x| merged.apply(x) == sw.apply(other.apply(x))));
        }
    }

    #[test]
    fn layouts_like_another_are_compact(a in layout()) {
        let like = make_layout_like(&a)?;
        assert_eq!((like.shape(), like.cosize()), (a.shape(), filter(&a).size()));
        let leaves = || a.leaves().iter().zip(like.leaves()).filter(|(old, _)| old.extent > 1 && old.stride != 0);
        assert!(leaves().all(|(old, new)| leaves().all(|(other, its)| old.stride >= other.stride || new.stride < its.stride)));
        let fragment = make_fragment_like(&a)?;
        assert_eq!(flatten(&fragment).shape(), flatten(&a).shape());
        assert_eq!(right_inverse(&fragment)?.size(), fragment.cosize());
    }

    #[test]
    fn swizzles_recast(sw in swizzle(), power in 0..6, x in 0..5000i64) {
        let factor = 1i64 << power;
        assert_eq!(sw.apply(sw.apply(x)), x);
        assert_eq!(sw.downcast(factor)?.apply(x), sw.apply(x / factor) * factor + x % factor);
        assert!(sw.upcast(factor).is_ok() || sw.shift() < 0);
        assert!(sw.upcast(factor).ok().is_none_or(|wide| wide.apply(x / factor) == sw.apply(x) / factor));
    }

    #[test]
    fn tiles_and_shares_hold_the_right_elements(
        tile in (1..5i64, 1..5i64), count in (1..4i64, 1..4i64), pitch in 20..30i64, pick in 0..99i64
    ) {
        let matrix = Layout::flat(&[(tile.0 * count.0, pitch), (tile.1 * count.1, -1)])?;
        let element = |row, column| row * pitch - column;
        let shape = IntTuple::flat(&[tile.0, tile.1])?;
        let (down, across) = (pick % count.0, pick % count.1);
        let (part, offset) = local_tile(&matrix, &Tiler::from_shape(&shape)?, &IntTuple::flat(&[down, across])?)?;
        for i in 0..tile.0 * tile.1 {
            assert_eq!(offset + part.at(i), element(down * tile.0 + i % tile.0, across * tile.1 + i / tile.0));
        }
        let thread = pick % (tile.0 * tile.1);
        let (part, offset) = local_partition(&matrix, &Layout::row_major(&shape)?, thread)?;
        assert_eq!(part.size(), count.0 * count.1);
        for i in 0..part.size() {
            assert_eq!(offset + part.at(i), element(i % count.0 * tile.0 + thread / tile.1, i / count.0 * tile.1 + thread % tile.1));
        }
    }

    #[test]
    fn basis_strides_compose_on_every_axis(a in layout(), b in small(), choices in choices()) {
        let identity = CoordLayout::identity(&a.shape())?;
        let Ok(picked) = identity.composition(&Tiler::whole(&b)) else { return Ok(()) };
        let at = |layout: &CoordLayout, index| layout.at(&IntTuple::int(index)).unwrap();
        assert!((0..b.size()).all(|i| at(&picked, i) == at(&identity, b.at(i))));
        let coalesced = picked.coalesce()?;
        assert!((0..b.size()).all(|i| at(&coalesced, i) == at(&picked, i)));

        let (coord, indices) = blanked(&picked.shape(), &mut choices.into_iter());
        let part = picked.slice(&coord)?;
        assert_eq!(part.to_string().parse(), Ok(part));
        assert!(indices.iter().zip(0..).all(|(index, i)| at(&part, i) == at(&picked, *index)));
        if let Ok((bound, offset)) = part.bind(&a) {
            assert!(indices.iter().zip(0..).all(|(index, i)| offset + bound.at(i) == a.at(b.at(*index))));
        }
    }

    #[test]
    fn tiling_coordinates_then_binding_is_tiling(extents in vec(1..40i64, 2), tile in vec(1..9i64, 2), pitch in 40..50i64) {
        let matrix = Layout::flat(&[(extents[0], pitch), (extents[1], 1)])?;
        let tiler = Tiler::from_shape(&IntTuple::flat(&tile)?)?;
        let (bound, offset) = CoordLayout::identity(&matrix.shape())?.zipped_divide(&tiler)?.bind(&matrix)?;
        let direct = by_mode::zipped_divide(&matrix, &tiler)?;
        assert_eq!((bound.shape(), offset), (direct.shape(), 0));
        assert!(bound.offsets().eq(direct.offsets()));
    }
}
