//! Checks the shapes, and launches the kernel.

use super::{FILTERS, HEIGHT, WIDTH, convolution};
use std::format;
use tilery::{Error, Result, Stream, View, bf16};

/// The kernel counts rows, columns and channels in 32 bits.
const MAX_EXTENT: usize = 1 << 31;

/// Writes the convolution of `input`, which is `[images, height, width, channels]`, with `filters`,
/// which is `[count, 3, 3, channels]`, to `output`, which is `[images, height, width, count]`.
///
/// Every pixel must start at a multiple of 16 bytes, so dense tensors have a multiple of 8 channels.
pub fn run(
    stream: &Stream,
    input: View<bf16>,
    filters: View<bf16>,
    output: View<bf16>,
) -> Result<()> {
    let shapes = [input.shape(), filters.shape(), output.shape()];
    let blocks = match shapes {
        [
            &[images, height, width, channels],
            &[count, 3, 3, taken],
            written,
        ] if taken == channels && written == [images, height, width, count] => {
            if height.max(width).max(channels) > MAX_EXTENT {
                let message = format!("an input of {:?} has an extent above 2^31", shapes[0]);
                return Err(Error::Shape(message));
            }
            let patches = height.div_ceil(HEIGHT as usize) * width.div_ceil(WIDTH as usize);
            (images * count.div_ceil(FILTERS)).saturating_mul(patches)
        }
        _ => {
            return Err(Error::Shape(format!(
                "a convolution takes an input of [n, h, w, c], filters of [k, 3, 3, c] and an \
                 output of [n, h, w, k], not {shapes:?}"
            )));
        }
    };
    stream.launch(convolution, blocks, (input, filters, output))
}
