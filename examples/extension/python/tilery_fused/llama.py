"""The `transformers` library's Llama, with the gallery's kernels for all but its linear layers.

Attention and the loss go through the library's hooks for them. Its hooks for the rest load
kernels from its hub, so those layers become subclasses, and the rotary function is wrapped.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface, LlamaForCausalLM
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import causal_mask_function, sdpa_mask
from transformers.models.llama import modeling_llama as stock

from . import torch as operators

# The library passes each layer whatever options the model was called with.
Option: TypeAlias = Any

STOCK_ROTARY = stock.apply_rotary_pos_emb


def use_gallery(model: LlamaForCausalLM) -> None:
    """Changes this one model, which is in bfloat16 and has heads of 64 or 128 elements."""
    found = (model.dtype, model.config.hidden_act, model.config.head_dim)
    if found[:2] != (torch.bfloat16, "silu") or found[2] not in (64, 128):
        raise ValueError(f"the model must have bfloat16, silu, and heads of 64 or 128, not {found}")
    AttentionInterface.register("tilery", attend)
    AttentionMaskInterface.register("tilery", mask_unless_causal)
    model.set_attn_implementation("tilery")
    stock.apply_rotary_pos_emb = apply_rotary
    model.loss_function = next_token_loss
    subclasses = {own.__base__: own for own in (RMSNorm, MLP, RotaryEmbedding)}
    for layer in model.modules():
        layer.__class__ = subclasses.get(type(layer), type(layer))


class RMSNorm(stock.LlamaRMSNorm):
    def forward(self, hidden_states: Tensor) -> Tensor:
        return operators.rms_norm(hidden_states, self.weight, self.variance_epsilon)


class MLP(stock.LlamaMLP):
    def forward(self, x: Tensor) -> Tensor:
        return self.down_proj(operators.swiglu(self.gate_proj(x), self.up_proj(x)))


class RotaryEmbedding(stock.LlamaRotaryEmbedding):
    def forward(self, x: Tensor, position_ids: Tensor) -> tuple[Tensor, Tensor]:
        """`[token, dim / 2]` in float32. Sequences with their own positions lie end to end."""
        both = super().forward(x.new_empty(0, dtype=torch.float32), position_ids)
        cos, sin = (angles.flatten(0, 1).chunk(2, -1)[0].contiguous() for angles in both)
        return cos, sin


def apply_rotary(q: Tensor, k: Tensor, cos: Tensor, sin: Tensor) -> tuple[Tensor, Tensor]:
    """Every Llama calls this, and only the angles of a `RotaryEmbedding` have two axes."""
    if cos.dim() != 2:
        q, k = STOCK_ROTARY(q, k, cos, sin)
        return q, k
    return turned(q, cos, sin), turned(k, cos, sin)


def turned(heads: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    x = heads.transpose(1, 2)
    out = operators.rotary(x.reshape(-1, len(cos), *x.shape[2:]), cos, sin)
    return out.view(x.shape).transpose(1, 2)


def mask_unless_causal(
    *, mask_function: Callable[..., object], attention_mask: Tensor | None, **options: Option
) -> Tensor | None:
    """`None` if every query sees just the keys up to its own, and the last query all of them."""
    ends = [options[f"{side}_offset"] + options[f"{side}_length"] for side in ("q", "kv")]
    # Whether a tensor is all ones cannot be asked while it is traced.
    is_unpadded = (
        attention_mask is None or not torch.compiler.is_compiling() and attention_mask.all()
    )
    ends_alike = not isinstance(ends[0], Tensor) and ends[0] == ends[1]
    if mask_function is causal_mask_function and is_unpadded and ends_alike:
        return None
    options["allow_is_causal_skip"] = False
    return sdpa_mask(mask_function=mask_function, attention_mask=attention_mask, **options)


def attend(
    layer: nn.Module,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None,
    *,
    dropout: float,
    scaling: float,
    **options: Option,
) -> tuple[Tensor, Tensor | None]:
    """The kernel has no padding, other masks or dropout, so those go to PyTorch's attention."""
    if mask is not None or dropout:
        out, _ = sdpa_attention_forward(layer, q, k, v, mask, dropout, scaling, **options)
        return out, None
    return operators.attention(q, k, v, causal=True, scale=scaling).transpose(1, 2), None


def next_token_loss(
    logits: Tensor,
    labels: Tensor,
    num_items_in_batch: Tensor | int | None = None,
    ignore_index: int = -100,
    shift_labels: Tensor | None = None,
    **options: Option,
) -> Tensor:
    """The mean loss of predicting each next label, from logits that stay in bfloat16."""
    targets = (
        F.pad(labels[:, 1:], (0, 1), value=ignore_index) if shift_labels is None else shift_labels
    )
    targets = targets.flatten()
    counts = targets != ignore_index
    losses = operators.cross_entropy(logits.flatten(0, 1), targets.where(counts, -1))
    return losses.sum() / (counts.sum() if num_items_in_batch is None else num_items_in_batch)
