"""Puts 4-bit weights in the order that their kernel derives."""

from typing import Any, TypeVar

from ._fused import int4_order

# NumPy's or PyTorch's, neither of which this package depends on.
Array = TypeVar("Array", bound=Any)


def pack_int4(q: Array) -> Array:
    """The `weights` of `int4_linear`, from a uint8 `[N, K]` tensor of numbers up to 15.

    N is a multiple of 16, and K of 32. The order may change with the kernel, so store `q` itself.
    """
    order = int4_order()
    height, width = (1 + max(place[axis] for place in order) for axis in (0, 1))
    if not str(q.dtype).endswith("uint8"):
        raise TypeError(f"`q` must have dtype uint8, not {q.dtype}")
    if q.ndim != 2 or q.shape[0] % height or q.shape[1] % width:
        raise ValueError(f"`q` must be whole tiles of {height}×{width}, not {list(q.shape)}")
    if (q > 15).any():
        raise ValueError("`q` must hold numbers from 0 to 15")
    bands, count = q.shape[0] // height, q.shape[1] // width
    tiles = q.reshape(bands, height, count, width).swapaxes(0, 2).swapaxes(1, 2)
    tiles = tiles.reshape(-1, len(order))
    places = [row * width + column for row, column in order]
    pairs = tiles[:, places[0::2]] | tiles[:, places[1::2]] << 4
    packed: Array = pairs.flatten().reshape(count, bands, len(order) // 2)
    return packed
