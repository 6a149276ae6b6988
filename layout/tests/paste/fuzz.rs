//! Damaged and random text. `PROPTEST_CASES=1000000` makes a long run of it.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use tilery_layout::__private::paste::{OTHER_CALLS, Warnings};
use tilery_layout::calculator::{SIGNATURES, evaluate};

use crate::{examples, read};
use tilery_test_layouts::strategies::{config, huge, layout, swizzle};

/// The examples, cut into words and signs.
static EXAMPLES: LazyLock<Vec<Vec<String>>> = LazyLock::new(|| {
    let is_word = |c: &char| c.is_alphanumeric() || *c == '_';
    let tokens = |text: &str| {
        let chars: Vec<_> = text.chars().collect();
        let runs = chars.chunk_by(|a, b| is_word(a) && is_word(b));
        runs.map(String::from_iter).collect()
    };
    examples::all().map(|(text, _)| tokens(&text)).collect()
});

const NUMBERS: &[&str] = &[
    "0",
    "1",
    "-1",
    "3",
    "64",
    "1048576",
    "2147483648",
    "4611686018427387904",
    "9223372036854775807",
    "_",
    "()",
];

/// What the calculator reads, down to its oddities.
const CALCULATOR: &[&str] = &[
    "(",
    "(",
    ")",
    ")",
    ",",
    ":",
    "<",
    ">",
    "_",
    "-",
    "\u{2212}",
    "@",
    "0",
    "1",
    "2",
    "8",
    " ",
    "\n",
    "o",
    " o ",
    "\u{2218}",
    "Sw<2,1,2>",
    "S(1,4,3)",
    "smem_ptr[16b](0x180)",
    "ptr[8b](un set)",
    "size(",
    "append(",
    "slice(",
    "get<0>(",
    "ArithTuple(",
    "make_layout(",
    "(2,4)",
    "(2,4):(4,1)",
    "4:1",
    "1@1",
];

/// It gives a value or a located error, soon, and the calculator's value if that has one.
fn check(text: &str) {
    let start = Instant::now();
    let found = read(text);
    assert!(start.elapsed() < Duration::from_secs(10), "{text}");
    match &found {
        Ok(item) => {
            assert!(!item.to_string().is_empty(), "{text}");
            _ = item.to_tile(&mut Warnings::default());
        }
        Err(error) => assert!(
            text.is_char_boundary(error.position().unwrap()),
            "{text}: {error}"
        ),
    }
    // The calculator lets two pointers to one tensor disagree on its width, which is refused here.
    if let (Ok(value), ..2) = (evaluate(text), text.matches("ptr").count()) {
        assert_eq!(
            found.map(|item| item.to_string()),
            Ok(value.to_string()),
            "{text}"
        );
    }
}

/// A call of any name on operands of any kind.
fn call() -> impl Strategy<Value = String> {
    let value = prop_oneof![
        3 => layout().prop_map(|it| it.to_string()),
        2 => layout().prop_map(|it| it.shape().to_string()),
        1 => huge().prop_map(|it| it.to_string()),
        1 => (swizzle(), layout()).prop_map(|(sw, it)| format!("{sw} o {it}")),
        1 => layout().prop_map(|it| format!("ptr[4b](0x7f02) o {it}")),
        1 => swizzle().prop_map(|it| it.to_string()),
        3 => select(NUMBERS).prop_map(String::from),
        2 => select(&["(1,_)", "(_,1,1)", "<2,_>", "(2,3):(1@0,1@1)", "float", "SM75_U32x1_LDSM_N"][..]).prop_map(String::from),
    ];
    let names = SIGNATURES
        .iter()
        .map(|it| it.name)
        .chain(OTHER_CALLS.split(' '));
    let names: Vec<_> = names.collect();
    value.prop_recursive(2, 6, 4, move |operand| {
        (select(names.clone()), vec(operand, 1..5))
            .prop_map(|(name, operands)| format!("{name}({})", operands.join(", ")))
    })
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn damaged_examples_are_survived(example: Index, edits in vec(any::<(u8, Index, Index, Index)>(), 1..4)) {
        let mut tokens = example.get(&EXAMPLES).clone();
        for (kind, at, other, token) in edits {
            let (at, other) = (at.index(tokens.len()), other.get(&EXAMPLES));
            let is_number = |it: &String| it.trim_start_matches('_').parse::<u64>().is_ok();
            match kind % 8 {
                0 => tokens[at].clear(),
                1 => tokens.truncate(at + 1),
                2 => tokens.insert(at, token.get(other).clone()),
                3 => tokens[at] = token.get(other).clone(),
                4 => tokens[at] = other.concat(),
                _ => if let Some(number) = tokens[at..].iter_mut().find(|it| is_number(it)) {
                    *number = token.get(NUMBERS).to_string();
                },
            }
        }
        check(&tokens.concat());
    }

    #[test]
    fn random_text_is_survived(texts in vec(vec(select(CALCULATOR), 0..9), 20), noise in ".{0,20}") {
        texts.iter().map(|tokens| tokens.concat()).chain([noise]).for_each(|text| check(&text));
    }

    #[test]
    fn random_calls_are_survived(text in call()) {
        check(&text);
    }
}
