"""A transformer's kernels as PyTorch operators, for autograd and `torch.compile`.

Each has a function that allocates its results, which is its shape function too. A backward pass
that runs a kernel is an operator of its own, so that `torch.compile` can trace it.
"""

from typing import Any, TypeAlias

import torch
from torch import Tensor
from torch.library import custom_op

from . import _fused

__all__ = ["attention", "cross_entropy", "rms_norm", "rotary", "swiglu"]

# What autograd hands from a call to its backward.
Context: TypeAlias = Any


def new_like(x: Tensor, *_: object) -> Tensor:
    return x.new_empty(x.shape)


def as_rows(x: Tensor) -> Tensor:
    return x.contiguous().view(-1, x.size(-1))


def all_as_rows(**tensors: Tensor) -> list[Tensor]:
    """Tensors of one shape, which their rows alone would no longer show."""
    (first, like), *others = tensors.items()
    for name, other in others:
        if other.shape != like.shape:
            wanted, found = list(like.shape), list(other.shape)
            raise ValueError(f"`{name}` must have the shape of `{first}`, {wanted}, not {found}")
    return [as_rows(tensor) for tensor in tensors.values()]


def save_inputs(ctx: Context, inputs: tuple[object, ...], output: object) -> None:
    ctx.save_for_backward(*(given for given in inputs if isinstance(given, Tensor)))
    ctx.options = [given for given in inputs if not isinstance(given, Tensor)]


@custom_op("tilery_fused::swiglu", mutates_args=())
def swiglu(gate: Tensor, up: Tensor) -> Tensor:
    """`silu(gate) * up` in bfloat16. The last extent is a multiple of 8."""
    out = new_like(gate)
    _fused.swiglu(*all_as_rows(gate=gate, up=up, out=out))
    return out


@custom_op("tilery_fused::swiglu_backward", mutates_args=())
def swiglu_backward(gate: Tensor, up: Tensor, d_out: Tensor) -> tuple[Tensor, Tensor]:
    d_gate, d_up = new_like(gate), new_like(up)
    _fused.swiglu_backward(*all_as_rows(gate=gate, up=up, d_out=d_out, d_gate=d_gate, d_up=d_up))
    return d_gate, d_up


swiglu.register_fake(new_like)
swiglu_backward.register_fake(lambda gate, up, d_out: (new_like(gate), new_like(up)))
swiglu.register_autograd(
    lambda ctx, d_out: swiglu_backward(*ctx.saved_tensors, d_out), setup_context=save_inputs
)


@custom_op("tilery_fused::rms_norm", mutates_args=())
def rms_norm(x: Tensor, weight: Tensor, epsilon: float) -> Tensor:
    """The RMSNorm along the last axis, in bfloat16."""
    out = new_like(x)
    _fused.rms_norm(as_rows(x), weight, as_rows(out), epsilon=epsilon)
    return out


@custom_op("tilery_fused::rms_norm_backward", mutates_args=())
def rms_norm_backward(
    d_out: Tensor, x: Tensor, weight: Tensor, epsilon: float
) -> tuple[Tensor, Tensor]:
    d_x, d_weight = new_like(x), weight.new_zeros(weight.shape, dtype=torch.float32)
    rows, d_rows = all_as_rows(x=x, d_out=d_out)
    _fused.rms_norm_backward(rows, weight, d_rows, as_rows(d_x), d_weight, epsilon=epsilon)
    return d_x, d_weight.to(weight.dtype)


rms_norm.register_fake(new_like)
rms_norm_backward.register_fake(lambda d_out, x, weight, _: (new_like(x), new_like(weight)))
rms_norm.register_autograd(
    lambda ctx, d_out: (*rms_norm_backward(d_out, *ctx.saved_tensors, *ctx.options), None),
    setup_context=save_inputs,
)


