//! Checks the shapes of each kernel's arguments, and launches it.
//!
//! Rows are contiguous. Where a function says nothing of alignment, it takes any, and is fastest if
//! the rows start at multiples of 16 bytes.

mod arrays;
mod layers;
mod logits;

pub use arrays::{histogram, prefix_sums, stencil, top_k};
pub use layers::{Normed, RmsNorm, rotary, swiglu, swiglu_backward};
pub use logits::{Gradient, cross_entropy, softmax};

use std::format;
use tilery::{Error, Member, Result, Stream, View};
use tilery_device::Config;

fn extents_of<T, const RANK: usize>(name: &str, view: &View<T>) -> Result<[usize; RANK]> {
    let found = view.shape();
    (found.try_into()).map_err(|_| {
        Error::Shape(format!(
            "`{name}` must have {RANK} axes, not the shape {found:?}"
        ))
    })
}

fn expect_shape<T>(name: &str, view: &View<T>, wanted: &[usize]) -> Result<()> {
    match view.shape() {
        found if found == wanted => Ok(()),
        found => Err(Error::Shape(format!(
            "`{name}` must have the shape {wanted:?}, not {found:?}"
        ))),
    }
}

/// A view of the `wanted` shape, or an empty one in place of `None`.
fn or_empty<'a, T, const RANK: usize>(
    stream: &'a Stream,
    name: &str,
    view: Option<View<'a, T>>,
    wanted: [usize; RANK],
) -> Result<View<'a, T>> {
    match view {
        Some(view) => expect_shape(name, &view, &wanted).map(|()| view),
        None => View::empty(stream.device(), RANK),
    }
}

/// The members that can take these `views`, by their alignment.
fn aligned_for<T>(
    members: &'static [Member],
    views: [View<T>; 2],
) -> impl Iterator<Item = &'static Member> + use<T> {
    let is_aligned = views.iter().all(|view| view.is_aligned_along(1, 16));
    (members.iter()).filter(move |member| (member.number("ALIGN") == 16) == is_aligned)
}

/// The first member whose block or cluster holds a row of `width`.
fn wide_enough(
    members: impl IntoIterator<Item = &'static Member>,
    width: usize,
) -> Result<&'static Member> {
    let mut most = 0;
    for member in members {
        most = member.number("COLUMNS") * member.config().cluster as usize;
        if most >= width {
            return Ok(member);
        }
    }
    Err(Error::Shape(format!(
        "a row has at most {most} elements, not {width}"
    )))
}

/// How many blocks of a kernel with this `config` the device runs at once.
fn resident_blocks(stream: &Stream, config: Config) -> usize {
    stream.device().multiprocessors() * config.min_blocks as usize
}
