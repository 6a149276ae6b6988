"""The transformer's operators, and a small Llama made of them."""

from copy import deepcopy
from unittest import mock

import pytest

torch = pytest.importorskip("torch")
F = torch.nn.functional
operators = pytest.importorskip("tilery_fused.torch")


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    if request.param == "cuda" and torch.cuda.get_device_capability() != (9, 0):
        pytest.skip("it needs Hopper")
    torch.manual_seed(0)
    torch.compiler.reset()
    with torch.device(request.param):
        yield request.param


def error_of(found, exact):
    return float((found - exact).norm() / exact.norm())


def leaf(*shape):
    return torch.randn(shape, dtype=torch.bfloat16).requires_grad_()


def plain_rotary(x, cos, sin):
    (a, b), cos, sin = x.chunk(2, -1), cos[:, None], sin[:, None]
    return torch.cat([a * cos - b * sin, a * sin + b * cos], -1)


# An operator, its arguments, and the same in plain PyTorch.
CASES = {
    "swiglu": lambda: (
        operators.swiglu,
        (leaf(2, 3, 520), leaf(2, 3, 520)),
        lambda a, b: F.silu(a) * b,
    ),
    "rms_norm": lambda: (
        operators.rms_norm,
        (leaf(2, 3, 72), leaf(72), 0.01),
        lambda x, weight, epsilon: F.rms_norm(x, [72], weight, epsilon),
    ),
    "rotary": lambda: (operators.rotary, (leaf(2, 5, 3, 64), *torch.rand(2, 5, 32)), plain_rotary),
    "cross_entropy": lambda: (
        operators.cross_entropy,
        (leaf(3, 1003), torch.tensor([7, -100, 1002])),
        lambda x, targets: F.cross_entropy(x, targets, reduction="none"),
    ),
    "attention": lambda: (
        operators.attention_and_log_sums,
        (leaf(1, 2, 9, 64), leaf(1, 1, 9, 64), leaf(1, 1, 9, 64), True, None),
        lambda *args: F.scaled_dot_product_attention(*args[:3], is_causal=True, enable_gqa=True),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_an_operator_and_its_gradients_are_pytorchs(device, name):
    operator, args, plain = CASES[name]()
    torch.library.opcheck(operator, args)

    def results(function, args):
        out = function(*args)
        out = out[0] if isinstance(out, tuple) else out
        torch.manual_seed(1)
        d_out = torch.randn(out.shape).bfloat16().to(out.dtype)
        leaves = [given for given in args if getattr(given, "requires_grad", False)]
        return out.detach(), *torch.autograd.grad(out, leaves, d_out)

    wide = [
        a.detach().float().requires_grad_() if getattr(a, "requires_grad", 0) else a for a in args
    ]
    for found, exact in zip(results(operator, args), results(plain, wide), strict=True):
        assert error_of(found, exact) < 2**-7


@pytest.fixture
def models(device):
    """Ours, and the stock one in float32."""
    transformers = pytest.importorskip("transformers")
    from tilery_fused import llama

    config = transformers.LlamaConfig(
        num_hidden_layers=2,
        hidden_size=128,
        intermediate_size=136,
        num_attention_heads=2,
        num_key_value_heads=1,
        vocab_size=201,
        initializer_range=0.05,
    )
    ours, stock = (
        transformers.AutoModelForCausalLM.from_config(deepcopy(config), dtype=dtype)
        for dtype in (torch.bfloat16, torch.float32)
    )
    with pytest.raises(ValueError, match="must have bfloat16"):
        llama.use_gallery(stock)
    llama.use_gallery(ours)
    stock.load_state_dict(ours.state_dict())
    return ours, stock


def kernels_in(work):
    with mock.patch.object(operators, "_fused", wraps=operators._fused) as kernels:
        work()
    return {name for name in CASES if getattr(kernels, name).called}


@pytest.mark.parametrize("way", ["eager", "compiled", "padded", "own positions"])
def test_llama_learns_as_the_stock_one_does(device, models, way):
    ours, stock = models
    tokens = torch.randint(201, (2, 12))
    inputs = {"input_ids": tokens, "labels": tokens.where(tokens > 20, -100)}
    if way == "padded":
        inputs["attention_mask"] = torch.arange(12) < torch.tensor([[12], [7]])
    if way == "own positions":
        inputs["position_ids"] = torch.arange(12) * torch.tensor([[1], [3]])
    backend = "inductor" if device == "cuda" else "aot_eager"
    model = torch.compile(ours, fullgraph=True, backend=backend) if way == "compiled" else ours
    loss, exact = model(**inputs).loss, stock(**inputs).loss
    (loss + exact).backward()
    assert error_of(loss.detach(), exact.detach()) < 2**-9
    for (name, own), true in zip(ours.named_parameters(), stock.parameters(), strict=True):
        assert error_of(own.grad, true.grad) < 2**-5, name
    unused = {"attention"} if way == "padded" else set()
    assert kernels_in(lambda: model(**inputs)) == set(CASES) - unused


@torch.no_grad()
def test_llama_goes_on_from_a_cache(models):
    ours, stock = models
    tokens = torch.randint(201, (1, 9))
    cache = ours(tokens[:, :6]).past_key_values
    logits = ours(tokens[:, 6:], past_key_values=cache).logits
    assert error_of(logits, stock(tokens).logits[:, 6:]) < 2**-6


def test_a_cuda_graph_captures_forward_and_backward(device):
    if device == "cpu":
        pytest.skip("only a GPU has graphs")
    x, weight, angles = leaf(1, 40, 2, 64), leaf(64), torch.rand(2, 40, 32)
    targets = torch.randint(64, (80,))

    def gradient():
        heads = operators.rotary(operators.rms_norm(x, weight, 1e-6), *angles).transpose(1, 2)
        out = operators.attention(heads, heads, heads, causal=True).reshape(80, 64)
        return torch.autograd.grad(
            operators.cross_entropy(operators.swiglu(out, out), targets).sum(), x
        )[0]

    gradient()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        captured = gradient()
    x.data.normal_()
    graph.replay()
    assert error_of(captured.float(), gradient().float()) < 2**-7


def test_shapes_with_equally_many_rows_still_differ(device):
    a, b, weight = (torch.ones(s, dtype=torch.bfloat16) for s in [(2, 3, 8), (3, 2, 8), (8,)])
    for name, call in [
        ("up", lambda: operators.swiglu(a, b)),
        ("d_out", lambda: operators.swiglu_backward(a, a, b)),
        ("d_out", lambda: operators.rms_norm_backward(b, a, weight, 1e-5)),
    ]:
        with pytest.raises(ValueError, match=rf"`{name}` must .* \[2, 3, 8\], not \[3, 2, 8\]"):
            call()
