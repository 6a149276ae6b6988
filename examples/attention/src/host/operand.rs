//! Tensors of heads as the kernels can take them: in place if they can, and else through a copy.

use super::Number;
use crate::repack::repack;
use tilery::{Buffer, Result, Stream, View};

/// A `[batch, head, token, dim]` view, and its stand-in if it needs one.
pub struct Operand<'a, T> {
    given: View<'a, T>,
    packed: Option<Buffer<T>>,
}

impl<'a, T: Number> Operand<'a, T> {
    pub fn input(stream: &Stream, given: View<'a, T>) -> Result<Self> {
        let operand = Self::new(stream, given)?;
        if operand.packed.is_some() {
            copy(stream, given, operand.view()?)?;
        }
        Ok(operand)
    }

    /// What is written to it reaches `given` on [`write_back`](Self::write_back).
    pub fn output(stream: &Stream, given: View<'a, T>, inputs: &[View<T>]) -> Result<Self> {
        stream.check_views("attention", inputs, given)?;
        // A packed sequence may leave tokens out, which must keep their values.
        Self::input(stream, given)
    }

    fn new(stream: &Stream, given: View<'a, T>) -> Result<Self> {
        let suits = given.is_empty() || given.is_tma_aligned_along(3);
        let packed = (!suits).then(|| stream.scratch(given.len())).transpose()?;
        Ok(Self { given, packed })
    }

    /// As the element `E`, which is `T` under the name that an instance gives it.
    pub fn view<E: Number>(&self) -> Result<View<'_, E>> {
        Ok(match &self.packed {
            Some(buffer) => buffer.view(self.given.shape())?.cast(),
            None => self.given.cast(),
        })
    }

    pub fn write_back(&self, stream: &Stream) -> Result<()> {
        match self.packed {
            Some(_) => copy(stream, self.view()?, self.given),
            None => Ok(()),
        }
    }
}

pub fn copy<T: Number>(stream: &Stream, src: View<T>, dst: View<T>) -> Result<()> {
    let [batches, heads, tokens] = [0, 1, 2].map(|axis| src.shape()[axis]);
    let grid = [tokens.div_ceil(16), heads, batches].map(|blocks| blocks.min(65535));
    stream.launch(repack, grid, (src.cast(), dst.cast()))
}
