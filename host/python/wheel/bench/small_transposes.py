"""Eager PyTorch on the Rust benchmark's small transposes, in a CUDA graph with a cold L2."""

import math
import re
from collections.abc import Iterator

import torch
from harness import race

CASES = "small transpose"
COLD_BYTES = 200 << 20
DTYPES = {8: torch.uint8, 16: torch.int16, 32: torch.int32, 64: torch.int64}


def eager_seconds(bits: int, rows: int, columns: int) -> float:
    size = rows * columns * bits // 8
    calls = math.ceil(COLD_BYTES / (2 * size))
    sources = [torch.empty(rows, columns, dtype=DTYPES[bits], device="cuda") for _ in range(calls)]
    pairs = [(src.random_(), src.new_empty(columns, rows)) for src in sources]
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for src, dst in pairs:
            dst.copy_(src.t())
    return race(graph.replay, lambda: None)[0] / calls


def lines(rust: dict[str, float]) -> Iterator[str]:
    """`rust` has the seconds that the Rust benchmark took for each case."""
    yield f"{'µs':>8}{'eager':>10}"
    for case, seconds in rust.items():
        if case.startswith(CASES):
            bits, rows, columns = map(int, re.findall(r"\d+", case))
            ratio = eager_seconds(bits, rows, columns) / seconds
            yield f"{seconds * 1e6:8.2f}{ratio:10.3f}  {case}"
