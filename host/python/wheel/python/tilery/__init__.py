"""Copies, matrix products and CuTe-style layouts, for PyTorch, CuPy, JAX and NumPy arrays.

Each operation writes its last array in place, on that array's device and the current stream.
Arrays on the CPU run on an emulator, which is for tests and is slow.

Import `tilery.torch` for autograd and `torch.compile`.
"""

from ._tilery import (
    Indices,
    Layout,
    LineCounts,
    Report,
    __version__,
    axpy,
    concat,
    copy,
    dot,
    gather,
    gemm,
    gemv,
    ger,
    report,
    scal,
    scatter_assign,
    slice_assign,
    strassen,
)

__all__ = [
    "Indices",
    "Layout",
    "LineCounts",
    "Report",
    "__version__",
    "axpy",
    "concat",
    "copy",
    "dot",
    "gather",
    "gemm",
    "gemv",
    "ger",
    "report",
    "scal",
    "scatter_assign",
    "slice_assign",
    "strassen",
]
