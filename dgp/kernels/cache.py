"""Where compiled kernels are kept.

numba's own `cache=True` misses edits to a kernel's other files, will not read a folder that it cannot write,
and fails on a damaged file. Its public way to change that would do so for all code in the process. So
this module, alone in dgp, builds on `numba.core.caching`.
"""

import os
import pickle
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any
from uuid import uuid4

from numba import config
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from platformdirs import user_cache_path

_PACKAGE = Path(__file__).parents[1]
_FILES = ("kernels/*.py", "*/kernels/*.py", "*/kernels.py")
_SOURCES = zlib.crc32(
    b"".join(path.read_bytes() for files in _FILES for path in sorted(_PACKAGE.glob(files)))
)
_DAMAGE = (EOFError, pickle.UnpicklingError)


class _Locator:
    """What numba asks about a cache folder. The sources' digest takes the place of a file's date."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def from_function(self, function: Any, path: str) -> "_Locator":
        return self

    def get_cache_path(self) -> str:
        return str(self.folder)

    def ensure_cache_path(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)

    def get_source_stamp(self) -> int:
        return _SOURCES

    def get_disambiguator(self) -> str:
        """In each file's name, so that a write which fails halfway cannot bring an older kernel back."""
        return f"{_SOURCES:08x}" + "-checked" * bool(config.BOUNDSCHECK)


def _cache_in(folder: Path) -> type:
    files = type("Files", (CompileResultCacheImpl,), {"_locator_classes": [_Locator(folder)]})
    return type("Cache", (FunctionCache,), {"_impl_class": files})


_FOLDERS = (
    [Path(config.CACHE_DIR, "dgp")]
    if config.CACHE_DIR
    else [_PACKAGE / "kernels" / "__pycache__", user_cache_path("dgp")]
)
_CACHES = {folder: _cache_in(folder) for folder in _FOLDERS}


@cache
def _folder_for_new_code() -> Path | None:
    """The first folder that can be written. It is asked for before any compiling, so it also says so."""
    for folder in _FOLDERS:
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            (probe := folder / uuid4().hex).touch()  # on Windows, `tempfile` would try again for hours
            probe.unlink()
            print("dgp: compiling for this processor; later runs reuse the result.", file=sys.stderr)
            return folder
    print(
        "dgp: compiling for this processor. To keep the result, set NUMBA_CACHE_DIR to a writable folder.",
        file=sys.stderr,
    )
    return None


class KernelCache:
    """A dispatcher's cache. It reads any of the folders, and a damaged file is compiled anew."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._caches = {folder: make(function) for folder, make in _CACHES.items()}
        self.cache_path = os.pathsep.join(map(str, _FOLDERS))

    def load_overload(self, signature: Any, context: Any) -> Any:
        for own in self._caches.values():
            with suppress(OSError, *_DAMAGE):
                if (compiled := own.load_overload(signature, context)) is not None:
                    return compiled
        _folder_for_new_code()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if (folder := _folder_for_new_code()) is None:
            return
        with suppress(OSError):  # a full disk only costs the next run its compiling
            try:
                self._caches[folder].save_overload(signature, compiled)
            except _DAMAGE:
                self._caches[folder].flush()
                self._caches[folder].save_overload(signature, compiled)
