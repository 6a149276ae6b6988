"""A training step of a Llama with the gallery's kernels, beside the stock model."""

import json
from copy import deepcopy
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from .harness import Bench, race

SIZES = {
    "num_hidden_layers": 16,
    "hidden_size": 2048,
    "intermediate_size": 8192,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "vocab_size": 128256,
    "max_position_embeddings": 4096,
}
SEQUENCES, TOKENS = 2, 4096


def step(model: nn.Module, tokens: Tensor) -> Tensor:
    """Forward and backward. It leaves the gradients in the model."""
    model.zero_grad()
    loss: Tensor = model(input_ids=tokens, labels=tokens).loss
    loss.backward()
    return loss.detach()


def errors(model: nn.Module, exact: nn.Module) -> Tensor:
    """How far each parameter's gradient is from the exact one, relative to that one's norm."""
    pairs = zip(model.parameters(), exact.parameters(), strict=True)
    return torch.stack([(own.grad - true.grad).norm() / true.grad.norm() for own, true in pairs])


def check(
    bench: Bench, ours: nn.Module, stock: nn.Module, exact: nn.Module, tokens: Tensor
) -> None:
    """Both models round to bfloat16, so each is compared with one in float32."""
    exact.gradient_checkpointing_enable()
    true_loss = float(step(exact, tokens))
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        loss, stock_loss = (float(step(model, tokens)) for model in (ours, stock))
    own, theirs = errors(ours, exact), errors(stock, exact)
    found = {
        **{"loss": loss, "stock loss": stock_loss, "float32 loss": true_loss},
        **{"largest gradient error": float(own.max()), "stock's": float(theirs.max())},
        "largest ratio of a gradient's error to stock's": float((own / theirs).max()),
    }
    if not (abs(loss - true_loss) <= 2**-12 * true_loss and (own <= 1.25 * theirs).all()):
        raise AssertionError(f"the model is less accurate than the stock one: {found}")
    print(
        json.dumps({"suite": bench.suite, "check": found}) if bench.as_json else found, flush=True
    )


def run(bench: Bench) -> None:
    # The other suites do not need `transformers`.
    from tilery_fused import llama
    from transformers import AttentionMaskInterface, AutoModelForCausalLM, LlamaConfig

    config = LlamaConfig(**SIZES)
    with torch.device("cuda"):
        tokens = torch.randint(config.vocab_size, (SEQUENCES, TOKENS))
        ours, stock, exact = (
            AutoModelForCausalLM.from_config(
                deepcopy(config), attn_implementation="sdpa", dtype=dtype
            )
            for dtype in (torch.bfloat16, torch.bfloat16, torch.float32)
        )
    llama.use_gallery(ours)
    for model in (stock, exact):
        model.load_state_dict(ours.state_dict())
    check(bench, ours, stock, exact, tokens)
    del exact, model

    def time(name: str, peer: nn.Module) -> None:
        with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
            times = race(partial(step, ours, tokens), partial(step, peer, tokens), turns=7)
        case = f"{name} {SEQUENCES}×{TOKENS} tokens, forward and backward"
        bench.report(case, f"stock Llama, {name}", times, tokens.numel(), "tokens/s")

    time("eager", stock)
    time("compiled", torch.compile(stock))
    # While it is traced, the library builds a whole mask, so cuDNN cannot skip the masked half.
    AttentionMaskInterface.register("sdpa", llama.mask_unless_causal)
    torch.compiler.reset()
    time("compiled-unmasked", torch.compile(stock))
