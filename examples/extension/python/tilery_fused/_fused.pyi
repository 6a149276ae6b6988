from collections.abc import Callable, Sequence
from typing import Any, Protocol, final

__all__ = [
    "LineCounts",
    "Report",
    "attention",
    "attention_backward",
    "cross_entropy",
    "decode",
    "fp8_linear",
    "grouped_linear",
    "histogram",
    "int4_linear",
    "int4_order",
    "linear_gelu",
    "prefix_sums",
    "report",
    "rms_norm",
    "rms_norm_backward",
    "rotary",
    "row_softmax",
    "softmax",
    "stencil",
    "swiglu",
    "swiglu_backward",
    "top_k",
]

class _Array(Protocol):
    def __dlpack__(self, /, *args: Any, **kwargs: Any) -> Any: ...

def attention(
    q: _Array,
    k: _Array,
    v: _Array,
    out: _Array,
    log_sums: _Array | None = None,
    *,
    causal: bool = False,
    scale: float | None = None,
    packed: tuple[_Array, _Array, int, int] | None = None,
    portable: bool = False,
) -> None: ...
def attention_backward(
    q: _Array,
    k: _Array,
    v: _Array,
    out: _Array,
    log_sums: _Array,
    d_out: _Array,
    d_q: _Array,
    d_k: _Array,
    d_v: _Array,
    *,
    causal: bool = False,
    scale: float | None = None,
    packed: tuple[_Array, _Array, int, int] | None = None,
    deterministic: bool = False,
) -> None: ...
def decode(
    q: _Array,
    k: _Array,
    v: _Array,
    table: _Array,
    lengths: _Array,
    out: _Array,
    *,
    scale: float | None = None,
) -> None: ...
def fp8_linear(x: _Array, w: _Array, x_scales: _Array, w_scales: _Array, out: _Array) -> None: ...
def grouped_linear(x: _Array, w: _Array, ends: _Array, out: _Array) -> None: ...
def int4_linear(x: _Array, weights: _Array, scales: _Array, out: _Array) -> None: ...
def int4_order() -> list[list[int]]: ...
def linear_gelu(x: _Array, w: _Array, bias: _Array, out: _Array) -> None: ...
def softmax(x: _Array, lengths: _Array, out: _Array) -> None: ...
def row_softmax(x: _Array, out: _Array) -> None: ...
def cross_entropy(
    logits: _Array,
    targets: _Array,
    losses: _Array,
    gradient: _Array | None = None,
    *,
    scale: float = 1.0,
    d_losses: _Array | None = None,
) -> None: ...
def rms_norm(
    x: _Array,
    weight: _Array,
    out: _Array,
    scales: _Array | None = None,
    *,
    residual: _Array | None = None,
    sums: _Array | None = None,
    epsilon: float = 1e-6,
) -> None: ...
def rms_norm_backward(
    sums: _Array,
    weight: _Array,
    d_out: _Array,
    d_x: _Array,
    d_weight: _Array,
    *,
    d_sums: _Array | None = None,
    epsilon: float = 1e-6,
) -> None: ...
def rotary(
    x: _Array, cos: _Array, sin: _Array, out: _Array, *, interleaved: bool = False
) -> None: ...
def prefix_sums(x: _Array, out: _Array) -> None: ...
def histogram(x: _Array, counts: _Array) -> None: ...
def stencil(x: _Array, weights: Sequence[Sequence[float]], out: _Array) -> None: ...
def top_k(x: _Array, values: _Array, columns: _Array) -> None: ...
def swiglu(gate: _Array, up: _Array, out: _Array) -> None: ...
def swiglu_backward(
    gate: _Array, up: _Array, d_out: _Array, d_gate: _Array, d_up: _Array
) -> None: ...
def report(function: Callable[..., object], /, *args: Any, **kwargs: Any) -> Report: ...

@final
class Report:
    @property
    def launches(self) -> int: ...
    @property
    def lines(self) -> list[LineCounts]: ...
    @property
    def bank_conflicts(self) -> int: ...

@final
class LineCounts:
    @property
    def file(self) -> str: ...
    @property
    def line(self) -> int: ...
    @property
    def wavefronts(self) -> int: ...
    @property
    def bank_conflicts(self) -> int: ...
    @property
    def sectors(self) -> int: ...
    @property
    def ideal_sectors(self) -> int: ...
