"""Lending the global random generators to operators that know no others, as DEAP's do."""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

_IN_USE = threading.RLock()  # runs on other threads wait their turn


@contextmanager
def borrowed_globals(*entropy: int) -> Iterator[None]:
    """Seed Python's and numpy's global generators, and afterwards put back the caller's state."""
    seed = int(np.random.SeedSequence([abs(part) for part in entropy]).generate_state(1)[0])
    with _IN_USE:
        pythons, numpys = random.getstate(), np.random.get_state()
        try:
            random.seed(seed)
            np.random.seed(seed ^ 1)
            yield
        finally:
            random.setstate(pythons)
            np.random.set_state(numpys)
