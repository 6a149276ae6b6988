"""Each direct call as a PyTorch operator of the same name, which declares what it writes."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from sys import maxsize
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves

from . import _tilery

LIBRARY = torch.library.Library("tilery", "FRAGMENT")
OPERATORS = torch.ops.tilery


def refuse_lost_gradient(name: str, *args: object, **kwargs: object) -> None:
    """Serves as the shape function. A compiled graph runs with autograd off, too late to notice."""
    tensors = (leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, Tensor))
    if torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors):
        raise BufferError(
            f"an argument of `{name}` requires grad, which this call does not record: use "
            "`.detach()`, `torch.no_grad()`, or an operator that has a backward"
        )


def define(name: str, parameters: str, call: Callable[..., None], waits: bool = False) -> None:
    """A call that `waits` for the GPU is kept out of the graphs that `torch.compile` captures."""
    tags = [torch.Tag.pt2_compliant_tag, *[torch.Tag.cudagraph_unsafe] * waits]
    LIBRARY.define(f"{name}({parameters}) -> ()", tags=tags)
    LIBRARY.impl(name, call, "CompositeExplicitAutograd")
    torch.library.register_fake(f"tilery::{name}", partial(refuse_lost_gradient, name), lib=LIBRARY)


def define_plain(call: Callable[..., None], parameters: str) -> None:
    """The operator takes the call's own arguments, so `torch.compile` can trace it in its place."""
    define(call.__name__, parameters, call)
    operator = getattr(OPERATORS, call.__name__)

    def traced(*args: object, **kwargs: object) -> None:
        operator(*args, **kwargs)

    trace_as(call, traced)


def trace_as(call: Callable[..., None], traced: Callable[..., None]) -> None:
    torch.compiler.substitute_in_graph(call, skip_signature_check=True)(traced)


@lru_cache(maxsize=256)
def kept_indices(indices: tuple[int, ...]) -> _tilery.Indices:
    return _tilery.Indices(indices)


def define_indexed(call: Callable[..., None]) -> None:
    """Listed indices go to the GPU once, so after one call a CUDA graph can capture the next."""
    name = call.__name__

    def listed(src: Tensor, indices: Sequence[int], dst: Tensor, *, axis: int = 0) -> None:
        call(src, kept_indices(tuple(indices)), dst, axis=axis)

    define(name, "Tensor src, Tensor indices, Tensor(a!) dst, *, int axis=0", call, waits=True)
    define(f"{name}.listed", "Tensor src, int[] indices, Tensor(a!) dst, *, int axis=0", listed)
    operator = getattr(OPERATORS, name)

    def traced(src: Tensor, indices: Tensor | Sequence[int], dst: Tensor, *, axis: int = 0) -> None:
        if isinstance(indices, Tensor):
            operator.default(src, indices, dst, axis=axis)
        else:
            operator.listed(src, list(indices), dst, axis=axis)

    trace_as(call, traced)


def slice_assign(src: Tensor, index: Sequence[int], dst: Tensor) -> None:
    """`index` has a start, a stop and a step for each leading axis. A step of 0 picks the start."""
    triples = zip(index[::3], index[1::3], index[2::3], strict=True)
    picks = tuple(slice(start, stop, step) if step else start for start, stop, step in triples)
    _tilery.slice_assign(src, picks, dst)


def as_triple(pick: Any) -> list[int]:  # noqa: ANN401
    if not isinstance(pick, slice):
        if isinstance(pick, bool) or not isinstance(pick, int):
            raise TypeError("`index` must be made of slices, integers and one `...`")
        return [pick, 0, 0]
    step = 1 if pick.step is None else pick.step
    if step == 0:
        raise ValueError("slice step cannot be zero")
    start, stop = (0, maxsize) if step > 0 else (-1, -maxsize)
    return [
        start if pick.start is None else pick.start,
        stop if pick.stop is None else pick.stop,
        step,
    ]


def traced_slice_assign(src: Tensor, index: object, dst: Tensor) -> None:
    picks = index if isinstance(index, tuple) else (index,)
    triples: list[int] = []
    is_expanded = False
    for pick in picks:
        if pick is Ellipsis and not is_expanded:
            triples, is_expanded = triples + [0, maxsize, 1] * (dst.dim() - len(picks) + 1), True
        else:
            triples = triples + as_triple(pick)
    OPERATORS.slice_assign(src, triples, dst)


def define_all() -> None:
    product = "Tensor a, Tensor b, Tensor(a!) out, *"
    scaled = "float alpha=1., float beta=0."
    define_plain(_tilery.copy, "Tensor src, Tensor(a!) dst")
    define_plain(_tilery.concat, "Tensor[] sources, Tensor(a!) dst, *, int axis=0")
    define_plain(_tilery.gemm, f"{product}, {scaled}, bool tf32=False")
    define_plain(_tilery.strassen, f"{product}, int? leaf=None")
    define_plain(_tilery.gemv, f"Tensor a, Tensor x, Tensor(a!) out, *, {scaled}")
    define_plain(_tilery.ger, "Tensor x, Tensor y, Tensor(a!) a, *, float alpha=1.")
    define_plain(_tilery.dot, "Tensor x, Tensor y, Tensor(a!) out")
    define_plain(_tilery.axpy, "Tensor x, Tensor(a!) y, *, float alpha=1.")
    define_plain(_tilery.scal, "Tensor(a!) x, *, float alpha")
    define_indexed(_tilery.gather)
    define_indexed(_tilery.scatter_assign)
    define("slice_assign", "Tensor src, SymInt[] index, Tensor(a!) dst", slice_assign)
    trace_as(_tilery.slice_assign, traced_slice_assign)
