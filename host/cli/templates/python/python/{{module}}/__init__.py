"""GPU kernels for PyTorch, CuPy, JAX and NumPy arrays."""

from ._native import report, scale_add

__all__ = ["report", "scale_add"]
