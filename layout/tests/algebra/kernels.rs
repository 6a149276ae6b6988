//! What a kernel evaluates, against `at`.

use proptest::prelude::*;
use proptest::sample::select;
use tilery_layout::typenum::{U1, U3, U4};
use tilery_layout::*;

use tilery_test_layouts::strategies::{config, huge, layout, regular, swizzle};

/// Leaves that are powers of two, which an indexer treats as bits.
fn bits() -> impl Strategy<Value = Layout> {
    proptest::collection::vec((0..3, 0..9), 1..4).prop_map(|leaves| {
        let leaves: Vec<_> = leaves
            .iter()
            .map(|(extent, stride)| (1i64 << extent, 1i64 << stride))
            .collect();
        Layout::flat(&leaves).unwrap()
    })
}

fn edge() -> impl Strategy<Value = i64> {
    select(
        &[
            i64::MIN,
            -(1 << 62),
            -3,
            0,
            1,
            2,
            5,
            1 << 31,
            1 << 32,
            1 << 62,
            i64::MAX,
        ][..],
    )
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn an_indexer_gives_the_layouts_offsets(
        rows in prop_oneof![bits(), layout(), regular()], columns in bits(), sw in swizzle(), start in select(&[0, 0, 0, 64, 999][..])
    ) {
        let whole = SwizzledLayout::with_offset(sw, start, &Layout::tuple(&[rows, columns])?)?;
        if start + whole.layout().min_offset() < 0 {
            assert_eq!(Indexer::<2>::new(&whole).unwrap_err().kind(), ErrorKind::Overflow);
            return Ok(());
        }
        let (by_mode, by_index) = (Indexer::<2>::new(&whole)?, Indexer::<1>::new(&whole)?);
        for index in (0..whole.size()).step_by(whole.size() as usize / 300 + 1) {
            let offsets = [by_mode.offset((index % rows.size()) as u32, (index / rows.size()) as u32), by_index.offset(index as u32)];
            assert_eq!(offsets.map(i64::from), [whole.at(index); 2]);
        }
    }

    #[test]
    fn at_is_exact_however_large_the_numbers(a in prop_oneof![layout(), huge()], index in prop_oneof![edge(), -99..999i64]) {
        if let Ok(offset) = crd2idx(&index.into(), &a) {
            assert_eq!(a.at(index), offset);
        }
    }

    #[test]
    fn a_mixed_layout_meets_the_conditions_and_offsets_of_a_plain_one(
        extents in [edge(), edge()], strides in [edge(), edge()], row: u32, column in 0..3u32
    ) {
        let (shape, stride) = (((extents[0], U4::new(), extents[1]), U3::new()), ((strides[0], U1::new(), 7), strides[1]));
        let tuple = |first: [i64; 3], second: i64| IntTuple::tuple(&[IntTuple::flat(&first)?, second.into()]);
        let plain = Layout::new(&tuple([extents[0], 4, extents[1]], 3)?, &tuple([strides[0], 1, 7], strides[1])?);
        let mixed = MixedLayout::new(shape, stride);
        assert_eq!(mixed.map(|it| it.layout()), plain);
        if let (Ok(mixed), Ok(plain)) = (mixed, plain) {
            let row = i64::from(row) % plain.mode(0).size();
            let index = row + plain.mode(0).size() * i64::from(column);
            assert_eq!([mixed.offset(row as u32, column), mixed.at(index)], [plain.at(index); 2]);
        }
    }
}

#[test]
fn an_indexer_takes_up_to_four_modes_of_32_bit_offsets() {
    let of = |text: &str| text.parse::<SwizzledLayout>().unwrap();
    let four = of("Sw<1,0,3> o (2,3,2,5):(1,16,8,64)");
    let indexer = Indexer::<4>::new(&four).unwrap();
    assert_eq!(indexer.offset(0, 2, 1, 4), 297);
    assert_eq!(
        Indexer::<3>::new(&four).unwrap_err().kind(),
        ErrorKind::Mismatch
    );
    assert_eq!(
        Indexer::<1>::new(&of("2:4294967295")).unwrap().offset(1),
        u32::MAX
    );
    assert_eq!(
        Indexer::<1>::new(&of("2:4294967296")).unwrap_err().kind(),
        ErrorKind::Overflow
    );
    let long = of("row_major((2,2,2,2,2,2,2,2,2,2,2,2,2))");
    assert_eq!(
        Indexer::<1>::new(&long).unwrap_err().kind(),
        ErrorKind::Limit
    );
}

#[test]
#[should_panic(expected = "would not fit")]
fn an_offset_that_overflows_panics() {
    layout!(2:4611686018427387904).at(2);
}