@custom_op("tilery_fused::rotary", mutates_args=())
def rotary(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """Turns the two halves of each head of `[batch, token, head, dim]`, in bfloat16.

    `cos` and `sin` are `[token, dim / 2]` in float32, and get no gradient.
    """
    out = new_like(x)
    _fused.rotary(x.contiguous(), cos.contiguous(), sin.contiguous(), out)
    return out


def save_angles(ctx: Context, inputs: tuple[Tensor, Tensor, Tensor], output: Tensor) -> None:
    if any(ctx.needs_input_grad[1:]):
        raise ValueError("`cos` and `sin` get no gradient: use `.detach()`")
    ctx.save_for_backward(*inputs[1:])


def turn_back(ctx: Context, d_out: Tensor) -> tuple[Tensor, None, None]:
    cos, sin = ctx.saved_tensors
    return rotary(d_out, cos, -sin), None, None


rotary.register_fake(new_like)
rotary.register_autograd(turn_back, setup_context=save_angles)


def new_losses(logits: Tensor, targets: Tensor) -> Tensor:
    return logits.new_empty(logits.shape[:1], dtype=torch.float32)


@custom_op("tilery_fused::cross_entropy", mutates_args=())
def cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    """The float32 loss of each row of bfloat16 `logits`, or 0 if its target is not a column."""
    losses = new_losses(logits, targets)
    _fused.cross_entropy(logits.contiguous(), targets.contiguous(), losses)
    return losses


@custom_op("tilery_fused::cross_entropy_backward", mutates_args=())
def cross_entropy_backward(logits: Tensor, targets: Tensor, d_losses: Tensor) -> Tensor:
    d_logits, losses = new_like(logits), new_losses(logits, targets)
    _fused.cross_entropy(
        logits.contiguous(), targets.contiguous(), losses, d_logits, d_losses=d_losses
    )
    return d_logits


cross_entropy.register_fake(new_losses)
cross_entropy_backward.register_fake(new_like)
cross_entropy.register_autograd(
    lambda ctx, d_losses: (cross_entropy_backward(*ctx.saved_tensors, d_losses), None),
    setup_context=save_inputs,
)


def new_heads(like: Tensor) -> Tensor:
    """Each token's heads lie together, as the products around the attention want them."""
    batch, heads, tokens, dim = like.shape
    return like.new_empty(batch, tokens, heads, dim).transpose(1, 2)


def new_attention(q: Tensor, *_: object) -> tuple[Tensor, Tensor]:
    return new_heads(q), q.new_empty(q.shape[:3], dtype=torch.float32)


@custom_op("tilery_fused::attention", mutates_args=())
def attention_and_log_sums(
    q: Tensor, k: Tensor, v: Tensor, causal: bool, scale: float | None
) -> tuple[Tensor, Tensor]:
    out, log_sums = new_attention(q)
    _fused.attention(q, k, v, out, log_sums, causal=causal, scale=scale)
    return out, log_sums


def new_gradients(q: Tensor, k: Tensor, v: Tensor, *_: object) -> tuple[Tensor, Tensor, Tensor]:
    return new_heads(q), new_heads(k), new_heads(v)


@custom_op("tilery_fused::attention_backward", mutates_args=())
def attention_backward(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    out: Tensor,
    log_sums: Tensor,
    d_out: Tensor,
    causal: bool,
    scale: float | None,
) -> tuple[Tensor, Tensor, Tensor]:
    gradients = new_gradients(q, k, v)
    is_fixed = torch.are_deterministic_algorithms_enabled()
    _fused.attention_backward(
        q,
        k,
        v,
        out,
        log_sums,
        d_out,
        *gradients,
        causal=causal,
        scale=scale,
        deterministic=is_fixed,
    )
    return gradients


def save_attention(ctx: Context, inputs: tuple[object, ...], output: tuple[Tensor, Tensor]) -> None:
    ctx.mark_non_differentiable(output[1])
    save_inputs(ctx, (*inputs, *output), output)


attention_and_log_sums.register_fake(new_attention)
attention_backward.register_fake(new_gradients)
attention_and_log_sums.register_autograd(
    lambda ctx, d_out, _: (
        *attention_backward(*ctx.saved_tensors, d_out, *ctx.options),
        None,
        None,
    ),
    setup_context=save_attention,
)


def attention(
    q: Tensor, k: Tensor, v: Tensor, *, causal: bool = False, scale: float | None = None
) -> Tensor:
    """`softmax(scale * q @ k.T) @ v` for `[batch, head, token, dim]`. Its backward needs Hopper."""
    out: Tensor = attention_and_log_sums(q, k, v, causal, scale)[0]
    return out
