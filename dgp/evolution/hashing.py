"""Hashes that do not change with the version of Python.

Two things in a run's description would: the bytecode of dgp's `clone`, and the protocol by which joblib
pickles a dtype. New names are made as on Python 3.11. Version 0.2.0 made them as on whichever Python ran it.
"""

import pickle
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib.hashing import NumpyHasher

from dgp.evolution.individual import clone

ARRAYS = np.ndarray | pd.Series | pd.DataFrame


class _Hasher(NumpyHasher):
    dtype_protocol: int

    def save(self, obj: Any) -> None:
        if isinstance(obj, np.dtype):
            self._hash.update(b"_HASHED_DTYPE" + pickle.dumps(obj, self.dtype_protocol))
        else:
            super().save(obj)


class Python(NamedTuple):
    protocol: int
    clone_code: str

    def hash(self, thing: Any, algorithm: str = "md5") -> str:
        """What `joblib.hash` gives on this version."""
        hasher = _Hasher(algorithm)
        hasher.dtype_protocol = self.protocol
        return hasher.hash(thing)

    def text(self, described: Any) -> str:
        """The repr of nested lists, with a hash in the place of each array."""
        if isinstance(described, list):
            return f"[{', '.join(map(self.text, described))}]"
        if isinstance(described, ARRAYS):
            return repr(self.hash(described))
        return repr(bytes.fromhex(self.clone_code) if described == clone.__code__.co_code else described)


PYTHONS = (  # 3.11 to 3.15
    Python(4, "97007c00a00000000000000000000000000000000000000000006900a6010000ab0100000000000000005300"),
    Python(4, "97007c006a010000000000000000000000000000000000006900ab010000000000005300"),
    Python(4, "950055005201000000000000000000000000000000000000300035010000000000002400"),
    Python(5, "8000560050010000000000000000000000000000000000002f0034010000000000002300"),
    Python(5, "8000000055004f010000000000000000000000000000000000002d0032010000000000002100"),
)
