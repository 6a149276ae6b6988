"""Tilery's operations as PyTorch operators. It needs PyTorch 2.10 or later.

Importing this defines `torch.ops.tilery.NAME` for each direct call, which `torch.compile` then
traces in that call's place. The functions here return new tensors, and autograd records them.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import torch
from torch import Tensor
from torch.library import custom_op

from . import _tilery, _writing

__all__ = ["cat", "contiguous", "index_select", "matmul"]

# What autograd hands from a call to its backward.
_Context: TypeAlias = Any

_writing.define_all()


@custom_op("tilery::contiguous", mutates_args=())
def contiguous(src: Tensor) -> Tensor:
    """A row-major copy of `src`, even if that is row-major itself."""
    dst = _contiguous_result(src)
    _tilery.copy(src, dst)
    return dst


def _contiguous_result(src: Tensor) -> Tensor:
    return src.new_empty(src.shape)


def _contiguous_backward(ctx: _Context, d_out: Tensor) -> Tensor:
    return d_out


contiguous.register_fake(_contiguous_result)
contiguous.register_autograd(_contiguous_backward)


@custom_op("tilery::cat", mutates_args=())
def cat(sources: Sequence[Tensor], dim: int = 0) -> Tensor:
    """The `sources` end to end along `dim`. They have one dtype."""
    dst = _cat_result(sources, dim)
    _tilery.concat(sources, dst, axis=dim)
    return dst


def _cat_result(sources: Sequence[Tensor], dim: int = 0) -> Tensor:
    if not sources:
        raise ValueError("`sources` must have at least one tensor")
    return _resized(sources[0], dim, sum(source.size(dim) for source in sources))


def _resized(like: Tensor, dim: int, extent: int) -> Tensor:
    like.size(dim)  # PyTorch's own error for an axis out of range
    shape = list(like.shape)
    shape[dim] = extent
    return like.new_empty(shape)


def _save_cat(ctx: _Context, inputs: tuple[Sequence[Tensor], int], output: Tensor) -> None:
    sources, ctx.dim = inputs
    ctx.extents = [source.size(ctx.dim) for source in sources]


def _cat_backward(ctx: _Context, d_out: Tensor) -> tuple[list[Tensor], None]:
    return list(d_out.split(ctx.extents, ctx.dim)), None


cat.register_fake(_cat_result)
cat.register_autograd(_cat_backward, setup_context=_save_cat)


@custom_op("tilery::index_select", mutates_args=(), tags=[torch.Tag.cudagraph_unsafe])
def index_select(src: Tensor, dim: int, indices: Tensor) -> Tensor:
    """The slices of `src` at `indices` along `dim`. It waits for the GPU, to check them."""
    dst = _index_select_result(src, dim, indices)
    _tilery.gather(src, indices, dst, axis=dim)
    return dst


def _index_select_result(src: Tensor, dim: int, indices: Tensor) -> Tensor:
    return _resized(src, dim, indices.numel())


def _save_index_select(ctx: _Context, inputs: tuple[Tensor, int, Tensor], output: Tensor) -> None:
    src, ctx.dim, indices = inputs
    ctx.shape = src.shape
    ctx.save_for_backward(indices)


def _index_select_backward(ctx: _Context, d_out: Tensor) -> tuple[Tensor, None, None]:
    from_start = ctx.saved_tensors[0].to(d_out.device, torch.int64) % ctx.shape[ctx.dim]
    return d_out.new_zeros(ctx.shape).index_add(ctx.dim, from_start, d_out), None, None


index_select.register_fake(_index_select_result)
index_select.register_autograd(_index_select_backward, setup_context=_save_index_select)


@custom_op("tilery::matmul", mutates_args=())
def matmul(a: Tensor, b: Tensor, tf32: bool = False) -> Tensor:
    """`a @ b`, for matrices or batches of them, as `tilery.gemm` computes it."""
    out = _matmul_result(a, b)
    _tilery.gemm(a, b, out, tf32=tf32)
    return out


def _matmul_result(a: Tensor, b: Tensor, tf32: bool = False) -> Tensor:
    if not {a.dim(), b.dim()} <= {2, 3} or a.size(-1) != b.size(-2):
        raise ValueError(
            "`a` must be M×K and `b` K×N, each with at most one axis in front, "
            f"not {tuple(a.shape)} and {tuple(b.shape)}"
        )
    return a.new_empty(*torch.broadcast_shapes(a.shape[:-2], b.shape[:-2]), a.size(-2), b.size(-1))


def _save_matmul(ctx: _Context, inputs: tuple[Tensor, Tensor, bool], output: Tensor) -> None:
    a, b, ctx.tf32 = inputs
    ctx.save_for_backward(a, b)


def _matmul_backward(ctx: _Context, d_out: Tensor) -> tuple[Tensor | None, Tensor | None, None]:
    (a, b), (wants_a, wants_b, *_) = ctx.saved_tensors, ctx.needs_input_grad
    d_a = matmul(d_out, b.mT, ctx.tf32).sum_to_size(a.shape) if wants_a else None
    d_b = matmul(a.mT, d_out, ctx.tf32).sum_to_size(b.shape) if wants_b else None
    return d_a, d_b, None


matmul.register_fake(_matmul_result)
matmul.register_autograd(_matmul_backward, setup_context=_save_matmul)
