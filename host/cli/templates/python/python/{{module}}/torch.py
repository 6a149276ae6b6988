"""The kernels as PyTorch operators, which autograd and `torch.compile` understand."""

from typing import Any, TypeAlias

import torch
from torch import Tensor

from . import _native

# What autograd hands from a call to its backward.
Context: TypeAlias = Any


@torch.library.custom_op(f"{__package__}::scale_add", mutates_args=())
def scale_add(a: float, x: Tensor, y: Tensor) -> Tensor:
    """`a * x + y`, for float32 matrices."""
    out = new_result(a, x, y)
    _native.scale_add(a, x.contiguous(), y.contiguous(), out)
    return out


def new_result(a: float, x: Tensor, y: Tensor) -> Tensor:
    """Also tells `torch.compile` the result's shape and strides, without running the kernel."""
    return x.new_empty(x.shape)


def save(ctx: Context, inputs: tuple[float, Tensor, Tensor], output: Tensor) -> None:
    ctx.a = inputs[0]


def backward(ctx: Context, d_out: Tensor) -> tuple[None, Tensor, Tensor]:
    return None, ctx.a * d_out, d_out


scale_add.register_fake(new_result)
scale_add.register_autograd(backward, setup_context=save)
