"""The numba kernels that only compact graphs use."""
