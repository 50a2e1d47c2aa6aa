"""How kernels are compiled: once, cached on disk, and without the GIL."""

import _signal
import signal
import sys
import threading
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit
from numba.core import event

_FILES = ("kernels/*.py", "*/kernels/*.py", "*/kernels.py")
_SOURCES = zlib.crc32(
    b"".join(path.read_bytes() for files in _FILES for path in sorted(Path(__file__).parents[1].glob(files)))
)
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls."""
    # numba's cache sees edits to a kernel's own file only, so its name carries a digest of them all.
    function.__qualname__ += f"_{_SOURCES:08x}"
    try:
        return njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # no folder that numba knows of is writable
        return njit(**_OPTIONS)(function)


def tuple_kernel(function: Callable[..., Any]) -> Any:
    """A kernel that returns several things. Ctrl-C waits for it: numba crashes if stopped packing them."""
    compiled = kernel(function)

    def call(*arguments: Any) -> Any:
        # `signal`'s own wrappers cost more than a small kernel does.
        in_main = threading.current_thread() is threading.main_thread()
        if not (in_main and callable(_signal.getsignal(signal.SIGINT))):
            return compiled(*arguments)
        presses: list[Any] = []
        usual = _signal.signal(signal.SIGINT, lambda *press: presses.append(press))
        try:
            return compiled(*arguments)
        finally:
            _signal.signal(signal.SIGINT, usual)
            if presses:
                signal.raise_signal(signal.SIGINT)

    return call


def step(function: Callable[..., Any]) -> Any:
    """Compile a part of a kernel. It allocates nothing, so it need not count references to its arrays.

    No `fastmath`: it would let fresh and cached code round differently, and a seed must fix a result.
    """
    return njit(_nrt=False, no_cpython_wrapper=True, **_OPTIONS)(function)


class _CompileNotice(event.Listener):
    shown = False

    def on_start(self, happening: Any) -> None:
        if not self.shown and str(happening.data["dispatcher"].py_func.__module__).startswith("dgp."):
            self.shown = True
            print("dgp: compiling for this processor; later runs reuse the result.", file=sys.stderr)

    def on_end(self, happening: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
