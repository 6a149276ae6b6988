//! The laws on random nested layouts.

use proptest::collection::vec;
use proptest::prelude::*;
use tilery_layout::calculator::{SIGNATURES, Value, call};
use tilery_layout::*;

use crate::laws::{self, Outcome::Missed};
use crate::oracle::{self, modes};
use tilery_test_layouts::strategies::{config, huge, layout, regular, small};

fn parts(layout: &Layout) -> Vec<Layout> {
    (0..layout.rank()).map(|mode| layout.mode(mode)).collect()
}

fn tuple(modes: &[Layout]) -> Layout {
    Layout::tuple(modes).unwrap()
}

type Whole = fn(&Layout, &Layout) -> Result<Layout, Error>;
type ByMode = fn(&Layout, &Tiler) -> Result<Layout, Error>;

/// Checks the logical, zipped, tiled and flat forms against `whole` applied to each mode.
fn check_by_mode(a: &Layout, tiles: &[Layout], whole: Whole, forms: [ByMode; 4]) {
    let tiler = Tiler::tuple(&tiles.iter().map(Tiler::whole).collect::<Vec<_>>()).unwrap();
    let each: Result<Vec<_>, _> = parts(a)
        .iter()
        .zip(tiles)
        .map(|(mode, tile)| whole(mode, tile))
        .collect();
    let (Ok(each), Some(further)) = (each, parts(a).get(tiles.len()..).map(<[_]>::to_vec)) else {
        return assert!(forms.iter().all(|form| form(a, &tiler).is_err()));
    };
    let firsts: Vec<_> = each.iter().map(|pair| pair.mode(0)).collect();
    let seconds: Vec<_> = each
        .iter()
        .map(|pair| pair.mode(1))
        .chain(further.clone())
        .collect();
    let unpack = |half: &[Layout]| {
        if half.len() > 1 {
            half.to_vec()
        } else {
            vec![tuple(half)]
        }
    };
    let wanted = [
        [each, further].concat(),
        vec![tuple(&firsts), tuple(&seconds)],
        [vec![tuple(&firsts)], unpack(&seconds)].concat(),
        [unpack(&firsts), unpack(&seconds)].concat(),
    ];
    for (form, wanted) in forms.iter().zip(wanted) {
        assert_eq!(form(a, &tiler), Ok(tuple(&wanted)), "{a} by {tiler}");
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn measures_match_the_offsets(a in layout()) {
        let offsets = oracle::values(&modes(&a));
        assert_eq!(a.offsets().collect::<Vec<_>>(), offsets);
        assert_eq!(a.cosize(), offsets.iter().max().unwrap() - offsets.iter().min().unwrap() + 1);
        assert_eq!(Layout::new(&a.shape(), &a.stride()), Ok(a));
    }

    #[test]
    fn one_operand_laws_hold(a in layout(), size in 1..500i64, factor in 1..9i64) {
        laws::coalesce(&a);
        laws::right_inverse(&a);
        laws::left_inverse(&a);
        laws::upcast(&a, factor);
        assert_ne!(laws::downcast(&a, factor), Missed);
        assert_ne!(laws::complement(&a, size), Missed);
    }

    #[test]
    fn composition_answers_whenever_a_layout_exists(a in layout(), b in layout()) {
        assert_ne!(laws::composition(&a, &b), Missed);
    }

    #[test]
    fn jumps_that_cancel_are_seen_through(
        extents in vec(2..5i64, 4), jumps in vec(-1..2i64, 4), b in vec((2..7i64, 1..40i64), 1..4)
    ) {
        let mut linear = 1;
        let a: Vec<_> = extents.iter().zip(jumps).map(|(extent, jump)| {
            let stride = linear + jump;
            linear = stride * extent;
            (*extent, stride)
        }).collect();
        assert_ne!(laws::composition(&Layout::flat(&a)?, &Layout::flat(&b)?), Missed);
    }

    #[test]
    fn divides_and_products_obey_their_laws(a in small(), b in small()) {
        assert_ne!(laws::divide(&a, &b), Missed);
        assert_ne!(laws::product(&a, &b), Missed);
    }

    #[test]
    fn common_vectors_are_the_longest(a in regular(), order in vec(0..3i64, 48)) {
        let order = tilery_test_layouts::strategies::refill(&a.shape(), &mut order.into_iter());
        let b = Layout::ordered(&a.shape(), &order)?;
        assert_eq!(right_inverse(&b)?.size(), b.size());
        assert_ne!(laws::max_common_vector(&a, &b), Missed);
        assert_ne!(laws::max_common_vector(&b, &a), Missed);
    }

    #[test]
    fn tilers_act_mode_by_mode(a in layout(), tiles in vec(regular().prop_filter("tiny", |t| t.size() < 9), 1..3)) {
        use by_mode as m;
        check_by_mode(&a, &tiles, logical_divide, [m::logical_divide, m::zipped_divide, m::tiled_divide, m::flat_divide]);
        check_by_mode(&a, &tiles, logical_product, [m::logical_product, m::zipped_product, m::tiled_product, m::flat_product]);
    }

    #[test]
    fn blocked_and_raked_products_pair_up_modes(a in regular(), b in small()) {
        let rank = a.rank().max(b.rank());
        let padded = |layout: &Layout| tuple(&[parts(layout), vec![Layout::UNIT; rank - layout.rank()]].concat());
        let Ok(product) = logical_product(&padded(&a), &padded(&b)) else {
            assert!(blocked_product(&a, &b).is_err() && raked_product(&a, &b).is_err());
            return Ok(());
        };
        let paired = |first: usize| (0..rank).map(|k| tuple(&[product.mode(first).mode(k), product.mode(1 - first).mode(k)])).collect::<Vec<_>>();
        assert_eq!(blocked_product(&a, &b), Ok(tuple(&paired(0))));
        assert_eq!(raked_product(&a, &b), Ok(tuple(&paired(1))));
    }

    #[test]
    fn tile_to_shape_reaches_the_shape(a in regular(), times in vec(1..4i64, 3)) {
        let extents: Vec<_> = parts(&a).iter().zip(&times).map(|(mode, times)| mode.size() * times).collect();
        let shape = IntTuple::flat(&extents)?;
        let result = tile_to_shape(&a, &shape);
        let repeats = Layout::column_major(&IntTuple::flat(&times[..a.rank()])?)?;
        assert_eq!(result.ok(), blocked_product(&a, &repeats).ok());
        assert!(result.ok().is_none_or(|result| compatible(&shape, &result.shape())));
    }

    #[test]
    fn regrouping_keeps_the_function(a in layout(), b in small(), cut in 0..3usize) {
        let (rank, cut) = (a.rank(), cut % a.rank());
        assert_eq!(modes(&flatten(&a)), modes(&a));
        assert!(flatten(&a).depth() <= 1);
        assert_eq!(parts(&group(&a, cut, rank)?), [&parts(&a)[..cut], &[take(&a, cut, rank)?]].concat());
        assert_eq!(select(&a, &[cut, 0])?, tuple(&[a.mode(cut), a.mode(0)]));
        assert_eq!(parts(&append(&a, &b)?), [parts(&a), vec![b]].concat());
        assert_eq!(replace(&prepend(&a, &a)?, 0, &b), prepend(&a, &b));
        let by_mode = by_mode::coalesce(&a, &IntTuple::flat(&vec![1; rank])?)?;
        assert_eq!(parts(&by_mode), parts(&a).iter().map(coalesce).collect::<Vec<_>>());
    }

    /// Overflow checks are on in tests, so arithmetic that wraps would panic here.
    #[test]
    fn nothing_wraps(a in huge(), b in huge(), n in any::<i64>(), shift in 0..64u32) {
        let (int, shape) = (Value::Tuple(IntTuple::int(n >> shift)), Value::Tuple(b.shape()));
        let (first, second) = (Value::Layout(a), Value::Layout(b));
        for signature in SIGNATURES {
            for operands in [&[first][..], &[first, second], &[first, int], &[first, shape], &[first, second, int], &[first, shape, int], &[int, shape]] {
                let _ = call(signature.name, operands);
            }
        }
        if let Ok(result) = composition(&a, &b) {
            let index = n.rem_euclid(b.size());
            assert_eq!(result.at(index), a.at(b.at(index)));
        }
    }
}

#[test]
fn huge_extents_are_decided_from_the_modes() {
    let compose = |a: &str, b: &str| composition(&a.parse().unwrap(), &b.parse().unwrap());
    assert_eq!(
        compose(
            "(1000000007,1000000):(1000000,1)",
            "(1000000007,500000):(1,2000000014)"
        )
        .unwrap()
        .to_string(),
        "(1000000007,500000):(1000000,2)"
    );
    assert_eq!(
        compose("(1000000007,1000000):(1000000,1)", "2000000000:1")
            .unwrap_err()
            .index(),
        Some(1000000007)
    );
    // The two cuts of A cancel at every step of B.
    assert_eq!(
        compose("(2,2,2):(1,3,5)", "1000000000000:3")
            .unwrap_err()
            .kind(),
        ErrorKind::Divisibility
    );
}
