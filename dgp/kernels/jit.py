"""How kernels are compiled: once, cached on disk, and without the GIL."""

import signal
import sys
import threading
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import config, njit
from numba.core import event

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_PACKAGE = Path(__file__).parents[1]
_SOURCES = sorted([*_PACKAGE.glob("kernels/*.py"), *_PACKAGE.glob("*/kernels.py")])
_VERSION = f"{zlib.crc32(b''.join(map(Path.read_bytes, _SOURCES))):08x}" + "_checked" * bool(
    config.BOUNDSCHECK
)


class _Notice(event.Listener):
    """Says why a first run waits."""

    is_due = True

    def on_start(self, started: Any) -> None:
        if self.is_due and str(started.data["dispatcher"].py_func.__module__).startswith("dgp."):
            self.is_due = False
            print("dgp: compiling for this processor; later runs reuse the result.", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Notice())


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls."""
    # The name is that of its cache files. By itself numba would miss an edit to a part in another file.
    function.__qualname__ += f"_{_VERSION}"
    try:
        return njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # there is no folder to write to
        return njit(**_OPTIONS)(function)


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
