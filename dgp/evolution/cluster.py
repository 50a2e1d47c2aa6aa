"""Pointing joblib at a Dask cluster."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from joblib import parallel_config
from joblib.parallel import get_active_backend

from dgp.data.extras import import_extra


@contextmanager
def on_cluster(scheduler: str | None) -> Iterator[None]:
    """Send joblib's work to the Dask scheduler at this address, if there is one."""
    if scheduler is None:
        yield
        return
    client = import_extra("distributed", "dask").Client(scheduler, timeout=10)
    with client, parallel_config("dask", client=client):
        yield


def sent_once(*things: Any) -> AbstractContextManager[Any]:
    """On a Dask cluster, give each worker these arguments once, rather than with every task."""
    client = getattr(get_active_backend()[0], "client", None)
    return nullcontext() if client is None else parallel_config("dask", client=client, scatter=list(things))
