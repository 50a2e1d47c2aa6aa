"""Sending work to other processes, and pointing joblib at a Dask cluster."""

import io
import pickle
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import cloudpickle
import numpy as np
from deap import creator
from joblib import parallel_config
from joblib.parallel import get_active_backend

from dgp.data.extras import import_extra

_LARGE = 65_536  # bytes


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, thing: Any) -> Any:
        # DEAP knows how to rebuild the classes that it creates, and cloudpickle does not.
        return NotImplemented if isinstance(thing, creator.MetaCreator) else super().reducer_override(thing)


class Parcel:
    """An object packed once, of which each task unpacks its own copy, decorators' closures included.

    With `share_arrays`, the copies share its large arrays, which joblib then sends to each process only once.
    """

    def __init__(self, thing: Any, share_arrays: bool) -> None:
        self.arrays: list[np.ndarray] = []

        def is_copied(buffer: pickle.PickleBuffer) -> bool:
            is_shared = share_arrays and buffer.raw().nbytes >= _LARGE
            self.arrays += [np.frombuffer(buffer.raw(), np.uint8)] if is_shared else []
            return not is_shared

        file = io.BytesIO()
        _Pickler(file, 5, buffer_callback=is_copied).dump(thing)
        self.content = file.getvalue()

    def unpack(self) -> Any:
        return pickle.loads(self.content, buffers=self.arrays)


@contextmanager
def on_cluster(scheduler: str | None) -> Iterator[None]:
    """Send joblib's work to the Dask scheduler at this address, if there is one."""
    if scheduler is None:
        yield
        return
    client = import_extra("distributed", "dask").Client(scheduler, timeout=10)
    with client, parallel_config("dask", client=client):
        yield


class Shared:
    """A task's argument that is the same for many tasks. With a `key`, it travels as that alone."""

    def __init__(self, thing: Any, key: str | None = None) -> None:
        self.thing, self._key = thing, key

    def __reduce__(self) -> tuple[Any, ...]:
        return (Shared, (self.thing,)) if self._key is None else (_Claim, (self._key,))


class _Claim:
    """A `Shared` thing, as a worker sees it."""

    def __init__(self, key: str) -> None:
        self._key = key

    @property
    def thing(self) -> Any:
        return import_extra("distributed", "dask").get_worker().plugins[self._key].thing


@contextmanager
def sent_once(thing: Any) -> Iterator[Shared]:
    """On a Dask cluster, give each worker this thing once, rather than with every task.

    It is a worker plugin, which the scheduler keeps and hands to new workers. Scattered data would be lost
    with the last worker that holds it.
    """
    client = getattr(get_active_backend()[0], "client", None)
    if client is None:
        yield Shared(thing)
        return
    plugin, key = import_extra("distributed", "dask").WorkerPlugin(), f"dgp-{uuid.uuid4()}"
    plugin.thing = thing
    client.register_plugin(plugin, name=key)
    try:
        yield Shared(thing, key)
    finally:
        with suppress(OSError):  # a worker that has just died needs no telling
            client.unregister_worker_plugin(key)
