//! Layouts as types, in macros, and half known.

use static_assertions::{assert_eq_size, assert_impl_all, const_assert, const_assert_eq};
use tilery_layout::calculator::evaluate;
use tilery_layout::typenum::{N1, P8, U0, U1, U2, U4, U8, U4096};
use tilery_layout::*;

use tilery_test_layouts::Scratch;

const ROWS: usize = 16;
const PADDED: Layout = layout!((8, 8):(9, 1));

layout! {
    type Atom = Sw<3,3,3> o (8,64):(64,1);
    type Pasted = Sw<3,4,3> o smem_ptr[16b](unset) o (_8,_64):(_64,_1);
    type WithZero = Sw<3,3,3> o _0 o (_8,_64):(_64,_1);
    pub(crate) type Tile = tile_to_shape(Atom, ({ROWS}, {ROWS * 8}));
    type Backwards = 4:-1;
    type Divided = zipped_divide({PADDED}, <2:4, 4>);
    type Swapped = select<1, 0>(Divided);
    type Chained = Swapped o 4:1;
    type Computed = {coalesce(&PADDED)}
}

assert_eq_size!(Tile, Static<(U4, U8), (U8, U1)>, StaticRowMajor<(U4, U8)>, MixedLayout<(U4, U8), (U8, U1)>, ());
assert_eq_size!(MixedLayout<(i64, U8), (U8, U1)>, i64);
assert_impl_all!(Layout: Copy, Send, Sync, Eq, std::hash::Hash);
assert_impl_all!(Error: std::error::Error, Send, Sync);
const_assert_eq!(Tile::LAYOUT.cosize(), 16 * 128);
const_assert!(Pasted::SWIZZLE.equals(Atom::SWIZZLE) && WithZero::LAYOUT.equals(&Atom::LAYOUT));

fn text<L: StaticLayout>() -> String {
    SwizzledLayout::of::<L>().to_string()
}

#[test]
fn macros_take_expressions_names_and_constants() {
    assert_eq!(
        text::<Tile>(),
        "Sw<3,3,3> o ((8,2),(64,2)):((64,512),(1,1024))"
    );
    assert_eq!(text::<Backwards>(), "4:-1");
    assert_eq!(text::<Divided>(), "((2,4),(4,2)):((36,1),(9,4))");
    assert_eq!(text::<Swapped>(), "((4,2),(2,4)):((9,4),(36,1))");
    assert_eq!(text::<Chained>(), "4:9");
    assert_eq!(text::<Computed>(), "(8,8):(9,1)");
    assert_eq!(layout!(_4:_2), layout!({ROWS / 4}:2));
}

#[test]
fn typenum_tuples_make_layouts() {
    assert_eq!(
        text::<Static<(U4, (U2, U4096)), (N1, (U0, P8))>>(),
        "(4,(2,4096)):(-1,(0,8))"
    );
    assert_eq!(text::<Static<(U4,), (U2,)>>(), "(4):(2)");
    assert_eq!(text::<StaticRowMajor<(U4, U8)>>(), "(4,8):(8,1)");
    assert_eq!(text::<StaticColumnMajor<(U4, U8)>>(), "(4,8):(1,4)");
}

#[test]
fn generic_constants_can_use_the_notation() {
    struct Rows<L, const N: usize>(L);
    impl<L: StaticLayout, const N: usize> Rows<L, N> {
        const LAYOUT: Layout = unwrap(try_layout!(logical_product(L, {N}:1)));
    }
    assert_eq!(
        Rows::<StaticRowMajor<U4>, 3>::LAYOUT,
        layout!((4, 3):(1, 4))
    );
}

#[test]
fn run_time_leaves_meet_the_same_conditions() {
    let mixed = MixedLayout::new((3, (U2::new(), 5)), (U8::new(), (N1::new(), 100))).unwrap();
    assert_eq!(mixed.layout(), layout!((3, (2, 5)):(8, (-1, 100))));
    assert!(
        (0..mixed.size())
            .map(|index| mixed.at(index))
            .eq(mixed.layout().offsets())
    );
    assert_eq!(
        MixedLayout::new(0, U1::new()).unwrap_err().kind(),
        ErrorKind::Range
    );
    assert_eq!(
        MixedLayout::new(U4::new(), i64::MAX).unwrap_err().kind(),
        ErrorKind::Overflow
    );

    let (extent, too_large) = (6u32, u64::MAX);
    let refusal = try_layout!(composition((4, 6, 8):(2, 3, 5), {extent}:3)).unwrap_err();
    assert_eq!(
        refusal.message(),
        evaluate("composition((4,6,8):(2,3,5), 6:3)")
            .unwrap_err()
            .message()
    );
    assert_eq!(
        try_layout!(({ too_large }, 2)).unwrap_err().kind(),
        ErrorKind::Overflow
    );
}

#[test]
fn cargo_check_shows_the_run_time_text() {
    let (as_type, as_value) = (
        "logical_divide(12:1, (2,2):(1,3))",
        "composition((4,6,8):(2,3,5), 6:3)",
    );
    let source = format!(
        "use tilery_layout::layout; layout! {{ pub type Unused = {as_type}; }} pub fn unused() {{ layout!({as_value}); }}"
    );
    let errors = String::from_utf8(
        Scratch::new(env!("CARGO_TARGET_TMPDIR"), "refused")
            .cargo("check", &source)
            .stderr,
    )
    .unwrap();
    for expression in [as_type, as_value] {
        for line in evaluate(expression).unwrap_err().message().lines() {
            assert!(errors.contains(line), "`{line}` is missing from:\n{errors}");
        }
    }
}

/// Dependents build this crate unoptimised, and a test's thread has 2 MiB of stack.
#[test]
fn the_deepest_expression_fits_an_unoptimised_stack() {
    let source = r#"#[test] fn deep() {
        use tilery_layout::{__private::MAX_CALL_DEPTH, calculator::evaluate};
        let calls = MAX_CALL_DEPTH - 2;
        let inner = "local_tile(make_identity_layout((8,8)), (2,2), (1,1))";
        evaluate(&format!("{}{inner}{}", "coalesce(".repeat(calls), ")".repeat(calls))).unwrap();
    }"#;
    let output = Scratch::new(env!("CARGO_TARGET_TMPDIR"), "deep").cargo("test", source);
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}
