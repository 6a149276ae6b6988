//! Reading and writing CuTe's notation.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use tilery_layout::__private::{MAX_DEPTH, MAX_LEAVES, MAX_TEXT};
use tilery_layout::calculator::evaluate;
use tilery_layout::{ErrorKind, IntTuple, Layout, SwizzledLayout, Tiler};

use tilery_test_layouts::strategies::{config, huge, layout, swizzle};

fn tiler() -> impl Strategy<Value = Tiler> {
    let leaf = prop_oneof![Just(Tiler::KEEP), layout().prop_map(Tiler::from)];
    leaf.prop_recursive(2, 4, 2, |mode| {
        vec(mode, 1..3).prop_map(|modes| Tiler::tuple(&modes).unwrap_or(modes[0]))
    })
}

const TOKENS: &[&str] = &[
    "(",
    "(",
    ")",
    ")",
    ",",
    ",",
    ":",
    "<",
    ">",
    "_",
    "-",
    "@",
    "0",
    "1",
    "2",
    "8",
    "99999999999999999999",
    " o ",
    "Sw<2,1,2>",
    "Sw",
    "S",
    "smem_ptr[16b](unset)",
    "size(",
    "composition(",
    "slice(",
    "group<0,1>(",
    "make_layout(",
    "()",
    "(2,4):(4,1)",
    "é",
    "\0",
    "{",
    "\u{a0}",
];

proptest! {
    #![proptest_config(config())]

    #[test]
    fn print_then_parse_changes_nothing(a in prop_oneof![layout(), huge()], sw in swizzle(), offset in -9..9i64, tiler in tiler()) {
        assert_eq!(a.to_string().parse(), Ok(a));
        assert_eq!(a.stride().to_string().parse(), Ok(a.stride()));
        assert_eq!(tiler.to_string().parse(), Ok(tiler));
        if let Ok(swizzled) = SwizzledLayout::with_offset(sw, offset, &a) {
            assert_eq!(swizzled.to_string().parse(), Ok(swizzled));
        }
    }

    #[test]
    fn spacing_underscores_and_trailing_commas_change_nothing(a in layout(), gaps in vec(select(&["", " ", "\t", "\r\n", "\u{a0}"][..]), 1..9)) {
        let mut gaps = gaps.iter().cycle();
        let (mut text, mut in_number) = (String::new(), false);
        for c in a.to_string().chars() {
            let numeric = c == '-' || c.is_ascii_digit();
            if !(numeric && in_number) {
                text += gaps.next().unwrap();
                text += if numeric { "_" } else if c == ')' { "," } else { "" };
            }
            text.push(c);
            in_number = numeric;
        }
        assert_eq!(text.parse(), Ok(a), "{text}");
    }

    #[test]
    fn any_text_gives_a_value_or_a_located_error(texts in vec(vec(select(TOKENS), 0..12), 20), noise in ".{0,20}") {
        for text in texts.iter().map(|tokens| tokens.concat()).chain([noise]) {
            match evaluate(&text) {
                Ok(value) => assert_eq!(evaluate(&value.to_string()).map(|again| again.to_string()), Ok(value.to_string())),
                Err(error) => assert!(text.is_char_boundary(error.position().unwrap()), "{text}: {error}"),
            }
        }
    }
}

#[test]
fn pasted_layouts_are_understood() {
    for (pasted, wanted) in [
        ("(_32,(_2,_4)):(_2,(_1,_64))", "(32,(2,4)):(2,(1,64))"),
        ("(_4,8):(_-1,4)", "(4,8):(-1,4)"),
        ("\u{feff}(4, 8):(8, \u{2212}1)\r\n", "(4,8):(8,-1)"),
        ("(4,):(1,)", "(4):(1)"),
        ("(4,)", "(4):(1)"),
        ("(4, (2, 3))", "(4,(2,3)):(1,(4,8))"),
        (
            "Sw<3,3,3> o _0 o (_8,_64):(_64,_1)",
            "Sw<3,3,3> o (8,64):(64,1)",
        ),
        ("S<3,3,3> o 0 o (8,64):(64,1)", "Sw<3,3,3> o (8,64):(64,1)"),
        (
            "Sw<3,4,3> o smem_ptr[16b](unset) o (_8,_64):(_64,_1)",
            "Sw<3,3,3> o (8,64):(64,1)",
        ),
        (
            "Sw<3,4,3> o smem_ptr[32b](unset) o (_8,_32):(_32,_1)",
            "Sw<3,2,3> o (8,32):(32,1)",
        ),
        (
            "Sw<2,4,3> o smem_ptr[4b](unset) o (_8,_128):(_128,_1)",
            "Sw<2,5,3> o (8,128):(128,1)",
        ),
        (
            "Sw<3,4,3>_smem_ptr[16b](0x7f3c00000400) o (_8,_64):(_64,_1)",
            "Sw<3,3,3> o (8,64):(64,1)",
        ),
        (
            "gmem_ptr[16b](0x7f42efc00000) o (128,64):(_1,128)",
            "(128,64):(1,128)",
        ),
    ] {
        assert_eq!(SwizzledLayout::parse(pasted).unwrap().to_string(), wanted);
    }
    assert_eq!(
        Tiler::parse("(_3:_4,(_2,_2):(_1,_4),_8)")
            .unwrap()
            .to_string(),
        "<3:4,(2,2):(1,4),8:1>"
    );
    assert_eq!(
        evaluate("ArithTuple(_0,_64) o (_8,_4):(_1@1,_1@0)")
            .unwrap()
            .to_string(),
        "(0,64) o (8,4):(1@1,1@0)"
    );
}

#[test]
fn limits_are_exact() {
    let deep = |levels| format!("{}2{}", "(".repeat(levels), ")".repeat(levels));
    let wide = |leaves| format!("({})", "1,".repeat(leaves));
    assert_eq!(Layout::parse(&deep(MAX_DEPTH)).unwrap().depth(), MAX_DEPTH);
    assert_eq!(Layout::parse(&wide(MAX_LEAVES)).unwrap().rank(), MAX_LEAVES);
    let calls = format!("{}2{}", "coalesce(".repeat(5000), ")".repeat(5000));
    let split_too_deep = format!(
        "composition((2,2):(2,1), {0}:{1})",
        deep(MAX_DEPTH).replace('2', "4"),
        deep(MAX_DEPTH).replace('2', "1")
    );
    for text in [
        deep(MAX_DEPTH + 1),
        deep(30000),
        wide(MAX_LEAVES + 1),
        "<".repeat(30000),
        "2:1 o ".repeat(9000),
        calls,
        split_too_deep,
        " ".repeat(MAX_TEXT + 1),
    ] {
        assert_eq!(
            IntTuple::parse(&text).unwrap_err().kind(),
            ErrorKind::Limit,
            "{text:.40}"
        );
    }
}

#[cfg(feature = "serde")]
#[test]
fn serde_carries_the_notation_and_checks_it() {
    let layout: SwizzledLayout = serde_json::from_str(r#""Sw<3,3,3> o (8, 64):(64, 1)""#).unwrap();
    assert_eq!(
        serde_json::to_string(&layout).unwrap(),
        r#""Sw<3,3,3> o (8,64):(64,1)""#
    );
    let error = serde_json::from_str::<Layout>(r#""0:1""#).unwrap_err();
    assert!(error.to_string().contains("at least 1"), "{error}");
}
