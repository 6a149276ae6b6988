//! Leaves the L2 cache with nothing that a trial reads, and little to write back.

use crate::{Buffer, Result, Stream};

/// Filling this empties any GPU's L2.
const FILL_BYTES: usize = 256 << 20;
/// So many fills last until the host has queued the trial, whose time would else include its launch.
const FILLS: usize = 8;
/// The fill leaves the cache dirty, and writing that back would hide what tells short kernels apart.
/// So these pieces are then copied to one place, which fills it with clean lines.
const PIECES: usize = 24;
const PIECE_BYTES: usize = 4 << 20;

pub struct Eviction {
    filled: Buffer<u8>,
    pieces: Vec<Buffer<u8>>,
    sink: Buffer<u8>,
}

impl Eviction {
    pub fn new(stream: &Stream) -> Result<Self> {
        let piece = || stream.scratch(PIECE_BYTES);
        Ok(Self {
            filled: stream.scratch(FILL_BYTES)?,
            pieces: (0..PIECES).map(|_| piece()).collect::<Result<_>>()?,
            sink: piece()?,
        })
    }

    pub fn run(&self, stream: &Stream) -> Result<()> {
        (0..FILLS).try_for_each(|_| stream.memset(&self.filled, 0))?;
        (self.pieces.iter()).try_for_each(|piece| stream.memcpy(piece, &self.sink))
    }
}
