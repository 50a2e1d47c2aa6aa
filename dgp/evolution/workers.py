"""Sharing kernel work between threads, within a time limit."""

import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from joblib import cpu_count

from dgp.data.settings import require_whole


class OutOfTime(Exception):
    """The run's time limit has passed."""


class Workers:
    """Runs a job over a range in pieces, so that Ctrl-C and the deadline are noticed between pieces."""

    def __init__(self, n_jobs: int | None) -> None:
        self.n_jobs = 1 if n_jobs is None else n_jobs
        require_whole(-math.inf, n_jobs=self.n_jobs)
        if self.n_jobs == 0:
            raise ValueError("n_jobs cannot be 0: give a number of cores, -1 for all, or -2 for all but one.")
        self._n_cores = cpu_count() if self.n_jobs < 0 else 1
        self._pool: ThreadPoolExecutor | None = None
        self.deadline = math.inf  # on `time.monotonic`

    def check_time(self) -> None:
        if time.monotonic() > self.deadline:
            raise OutOfTime

    def run(self, job: Callable[[slice], object], count: int, piece: int) -> None:
        """Call `job` on slices of at most `piece` items that cover `count`."""
        n_threads = max(1, min(self._n_threads(), count))
        piece = max(1, min(piece, count if n_threads == 1 else -(-count // (4 * n_threads))))
        waiting = [slice(start, start + piece) for start in reversed(range(0, count, piece))]

        def work() -> None:
            try:
                while True:
                    try:
                        part = waiting.pop()
                    except IndexError:
                        return
                    self.check_time()
                    job(part)
            finally:
                waiting.clear()  # one thread's error stops the others

        if n_threads == 1:
            return work()
        self._pool = self._pool or ThreadPoolExecutor(self._n_threads() - 1)
        helpers = [self._pool.submit(work) for _ in range(n_threads - 1)]
        try:
            return work()
        finally:
            for helper in helpers:
                if not helper.cancel():
                    helper.result()

    def close(self) -> None:
        """End the threads; the next job starts new ones."""
        if self._pool:
            self._pool.shutdown()
        self._pool = None

    def _n_threads(self) -> int:
        return max(1, self._n_cores + 1 + self.n_jobs) if self.n_jobs < 0 else self.n_jobs

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_pool": None}
