"""Heavy libraries that only some features need."""

from importlib import import_module
from types import ModuleType


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module, or say how to install the extra that brings it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f'This needs {module}: run `pip install ".[{extra}]"` in your checkout of dgp.'
        ) from error
