//! CuTe's layout algebra, under CuTe's names, as `const fn`s that obey their law or refuse.
//!
//! ```
//! use tilery_layout::{Layout, composition, layout};
//!
//! // In the compiler ...
//! const TILES: Layout = layout!(zipped_divide((256,512):(1,256), (128,64)));
//! assert_eq!(TILES.to_string(), "((128,64),(2,8)):((1,256),(128,16384))");
//!
//! // ... or at run time. CuTe answers this one, wrongly.
//! let refusal = composition(&"(4,6,8):(2,3,5)".parse()?, &"6:3".parse()?).unwrap_err();
//! assert_eq!(refusal.index(), Some(4));
//! # Ok::<(), tilery_layout::Error>(())
//! ```
//!
//! | To work with | Use |
//! |---|---|
//! | offsets | [`Layout`], the functions here, and [`by_mode`] for a [`Tiler`] |
//! | swizzled offsets | [`SwizzledLayout`] |
//! | coordinates (basis strides) | [`CoordLayout`] |
//! | layouts as types | [`layout!`], [`StaticLayout`], [`Static`] |
//! | static and run-time leaves together | [`try_layout!`], [`MixedLayout`] |
//! | offsets in a kernel | [`Indexer`], [`Partition::indexer`], [`MixedLayout`] |
//! | text | `parse` and `Display` on each type, and [`calculator`] |
//! | who holds which element | [`CopyAtom`], [`TiledCopy`], [`MmaAtom`], [`TiledMma`] |
//! | bank conflicts and sectors | [`TiledCopy::wavefronts`], [`TiledCopy::sectors`] |
//!
//! Nothing here allocates. The `serde` feature writes and reads values as strings in CuTe's notation.
//!
//! A layout has up to 48 leaves in 12 levels of brackets, and no operation examines more than 2²⁰
//! elements one by one. Past a limit, the error's kind is [`ErrorKind::Limit`].
//!
//! A later version may raise a limit, answer an input that this one refuses, reword an error, or
//! change the size of a type that is not zero-sized. What these pages do not show is not API.
#![no_std]
#![forbid(unsafe_code)]

#[cfg(feature = "picture")]
extern crate alloc;

mod algebra;
mod arch;
mod builder;
pub mod calculator;
#[cfg(feature = "picture")]
mod catalogue;
mod coord_layout;
mod error;
mod indexer;
mod layout;
mod macros;
mod mixed;
mod nesting;
mod parse;
#[cfg(feature = "picture")]
mod paste;
#[cfg(feature = "picture")]
mod picture;
mod retarget;
#[cfg(feature = "serde")]
mod serde;
mod static_layout;
mod swizzle;
mod text;
mod tiler;
mod tiling;
mod tuple;

pub use algebra::by_mode;
pub use algebra::coalesce::{coalesce, filter, filter_zeros};
pub use algebra::complement::complement;
pub use algebra::composition::composition;
pub use algebra::coordinates::{crd2idx, idx2crd, local_partition, local_tile, slice};
pub use algebra::divide::{flat_divide, logical_divide, tiled_divide, zipped_divide};
pub use algebra::inverse::{left_inverse, max_common_layout, max_common_vector, right_inverse};
pub use algebra::like::{make_fragment_like, make_layout_like, product_each};
pub use algebra::modes::{
    append, compatible, congruent, flatten, group, prepend, replace, select, take, weakly_congruent,
};
pub use algebra::product::{
    blocked_product, flat_product, logical_product, raked_product, tile_to_shape,
    tile_to_shape_ordered, tiled_product, zipped_product,
};
pub use algebra::recast::{downcast, recast, upcast};
pub use arch::Arch;
pub use coord_layout::CoordLayout;
pub use error::{Error, ErrorKind, unwrap};
pub use indexer::Indexer;
pub use layout::{Layout, Leaf};
pub use mixed::{MixedLayout, MixedTuple};
pub use static_layout::{Static, StaticColumnMajor, StaticLayout, StaticRowMajor, StaticTuple};
pub use swizzle::{Swizzle, SwizzledLayout};
pub use tiler::Tiler;
pub use tiling::{CopyAtom, Cost, MmaAtom, Operand, Partition, TiledCopy, TiledMma};
pub use tuple::IntTuple;
pub use typenum;

use coord_layout::MAX_AXES;
use nesting::MAX_LEAVES;

/// What the macros and Tilery's other crates need. Not API.
#[doc(hidden)]
pub mod __private {
    pub use crate::__marker as marker;
    pub use crate::algebra::composition::gcd;
    pub use crate::calculator::bindings::{Bindings, Interpolated};
    pub use crate::calculator::grammar::MAX_CALL_DEPTH;
    pub use crate::nesting::{MAX_DEPTH, MAX_LEAVES};
    pub use crate::parse::MAX_TEXT;
    #[cfg(feature = "picture")]
    pub use crate::picture::{
        Banking, Cell, Colour, MAX_CELLS, Panel, Picture, Sheet, check_size, svg,
    };
    pub use crate::retarget::retarget;

    #[cfg(feature = "picture")]
    pub mod catalogue {
        pub use crate::catalogue::{
            CopyInstruction, Instruction, MmaInstruction, Route, find, names,
        };
    }

    #[cfg(feature = "picture")]
    pub mod paste {
        pub use crate::paste::{
            Encoding, Item, MAX_NESTING, Memory, OTHER_CALLS, PastedCopy, PastedMma, Warnings,
            call, read,
        };
    }

    pub mod tiling {
        #[cfg(feature = "picture")]
        pub use crate::tiling::CopyQuestion;
        pub use crate::tiling::{
            Access, Boxes, Combine, CopyAtom, CopyKind, Cost, DerivedCopy, DerivedStaging,
            Descriptor, Digit, Direction, Distribution, Holder, Home, Issuer, Line, MmaAtom, Modes,
            Network, Number, Operand, Operation, Pairing, Parts, Placement, Prepacking,
            Redistribution, Reduction, Remedy, Request, Round, Shape, Sharers, Space, ThreadValues,
            TiledCopy, TiledMma, Traffic, check_arch, check_element_bytes, check_scratch,
        };
    }
}

#[cfg(doctest)]
#[doc = include_str!("../../docs/layouts.md")]
struct LayoutsPage;
