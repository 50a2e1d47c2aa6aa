"""Keeping linear algebra on one thread.

numpy and scipy each bring a BLAS whose idle threads spin. On matrices as small as a scorecard's they get in
each other's way, and make a fit up to three times slower. Their number would also change how sums round.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import scipy.linalg  # noqa: F401  (its BLAS must be loaded to be found)
from threadpoolctl import ThreadpoolController

_libraries = cache(ThreadpoolController)
_lock, _limit, _n_users = threading.Lock(), ExitStack(), 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Also a decorator. The setting is the whole process's, so the last thread to leave puts it back."""
    global _n_users
    with _lock:
        if not _n_users:
            _limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _n_users += 1
    try:
        yield
    finally:
        with _lock:
            if not (_n_users := _n_users - 1):
                _limit.close()
