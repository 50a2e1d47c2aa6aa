"""Libraries that are imported only when they are used."""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module, or say how to install the extra that brings it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This needs {module}, from dgp's extra `{extra}`: "
            f'run `pip install ".[{extra}]"` in a clone of dgp, or install `dgp-toolkit[{extra}] @ URL`.'
        ) from error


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

__all__ = ["import_extra", "pd"]
