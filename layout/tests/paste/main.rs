//! The grammar of pasted text, and the catalogue of atoms.

mod catalogue;
mod copies;
mod examples;
mod fuzz;
mod triton;
mod writers;

use tilery_layout::__private::paste::{self, Item, Warnings};
use tilery_layout::Error;

fn read(text: &str) -> Result<Item, Error> {
    paste::read(text, &mut Warnings::default())
}
