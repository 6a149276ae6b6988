//! The Rust values that a macro's text refers to.

use super::Value;
use super::grammar::evaluate_with;
use crate::builder::narrow;
use crate::error::{attempt, refuse};
use crate::text::{Arg, same_text};
use crate::{CoordLayout, Error, IntTuple, Layout, StaticLayout, Swizzle, SwizzledLayout, Tiler};

const MAX_BINDINGS: usize = 32;

/// Static layouts by name, and `{...}` blocks, which have no name, in order.
pub struct Bindings {
    entries: [Option<(&'static str, Value)>; MAX_BINDINGS],
    len: usize,
    error: Option<Error>,
}

impl Bindings {
    /// No bindings.
    pub const NEW: Self = Self {
        entries: [None; MAX_BINDINGS],
        len: 0,
        error: None,
    };

    /// Binds `name` to a static layout.
    pub const fn name<L: StaticLayout>(&mut self, name: &'static str) {
        self.push(name, Ok(Value::from_swizzled(&SwizzledLayout::of::<L>())));
    }

    /// Binds the next block.
    pub const fn block(&mut self, value: Result<Value, Error>) {
        self.push("", value);
    }

    const fn push(&mut self, name: &'static str, value: Result<Value, Error>) {
        match value {
            Ok(_) if self.len == MAX_BINDINGS => {
                let limit = [Arg::Int(MAX_BINDINGS as i64)];
                self.error = Some(Error::new(
                    crate::ErrorKind::Limit,
                    "one expression can hold {} names and blocks",
                    &limit,
                ));
            }
            Ok(value) => {
                self.entries[self.len] = Some((name, value));
                self.len += 1;
            }
            Err(error) => self.error = Some(error),
        }
    }

    /// The value of `text` under these bindings.
    const fn evaluate(&self, text: &str) -> Result<Value, Error> {
        match self.error {
            Some(error) => Err(error),
            None => evaluate_with(text, Some(self)),
        }
    }

    /// The layout that `text` stands for.
    pub const fn layout(&self, text: &str) -> Result<Layout, Error> {
        attempt!(self.evaluate(text)).to_layout()
    }

    /// The tiler that `text` stands for.
    pub const fn tiler(&self, text: &str) -> Result<Tiler, Error> {
        attempt!(self.evaluate(text)).to_tiler()
    }

    /// The tuple that `text` stands for.
    pub const fn tuple(&self, text: &str) -> Result<IntTuple, Error> {
        attempt!(self.evaluate(text)).to_tuple()
    }

    /// The constants of the `StaticLayout` that `text` stands for.
    pub const fn constants(&self, text: &str) -> Result<(Layout, Swizzle), Error> {
        let value = attempt!(attempt!(self.evaluate(text)).to_swizzled());
        if value.offset() != 0 {
            return refuse!(
                Mismatch,
                "a layout type starts at offset 0, but this is {}\n  help: name the whole layout, and slice it where it is used",
                Arg::Swizzled(&value)
            );
        }
        Ok((*value.layout(), value.swizzle()))
    }

    /// The value bound to `name`, after `skip` others.
    pub(crate) const fn find(&self, name: &str, mut skip: usize) -> Option<&Value> {
        let mut at = 0;
        while at < self.len {
            if let Some((bound, value)) = &self.entries[at]
                && same_text(bound, name)
            {
                if skip == 0 {
                    return Some(value);
                }
                skip -= 1;
            }
            at += 1;
        }
        None
    }
}

/// What a macro's `{..}` holds. It converts by its type, as with a trait if those could be `const`.
pub struct Interpolated<T>(pub T);

macro_rules! operands {
    ($($($type:ty),+ => |$name:ident| $value:expr;)*) => {$($(
        impl Interpolated<$type> {
            /// The operand as a value of the calculator.
            pub const fn value(self) -> Result<Value, Error> {
                let $name = self.0;
                $value
            }
        }
    )+)*};
}
operands! {
    i32, u32, i64, u64, usize, i128 => |value| match narrow(value as i128) {
        Ok(value) => Ok(Value::Tuple(IntTuple::int(value))),
        Err(error) => Err(error),
    };
    IntTuple => |tuple| Ok(Value::Tuple(tuple));
    Layout => |layout| Ok(Value::Layout(layout));
    SwizzledLayout => |layout| Ok(Value::from_swizzled(&layout));
    CoordLayout => |layout| Ok(Value::Coord(layout));
    Tiler => |tiler| Ok(Value::Tiler(tiler));
    Swizzle => |swizzle| Ok(Value::Swizzle(swizzle));
    Result<Layout, Error> => |result| match result {
        Ok(layout) => Ok(Value::Layout(layout)),
        Err(error) => Err(error),
    };
}
