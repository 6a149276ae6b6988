"""These run on the emulator. NumPy has no bfloat16, so `linear_gelu` can only refuse."""

import numpy as np
import pytest

# isort: split
from tilery_fused import histogram, linear_gelu, pack_int4, prefix_sums, softmax, stencil, top_k
from tilery_fused._fused import int4_order


@pytest.mark.parametrize("shape", [(0, 5), (5, 0), (3, 1), (70, 33), (5, 1025), (3, 100_003)])
def test_softmax(shape):
    random = np.random.default_rng(0)
    x = 3 * random.standard_normal(shape, np.float32)
    x[:, 2::7] = -np.inf
    lengths = random.integers(0, shape[1] + 1, shape[0], np.int32)
    weights = np.exp(x.astype(float)) * (np.arange(shape[1]) < lengths[:, None])
    expected = weights / weights.sum(1, keepdims=True).clip(1e-300)

    framed = np.full((shape[0] + 2, shape[1] + 2), np.nan, np.float32)
    softmax(x, lengths, framed[1:-1, 1:-1])
    np.testing.assert_allclose(framed, np.pad(expected, 1, constant_values=np.nan), rtol=1e-5)


def test_softmax_refuses():
    x, out = np.zeros((2, 3, 4), np.float32)
    with pytest.raises(ValueError, match=r"lengths \[M\] .* not \[\[3, 4\], \[4\], \[3, 4\]\]"):
        softmax(x, np.zeros(4, np.int32), out)
    with pytest.raises(TypeError, match="`lengths` must have dtype int32, not int64"):
        softmax(x, np.zeros(3, np.int64), out)


def test_linear_gelu_refuses():
    x, w, bias, out = (np.zeros(shape, np.float16) for shape in [(3, 8), (5, 8), 5, (3, 5)])
    with pytest.raises(ValueError, match=r"w \[N, K\]"):
        linear_gelu(x, w.T, bias, out)
    with pytest.raises(TypeError, match="must have dtype bfloat16, not float16"):
        linear_gelu(x, w, bias, out)


def test_packing_follows_the_order():
    q = np.random.default_rng(0).integers(16, size=(64, 384), dtype=np.uint8)
    packed, (rows, columns) = pack_int4(q), np.array(int4_order()).T
    assert packed.shape == (12, 4, 256) and packed.flags.c_contiguous
    numbers = np.stack([packed[2, 1] & 15, packed[2, 1] >> 4], axis=1).ravel()
    assert (numbers == q[16 + rows, 64 + columns]).all()
    for wrong, message in [(q[1:], "whole tiles of 16×32"), (q + 1, "from 0 to 15")]:
        with pytest.raises(ValueError, match=message):
            pack_int4(wrong)


def test_the_kernels_that_memory_bounds():
    x = np.random.default_rng(0).permutation(240).astype(np.float32).reshape(6, 40)
    out = np.full_like(x, np.nan)
    prefix_sums(x, out)
    assert (out == x.cumsum(1)).all()
    stencil(x, [[0, 1, 0], [0, 0, 2], [0, 0, 0]], out)
    padded = np.pad(x, 1)
    assert (out == padded[:-2, 1:-1] + 2 * padded[1:-1, 2:]).all()
    counts, small = np.zeros(256, np.int64), x.ravel().astype(np.uint8) % 7
    histogram(small, counts)
    assert (counts == np.bincount(small, minlength=256)).all()
    values, columns = np.empty((6, 3), np.float32), np.empty((6, 3), np.int64)
    top_k(x, values, columns)
    assert (columns == (-x).argsort(1)[:, :3]).all()
    with pytest.raises(ValueError, match="cannot take 3 elements of 2"):
        top_k(x[:, :2], values, columns)
