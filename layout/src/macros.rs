//! CuTe's notation as Rust tokens.
//!
//! Each macro hands its tokens, as text, to the calculator, together with the values of the names
//! and `{...}` blocks among them.

/// A constant [`Layout`](crate::Layout), or types that stand for layouts, in CuTe's notation.
///
/// The tokens are any [expression](crate::calculator). In it, a name is a
/// [`StaticLayout`](crate::StaticLayout) type, and `{...}` is a constant: an integer, a layout,
/// a tuple, a tiler or a swizzle. A bare shape is column-major. `cargo check` shows a refusal.
///
/// ```
/// use tilery_layout::{Layout, StaticLayout, layout};
///
/// const STAGES: usize = 3;
/// layout! {
///     /// Eight rows of 128 bytes.
///     pub type Atom = Sw<3,3,3> o (8,64):(64,1);
///     pub type Tile = tile_to_shape(Atom, (128, 64, {STAGES}));
///     type Threads = (16,2);
/// }
/// assert_eq!(Tile::LAYOUT.size(), 128 * 64 * 3);
/// assert_eq!(Tile::SWIZZLE, Atom::SWIZZLE);
///
/// const QUARTER: Layout = layout!(composition(Threads, 8:4));
/// assert_eq!(QUARTER.to_string(), "8:4");
/// ```
///
/// One use of the macro can define about a hundred types before it meets the compiler's
/// `recursion_limit`. For generic parameters and run-time values, see [`try_layout!`](crate::try_layout).
#[macro_export]
macro_rules! layout {
    () => {};
    // The common lengths come first, as each costs one level of recursion and no more.
    ($(#[$meta:meta])* $vis:vis type $name:ident = $a:tt; $($rest:tt)*) => {
        $crate::__layout_type!($(#[$meta])* $vis $name = $a);
        $crate::layout!($($rest)*);
    };
    ($(#[$meta:meta])* $vis:vis type $name:ident = $a:tt $b:tt; $($rest:tt)*) => {
        $crate::__layout_type!($(#[$meta])* $vis $name = $a $b);
        $crate::layout!($($rest)*);
    };
    ($(#[$meta:meta])* $vis:vis type $name:ident = $a:tt : $b:tt; $($rest:tt)*) => {
        $crate::__layout_type!($(#[$meta])* $vis $name = $a : $b);
        $crate::layout!($($rest)*);
    };
    ($(#[$meta:meta])* $vis:vis type $name:ident = Sw<$b:tt, $m:tt, $s:tt> o $shape:tt : $stride:tt; $($rest:tt)*) => {
        $crate::__layout_type!($(#[$meta])* $vis $name = Sw<$b, $m, $s> o $shape : $stride);
        $crate::layout!($($rest)*);
    };
    ($(#[$meta:meta])* $vis:vis type $name:ident = $($rest:tt)+) => {
        $crate::__layout_type!([$(#[$meta])* $vis $name =] $($rest)+);
    };
    ($($tokens:tt)+) => {
        $crate::__constant!(Layout layout $($tokens)+)
    };
}

/// As [`layout!`], but an ordinary expression of type `Result<Layout, Error>`.
///
/// Its `{...}` may hold run-time values and generic parameters, which meet the same conditions as
/// constants do. It also works in a `const fn`. It reads its text each time it runs, so in a hot
/// loop call the functions themselves.
///
/// ```
/// use tilery_layout::try_layout;
///
/// let (rows, pitch) = (100usize, 72);
/// let tiles = try_layout!(zipped_divide(({rows}, 64):({pitch}, 1), (32, 16)))?;
/// assert_eq!(tiles.to_string(), "((32,16),(4,4)):((72,1),(2304,16))");
/// # Ok::<(), tilery_layout::Error>(())
/// ```
#[macro_export]
macro_rules! try_layout {
    ($($tokens:tt)+) => {
        $crate::__evaluate!(layout $($tokens)+)
    };
}

/// A constant [`Tiler`](crate::Tiler): `tiler!(<3:4, 8>)` or `tiler!((128, 64))`. See [`layout!`].
#[macro_export]
macro_rules! tiler {
    ($($tokens:tt)+) => {
        $crate::__constant!(Tiler tiler $($tokens)+)
    };
}

/// A constant [`IntTuple`](crate::IntTuple): `int_tuple!((2, (3, _)))`. See [`layout!`].
#[macro_export]
macro_rules! int_tuple {
    ($($tokens:tt)+) => {
        $crate::__constant!(IntTuple tuple $($tokens)+)
    };
}

/// A named constant, as `cargo check` evaluates those and not `const {}` blocks.
#[doc(hidden)]
#[macro_export]
macro_rules! __constant {
    ($type:ident $($tokens:tt)+) => {{
        const __VALUE: $crate::$type = $crate::unwrap($crate::__evaluate!($($tokens)+));
        __VALUE
    }};
}

#[doc(hidden)]
#[macro_export]
macro_rules! __evaluate {
    ($convert:ident $($tokens:tt)+) => {{
        #[allow(unused_mut)]
        let mut bindings = $crate::__private::Bindings::NEW;
        $crate::__bind!(bindings $($tokens)+);
        bindings.$convert(::core::stringify!($($tokens)+))
    }};
}

/// Defines one type. Tokens are first gathered in `[...]`, up to their semicolon.
#[doc(hidden)]
#[macro_export]
macro_rules! __layout_type {
    ([$($head:tt)*] $(; $($rest:tt)*)?) => {
        $crate::__layout_type!($($head)*);
        $($crate::layout!($($rest)*);)?
    };
    ([$($head:tt)*] $next:tt $($rest:tt)*) => {
        $crate::__layout_type!([$($head)* $next] $($rest)*);
    };
    ($(#[$meta:meta])* $vis:vis $name:ident = $($tokens:tt)+) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default)]
        $vis struct $name;

        const _: () = {
            const __VALUE: ($crate::Layout, $crate::Swizzle) = $crate::unwrap($crate::__evaluate!(constants $($tokens)+));

            impl $crate::StaticLayout for $name {
                const LAYOUT: $crate::Layout = __VALUE.0;
                const SWIZZLE: $crate::Swizzle = __VALUE.1;
            }
        };
    };
}

/// Binds the names and blocks of an expression, from left to right.
#[doc(hidden)]
#[macro_export]
macro_rules! __bind {
    ($to:ident) => {};
    ($to:ident , $($rest:tt)*) => { $crate::__bind!($to $($rest)*); };
    ($to:ident o _0 $($rest:tt)*) => { $crate::__bind!($to $($rest)*); };
    ($to:ident o $($rest:tt)*) => { $crate::__bind!($to $($rest)*); };
    ($to:ident $shape:tt : $stride:tt $($rest:tt)*) => {
        $crate::__bind_integers!($to $shape);
        $crate::__bind_integers!($to $stride);
        $crate::__bind!($to $($rest)*);
    };
    ($to:ident $pointer:ident [$($bits:tt)*] $address:tt $($rest:tt)*) => { $crate::__bind!($to $($rest)*); };
    ($to:ident $template:ident < $($rest:tt)*) => { $crate::__bind!($to $($rest)*); };
    ($to:ident $call:ident ($($operands:tt)*) $($rest:tt)*) => {
        $crate::__bind!($to $($operands)*);
        $crate::__bind!($to $($rest)*);
    };
    ($to:ident > ($($operands:tt)*) $($rest:tt)*) => {
        $crate::__bind!($to $($operands)*);
        $crate::__bind!($to $($rest)*);
    };
    ($to:ident $name:ident $($rest:tt)*) => {
        $to.name::<$name>(::core::stringify!($name));
        $crate::__bind!($to $($rest)*);
    };
    ($to:ident {$value:expr} $($rest:tt)*) => {
        $to.block($crate::__private::Interpolated($value).value());
        $crate::__bind!($to $($rest)*);
    };
    ($to:ident $other:tt $($rest:tt)*) => {
        $crate::__bind_integers!($to $other);
        $crate::__bind!($to $($rest)*);
    };
}

/// Binds the blocks of a tuple, where names are CuTe's `_32` and blocks are integers.
#[doc(hidden)]
#[macro_export]
macro_rules! __bind_integers {
    ($to:ident ($($plain:literal),*)) => {};
    ($to:ident ($($inner:tt)*)) => { $($crate::__bind_integers!($to $inner);)* };
    ($to:ident {$value:expr}) => { $to.block($crate::__private::Interpolated(($value) as i128).value()); };
    ($to:ident $other:tt) => {};
}
