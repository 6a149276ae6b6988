//! Random layouts, written as each language writes them, are read back.

use proptest::prelude::*;
use tilery_layout::calculator::Value;
use tilery_layout::{IntTuple, SwizzledLayout};

use crate::read;
use tilery_test_layouts::strategies::{config, layout, swizzle};

/// `tuple`, with each `#` of these patterns replaced by an integer or by the modes.
fn write(tuple: &IntTuple, [integer, list]: [&str; 2]) -> String {
    if let Some(value) = tuple.as_int() {
        return integer.replace('#', &value.to_string());
    }
    let modes = (0..tuple.rank()).map(|mode| write(&tuple.mode(mode), [integer, list]));
    list.replace('#', &modes.collect::<Vec<_>>().join(", "))
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn every_language_gives_the_layout(a in layout(), sw in swizzle(), offset in 0..99i64) {
        let numbers = format!("{}, {}, {}", sw.bits(), sw.base(), sw.shift());
        let swizzled = SwizzledLayout::with_offset(sw, offset, &a)?;
        for (spelling, plain, composed) in [
            (["Int<#>", "Shape<#>"], "Layout<@, $>{}", "ComposedLayout<Swizzle<%>, Int<+>, ^>"),
            (["cute::C<#>", "cute::tuple<# >"], "cute::Layout<@, $ >", "cute::ComposedLayout<cute::Swizzle<%>, cute::C<+>, ^ >"),
            (["#", "make_shape(#)"], "make_layout(@, $)", "composition(Swizzle<%>{}, Int<+>{}, ^)"),
            (["#", "(#,)"], "cute.make_layout(@, stride=$)", "cute.make_composed_layout(cute.make_swizzle(%), +, ^)"),
            (["#", "(#,)"], "Layout(@, $)", "ComposedLayout(Swizzle(%), +, ^)"),
            (["_#", "(#)"], "gmem_ptr[16b](0x7f00) o @:$", "Sw<%> o _+ o ^"),
            (["#", "(#)"], "tensor<ptr<f32, gmem, align<4>> o @:$>", "S<%> o + o ^"),
        ] {
            let plain = plain.replace('@', &write(&a.shape(), spelling)).replace('$', &write(&a.stride(), spelling));
            let composed = composed.replace('%', &numbers).replace('+', &offset.to_string()).replace('^', &plain);
            assert_eq!(read(&plain)?.to_string(), a.to_string(), "{plain}");
            assert_eq!(read(&composed)?.to_string(), Value::from_swizzled(&swizzled).to_string(), "{composed}");
        }
    }
}
