"""Libraries that are imported only when they are used."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any


@contextmanager
def from_extra(extra: str) -> Iterator[None]:
    """Around the imports of libraries that an extra brings. If one is absent, it says how to install it."""
    try:
        yield
    except ImportError as error:
        raise ImportError(
            f"This needs {error.name}, from the extra `{extra}`: "
            f'run `pip install ".[{extra}]"` in a clone of dgp, or install `dgp-toolkit[{extra}] @ git+URL`.'
        ) from error


def import_extra(module: str, extra: str) -> ModuleType:
    """The same for one module."""
    with from_extra(extra):
        return import_module(module)


class _LazyModule(ModuleType):
    """Unlike `importlib.util.LazyLoader`, it leaves `sys.modules` as other code expects it."""

    def __getattr__(self, name: str) -> Any:
        found = vars(self)[name] = getattr(import_module(self.__name__), name)
        return found


# Printing or exporting a saved model takes less time than importing pandas does.
if TYPE_CHECKING:
    import pandas as pd
else:
    pd = _LazyModule("pandas")

__all__ = ["from_extra", "import_extra", "pd"]
