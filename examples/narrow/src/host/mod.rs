//! Checks a product's shapes, and launches a member of its family.

mod fp8;
mod grouped;
mod int4;

pub use fp8::Fp8;
pub use grouped::Grouped;
pub use int4::{Int4, pack_int4};

use std::format;
use std::string::String;
use std::vec::Vec;
use tilery::{Error, Member, Result, Stream, Tuner, View, bf16};

/// The factors of `x·wᵀ`, where `x` is M×K and `w` is N×K.
pub trait Product {
    /// M, N and K.
    ///
    /// # Errors
    /// If the shapes do not fit each other.
    fn extents(&self) -> Result<[usize; 3]>;

    /// The members that suit it, with a good general one first.
    fn members(&self) -> impl Iterator<Item = &'static Member>;

    /// Takes out the `members` that may win when they are timed alone, but lose in a chain of launches.
    /// It leaves at least one.
    fn shortlist(&self, _members: &mut Vec<&'static Member>) {}

    /// Whatever decides which member is fastest, besides N and K.
    fn key(&self) -> String;

    /// Writes the product with this `member`. The shapes have been checked.
    fn launch(&self, stream: &Stream, member: &Member, out: View<bf16>) -> Result<()>;

    /// Writes the product to `out`, with the member that is fastest for these shapes.
    fn run(&self, tuner: &Tuner, stream: &Stream, out: View<bf16>) -> Result<()> {
        let [m, n, k] = self.extents()?;
        expect_shape("out", &out, &[m, n])?;
        if out.is_empty() {
            return Ok(());
        }
        let key = format_args!("{} by {n}×{k}", self.key());
        let launch = |member, out: View<bf16>| self.launch(stream, member, out);
        let room = stream.device().max_shared_bytes();
        let fits = |member: &&Member| member.config().shared_bytes as usize <= room;
        let mut members = Vec::from_iter(self.members());
        // If none fits, the tuner says what they need.
        if members.iter().any(fits) {
            members.retain(fits);
            self.shortlist(&mut members);
        }
        tuner.run(stream, members, key, out, launch).map(drop)
    }
}

/// The extents of the view that is called `name`, and has the `axes` listed.
fn extents_of<T, const RANK: usize>(
    name: &str,
    view: &View<T>,
    axes: &str,
) -> Result<[usize; RANK]> {
    let found = view.shape();
    (found.try_into()).map_err(|_| Error::Shape(format!("`{name}` must be {axes}, not {found:?}")))
}

fn expect_shape<T>(name: &str, view: &View<T>, wanted: &[usize]) -> Result<()> {
    match view.shape() {
        found if found == wanted => Ok(()),
        found => Err(Error::Shape(format!(
            "`{name}` must have the shape {wanted:?}, not {found:?}"
        ))),
    }
}

/// A grid that is all resident, for a member that has at most this many `tiles` to work through.
fn resident_grid(stream: &Stream, member: &Member, tiles: usize) -> usize {
    let places = stream.device().multiprocessors() * member.config().min_blocks as usize;
    tiles.min(places).next_multiple_of(member.number("CLUSTER"))
}
