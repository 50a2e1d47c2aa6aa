"""How kernels are compiled: once, cached on disk, and without the GIL."""

import signal
import threading
from collections.abc import Callable
from typing import Any

from numba import njit

from dgp.kernels.cache import KernelCache

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls."""
    compiled = njit(**_OPTIONS)(function)
    compiled._cache = KernelCache(function)
    return compiled


def tuple_kernel(function: Callable[..., Any]) -> Any:
    """A kernel that returns several things. Ctrl-C waits for it: numba crashes if stopped packing them."""
    compiled = kernel(function)

    def call(*arguments: Any) -> Any:
        in_main = threading.current_thread() is threading.main_thread()
        if not (in_main and callable(signal.getsignal(signal.SIGINT))):
            return compiled(*arguments)
        presses: list[Any] = []
        usual = signal.signal(signal.SIGINT, lambda *press: presses.append(press))
        try:
            return compiled(*arguments)
        finally:
            signal.signal(signal.SIGINT, usual)
            if presses:
                signal.raise_signal(signal.SIGINT)

    return call


def step(function: Callable[..., Any]) -> Any:
    """Compile a part of a kernel. It allocates nothing, so it need not count references to its arrays.

    No `fastmath`: it would let fresh and cached code round differently, and a seed must fix a result.
    """
    return njit(_nrt=False, no_cpython_wrapper=True, **_OPTIONS)(function)
